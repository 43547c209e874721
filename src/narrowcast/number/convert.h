// The reference conversions, one value at a time. Every fast path gives these bits, and hands over
// to them for whatever it cannot do. Scaling is not applied here: a Format stands for its element.
#pragma once

#include <cstdint>
#include <type_traits>

#include "narrowcast/number/exact.h"
#include "narrowcast/number/format.h"

namespace narrowcast {

enum class Fault : uint8_t {
  kNone,
  kOutOfRange,
  kFraction,     // into an integer type
  kNan,          // into a type without one
  kNotFinite,    // in a scaled block
  kNeedsOffset,  // a scaled block has values of a sign that the type lacks
  kTooWide,      // a scaled block spans more than its scale's type can hold
};

struct Encoded {
  uint64_t code = 0;  // the low `width` bits; 0 after a fault
  Fault fault = Fault::kNone;
};

// The rounding and the overflow mode that a call really gets from an integer or fixed-point type.
NARROWCAST_HD constexpr Rounding rounding_in_effect(const Format& format, Overflow overflow) {
  if (format.family == Family::kFixed) return format.rounding;
  return overflow == Overflow::kNative ? AP_TRN_ZERO : AP_RND_CONV;
}

NARROWCAST_HD constexpr OverflowMode mode_in_effect(const Format& format, Overflow overflow) {
  OverflowMode mode = format.overflow_mode;
  if (mode == AP_CHECKED && overflow == Overflow::kSaturate) mode = AP_SAT;
  if (mode == AP_CHECKED && overflow == Overflow::kNative) mode = AP_WRAP;
  const bool has_symmetric_range = format.is_signed && format.width > 1;
  return mode == AP_SAT_SYM && !has_symmetric_range ? AP_SAT : mode;
}

namespace detail {

NARROWCAST_HD constexpr uint64_t negate_if(bool negative, uint64_t code, const Format& format) {
  return (negative ? 0 - code : code) & format.code_mask();
}

NARROWCAST_HD constexpr Encoded encode_linear(const Format& format, const Exact& value,
                                              Overflow overflow) {
  const Steps steps =
      round_to_steps(value, -format.fraction_bits, rounding_in_effect(format, overflow));
  const OverflowMode mode = mode_in_effect(format, overflow);
  const uint64_t limit =
      value.negative && mode != AP_SAT_SYM ? format.lowest_code() : format.max_code();
  uint64_t count = steps.count;
  if (steps.too_many || count > limit) {
    if (mode == AP_CHECKED) return {0, Fault::kOutOfRange};
    if (mode != AP_WRAP) count = mode == AP_SAT_ZERO ? 0 : limit;
  }
  if (steps.inexact && format.family == Family::kInteger && overflow == Overflow::kError) {
    return {0, Fault::kFraction};
  }
  return {negate_if(value.negative, count, format)};
}

NARROWCAST_HD constexpr Encoded encode_float(const Format& format, const Exact& value,
                                             Overflow overflow) {
  const uint64_t sign = value.negative ? format.sign_bit() : 0;
  if (value.is_infinite() && format.has_infinity()) return {sign | format.infinity_code()};

  // Subnormals share the lowest binade's step, and a carry out of the mantissa raises the exponent.
  const int lowest = 1 - format.bias();
  const int binade = value.magnitude != 0 && value.log2() > lowest ? value.log2() : lowest;
  if (binade - lowest < 1 << format.exponent_bits) {
    const uint64_t code = (static_cast<uint64_t>(binade - lowest) << format.fraction_bits) +
                          round_to_steps(value, binade - format.fraction_bits, AP_RND_CONV).count;
    if (code == 0 && format.specials == Specials::kFnuz) return {0};
    if (code <= format.max_code()) return {sign | code};
  }
  if (overflow == Overflow::kError) return {0, Fault::kOutOfRange};
  if (overflow == Overflow::kSaturate || !format.has_nan()) return {sign | format.max_code()};
  return {format.has_infinity() ? sign | format.infinity_code() : format.nan_code()};
}

NARROWCAST_HD constexpr Encoded encode_exponent(const Format& format, const Exact& value,
                                                Overflow overflow) {
  const bool positive = !value.negative && value.magnitude != 0;
  if (positive) {
    const int carry = round_to_steps(value, value.log2(), AP_RND).count == 2 ? 1 : 0;
    const int code = value.log2() + carry + format.bias();
    if (code < 0) return {0};
    if (code <= static_cast<int>(format.max_code())) return {static_cast<uint64_t>(code)};
  }
  if (overflow == Overflow::kError) return {0, Fault::kOutOfRange};
  if (overflow == Overflow::kNative) return {format.nan_code()};
  return {positive ? format.max_code() : 0};
}

NARROWCAST_HD constexpr Encoded encode_posit(const Format& format, const Exact& value,
                                             Overflow overflow) {
  if (value.magnitude == 0) return {0};
  const int log2 = value.log2();
  const uint64_t fraction = value.magnitude << (64 - bit_length(value.magnitude)) << 1;
  if (log2 < -format.posit_range()) return {negate_if(value.negative, 1, format)};
  if (log2 >= format.posit_range()) {
    const bool past_maxpos = log2 > format.posit_range() || fraction != 0;
    if (past_maxpos && overflow == Overflow::kError) return {0, Fault::kOutOfRange};
    if (value.is_infinite() && overflow == Overflow::kNative) return {format.nan_code()};
    return {negate_if(value.negative, format.max_code(), format)};
  }

  // Write the unbounded bit string at the top of a word, and round that: not the value.
  const int es = format.exponent_bits;
  const int regime = log2 >> es;
  const uint64_t regime_bits = regime >= 0 ? low_mask(regime + 1) << 1 : 1;
  const int head_length = (regime >= 0 ? regime + 2 : 1 - regime) + es;
  const uint64_t head = regime_bits << es | (static_cast<uint64_t>(log2) & low_mask(es));
  const uint64_t sticky = (fraction & low_mask(head_length)) != 0 ? 1 : 0;
  const Exact string{head << (64 - head_length) | fraction >> head_length | sticky};
  const uint64_t code = round_to_steps(string, 65 - format.width, AP_RND_CONV).count;
  return {negate_if(value.negative, code, format)};
}

NARROWCAST_HD constexpr Exact decode_float(const Format& format, uint64_t code) {
  const bool negative = (code & format.sign_bit()) != 0;
  const uint64_t rest = code & ~format.sign_bit();
  if (format.has_infinity() && rest == format.infinity_code()) return Exact::infinity(negative);
  if (rest > format.max_code()) return Exact::nan();
  if (format.specials == Specials::kFnuz && code == format.sign_bit()) return Exact::nan();
  const int field = static_cast<int>(rest >> format.fraction_bits);
  const uint64_t hidden = field != 0 ? uint64_t{1} << format.fraction_bits : 0;
  return {hidden | (rest & low_mask(format.fraction_bits)),
          (field != 0 ? field : 1) - format.bias() - format.fraction_bits, negative};
}

NARROWCAST_HD constexpr Exact decode_posit(const Format& format, uint64_t code) {
  if (code == 0) return {};
  if (code == format.nan_code()) return Exact::nan();
  const bool negative = (code & format.sign_bit()) != 0;
  const uint64_t string = negate_if(negative, code, format) << (65 - format.width);
  const bool ones = (string >> 63) != 0;
  const int run = 64 - bit_length(ones ? ~string : string);
  const uint64_t rest = string << run << 1;
  const int es = format.exponent_bits;
  const int log2 = (ones ? run - 1 : -run) * (1 << es) + static_cast<int>(rest >> 1 >> (63 - es));
  return {uint64_t{1} << 63 | rest << es >> 1, log2 - 63, negative};
}

}  // namespace detail

NARROWCAST_HD constexpr Encoded encode(const Format& format, const Exact& value,
                                       Overflow overflow = Overflow::kError) {
  if (value.is_nan()) {
    return format.has_nan() ? Encoded{format.nan_code()} : Encoded{0, Fault::kNan};
  }
  switch (format.family) {
    case Family::kFloat: return detail::encode_float(format, value, overflow);
    case Family::kExponent: return detail::encode_exponent(format, value, overflow);
    case Family::kPosit: return detail::encode_posit(format, value, overflow);
    default: return detail::encode_linear(format, value, overflow);
  }
}

// Bits of `code` above the format's width are ignored.
NARROWCAST_HD constexpr Exact decode(const Format& format, uint64_t code) {
  code &= format.code_mask();
  switch (format.family) {
    case Family::kFloat: return detail::decode_float(format, code);
    case Family::kExponent:
      if (code == format.nan_code()) return Exact::nan();
      return {1, static_cast<int>(code) - format.bias()};
    case Family::kPosit: return detail::decode_posit(format, code);
    default: {
      const bool negative = format.is_signed && (code & format.sign_bit()) != 0;
      return {detail::negate_if(negative, code, format), -format.fraction_bits, negative};
    }
  }
}

template <class T>
concept Arithmetic = std::is_arithmetic_v<T> && sizeof(T) <= 8;

template <Arithmetic T>
NARROWCAST_HD constexpr Exact exact(T value) {
  if constexpr (std::is_same_v<T, double>) {
    return decode(Format::floating(11, 52), bits_as<uint64_t>(value));
  } else if constexpr (std::is_same_v<T, float>) {
    return decode(Format::floating(8, 23), bits_as<uint32_t>(value));
  } else {
    return decode(Format::integer(64, std::is_signed_v<T>), static_cast<uint64_t>(value));
  }
}

// The nearest double. Only integers and fixed point of more than 53 bits need rounding.
NARROWCAST_HD constexpr double to_double(const Exact& value) {
  return bits_as<double>(encode(Format::floating(11, 52), value, Overflow::kNative).code);
}

NARROWCAST_HD constexpr double max_value(const Format& format) {
  return to_double(decode(format, format.max_code()));
}

NARROWCAST_HD constexpr double lowest_value(const Format& format) {
  return to_double(decode(format, format.lowest_code()));
}

// The step of an integer or fixed-point type; for the others, the least positive value.
NARROWCAST_HD constexpr double smallest_step(const Format& format) {
  if (format.is_linear()) return power_of_two(-format.fraction_bits);
  return to_double(decode(format, format.family == Family::kExponent ? 0 : 1));
}

// A code as the number in its varint, and back. A varint fits if it is at most code_mask().
NARROWCAST_HD constexpr uint64_t code_to_varint(const Format& format, uint64_t code) {
  return format.is_signed_linear() ? zigzag(sign_extend(code, format.width))
                                   : code & format.code_mask();
}

NARROWCAST_HD constexpr uint64_t varint_to_code(const Format& format, uint64_t varint) {
  return format.is_signed_linear() ? static_cast<uint64_t>(unzigzag(varint)) & format.code_mask()
                                   : varint;
}

}  // namespace narrowcast
