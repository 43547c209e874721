// Accelerator: what a job computes, with one implementation for each kind of device.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "narrowcast/wire/layout.h"

namespace narrowcast {

class CpuChunk;
class CudaChunk;

// How a job's arrays may be cut, so that a kernel works on one chunk while others travel.
enum class Cut : uint8_t {
  kNone,       // one call sees every array whole
  kRows,       // a call sees the same range of the first axis of every array
  kEachArray,  // a call sees a range of the first axis of one array
};

struct Accelerator {
  const Layout* input = nullptr;   // null takes any message
  const Layout* output = nullptr;  // null gives a message without fields
  Cut cut = Cut::kNone;
  std::vector<std::string> uncut;  // arrays that every call sees whole, such as a filter's taps

  // Kernels. Each is called once for each chunk, from several threads at once, in any order.
  std::function<void(CpuChunk&)> cpu;
  std::function<void(CudaChunk&)> cuda;

  // Hardware. A card runs what was loaded into it, and the rtl device this model's library.
  std::string rtl_model;
  // The job fails once the core has neither taken nor given a word for so many cycles; 0: never.
  // By default 2^24 on a card, and 2^18 in simulation.
  std::optional<uint32_t> stall_cycles;
};

// Returns its input, having decoded and encoded every array on the device.
Accelerator loopback(const Layout& layout);

}  // namespace narrowcast
