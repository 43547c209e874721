// The steps and tables of a forward transform of one length.
#pragma once

#include <complex>
#include <cstddef>
#include <memory>
#include <vector>

namespace narrowcast::kernels::detail {

inline constexpr size_t kLongestKeptPlan = 1 << 16;

// Without the care for infinities that std::complex takes.
template <class Real>
std::complex<Real> times(std::complex<Real> a, std::complex<Real> b) {
  return {a.real() * b.real() - a.imag() * b.imag(), a.real() * b.imag() + a.imag() * b.real()};
}

// exp(-2 pi i k / n) for each k below n. For a large n they are products from two short tables.
class Roots {
 public:
  explicit Roots(size_t n);

  std::complex<double> operator[](size_t k) const {
    return times(coarse_[k >> bits_], fine_[k & (fine_.size() - 1)]);
  }

 private:
  size_t bits_;
  std::vector<std::complex<double>> fine_;
  std::vector<std::complex<double>> coarse_;
};

// The first length from `least` on with no prime factor over 7.
size_t with_small_factors(size_t least);

// Decimation in frequency, in place. A length with a prime factor over 13 becomes a convolution of
// a longer length that has none, by Bluestein's method.
template <class Real>
struct FftPlan {
  using Table = std::vector<std::complex<Real>>;

  // Splits each block of `length` points into `radix` shorter ones.
  struct Step {
    size_t radix = 0;
    size_t length = 0;
    Table roots;     // exp(-2 pi i k / radix)
    Table twiddles;  // for each butterfly of a block, those of its outputs after the first
  };

  // The latest few are kept, so that a repeated call computes no sines.
  static std::shared_ptr<const FftPlan> of(size_t length);

  // The points of working room that a transform needs.
  size_t room() const { return chirp.empty() ? length : 2 * order.size(); }

  size_t length = 0;
  std::vector<Step> steps;
  std::vector<size_t> order;  // where the steps leave each frequency
  Table chirp;                // these two are empty but for Bluestein's method
  Table filter;
};

}  // namespace narrowcast::kernels::detail
