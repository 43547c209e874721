#include <cuda/std/chrono>

#include "link/cuda_kernels.h"

namespace narrowcast::test {
namespace {

__global__ void multiply(cuda::PackedView in, int factor, cuda::MutablePackedView out) {
  for (uint64_t i = 2 * threadIdx.x; i < in.count(); i += 2 * blockDim.x) {
    out.set(i, factor * static_cast<int>(in.code(i)));
  }
}

__global__ void wait(const volatile std::byte* flag) {
  namespace chrono = ::cuda::std::chrono;
  const auto end = chrono::system_clock::now() + chrono::seconds(5);
  while (*flag == std::byte{0} && chrono::system_clock::now() < end) __nanosleep(1000);
}

}  // namespace

void multiply_even_places(const cuda::PackedView& in, int factor,
                          const cuda::MutablePackedView& out, int block_threads,
                          cuda::Stream stream) {
  multiply<<<1, block_threads, 0, stream>>>(in, factor, out);
}

void wait_for_flag(const volatile std::byte* flag, cuda::Stream stream) {
  wait<<<1, 1, 0, stream>>>(flag);
}

}  // namespace narrowcast::test
