// Trip: the figures of messages that went through a device's loopback.
#pragma once

#include <cstdint>

#include "narrowcast/link/job.h"

namespace narrowcast {

struct Trip {
  JobStats stats;
  uint64_t jobs = 0;
  uint64_t container_bytes = 0;  // what the arrays would take without narrow types
  uint64_t dropped_bytes = 0;    // of unknown fields

  // Counts a job of the loopback, and says whether `sent` came back equal.
  [[nodiscard]] bool add(const Message& sent, const Message& received, const JobStats& job);

  double goodput() const {
    return static_cast<double>(stats.sent.useful_bits) / stats.time.count();
  }
  double gain() const {
    return static_cast<double>(container_bytes) / static_cast<double>(stats.sent.bytes);
  }

  bool has_cycles() const { return stats.bus_bits != 0; }
  double per_cycle(uint64_t amount) const {
    return static_cast<double>(amount) / static_cast<double>(stats.cycles.total);
  }
  // Against containers that fill the bus in every cycle, and so wait for no memory.
  double cycle_gain() const { return per_cycle(8 * container_bytes) / stats.bus_bits; }
};

// The type and the message in which an array without a schema travels.
class LoneArray {
 public:
  explicit LoneArray(const PackedArray& values);
  LoneArray(const LoneArray&) = delete;
  LoneArray& operator=(const LoneArray&) = delete;

  const Message& message() const { return message_; }

 private:
  Field field_;
  Layout layout_;
  Message message_;
};

}  // namespace narrowcast
