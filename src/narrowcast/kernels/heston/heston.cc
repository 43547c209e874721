#include "narrowcast/kernels/heston/heston.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "narrowcast/kernels/heston/exercise.h"
#include "narrowcast/kernels/heston/model.h"
#include "narrowcast/kernels/staging.h"
#include "narrowcast/pack/cpu/float_mode.h"
#include "narrowcast/pack/interrupt.h"
#include "narrowcast/pack/threads.h"

namespace narrowcast::kernels {
namespace {

using detail::kBlockPaths;
using detail::PathJob;

constexpr double kBump = 0.01;  // of a spot, a volatility or the maturity
constexpr double kLeastVolatilityBump = 0.001;
constexpr double kRateBump = 0.001;

uint64_t whole_blocks(uint64_t paths) { return divide_up(paths, kBlockPaths) * kBlockPaths; }

// An estimate is the mean over paths of a weighted sum of a path's rows.
struct Term {
  size_t row;
  double weight;
};
using Formula = std::vector<Term>;

struct Moments {
  double count = 0;
  double mean = 0;
  double squares = 0;  // of the deviations

  void add(const Moments& other) {
    const double gap = other.mean - mean;
    const double share = other.count / (count + other.count);
    squares += other.squares + gap * gap * count * share;
    mean += gap * share;
    count += other.count;
  }
};

Moments moments_of(const Formula& formula, const double* values, uint64_t stride, size_t count) {
  double samples[kBlockPaths] = {};
  for (const auto [row, weight] : formula) {
    for (size_t i = 0; i < kBlockPaths; ++i) samples[i] += weight * values[row * stride + i];
  }
  // Around the first sample, so that equal ones have no spread at all.
  double sum = 0;
  double squares = 0;
  for (const double sample : std::span(samples, count)) {
    sum += sample - samples[0];
    squares += (sample - samples[0]) * (sample - samples[0]);
  }
  const auto n = static_cast<double>(count);
  return {n, samples[0] + sum / n, std::max(squares - sum * sum / n, 0.0)};
}

// The problem and its bumped copies, and the formulas of the price and then of the Greeks. All use
// one rule of exercise: the best does not depend on the state at the start, and a change in it has
// no first-order effect.
class Scenarios {
 public:
  Scenarios(const HestonProblem& problem, std::span<const double> rule)
      : problem_(problem), rule_(rule), own_(detail::holdings_of(problem)), holdings_(own_) {
    formulas.push_back({{0, problem.strike}});
    if (problem.with_greeks) add_spot_greeks();
    jobs.push_back(detail::job_of(problem, holdings_, rule));
    if (problem.with_greeks) add_model_greeks();
  }

  // Each row's payoff if the option is exercised at once, in a block of equal paths.
  std::vector<double> payoffs_now() const {
    std::vector<double> rows;
    for (const PathJob& job : jobs) {
      for (int b = 0; b < job.baskets; ++b) {
        const double* const held = job.holdings + static_cast<ptrdiff_t>(b) * job.assets;
        const double basket = std::accumulate(held, held + job.assets, 0.0);
        rows.insert(rows.end(), kBlockPaths, std::max(job.sign * (basket - 1), 0.0));
      }
    }
    return rows;
  }

  std::vector<PathJob> jobs;
  std::vector<Formula> formulas;

 private:
  // Paths are proportional to their spots, so these bumps are more baskets on the same paths.
  size_t add_basket(size_t i, int i_bumps, size_t j, int j_bumps) {
    std::vector<double> bumped = own_;
    bumped[i] += i_bumps * kBump * own_[i];
    bumped[j] += j_bumps * kBump * own_[j];
    holdings_.insert(holdings_.end(), bumped.begin(), bumped.end());
    return rows_++;
  }

  void add_spot_greeks() {
    const size_t n = own_.size();
    const auto bump = [&](size_t i) { return kBump * problem_.assets[i].spot; };
    std::vector<Formula> gamma(n * n);
    for (size_t i = 0; i < n; ++i) {
      const size_t up = add_basket(i, 1, i, 0);
      const size_t down = add_basket(i, -1, i, 0);
      const double slope = problem_.strike / bump(i);
      formulas.push_back({{up, slope / 2}, {down, -slope / 2}});
      const double bend = slope / bump(i);
      gamma[i * n + i] = {{up, bend}, {0, -2 * bend}, {down, bend}};
      for (size_t j = 0; j < i; ++j) {
        const double twist = slope / (4 * bump(j));
        gamma[i * n + j] = gamma[j * n + i] = {{add_basket(i, 1, j, 1), twist},
                                               {add_basket(i, 1, j, -1), -twist},
                                               {add_basket(i, -1, j, 1), -twist},
                                               {add_basket(i, -1, j, -1), twist}};
      }
    }
    formulas.insert(formulas.end(), gamma.begin(), gamma.end());
  }

  // The slope from `low` to `high` of the parameter that set(problem, value) changes.
  void add_slope(double low, double high, const std::function<void(HestonProblem&, double)>& set) {
    for (const double value : {high, low}) {
      HestonProblem bumped = problem_;
      set(bumped, value);
      jobs.push_back(detail::job_of(bumped, own_, rule_));
    }
    const double weight = problem_.strike / (high - low);
    formulas.push_back({{rows_, weight}, {rows_ + 1, -weight}});
    rows_ += 2;
  }

  void add_model_greeks() {
    for (size_t i = 0; i < own_.size(); ++i) {
      const double volatility = std::sqrt(problem_.assets[i].v0);
      const double bump = std::max(kBump * volatility, kLeastVolatilityBump);
      add_slope(std::max(volatility - bump, 0.0), volatility + bump,
                [&](HestonProblem& bumped, double value) { bumped.assets[i].v0 = value * value; });
    }
    add_slope(-kBump * problem_.maturity, kBump * problem_.maturity,
              [](HestonProblem& bumped, double passed) { bumped.maturity -= passed; });
    add_slope(-kRateBump, kRateBump,
              [](HestonProblem& bumped, double rise) { bumped.rate += rise; });
  }

  const HestonProblem& problem_;
  std::span<const double> rule_;
  std::vector<double> own_;
  std::vector<double> holdings_;
  size_t rows_ = 1;
};

// Enough to keep the device busy, in buffers of a few MiB.
uint64_t batch_for(const HestonProblem& problem, const detail::PathStream& stream, Device device) {
  uint64_t batch = problem.batch;
  if (batch == 0) {
    const uint64_t most = device == Device::kCuda  ? 1 << 19
                          : device == Device::kCpu ? 1 << 15
                                                   : 1 << 11;
    batch = std::min<uint64_t>(most, (device == Device::kCuda ? 1 << 22 : 1 << 19) / stream.rows());
  }
  return whole_blocks(std::clamp<uint64_t>(batch, 1, stream.paths));
}

double buffer_bytes(const detail::PathStream& stream, const Options& options) {
  const double units = options.device == Device::kFlow ? std::max(options.flow.units, 1) : 1;
  return 2 * units * sizeof(double) * static_cast<double>(stream.rows()) *
         static_cast<double>(stream.batch);
}

Stats run_stream(const detail::PathStream& stream, uint64_t paths, const Options& options) {
  Stats stats;
  if (options.device == Device::kCpu) detail::stream_on_cpu(stream, options);
  if (options.device == Device::kCuda) detail::stream_on_cuda(stream, options);
  if (options.device == Device::kFlow) stats = detail::stream_on_flow(stream, options);
  const auto count = static_cast<double>(paths);
  for (const PathJob& job : stream.jobs) stats.points += count * job.steps * job.assets;
  stats.flops = stats.points * detail::kFlopsOfPathStep;
  stats.least_bytes = count * static_cast<double>(stream.rows()) * stream.value_bits / 8;
  return stats;
}

// Whether the forward price alone shows that holding on is always worth as much.
bool never_exercises_early(const HestonProblem& problem) {
  const double sign = problem.is_put ? -1 : 1;
  return sign * problem.rate >= 0 && std::ranges::all_of(problem.assets, [&](const auto& asset) {
           return asset.dividend == 0 ||
                  (sign * asset.dividend < 0 && asset.weight.value_or(1) >= 0);
         });
}

std::vector<double> fit_rule(const HestonProblem& problem, const Options& options, Stats& stats) {
  const std::vector<double> holdings = detail::holdings_of(problem);
  PathJob job = detail::job_of(problem, holdings, {});
  job.is_training = true;
  detail::PathStream stream = {
      .jobs = {&job, 1},
      .paths = whole_blocks(problem.training_paths == 0 ? problem.paths : problem.training_paths),
      .value_bits = problem.store.width};
  stream.batch = batch_for(problem, stream, options.device);
  detail::check_memory(
      detail::TrainingPaths::bytes_for(problem.steps, stream.paths, problem.store) +
          buffer_bytes(stream, options),
      "an American option stores its training paths, so take fewer of them, fewer steps, or a "
      "narrower type");
  if (problem.steps == 1 || never_exercises_early(problem)) return {};

  const detail::TrainingPaths training(job, stream.paths, problem.store, options);
  stream.use = [&](uint64_t first, uint64_t count, const double* values) {
    check_interrupt();
    training.store(first, count, values);
  };
  stats += run_stream(stream, stream.paths, options);
  return training.fit_rule();
}

std::vector<Moments> sample(const HestonProblem& problem, const Scenarios& scenarios,
                            const Options& options, Stats& stats) {
  constexpr uint64_t kBlocksOfTask = 32;
  const size_t formulas = scenarios.formulas.size();
  detail::PathStream stream = {.jobs = scenarios.jobs, .paths = whole_blocks(problem.paths)};
  stream.batch = batch_for(problem, stream, options.device);
  detail::check_memory(buffer_bytes(stream, options), "take a smaller batch");
  std::vector<Moments> totals(formulas);
  std::vector<Moments> parts(stream.batch / kBlockPaths * formulas);
  stream.use = [&](uint64_t first, uint64_t count, const double* values) {
    check_interrupt();
    const uint64_t blocks = count / kBlockPaths;
    parallel_for(divide_up(blocks, kBlocksOfTask), options.threads, [&](size_t task) {
      const cpu::FloatMode mode;
      for (uint64_t b = task * kBlocksOfTask; b < std::min(blocks, (task + 1) * kBlocksOfTask);
           ++b) {
        const uint64_t offset = b * kBlockPaths;
        const uint64_t wanted = std::min(kBlockPaths, problem.paths - first - offset);
        for (size_t f = 0; f < formulas; ++f)
          parts[b * formulas + f] =
              moments_of(scenarios.formulas[f], values + offset, count, wanted);
      }
    });
    const cpu::FloatMode mode;
    for (size_t i = 0; i < blocks * formulas; ++i) totals[i % formulas].add(parts[i]);
    if (problem.on_paths) problem.on_paths(std::min(count, problem.paths - first));
  };
  stats += run_stream(stream, problem.paths, options);
  return totals;
}

Estimate estimate_of(const Moments& moments) {
  const Estimate estimate = {moments.mean,
                             std::sqrt(moments.squares / (moments.count - 1) / moments.count)};
  if (std::isfinite(estimate.value) && std::isfinite(estimate.standard_error)) return estimate;
  throw Error("the payoffs overflow float64; rates and variances are fractions a year, as 0.05 is");
}

Greeks greeks_of(std::span<const Moments> moments, size_t assets) {
  const auto take = [&](size_t count) {
    std::vector<Estimate> estimates(count);
    std::ranges::transform(moments.first(count), estimates.begin(), estimate_of);
    moments = moments.subspan(count);
    return estimates;
  };
  return {take(assets), take(assets * assets), take(assets), take(1)[0], take(1)[0]};
}

}  // namespace

HestonResult heston(const HestonProblem& problem, const Options& options) {
  detail::check_problem(problem);
  if (options.compute.value_or(DType::kFloat64) != DType::kFloat64)
    throw Error("heston computes in float64; only its stored paths may be narrower");
  const Staging finds_the_device(options);
  const cpu::FloatMode mode;
  const double start = wall_seconds();

  HestonResult result;
  const std::vector<double> rule =
      problem.is_american ? fit_rule(problem, options, result.stats) : std::vector<double>();
  const Scenarios scenarios(problem, rule);
  std::vector<Moments> moments = sample(problem, scenarios, options, result.stats);
  if (problem.is_american && !never_exercises_early(problem)) {
    const std::vector<double> now = scenarios.payoffs_now();
    if (problem.strike * now[0] > moments[0].mean) {
      std::ranges::transform(scenarios.formulas, moments.begin(), [&](const Formula& formula) {
        return moments_of(formula, now.data(), kBlockPaths, kBlockPaths);
      });
    }
  }
  result.price = estimate_of(moments[0]);
  if (problem.with_greeks)
    result.greeks = greeks_of(std::span(moments).subspan(1), problem.assets.size());
  if (options.device != Device::kFlow) result.stats.seconds = wall_seconds() - start;
  return result;
}

}  // namespace narrowcast::kernels
