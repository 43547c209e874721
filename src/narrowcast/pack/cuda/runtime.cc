#include "narrowcast/pack/cuda/runtime.h"

#include <cuda_runtime_api.h>
#include <fmt/format.h>

#include <algorithm>

namespace narrowcast::cuda {

int device_count() {
  int count = 0;
  if (cudaGetDeviceCount(&count) == cudaSuccess) return count;
  cudaGetLastError();
  return 0;
}

void check(int result, std::string_view operation) {
  if (result == cudaSuccess) return;
  cudaGetLastError();  // or the check of the next launch would find this error again
  const auto error = static_cast<cudaError_t>(result);
  throw Error(fmt::format("CUDA failed while {}: {} ({})", operation, cudaGetErrorString(error),
                          cudaGetErrorName(error)));
}

std::shared_ptr<std::byte[]> allocate_device(size_t size) {
  void* memory = nullptr;
  // In whole words, which is how single values are written.
  const cudaError_t result = cudaMalloc(&memory, std::max(size, (size + 3) / 4 * 4));
  size_t unused = 0;
  size_t total = 0;
  if (result == cudaErrorMemoryAllocation && cudaMemGetInfo(&unused, &total) == cudaSuccess) {
    cudaGetLastError();
    throw Error(fmt::format("the GPU is out of memory: {} bytes are needed, and {} of {} are free",
                            size, unused, total));
  }
  check(result, fmt::format("allocating {} bytes on the GPU", size));
  return {static_cast<std::byte*>(memory), cudaFree};
}

std::shared_ptr<std::byte[]> allocate_pinned(size_t size) {
  void* memory = nullptr;
  check(cudaHostAlloc(&memory, size, cudaHostAllocPortable),
        fmt::format("allocating {} bytes of pinned memory", size));
  return {static_cast<std::byte*>(memory), cudaFreeHost};
}

void copy_async(void* to, const void* from, size_t size, Stream stream) {
  if (size == 0) return;
  check(cudaMemcpyAsync(to, from, size, cudaMemcpyDefault, stream), "copying memory");
}

void synchronize(Stream stream) { check(cudaStreamSynchronize(stream), "waiting for a stream"); }

}  // namespace narrowcast::cuda
