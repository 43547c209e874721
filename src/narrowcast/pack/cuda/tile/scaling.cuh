// Scaling: applies or removes scales and offsets, with the bits of the lane converters.
#pragma once

#include <cstdint>

#include "narrowcast/number/named_formats.h"
#include "narrowcast/pack/cuda/tile/bits.cuh"
#include "narrowcast/pack/lanes/one_lane.h"
#include "narrowcast/pack/lanes/scale.h"

namespace narrowcast::cuda::detail {

// Whether strips' 32-bit lanes can take `route`. Beside the narrow routes, that is one which is
// wide only so that a product of two float32 values is rounded just once, to a 16-bit float.
inline bool fits_narrow_lanes(const Route& route) {
  const Format& from = route.from;
  return !route.is_wide() ||
         (from.is_scaled() && from.scale_type == ScaleType::kFloat32 && !from.has_offset &&
          holds_exactly(DType::kFloat32, from) && (route.to == kFloat16 || route.to == kBfloat16));
}

template <class Word>
class Scaling {
 public:
  using Real = typename WordTraits<Word>::Real;

  struct alignas(2 * sizeof(Real)) Pair {
    Real scale;  // to remove it, the divisor or, for MX, the exact reciprocal
    Real offset;
  };

  Scaling() = default;

  explicit Scaling(const Route& route)
      : removes_(route.to.is_scaled()),
        is_mx_(route.to.is_mx()),
        rounds_to_odd_(sizeof(Word) == 4 && route.is_wide()),
        has_offset_(route.from.has_offset || route.to.has_offset),
        ignores_tiny_(route.to.family != Family::kPosit && route.to.rounding != AP_TRN &&
                      smallest_step(route.to) >= 0x1p-30) {}

  NARROWCAST_DEVICE Pair prepare(const BlockScale& block) const {
    if (!removes_) return {Real(block.scale), has_offset_ ? Real(block.offset) : Real(-0.0)};
    if (!is_mx_) return {block.scale != 0 ? Real(block.scale) : 1, Real(block.offset)};
    return {Real(bits_as<double>((uint64_t{2 * 1023} << 52) - bits_as<uint64_t>(block.scale))), 0};
  }

  // Each kRun lanes from lane k share pair_of(k). Returns false if the reference must look at one.
  template <int kRun, int kCount, class PairOf>
  NARROWCAST_DEVICE bool run(Word (&lanes)[kCount], const PairOf& pair_of) const {
    const auto each_run = [&](const auto& use) {
#pragma unroll
      for (int k = 0; k < kCount; k += kRun) {
        use(pair_of(k), [&](const auto& change) {
#pragma unroll
          for (int j = k; j < k + kRun; ++j)
            lanes[j] = bits_as<Word>(change(bits_as<Real>(lanes[j])));
        });
      }
    };
    bool finite = true;
    float poison = 0;  // NaN after a value that is not finite; for floats, cheaper than comparing
    const auto apply = [&](const auto& to_value) {
      each_run([&](const Pair& pair, const auto& each) {
        each([&](Real element) {
          const Real value = to_value(element, pair);
          if constexpr (sizeof(Real) == 4) {
            poison = fmaf(value, 0, poison);
          } else {
            finite &= isfinite(value);
          }
          return value;
        });
      });
    };
    // Only strips take such routes; tiles are spared the code.
    if (kCount > kThreadValues<Word> && rounds_to_odd_) {
      apply([](Real element, const Pair& pair) { return odd_product(element, pair.scale); });
    } else if (!removes_) {
      apply([](Real element, const Pair& pair) {
        return one_lane::apply_scale(element, pair.scale, pair.offset);
      });
    } else if (is_mx_) {
      each_run([](const Pair& pair, const auto& each) {
        each([&](Real value) { return value * pair.scale; });
      });
    } else {
      each_run([&](const Pair& pair, const auto& each) {
        if (kRun > 1 && ignores_tiny_ && pair.scale >= Real(0x1p-60) &&
            pair.scale <= Real(0x1p60)) {
          const Real reciprocal = 1 / pair.scale;
          each([&](Real value) { return divide(value - pair.offset, pair.scale, reciprocal); });
        } else {
          each([&](Real value) { return one_lane::remove_scale(value, pair.scale, pair.offset); });
        }
      });
    }
    return finite && poison == 0;
  }

 private:
  // Rounded to odd, a product rounds to any type two bits shorter as the exact one would.
  static NARROWCAST_DEVICE float odd_product(float a, float b) {
    const float below = __fmul_rd(a, b);
    return (bits_as<uint32_t>(below) & 1) != 0 ? below : __fmul_ru(a, b);
  }

  // With a correctly rounded reciprocal, one correction gives the correctly rounded quotient, at a
  // third of a division's cost. The remainder can underflow only for a quotient under 2^-40, which
  // becomes zero anyway; a quotient that overflows gives NaN, which encoders refuse.
  static NARROWCAST_DEVICE Real divide(Real value, Real divisor, Real reciprocal) {
    const Real quotient = value * reciprocal;
    return fma(-fma(quotient, divisor, -value), reciprocal, quotient);
  }

  bool removes_ = false;
  bool is_mx_ = false;
  bool rounds_to_odd_ = false;
  bool has_offset_ = false;
  bool ignores_tiny_ = false;
};

}  // namespace narrowcast::cuda::detail
