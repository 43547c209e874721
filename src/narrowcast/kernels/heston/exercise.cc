#include "narrowcast/kernels/heston/exercise.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "narrowcast/kernels/heston/model.h"
#include "narrowcast/pack/cpu/float_mode.h"
#include "narrowcast/pack/interrupt.h"
#include "narrowcast/pack/pack.h"
#include "narrowcast/pack/threads.h"

namespace narrowcast::kernels::detail {
namespace {

constexpr uint64_t kSlicePaths = 16 * kBlockPaths;

// Least squares without the terms that add nothing to those before them. With no path in the money
// there is nothing to learn from, and the rule holds on.
void solve(const NormalEquations& equations, double* rule) {
  if (equations.sums[0][0] == 0) {
    rule[0] = std::numeric_limits<double>::max();
    return;
  }
  constexpr int kN = kRuleTerms;
  double matrix[kN * kN];
  for (int i = 0; i < kN * kN; ++i) matrix[i] = equations.sums[i / kN][i % kN];
  const std::vector<double> factor = lower_factor(matrix, kN);
  const auto over_pivot = [&](double sum, int i) {
    return factor[i * kN + i] == 0 ? 0 : sum / factor[i * kN + i];
  };
  for (int i = 0; i < kN; ++i) {
    double sum = equations.sums[kN][i];
    for (int j = 0; j < i; ++j) sum -= factor[i * kN + j] * rule[j];
    rule[i] = over_pivot(sum, i);
  }
  for (int i = kN - 1; i >= 0; --i) {
    for (int j = i + 1; j < kN; ++j) rule[i] -= factor[j * kN + i] * rule[j];
    rule[i] = over_pivot(rule[i], i);
  }
}

NormalEquations total_of(const std::vector<NormalEquations>& parts) {
  NormalEquations total = {};
  for (const NormalEquations& part : parts) {
    for (int row = 0; row <= kRuleTerms; ++row) {
      for (int i = 0; i < kRuleTerms; ++i) total.sums[row][i] += part.sums[row][i];
    }
  }
  return total;
}

}  // namespace

TrainingPaths::TrainingPaths(const PathJob& job, uint64_t paths, const Format& format,
                             const Options& options)
    : job_(job), options_(options), paths_(paths), states_(format, {job.rows(), paths}) {}

double TrainingPaths::bytes_for(uint64_t steps, uint64_t paths, const Format& format) {
  return static_cast<double>(paths) *
         (static_cast<double>(2 * steps * format.width) / 8 + sizeof(double));
}

MutableBytes TrainingPaths::bytes_of(uint64_t row, uint64_t first, uint64_t count) const {
  const int width = states_.format().width;
  return states_.payload().subspan(dense_bytes(row * paths_ + first, width),
                                   dense_bytes(count, width));
}

void TrainingPaths::store(uint64_t first, uint64_t count, const double* values) const {
  parallel_for(job_.rows(), options_.threads, [&](size_t row) {
    try {
      pack_into(std::span(values + row * count, count), states_.format(),
                {bytes_of(row, first, count)}, {.overflow = options_.overflow, .threads = 1});
    } catch (Error& error) {
      error.shift(first, 0);
      error.in_field(fmt::format("{} after step {}", row % 2 == 0 ? "price / strike" : "variance",
                                 row / 2 + 1));
      throw;
    }
  });
}

std::vector<double> TrainingPaths::fit_rule() const {
  // The last date's rule stays zero, which takes whatever pays.
  std::vector<double> rule(size_t{job_.steps} * kRuleTerms);
  std::vector<double> cash(paths_);
  std::vector<NormalEquations> parts(divide_up(paths_, kSlicePaths));
  const double discount = std::exp(job_.log_discount);
  for (uint64_t date = job_.steps - 1; date > 0; --date) {
    // One pass applies this date's rule, and sums for that of the date before.
    parallel_for(parts.size(), options_.threads, [&](size_t part) {
      const cpu::FloatMode mode;
      const uint64_t first = part * kSlicePaths;
      const uint64_t count = std::min(kSlicePaths, paths_ - first);
      double state[2][kSlicePaths];
      const auto load = [&](uint64_t at) {
        for (int i = 0; i < 2; ++i) {
          const PackedView row(states_.format(), Shape(count),
                               {.payload = bytes_of(2 * at + i, first, count)});
          row.unpack(std::span(state[i], count), {.threads = 1});
        }
        return DateSlice{count, job_.sign, state[0], state[1], &cash[first]};
      };
      exercise_and_discount(load(date), &rule[date * kRuleTerms], discount);
      parts[part] = normal_equations(load(date - 1));
    });
    solve(total_of(parts), &rule[(date - 1) * kRuleTerms]);
    check_interrupt();
    if (options_.on_step) options_.on_step();
  }
  rule.resize(rule.size() - kRuleTerms);
  return rule;
}

}  // namespace narrowcast::kernels::detail
