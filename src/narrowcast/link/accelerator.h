// Accelerator: what a job computes, with one implementation for each kind of device.
#pragma once

#include <cstdint>
#include <functional>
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
};

// Returns its input, having decoded and encoded every array on the device.
Accelerator loopback(const Layout& layout);

}  // namespace narrowcast
