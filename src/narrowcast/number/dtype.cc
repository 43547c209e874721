#include "narrowcast/number/dtype.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>

namespace narrowcast {
namespace {

constexpr std::array<std::string_view, kDTypeCount> kNames = {
    "int8",  "uint8",  "int16",   "uint16",   "int32",   "uint32",
    "int64", "uint64", "float16", "bfloat16", "float32", "float64"};

// Every finite value is a multiple of 2^step below 2^(top + 1), with at most `digits` bits.
struct Reach {
  int step;
  int top;
  int digits;
};

constexpr Reach reach_of(const Format& format) {
  const int fraction = format.fraction_bits;
  switch (format.family) {
    case Family::kFloat:
      return {1 - format.bias() - fraction,
              static_cast<int>(format.max_code() >> fraction) - format.bias(), fraction + 1};
    case Family::kExponent: return {-format.bias(), format.bias(), 1};
    case Family::kPosit:
      return {-format.posit_range(), format.posit_range(),
              std::max(1, format.width - 2 - format.exponent_bits)};
    default: return {-fraction, format.width - 1 - fraction, format.width - format.is_signed};
  }
}

}  // namespace

std::string_view to_string(DType dtype) { return kNames[static_cast<size_t>(dtype)]; }

DType parse_dtype(std::string_view name) {
  const auto* found = std::find(kNames.begin(), kNames.end(), name);
  if (found == kNames.end()) {
    throw Error(fmt::format("\"{}\" is not one of {}", name, fmt::join(kNames, ", ")));
  }
  return static_cast<DType>(found - kNames.begin());
}

bool holds_exactly(DType dtype, const Format& format) {
  const Format holder = format_of(dtype);
  if (holder.is_linear()) {
    const int integer_bits = format.width - format.fraction_bits;
    return format.is_linear() && format.fraction_bits <= 0 &&
           (holder.is_signed || !format.is_signed) &&
           integer_bits - format.is_signed <= holder.width - holder.is_signed;
  }
  constexpr Reach kSingle = reach_of(format_of(DType::kFloat32));  // which each route asks about
  const Reach have = dtype == DType::kFloat32 ? kSingle : reach_of(holder);
  const Reach need = reach_of(format);
  return need.step >= have.step && need.top <= have.top && need.digits <= have.digits;
}

DType natural_dtype(const Format& format) {
  if (format.family == Family::kInteger && !format.is_scaled()) {
    return integer_dtype(format.width, format.is_signed);
  }
  const bool has_wide_scales = format.is_scaled() && format.scale_type == ScaleType::kFloat64;
  return !has_wide_scales && holds_exactly(DType::kFloat32, format) ? DType::kFloat32
                                                                    : DType::kFloat64;
}

}  // namespace narrowcast
