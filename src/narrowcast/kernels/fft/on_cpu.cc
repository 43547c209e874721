// The transform on the CPU, compiled once for each SIMD target.
#include "narrowcast/kernels/simd_targets.h"
// After the choice of targets.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "narrowcast/kernels/fft/on_cpu.cc"
#include <hwy/foreach_target.h>
// Once for each target.
#include <hwy/cache_control.h>
#include <hwy/highway.h>

#include <bit>

#include "narrowcast/kernels/fft/devices.h"
#include "narrowcast/kernels/fft/plan.h"
#include "narrowcast/kernels/unroll.h"
#include "narrowcast/pack/cpu/float_mode.h"
#include "narrowcast/pack/cpu/tile.h"
#include "narrowcast/pack/threads.h"

HWY_BEFORE_NAMESPACE();
#include "narrowcast/kernels/fft/strips-inl.h"

namespace narrowcast::simd::HWY_NAMESPACE::fft {

// Threads take whole arrays if there are enough, and otherwise share each.
template <class Real>
void transform_arrays(const kernels::detail::FftProblem& problem, const kernels::Options& options) {
  constexpr double kLeastValuesOfThread = 1 << 16;
  const int worth =
      kernels::threads_worth(static_cast<double>(problem.y.count()), kLeastValuesOfThread);
  const int threads = options.threads > 0 ? std::min(options.threads, worth) : worth;
  const bool has_enough = problem.arrays() >= 4 * static_cast<uint64_t>(threads);
  const Strips<Real> strips(problem, options);
  parallel_for(problem.arrays(), has_enough ? threads : 1,
               [&](size_t array) { strips.run(array, has_enough ? 1 : threads); });
}

}  // namespace narrowcast::simd::HWY_NAMESPACE::fft

namespace narrowcast::simd::HWY_NAMESPACE {

static void run_fft(const kernels::detail::FftProblem& problem, const kernels::Options& options) {
  if (options.compute == DType::kFloat32) return fft::transform_arrays<float>(problem, options);
  fft::transform_arrays<double>(problem, options);
}

}  // namespace narrowcast::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace narrowcast::simd {
HWY_EXPORT(run_fft);

static auto chosen_fft() { return &HWY_DYNAMIC_DISPATCH(run_fft); }
}  // namespace narrowcast::simd

namespace narrowcast::kernels::detail {

Stats fft_on_cpu(const FftProblem& problem, const Options& options) {
  const double start = wall_seconds();
  simd::chosen_fft()(problem, options);
  return {.seconds = wall_seconds() - start};
}

}  // namespace narrowcast::kernels::detail
#endif
