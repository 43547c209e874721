// Heston's paths and the passes of the regression on the CPU, compiled once for each SIMD target.
#include "narrowcast/kernels/simd_targets.h"
// After the choice of targets.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "narrowcast/kernels/heston/on_cpu.cc"
#include <hwy/foreach_target.h>

#include <vector>

#include "narrowcast/kernels/heston/job.h"
#include "narrowcast/kernels/unroll.h"
#include "narrowcast/pack/cpu/float_mode.h"
#include "narrowcast/pack/interrupt.h"
#include "narrowcast/pack/simd/lanes-inl.h"
#include "narrowcast/pack/threads.h"

HWY_BEFORE_NAMESPACE();
#include "narrowcast/kernels/heston/heston-inl.h"

namespace narrowcast::NARROWCAST_LANES {
namespace heston {

using kernels::detail::DateSlice;
using kernels::detail::NormalEquations;

template <int kAssets, int kVectors>
HWY_NOINLINE void run_block(const PathJob& job, uint64_t first, double* out, uint64_t stride) {
  for (size_t i = 0; i < kernels::detail::kBlockPaths; i += kVectors * kWidth)
    Paths<kAssets, kVectors>(job, first + i, out + i, stride).run();
}

// Every target sums in this many lanes, and so in the same order.
constexpr size_t kSumLanes = 8;

// Rows kFrom to kTo of the equations: as many sums as stay in registers.
template <int kFrom, int kTo>
HWY_INLINE void sum_rows(const DateSlice& slice, size_t lane, NormalEquations& equations) {
  V sums[kTo][kRuleTerms];
  for (auto& row : sums) std::fill_n(row, kRuleTerms, real(0));
  for (size_t i = lane; i < slice.count; i += kSumLanes) {
    const V paid = payoff(read(slice.basket + i), slice.sign);
    V terms[kRuleTerms];
    rule_terms(paid, read(slice.variance + i), terms);
    NARROWCAST_UNROLL
    for (int r = kFrom; r < kTo; ++r) {
      const V left =
          select(less(real(0), paid), r < kRuleTerms ? terms[r] : read(slice.cash + i), real(0));
      NARROWCAST_UNROLL
      for (int c = 0; c < kRuleTerms; ++c) {
        if (c <= r) sums[r][c] = fused(left, terms[c], sums[r][c]);
      }
    }
  }
  for (int r = kFrom; r < kTo; ++r) {
    for (int c = 0; c < kRuleTerms; ++c) {
      double lanes[kWidth];
      write(sums[r][c], lanes);
      for (const double sum : lanes) equations.sums[r][c] += sum;
    }
  }
}

}  // namespace heston

static void heston_block(const heston::PathJob& job, uint64_t first, double* out, uint64_t stride) {
  if (job.assets == 1) return heston::run_block<1, 16>(job, first, out, stride);
  heston::run_block<kernels::detail::kMostAssets, 8>(job, first, out, stride);
}

static void heston_sums(const heston::DateSlice& slice, heston::NormalEquations& equations) {
  for (size_t lane = 0; lane < heston::kSumLanes; lane += heston::kWidth) {
    heston::sum_rows<0, 6>(slice, lane, equations);
    heston::sum_rows<6, heston::kRuleTerms + 1>(slice, lane, equations);
  }
}

static void heston_exercise(const heston::DateSlice& slice, const double* rule, double discount) {
  for (size_t i = 0; i < slice.count; i += heston::kWidth) {
    const heston::V paid = heston::payoff(heston::read(slice.basket + i), slice.sign);
    const auto is_now = heston::exercises(rule, paid, heston::read(slice.variance + i));
    heston::write(select(is_now, paid, heston::read(slice.cash + i)) * heston::real(discount),
                  slice.cash + i);
  }
}

}  // namespace narrowcast::NARROWCAST_LANES
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace narrowcast::simd {
HWY_EXPORT(heston_block);
HWY_EXPORT(heston_sums);
HWY_EXPORT(heston_exercise);

static auto chosen_heston_block() { return HWY_DYNAMIC_DISPATCH(heston_block); }
static auto chosen_heston_sums() { return HWY_DYNAMIC_DISPATCH(heston_sums); }
static auto chosen_heston_exercise() { return HWY_DYNAMIC_DISPATCH(heston_exercise); }
}  // namespace narrowcast::simd

namespace narrowcast::kernels::detail {

void simulate_block(std::span<const PathJob> jobs, uint64_t first, double* out, uint64_t stride) {
  const cpu::FloatMode mode;
  for (const PathJob& job : jobs) {
    simd::chosen_heston_block()(job, first, out, stride);
    out += job.rows() * stride;
  }
}

NormalEquations normal_equations(const DateSlice& slice) {
  NormalEquations equations = {};
  simd::chosen_heston_sums()(slice, equations);
  return equations;
}

void exercise_and_discount(const DateSlice& slice, const double* rule, double discount) {
  simd::chosen_heston_exercise()(slice, rule, discount);
}

// One task hands on the last batch, while the others fill the second buffer with this one.
void stream_on_cpu(const PathStream& stream, const Options& options) {
  std::vector<double> filling(stream.rows() * stream.batch);
  std::vector<double> full(filling.size());
  uint64_t waiting = 0;
  for (uint64_t first = 0; first < stream.paths || waiting != 0;) {
    const uint64_t count = std::min(stream.batch, stream.paths - first);
    parallel_for(1 + count / kBlockPaths, options.threads, [&](size_t task) {
      if (task == 0) {
        if (waiting != 0) stream.use(first - waiting, waiting, full.data());
        return;
      }
      const uint64_t offset = (task - 1) * kBlockPaths;
      simulate_block(stream.jobs, first + offset, filling.data() + offset, count);
    });
    filling.swap(full);
    waiting = count;
    first += count;
    if (count != 0 && options.on_step) options.on_step();
  }
}

}  // namespace narrowcast::kernels::detail
#endif
