// AX and CG's arithmetic on the CPU, compiled once for each SIMD target.
#include "narrowcast/kernels/simd_targets.h"
// After the choice of targets.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "narrowcast/kernels/ax/on_cpu.cc"
#include <hwy/foreach_target.h>

#include "narrowcast/kernels/ax/cpu.h"
#include "narrowcast/kernels/unroll.h"
#include "narrowcast/pack/cpu/float_mode.h"
#include "narrowcast/pack/simd/tile-inl.h"
#include "narrowcast/pack/threads.h"

HWY_BEFORE_NAMESPACE();
#include "narrowcast/kernels/ax/ax-inl.h"
#include "narrowcast/kernels/ax/product-inl.h"
// The driver calls the above.
#include "narrowcast/kernels/ax/batch-inl.h"
#include "narrowcast/kernels/ax/vectors-inl.h"

namespace narrowcast::NARROWCAST_LANES {

template <class Real>
void run_batches(const kernels::detail::AxRun<Real>& run) {
  std::make_unique<Batches<Real>>(run)->run();
}

template <class Real>
constexpr kernels::detail::CpuCode<Real> kCode = {run_batches<Real>, turn<Real>, add_mass<Real>,
                                                  subtract<Real>};

static void code_for_ax(kernels::detail::CpuCode<float>& floats,
                        kernels::detail::CpuCode<double>& doubles) {
  floats = kCode<float>;
  doubles = kCode<double>;
}

}  // namespace narrowcast::NARROWCAST_LANES
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace narrowcast::simd {
HWY_EXPORT(code_for_ax);

static auto chosen_code_for_ax() {
  std::pair<kernels::detail::CpuCode<float>, kernels::detail::CpuCode<double>> code;
  HWY_DYNAMIC_DISPATCH(code_for_ax)(code.first, code.second);
  return code;
}
}  // namespace narrowcast::simd

namespace narrowcast::kernels::detail {

CpuCode<float> cpu_code(float /*type*/) { return simd::chosen_code_for_ax().first; }
CpuCode<double> cpu_code(double /*type*/) { return simd::chosen_code_for_ax().second; }

void for_each_run(int n, uint64_t elements, int threads,
                  const std::function<void(uint64_t, uint64_t)>& work) {
  constexpr double kLeastPointsOfThread = 1 << 15;
  constexpr uint64_t kMostPointsOfRun = 1 << 22;  // an interrupt waits for a run's end
  const uint64_t points = elements * n * n * n;
  if (threads <= 0) threads = threads_worth(static_cast<double>(points), kLeastPointsOfThread);
  const uint64_t runs = std::min(elements, threads * divide_up(points, threads * kMostPointsOfRun));
  parallel_for(runs, threads, [&](size_t run) {
    const cpu::FloatMode mode;
    work(elements * run / runs, elements * (run + 1) / runs);
  });
}

Stats ax_on_cpu(const AxProblem& problem, const Options& options) try {
  const double start = wall_seconds();
  for_each_run(problem.n, problem.elements, options.threads, [&](uint64_t first, uint64_t end) {
    with_real(*options.compute, [&](auto real) {
      cpu_code(real).ax({.n = problem.n,
                         .first = first,
                         .end = end,
                         .d = problem.d,
                         .g = problem.g,
                         .w = problem.w,
                         .overflow = options.overflow,
                         .u = problem.u});
    });
  });
  return {.seconds = wall_seconds() - start};
} catch (Error& error) {
  if (error.field().empty()) name_array(error, problem.w);
  throw;
}

}  // namespace narrowcast::kernels::detail
#endif
