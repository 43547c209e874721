// DataPort: the host's side of a model's data path, which is either memory or a pair of streams.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "narrowcast/link/rtl/channel.h"

namespace narrowcast::rtl {

// What the world around the unit is like.
struct Conditions {
  // Cycles from a read's address to its first word, and from a write's last word to its answer.
  int latency = 100;
  // The share of cycles in which each channel holds back. With any, the buffers also lie at awkward
  // addresses, and the memory may take a write's data before its address.
  double stalls = 0;
  uint32_t seed = 1;
  // The bus fails the word that holds this byte of the input or output.
  std::optional<uint64_t> read_error_at;
  std::optional<uint64_t> write_error_at;
  // One cycle of reset, so many cycles into each job that lasts as long.
  std::optional<uint64_t> reset_at;
};

// All the memory that a job may touch.
struct Buffers {
  Bytes input;
  MutableBytes output;
  uint64_t input_address = 0;
  uint64_t output_address = 0;
};

class DataPort {
 public:
  virtual ~DataPort() = default;

  virtual size_t word_bytes() const = 0;
  virtual void begin_job() = 0;
  // As a channel's.
  virtual void drive() = 0;
  virtual void observe() = 0;
  virtual void reset() = 0;
  // Throws Error if anything is still under way.
  virtual void check_is_quiet() const = 0;
  // The output of a job that the unit says has so many bytes.
  virtual Bytes output(size_t size) const = 0;
};

// The references must outlive the port.
std::unique_ptr<DataPort> attach_memory(const Model& model, const std::string& prefix,
                                        const Buffers& buffers, const Conditions& conditions,
                                        Dice& dice);
std::unique_ptr<DataPort> attach_streams(const Model& model, const Buffers& buffers, Dice& dice);

}  // namespace narrowcast::rtl
