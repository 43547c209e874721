// Model: an instance of a Verilator model, as its pins.
#pragma once

#include <cstdint>
#include <cstring>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "narrowcast/pack/packed_view.h"

struct NarrowcastModel;

namespace narrowcast::rtl {

struct Pin {
  MutableBytes bytes;

  // For a pin of up to 64 bits. The value must fit.
  uint64_t get() const {
    if (bytes.size() == 1) return std::to_integer<uint64_t>(bytes[0]);
    uint64_t value = 0;
    std::memcpy(&value, bytes.data(), bytes.size());
    return value;
  }
  void set(uint64_t value) const {
    if (bytes.size() == 1) {
      bytes[0] = static_cast<std::byte>(value);
    } else {
      std::memcpy(bytes.data(), &value, bytes.size());
    }
  }
  bool bit(size_t index) const { return (std::to_integer<int>(bytes[index / 8]) >> index % 8) & 1; }
};

class Model {
 public:
  // `trace` is the path of a VCD file, or empty. Every pin starts at 0.
  Model(const std::string& path, uint32_t seed, const std::string& trace);
  Model(const Model&) = delete;
  Model& operator=(const Model&) = delete;
  ~Model();

  // A port's name may lack its _i or _o. pin() throws Error if there is none.
  std::optional<Pin> find(std::string_view name) const;
  Pin pin(std::string_view name) const;

  // Half a cycle. Throws Error once the design has stopped itself.
  void evaluate();
  // The file replaces an old one only now, or when the model ends.
  void flush_trace();

 private:
  struct Trace;

  std::string path_;
  const NarrowcastModel* calls_;
  std::unique_ptr<Trace> trace_;
  void* instance_;
};

}  // namespace narrowcast::rtl
