#include "narrowcast/suggest/kernels.h"

#include "narrowcast/pack/simd/targets.h"
// Compiles this file once for each target.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "narrowcast/suggest/kernels.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace narrowcast::search::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using Doubles = hn::CappedTag<double, kPadding>;

// The last `padding` values are NaNs that do not count.
Summary summarise(const double* values, size_t count, size_t padding, double unit) {
  const Doubles d;
  const auto infinity = hn::Set(d, INFINITY);
  auto low = infinity, high = hn::Neg(infinity), least = infinity, signal = hn::Zero(d);
  size_t numbers = 0, finite_numbers = 0;
  for (size_t i = 0; i < count; i += hn::Lanes(d)) {
    const auto value = hn::LoadU(d, values + i);
    const auto size = hn::Abs(value);
    const auto is_finite = hn::Lt(size, infinity);
    const auto scaled = hn::Mul(hn::IfThenElseZero(is_finite, size), hn::Set(d, unit));
    low = hn::Min(low, hn::IfThenElse(is_finite, value, infinity));
    high = hn::Max(high, hn::IfThenElse(is_finite, value, hn::Neg(infinity)));
    least = hn::Min(least, hn::IfThenElse(hn::Gt(size, hn::Zero(d)), size, infinity));
    signal = hn::Add(signal, hn::Mul(scaled, scaled));
    numbers += hn::CountTrue(d, hn::Le(size, infinity));
    finite_numbers += hn::CountTrue(d, is_finite);
  }
  return {hn::GetLane(hn::MinOfLanes(d, low)),
          hn::GetLane(hn::MaxOfLanes(d, high)),
          hn::GetLane(hn::MinOfLanes(d, least)),
          hn::GetLane(hn::SumOfLanes(d, signal)),
          numbers + padding != count,
          finite_numbers != numbers};
}

Tally compare(const double* before, const double* after, size_t count, double unit) {
  const Doubles d;
  const hn::RebindToUnsigned<Doubles> bits;
  const auto zero = hn::Zero(d), infinity = hn::Set(d, INFINITY);
  auto max_error = zero, max_relative_error = zero, noise = zero, changes = zero;
  for (size_t i = 0; i < count; i += hn::Lanes(d)) {
    const auto value = hn::LoadU(d, before + i);
    const auto result = hn::LoadU(d, after + i);
    const auto stays_nan = hn::And(hn::IsNaN(value), hn::IsNaN(result));
    const auto is_kept = hn::Or(hn::Eq(value, result), stays_nan);
    // NaN here is from a value that became, or stopped being, finite.
    const auto difference = hn::Abs(hn::Sub(value, result));
    const auto ratio = hn::Div(difference, hn::Abs(value));
    const auto error =
        hn::IfThenZeroElse(is_kept, hn::IfThenElse(hn::IsNaN(difference), infinity, difference));
    const auto relative_error =
        hn::IfThenZeroElse(is_kept, hn::IfThenElse(hn::IsNaN(ratio), infinity, ratio));
    const auto scaled = hn::Mul(error, hn::Set(d, unit));
    max_error = hn::Max(max_error, error);
    max_relative_error = hn::Max(max_relative_error, relative_error);
    noise = hn::Add(noise, hn::Mul(scaled, scaled));
    changes = hn::Or(changes, hn::IfThenZeroElse(stays_nan, hn::Xor(value, result)));
  }
  return {hn::GetLane(hn::MaxOfLanes(d, max_error)),
          hn::GetLane(hn::MaxOfLanes(d, max_relative_error)), hn::GetLane(hn::SumOfLanes(d, noise)),
          !hn::AllTrue(bits, hn::Eq(hn::BitCast(bits, changes), hn::Zero(bits)))};
}

}  // namespace narrowcast::search::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace narrowcast::search {
namespace {

size_t pad(double* values, size_t count, double filler) {
  for (; count % kPadding != 0; ++count) values[count] = filler;
  return count;
}

}  // namespace

HWY_EXPORT(summarise);
HWY_EXPORT(compare);

Summary summarise(double* values, size_t count, double unit) {
  const size_t padded = pad(values, count, NAN);
  return HWY_DYNAMIC_DISPATCH(summarise)(values, padded, padded - count, unit);
}

Tally compare(double* before, double* after, size_t count, double unit) {
  pad(before, count, 0);
  return HWY_DYNAMIC_DISPATCH(compare)(before, after, pad(after, count, 0), unit);
}

}  // namespace narrowcast::search
#endif
