#include "narrowcast/kernels/cuda/gpu.h"

#include <cuda_runtime_api.h>

#include "narrowcast/pack/cuda/runtime.h"

namespace narrowcast::kernels::detail {
namespace {

std::shared_ptr<CUevent_st> new_event() {
  cudaEvent_t event = nullptr;
  cuda::check(cudaEventCreate(&event), "making an event");
  return {event, cudaEventDestroy};
}

}  // namespace

Stopwatch::Stopwatch() : start_(new_event()), stop_(new_event()) {}

void Stopwatch::start() const { cuda::check(cudaEventRecord(start_.get()), "timing a kernel"); }

void Stopwatch::stop() const { cuda::check(cudaEventRecord(stop_.get()), "timing a kernel"); }

double Stopwatch::seconds() const {
  float milliseconds = 0;
  cuda::check(cudaEventSynchronize(stop_.get()), "running a kernel");
  cuda::check(cudaEventElapsedTime(&milliseconds, start_.get(), stop_.get()), "timing a kernel");
  return milliseconds / 1e3;
}

}  // namespace narrowcast::kernels::detail
