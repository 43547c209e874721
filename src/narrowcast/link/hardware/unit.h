// Unit: the register protocol, which runs one job of raw bytes on any Card.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "narrowcast/link/hardware/card.h"
#include "narrowcast/link/hardware/status.h"
#include "narrowcast/link/job.h"

namespace narrowcast::hardware {

struct RawOptions {
  // Of the output buffer. Without one, the job is run again with a larger buffer until it fits.
  std::optional<size_t> capacity;
  std::optional<uint32_t> stall_cycles;  // as Accelerator's
  std::function<bool()> should_abort;    // asked while the job runs
};

struct RawResult {
  Status status = Status::kOk;
  uint32_t error_offset = 0;      // of the core's fault, or else the input that it had taken
  std::vector<std::byte> output;  // empty after a fault
  CycleCounts cycles;
};

class Unit {
 public:
  // Throws Error if the card holds something else. The card must outlive it.
  explicit Unit(Card& card);

  uint32_t core_id() const { return core_id_; }
  int bus_bits() const { return static_cast<int>(shape_ & 0xffff); }
  int cluster() const { return static_cast<int>(shape_ >> 16); }

  // A fault is a status. It throws Error only if the card fails, or stays busy after an abort.
  RawResult run(Bytes input, const RawOptions& options = {});

 private:
  RawResult run_once(size_t capacity, const RawOptions& options);
  // Each returns the control register as it first showed an idle unit.
  uint32_t wait(const RawOptions& options);
  uint32_t abort();

  uint64_t read_pair(Register low);
  void write_pair(Register low, uint64_t value);

  Card& card_;
  uint32_t core_id_ = 0;
  uint32_t shape_ = 0;
};

}  // namespace narrowcast::hardware
