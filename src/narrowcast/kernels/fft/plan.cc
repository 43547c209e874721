#include "narrowcast/kernels/fft/plan.h"

#include <algorithm>
#include <bit>
#include <numbers>

#include "narrowcast/kernels/fft/one_lane.h"
#include "narrowcast/pack/cpu/float_mode.h"

namespace narrowcast::kernels::detail {
namespace {

constexpr size_t kMostExactRoots = 4096;

// exp(-2 pi i k / n). Whole quarter turns are exact, and leave a small angle.
std::complex<double> root(size_t k, size_t n) {
  const size_t quarters = (8 * k + n) / (2 * n);
  const double rest = static_cast<double>(4 * k) - static_cast<double>(quarters * n);
  std::complex<double> z = std::polar(1.0, -std::numbers::pi / 2 * rest / static_cast<double>(n));
  for (size_t turn = 0; turn < quarters % 4; ++turn) z = {z.imag(), -z.real()};
  return z;
}

// 0 if `length` has no factor that a butterfly takes. 16 comes only last, where it has no stride
// that would crowd one set of the cache.
size_t first_radix(size_t length) {
  if (length == 16) return 16;
  for (const size_t radix : {13, 11, 7, 5, 3, 8, 4, 2}) {
    if (length % radix == 0) return radix;
  }
  return 0;
}

bool has_only_small_factors(size_t length) {
  while (first_radix(length) != 0) length /= first_radix(length);
  return length == 1;
}

template <class Real>
void add_steps(FftPlan<Real>& plan, size_t whole) {
  const Roots roots(whole);
  plan.order = {0};
  plan.order.reserve(whole);
  for (size_t length = whole; length > 1; length /= first_radix(length)) {
    auto& step = plan.steps.emplace_back();
    step.radix = first_radix(length);
    step.length = length;
    const size_t butterflies = length / step.radix;
    for (size_t k = 0; k < step.radix; ++k) step.roots.emplace_back(root(k, step.radix));
    step.twiddles.reserve(length - butterflies);
    for (size_t j = 0, spacing = whole / length; j < butterflies; ++j) {
      for (size_t k = 1; k < step.radix; ++k) step.twiddles.emplace_back(roots[j * k * spacing]);
    }
    const size_t known = plan.order.size();
    for (size_t i = known; i < known * step.radix; ++i)
      plan.order.push_back(plan.order[i - known] + butterflies);
  }
}

// Since 2jk = j^2 + k^2 - (k - j)^2, the transform is chirp * convolution(chirp * x, conj(chirp)).
// The filter is the transform of the last, made in float64.
template <class Real>
void add_convolution(FftPlan<Real>& plan) {
  const size_t padded = with_small_factors(2 * plan.length - 1);
  add_steps(plan, padded);
  std::vector<std::complex<double>> filter(padded);
  const Roots roots(2 * plan.length);
  for (size_t k = 0, square = 0; k < plan.length; ++k) {
    const std::complex<double> chirp = roots[square];
    plan.chirp.emplace_back(chirp);
    filter[k] = filter[(padded - k) % padded] = std::conj(chirp) / static_cast<double>(padded);
    square = (square + 2 * k + 1) % (2 * plan.length);
  }
  auto* const points = reinterpret_cast<double*>(filter.data());
  Butterflies<OneLane<double>>::transform(*FftPlan<double>::of(padded), points, points);
  for (const size_t place : plan.order) plan.filter.emplace_back(filter[place]);
}

}  // namespace

Roots::Roots(size_t n) : bits_(n > kMostExactRoots ? std::bit_width(n) / 2 : 0) {
  for (size_t k = 0; k >> bits_ == 0; ++k) fine_.push_back(root(k, n));
  for (size_t k = 0; k < n; k += fine_.size()) coarse_.push_back(root(k, n));
}

size_t with_small_factors(size_t least) {
  while (!has_only_small_factors(least) || first_radix(least) == 11 || first_radix(least) == 13)
    ++least;
  return least;
}

template <class Real>
std::shared_ptr<const FftPlan<Real>> FftPlan<Real>::of(size_t length) {
  constexpr size_t kKept = 8;
  thread_local std::vector<std::shared_ptr<const FftPlan>> kept;
  for (const auto& plan : kept) {
    if (plan->length == length) return plan;
  }
  const cpu::FloatMode mode;
  const auto plan = std::make_shared<FftPlan>();
  plan->length = length;
  has_only_small_factors(length) ? add_steps(*plan, length) : add_convolution(*plan);
  if (length > kLongestKeptPlan) return plan;
  if (kept.size() == kKept) kept.erase(kept.begin());
  return kept.emplace_back(plan);
}

template struct FftPlan<float>;
template struct FftPlan<double>;

}  // namespace narrowcast::kernels::detail
