// Watch: times kernels on the default stream, and throws what they found wrong with an array.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "narrowcast/kernels/cuda/gpu.h"
#include "narrowcast/pack/cuda/runtime.h"

namespace narrowcast::kernels {

class Watch {
 public:
  template <class InputOrOutput>
  cuda::Status status_of(const InputOrOutput& array) {
    const auto memory = cuda::allocate_device(sizeof(cuda::Failure));
    cuda::check(cudaMemsetAsync(memory.get(), 0, sizeof(cuda::Failure)), "clearing a status");
    reports_.push_back({memory, [array](const cuda::Failure& failure) {
                          detail::throw_if_failed(failure, array);
                        }});
    return {reinterpret_cast<cuda::Failure*>(memory.get()), 1};
  }

  // The GPU's seconds for the kernels that `queue` starts.
  static double time(const std::function<void()>& queue) {
    const detail::Stopwatch stopwatch;
    stopwatch.start();
    queue();
    stopwatch.stop();
    return stopwatch.seconds();
  }

  // Waits for the GPU.
  void check() const {
    for (const Report& report : reports_) {
      cuda::Failure failure;
      cuda::copy_async(&failure, report.failure.get(), sizeof failure);
      cuda::synchronize();
      report.throw_if_failed(failure);
    }
  }

 private:
  struct Report {
    std::shared_ptr<std::byte[]> failure;
    std::function<void(const cuda::Failure&)> throw_if_failed;
  };

  std::vector<Report> reports_;
};

}  // namespace narrowcast::kernels
