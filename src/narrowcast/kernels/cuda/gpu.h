// What the kernels' drivers for the GPU share on the host: its number, its clock and its errors.
#pragma once

#include <memory>

#include "narrowcast/kernels/arrays.h"
#include "narrowcast/pack/cuda/current_gpu.h"
#include "narrowcast/pack/cuda/failure.h"

struct CUevent_st;

namespace narrowcast::kernels::detail {

using cuda::current_gpu;

// The GPU's time for what is queued on the default stream between start() and stop().
class Stopwatch {
 public:
  Stopwatch();

  void start() const;
  void stop() const;
  // Waits for the GPU to get that far.
  double seconds() const;

 private:
  std::shared_ptr<CUevent_st> start_;
  std::shared_ptr<CUevent_st> stop_;
};

// Throws what kernels found wrong with a value of `array`, if they found anything.
template <class InputOrOutput>
void throw_if_failed(const cuda::Failure& failure, const InputOrOutput& array) {
  if (failure.call != 0) naming(array, [&] { cuda::throw_error(failure.finding); });
}

}  // namespace narrowcast::kernels::detail
