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
#include "narrowcast/kernels/fft/lines.h"
#include "narrowcast/kernels/fft/plan.h"
#include "narrowcast/kernels/unroll.h"
#include "narrowcast/pack/cpu/float_mode.h"
#include "narrowcast/pack/cpu/tile.h"
#include "narrowcast/pack/threads.h"

HWY_BEFORE_NAMESPACE();
#include "narrowcast/kernels/fft/strips-inl.h"

namespace narrowcast::simd::HWY_NAMESPACE::fft {

template <class Real, class Lanes = VectorLanes<Real>>
void gather_lines(const std::complex<Real>* from, size_t stride, size_t length, Real* tile) {
  for (size_t k = 0; k < length; ++k, tile += 2 * Lanes::kCount) {
    typename Lanes::Value re;
    typename Lanes::Value im;
    hn::LoadInterleaved2(typename Lanes::Tag(), reinterpret_cast<const Real*>(from + k * stride),
                         re, im);
    Lanes::store(re, tile);
    Lanes::store(im, tile + Lanes::kCount);
  }
}

template <class Real, class Lanes = VectorLanes<Real>>
void scatter_lines(const kernels::detail::FftPlan<Real>& plan, const Real* tile,
                   std::complex<Real>* to, size_t stride) {
  for (size_t k = 0; k < plan.length; ++k) {
    const Real* const point = tile + plan.order[k] * 2 * Lanes::kCount;
    hn::StoreInterleaved2(Lanes::load(point), Lanes::load(point + Lanes::kCount),
                          typename Lanes::Tag(), reinterpret_cast<Real*>(to + k * stride));
  }
}

template <class Real>
void transform_arrays(const kernels::detail::FftProblem& problem, const kernels::Options& options) {
  constexpr double kLeastValuesOfThread = 1 << 16;
  const int worth =
      kernels::threads_worth(static_cast<double>(problem.y.count()), kLeastValuesOfThread);
  const int threads = options.threads > 0 ? std::min(options.threads, worth) : worth;
  using Lanes = VectorLanes<Real>;
  if (!kernels::detail::suits_strips(problem)) {
    return kernels::detail::transform_lines<Real>(
        problem,
        {Lanes::kCount, Butterflies<Lanes>::transform, gather_lines<Real>, scatter_lines<Real>},
        threads, options.overflow);
  }
  const Strips<Real> strips(problem, options);
  kernels::detail::share_arrays(problem.arrays(), threads, [&](size_t array, int own_threads) {
    strips.run(array, own_threads);
  });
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

static auto chosen_fft() { return HWY_DYNAMIC_DISPATCH(run_fft); }
}  // namespace narrowcast::simd

namespace narrowcast::kernels::detail {

void share_arrays(size_t tasks, int threads, const std::function<void(size_t, int)>& work) {
  const bool has_enough = tasks >= 4 * static_cast<size_t>(threads);
  parallel_for(tasks, has_enough ? threads : 1,
               [&](size_t task) { work(task, has_enough ? 1 : threads); });
}

Stats fft_on_cpu(const FftProblem& problem, const Options& options) {
  const double start = wall_seconds();
  simd::chosen_fft()(problem, options);
  return {.seconds = wall_seconds() - start};
}

}  // namespace narrowcast::kernels::detail
#endif
