// How hardware presents a message: its fields as streams. Generators print this, and the host cuts
// its messages to fit it.
#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "narrowcast/wire/message.h"

namespace narrowcast {

inline constexpr int kMaxHardwareFields = 512;  // with those of nested messages
inline constexpr int kMaxCluster = 64;
inline constexpr uint64_t kMaxHardwareCount = 0xffffffff;  // values in an array
// Protobuf lets no schema use this field number. To hardware it comes after every field, and so
// ends all streams but those of arrays whose shapes are not yet full.
inline constexpr uint32_t kEndOfFieldsMark = 19000;

struct HardwareDesign {
  const Layout* input = nullptr;
  const Layout* output = nullptr;
  int bus_bits = 1024;
  int cluster = 1;           // accelerators; with several, a job is a list of messages
  bool is_loopback = false;  // the accelerator is wires, and the output is the input's type
  std::set<std::string> float64_scales;  // the paths of arrays whose scales are not float32
};

// The design that gives `sample`, and others like it, back unchanged.
HardwareDesign loopback_design(const Message& sample);

// Differs between designs that a host must not take for each other. Names are no part of it.
uint32_t hardware_id(const Layout& input, const Layout& output);

// What an accelerator sees.
struct HardwareStream {
  std::string name;  // an identifier: "hits_energy"
  std::string meaning;
  int width = 1;  // of a lane
  int lanes = 1;
  uint32_t buffer_beats = 0;  // of its RAM, or of each accelerator's FIFO in a cluster
  bool is_ram = false;
  const Field* field = nullptr;  // if the lanes hold its values or its dense records
  Format format;                 // of a lane, unless that is a record

  int data_bits() const { return width * lanes; }
};

struct HardwareField {
  enum class Kind : uint8_t { kNumber, kText, kNumbers, kArray, kMessage };

  const Field* field = nullptr;
  Kind kind = Kind::kNumber;
  std::string path;
  int width = 1;  // of a code, before any cast
  bool is_varint = false;
  uint32_t depth = 0;      // of its FIFO, in chunks
  uint32_t format_id = 0;  // of its pieces
  bool is_cast = false;

  HardwareStream values;
  std::optional<HardwareStream> shape;
  std::vector<HardwareStream> scales;  // and then the offsets
  std::vector<HardwareField> fields;   // of a message

  // The bits of a beat as they lie in the message: a varint lane is a byte.
  int wire_bits() const { return values.lanes * (is_varint ? 8 : width); }
};

// Throws an Error that names the field and the reason if hardware cannot take `layout`.
std::vector<HardwareField> hardware_fields(const Layout& layout, const HardwareDesign& design);

// Of the fields and of all within them, in order.
std::vector<HardwareStream> hardware_streams(const std::vector<HardwareField>& fields);

}  // namespace narrowcast
