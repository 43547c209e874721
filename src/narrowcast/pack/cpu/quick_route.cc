#include "narrowcast/pack/cpu/quick_route.h"

#include <algorithm>
#include <cstdlib>

#include "narrowcast/pack/cpu/dense.h"

namespace narrowcast::cpu {
namespace {

// Between integers and fixed point, values that need no rounding only have to be shifted.
std::optional<Route> by_shifting(Route route, int out_stride) {
  const Format &from = route.from, &to = route.to;
  const int bits = std::max(from.width, to.width) <= 32 ? 32 : 64;
  const int shift = to.fraction_bits - from.fraction_bits;
  if (shift >= to.width - 1 || -shift >= from.width) return std::nullopt;
  // The decoder checks the range, if it has a point to move.
  const bool carrier_is_code = out_stride == bits && shift != 0 && to.overflow_mode != AP_SAT_SYM;
  route.carrier = integer_dtype(bits, from.is_signed);
  route.decoder = Converter::kInteger;
  route.encoder = carrier_is_code ? Converter::kNone : Converter::kInteger;
  return route;
}

// Scaled values reach a dtype of 16 bits or fewer through float32, if they are rounded to odd.
std::optional<Route> by_odd_singles(Route route) {
  if (route.from.scale_type != ScaleType::kFloat32 || route.to.width > 16 ||
      mode_in_effect(route.to, route.overflow) == AP_WRAP) {
    return std::nullopt;
  }
  route.carrier = DType::kFloat32;
  return route;
}

// Integers reach a small float through float32: any of up to 31 digits, and small ones of more.
std::optional<Route> by_integer_singles(Route route) {
  constexpr int kMostPlaces = 90;  // keeps every value a normal float32
  route.carrier = DType::kFloat32;
  const bool folds = simd::folds_digits(route) && std::abs(route.from.fraction_bits) <= kMostPlaces;
  if (!(folds || is_long_integer(route.from)) || !encodes_from_float32(route.to, route.overflow)) {
    return std::nullopt;
  }
  return route;
}

// Float32's lanes can round to any linear type. They cannot clamp to a wide one, or give a code
// that fills an unsigned word, but few values need that.
std::optional<Route> by_checked_singles(Route route) {
  const Format& to = route.to;
  if (!to.is_linear() || to.overflow_mode == AP_SAT_SYM || std::abs(to.fraction_bits) > 126) {
    return std::nullopt;
  }
  route.to = checked_format(to, route.overflow, to.width <= 32 ? 32 : 64);
  route.overflow = Overflow::kError;
  route.carrier = DType::kFloat32;
  if (route.from == kFloat32) route.decoder = Converter::kNone;
  return route;
}

}  // namespace

std::optional<Route> quick_route(const Route& route, int out_stride) {
  if (route.decoder == Converter::kNone || route.encoder == Converter::kNone ||
      route.to.is_scaled()) {
    return std::nullopt;
  }
  if (route.decoder == Converter::kFixed && route.encoder == Converter::kFixed &&
      !route.is_scaled()) {
    return by_shifting(route, out_stride);
  }
  if (route.carrier != DType::kFloat64) return std::nullopt;
  if (!holds_exactly(DType::kFloat32, route.from)) return by_integer_singles(route);
  return route.is_scaled() && !route.from.is_mx() ? by_odd_singles(route)
                                                  : by_checked_singles(route);
}

Format checked_format(const Format& format, Overflow overflow, int bits) {
  Format shorter = format;
  shorter.width = std::min<int>(format.width, format.is_signed ? bits : bits - 1);
  shorter.overflow_mode = AP_CHECKED;
  if (overflow != Overflow::kError) {
    shorter.rounding = rounding_in_effect(format, overflow);
    shorter.family = Family::kFixed;
  }
  return shorter;
}

}  // namespace narrowcast::cpu
