#include "narrowcast/pack/cuda/current_gpu.h"

#include <cuda_runtime_api.h>

#include <string>

#include "narrowcast/pack/cuda/runtime.h"

namespace narrowcast::cuda {

int current_gpu() {
  int gpu = 0;
  check(cudaGetDevice(&gpu), "looking for a GPU");
  return gpu;
}

CurrentGpu::CurrentGpu(int gpu) : previous_(current_gpu()), gpu_(gpu) {
  check(cudaSetDevice(gpu), "choosing GPU " + std::to_string(gpu));
}

CurrentGpu::~CurrentGpu() {
  if (previous_ != gpu_) cudaSetDevice(previous_);
}

}  // namespace narrowcast::cuda
