#include "narrowcast/kernels/heston/model.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "narrowcast/pack/file/memory.h"

namespace narrowcast::kernels::detail {
namespace {

constexpr uint64_t kMostPaths = uint64_t{1} << 48;
constexpr uint64_t kMostSteps = 1000000;
constexpr double kLargest = 1e30;  // so that no product of parameters overflows
// Of a column's square: less than this is the rounding of its sums.
constexpr double kLeastNewShare = 1e-12;

void require_that(bool holds, std::string_view name, std::string_view rule, double value) {
  if (!holds) throw Error(fmt::format("{} must be {}, not {}", name, rule, value));
}
void require_finite(std::string_view name, double value) {
  require_that(std::abs(value) <= kLargest, name, "a number no larger than 1e30", value);
}
void require_positive(std::string_view name, double value) {
  require_finite(name, value);
  require_that(value > 0, name, "more than 0", value);
}
void require_count(std::string_view name, uint64_t count, uint64_t least, uint64_t most) {
  if (count < least || count > most)
    throw Error(fmt::format("{} must be from {} to {}, not {}", name, least, most, count));
}

void check_asset(const HestonAsset& asset, const std::string& index) {
  require_positive("spot" + index, asset.spot);
  for (const auto& [name, value] :
       {std::pair("the variance v0", asset.v0), std::pair("the variance theta", asset.theta),
        std::pair("kappa", asset.kappa), std::pair("xi", asset.xi)}) {
    require_finite(name + index, value);
    require_that(value >= 0, name + index, "0 or more", value);
  }
  require_that(std::abs(asset.rho) <= 1, "rho" + index, "from -1 to 1", asset.rho);
  require_finite("dividend" + index, asset.dividend);
  require_finite("weight" + index, asset.weight.value_or(0));
}

void check_correlation(const std::vector<double>& matrix, size_t n) {
  constexpr double kSlack = 1e-7;  // a matrix may have been computed in float32
  if (matrix.size() != n * n) {
    throw Error(fmt::format(
        "the correlation matrix must be {0} by {0}, a row for each asset, but has {1} values", n,
        matrix.size()));
  }
  for (size_t i = 0; i < n * n; ++i) {
    const std::string name = fmt::format("correlation[{}][{}]", i / n, i % n);
    require_that(std::abs(matrix[i]) <= 1 + kSlack, name, "from -1 to 1", matrix[i]);
    const bool is_diagonal = i / n == i % n;
    const double expected = is_diagonal ? 1 : matrix[i % n * n + i / n];
    require_that(!(std::abs(matrix[i] - expected) > kSlack), name,
                 is_diagonal ? "1" : fmt::format("{}, for symmetry", expected), matrix[i]);
  }
  // A factor that had to leave out a negative pivot does not give the matrix back.
  const std::vector<double> factor = lower_factor(matrix.data(), n);
  for (size_t row = 0; row < n; ++row) {
    for (size_t column = 0; column <= row; ++column) {
      const double* const left = &factor[row * n];
      const double product = std::inner_product(left, left + n, &factor[column * n], 0.0);
      if (std::abs(product - matrix[row * n + column]) <= 2 * std::sqrt(kLeastNewShare)) continue;
      throw Error(
          fmt::format("the correlation matrix is not positive semidefinite: no assets can have the "
                      "correlations of its first {} rows and columns",
                      row + 1));
    }
  }
}

AssetStep step_of(const HestonAsset& asset, double rate, double h) {
  const double x = asset.kappa * h;
  const double kept = std::exp(-x);
  const double lost = -std::expm1(-x);
  const double span = x < 1e-100 ? h : lost / asset.kappa;  // the integral of exp(-kappa t)
  // A variance without noise is correlated with nothing, and then the step is exact.
  const double rho = asset.xi == 0 ? 0 : asset.rho;
  // The integral has its exact mean, and follows the next variance as a mean-reverting bridge does:
  // by the trapezoid's h / 2 in a short step, and by less in one that forgets its start.
  const double end_weight = span / (1 + kept);
  return {.v0 = asset.v0,
          .xi = asset.xi,
          .inverse_xi = asset.xi < 1e-200 ? 0 : 1 / asset.xi,
          .mean = {asset.theta * lost, kept},
          .spread = {asset.theta * lost * span / 2, kept * span},
          .integral = {asset.theta * std::max(h - 2 * end_weight, 0.0), end_weight},
          .end_weight = end_weight,
          .drift = (rate - asset.dividend) * h,
          .coupling = rho * 2 / (1 + kept),
          .independent = std::max(1 - rho * rho * 2 * end_weight / h, 0.0)};
}

}  // namespace

void check_problem(const HestonProblem& problem) {
  const size_t n = problem.assets.size();
  require_count("the number of assets", n, 1, kMostAssets);
  for (size_t i = 0; i < n; ++i)
    check_asset(problem.assets[i], n == 1 ? "" : fmt::format("[{}]", i));
  if (!problem.correlation.empty()) check_correlation(problem.correlation, n);
  require_positive("strike", problem.strike);
  require_positive("maturity", problem.maturity);
  require_finite("rate", problem.rate);
  require_count("paths", problem.paths, 2, kMostPaths);
  require_count("steps", problem.steps, 1, kMostSteps);
  require_count("batch", problem.batch, 0, kMostPaths);
  require_count("training_paths", problem.training_paths, 0, kMostPaths);
  if (problem.store.is_scaled()) throw Error("paths cannot be stored in a type with scales");
}

void check_memory(double bytes, std::string_view advice) {
  constexpr double kGibibyte = 1 << 30;
  if (bytes < kGibibyte / 16) return;  // not worth the asking
  if (const double available = available_bytes(); bytes > available) {
    throw Error(fmt::format("the run needs {:.1f} GiB of memory, and {:.1f} GiB is available; {}",
                            bytes / kGibibyte, available / kGibibyte, advice));
  }
}

std::vector<double> holdings_of(const HestonProblem& problem) {
  const double equal = 1 / static_cast<double>(problem.assets.size());
  std::vector<double> holdings(problem.assets.size());
  std::ranges::transform(problem.assets, holdings.begin(), [&](const HestonAsset& asset) {
    return asset.weight.value_or(equal) * asset.spot / problem.strike;
  });
  return holdings;
}

PathJob job_of(const HestonProblem& problem, std::span<const double> holdings,
               std::span<const double> rule) {
  const size_t n = problem.assets.size();
  const double h = problem.maturity / static_cast<double>(problem.steps);
  PathJob job = {.assets = static_cast<int>(n),
                 .steps = static_cast<uint32_t>(problem.steps),
                 .seed = problem.seed,
                 .sign = problem.is_put ? -1.0 : 1.0,
                 .log_discount = -problem.rate * h,
                 .baskets = static_cast<int>(holdings.size() / n),
                 .holdings = holdings.data(),
                 .rule = rule.empty() ? nullptr : rule.data()};
  double gross = 0;
  for (const double holding : holdings.first(n)) gross += std::abs(holding);
  for (size_t i = 0; i < n; ++i) {
    job.asset[i] = step_of(problem.assets[i], problem.rate, h);
    job.asset[i].share = gross == 0 ? 0 : std::abs(holdings[i]) / gross;
    job.factor[i][i] = 1;
  }
  if (problem.correlation.empty()) return job;
  const std::vector<double> factor = lower_factor(problem.correlation.data(), n);
  for (size_t i = 0; i < n; ++i) std::copy_n(&factor[i * n], n, job.factor[i]);
  return job;
}

std::vector<double> lower_factor(const double* matrix, size_t n) {
  std::vector<double> factor(n * n);
  for (size_t row = 0; row < n; ++row) {
    double* const mine = &factor[row * n];
    for (size_t column = 0; column <= row; ++column) {
      const double* const other = &factor[column * n];
      const double entry = matrix[row * n + column];
      const double rest = entry - std::inner_product(mine, mine + column, other, 0.0);
      if (column < row) {
        mine[column] = other[column] == 0 ? 0 : rest / other[column];
      } else if (rest > kLeastNewShare * entry) {
        mine[column] = std::sqrt(rest);
      }
    }
  }
  return factor;
}

}  // namespace narrowcast::kernels::detail
