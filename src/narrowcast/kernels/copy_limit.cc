#include "narrowcast/kernels/copy_limit.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "narrowcast/pack/cuda/runtime.h"
#include "narrowcast/pack/threads.h"

namespace narrowcast::kernels {
namespace {

constexpr double kLeastSize = 1 << 12;
constexpr double kMostSize = 1 << 29;
constexpr int kTries = 4;

// Small copies are repeated, so that each timing is long enough to trust.
template <class Copy>
Stats best_of(size_t size, const Copy& copy) {
  const size_t repeats = std::clamp<size_t>((size_t{1} << 26) / size, 1, 256);
  Stats best = {.least_bytes = 2.0 * static_cast<double>(size * repeats), .seconds = INFINITY};
  for (int i = 0; i < kTries; ++i) {
    const double start = wall_seconds();
    copy(repeats);
    best.seconds = std::min(best.seconds, wall_seconds() - start);
  }
  return best;
}

Stats on_cpu(size_t size, int threads) {
  const size_t share = size / threads;
  const auto from = allocate_bytes(size);
  const auto to = allocate_bytes(size);
  std::memset(from.get(), 1, size);  // untouched pages would all be one page of zeros
  // Through a volatile, or the compiler may drop all copies but one.
  void* (*volatile copy)(void*, const void*, size_t) = std::memcpy;
  return best_of(share * threads, [&](size_t repeats) {
    parallel_for(threads, threads, [&](size_t i) {
      for (size_t n = 0; n < repeats; ++n) copy(&to[i * share], &from[i * share], share);
    });
  });
}

Stats on_cuda([[maybe_unused]] size_t size) {
#ifdef NARROWCAST_KERNELS_CUDA
  const auto from = cuda::allocate_device(size);
  const auto to = cuda::allocate_device(size);
  return best_of(size, [&](size_t repeats) {
    for (size_t n = 0; n < repeats; ++n) cuda::copy_async(to.get(), from.get(), size);
    cuda::synchronize();
  });
#else
  refuse_cuda();
#endif
}

}  // namespace

Stats time_copy(double bytes, const Options& options) {
  if (options.device == Device::kFlow) throw Error("the limits of flow are in its report");
  const auto size = static_cast<size_t>(std::clamp(bytes / 2, kLeastSize, kMostSize));
  if (options.device == Device::kCuda) return on_cuda(size);
  const int most = available_threads();
  return on_cpu(size, options.threads <= 0 ? most : std::min(options.threads, most));
}

}  // namespace narrowcast::kernels
