// What every kernel takes beside its arrays, and what it gives back.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "narrowcast/flow/report.h"
#include "narrowcast/kernels/arrays.h"

namespace narrowcast::kernels {

enum class Device { kCpu, kCuda, kFlow };

Device parse_device(std::string_view name);
std::string_view to_string(Device device);

// Each kernel has its own choice for what is left empty or 0.
struct FlowOptions {
  std::string board;   // a name or a file
  std::string memory;  // a kind of the board's
  std::string design;  // one of the kernel's own
  double clock_mhz = 0;
  int units = 0;  // copies of the design, side by side; by default one
  std::string trace;
};

struct Options {
  Device device = Device::kCpu;
  // float32 or float64. By default float32 if that holds every array's values, or their scales.
  std::optional<DType> compute;
  Overflow overflow = Overflow::kError;  // for a result that its array's type cannot hold
  int threads = 0;                       // 0: as many as the work is worth
  FlowOptions flow;
  // Called on the caller's thread after each time step or iteration. It may throw, to end the run.
  std::function<void()> on_step;
};

struct Stats {
  DType compute = DType::kFloat64;
  double points = 0;  // updated, over all steps
  double flops = 0;
  double least_bytes = 0;  // if each value moved once in each step, at its stored width
  double seconds = 0;      // without copies to and from a device; on flow, modelled
  double copy_seconds = 0;
  std::optional<flow::Report> report;  // on flow, of the last step

  Stats& operator+=(const Stats& later);
};

// options.compute, or its default for these arrays. Throws Error for another dtype.
DType compute_type(const Options& options, std::span<const Input> inputs,
                   std::span<const Output> outputs);
double stored_bytes(std::span<const Input> inputs, std::span<const Output> outputs);

// Calls work(float()) or work(double()).
template <class Work>
decltype(auto) with_real(DType compute, const Work& work) {
  return compute == DType::kFloat32 ? work(0.0F) : work(0.0);
}

// As many of the processors as can each have `least_of_thread` of the work, and at least one.
int threads_worth(double work, double least_of_thread);

// Seconds since any start.
double wall_seconds();

[[noreturn]] void refuse_cuda();

}  // namespace narrowcast::kernels
