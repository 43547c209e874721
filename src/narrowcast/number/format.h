// Format: the one description of a narrow type.
#pragma once

#include <cstdint>

#include "narrowcast/number/portable.h"

namespace narrowcast {

enum class Family : uint8_t {
  kInteger,
  kFixed,
  kFloat,
  kExponent,  // float8_e8m0fnu: a power of two, with no sign and no zero
  kPosit,
};

// Xilinx's quantisation modes: the Q of ap_fixed<W,I,Q,O>.
enum Rounding : uint8_t {
  AP_TRN,          // down
  AP_TRN_ZERO,     // towards zero
  AP_RND,          // to nearest, ties up
  AP_RND_MIN_INF,  // to nearest, ties down
  AP_RND_ZERO,     // to nearest, ties towards zero
  AP_RND_INF,      // to nearest, ties away from zero
  AP_RND_CONV,     // to nearest, ties to even
};

// Xilinx's overflow modes: the O of ap_fixed<W,I,Q,O>. A type without one is AP_CHECKED, and
// follows the Overflow of the call.
enum OverflowMode : uint8_t { AP_CHECKED, AP_WRAP, AP_SAT, AP_SAT_ZERO, AP_SAT_SYM };

// What a conversion does with a value that the type cannot hold.
enum class Overflow : uint8_t {
  kError,
  kSaturate,  // clamp to the finite range; a type's own infinities stay; integers round to even
  kNative,    // as the format's own reference does; integers truncate and wrap
};

// Which codes of a floating-point format are not numbers.
enum class Specials : uint8_t {
  kIeee,  // the top exponent holds infinities and NaNs
  kFn,    // no infinity; the top code is NaN
  kFnuz,  // no infinity and no -0, whose code is NaN; the bias is one higher
  kNone,
};

// Which values of an array share a scale.
enum class Scale : uint8_t { kNone, kArray, kRow, kBlock };

// How scales and offsets are stored. E8M0 belongs to the MX types. Between the other two the writer
// chooses, by the precision of its source.
enum class ScaleType : uint8_t { kFloat32, kFloat64, kE8m0 };

inline constexpr int kMaxIntegerBits = 512;      // |I| of ap_fixed<W,I>
inline constexpr int kMaxPositExponentBits = 5;  // keeps every posit exact in a double
inline constexpr uint64_t kMxBlock = 32;

struct Format {
  Family family = Family::kInteger;
  uint8_t width = 32;
  bool is_signed = true;
  int16_t fraction_bits = 0;  // fixed point: W - I; floats: stored mantissa bits
  uint8_t exponent_bits = 0;  // floats and posits
  Specials specials = Specials::kNone;
  Rounding rounding = AP_RND_CONV;
  OverflowMode overflow_mode = AP_CHECKED;

  // Arrays only: value = the code's value * scale + offset.
  Scale scale = Scale::kNone;
  ScaleType scale_type = ScaleType::kFloat32;
  bool has_offset = false;
  uint64_t block = 0;  // values per scale; 0 is the whole row or array

  NARROWCAST_HD static constexpr Format integer(int width, bool is_signed) {
    Format format;
    format.width = static_cast<uint8_t>(width);
    format.is_signed = is_signed;
    return format;
  }

  NARROWCAST_HD static constexpr Format fixed(int width, int integer_bits, bool is_signed,
                                              Rounding rounding = AP_TRN,
                                              OverflowMode overflow_mode = AP_CHECKED) {
    Format format = integer(width, is_signed);
    format.family = Family::kFixed;
    format.fraction_bits = static_cast<int16_t>(width - integer_bits);
    format.rounding = rounding;
    format.overflow_mode = overflow_mode;
    return format;
  }

  NARROWCAST_HD static constexpr Format floating(int exponent_bits, int mantissa_bits,
                                                 Specials specials = Specials::kIeee) {
    Format format = integer(1 + exponent_bits + mantissa_bits, true);
    format.family = Family::kFloat;
    format.fraction_bits = static_cast<int16_t>(mantissa_bits);
    format.exponent_bits = static_cast<uint8_t>(exponent_bits);
    format.specials = specials;
    return format;
  }

  NARROWCAST_HD static constexpr Format e8m0() {
    Format format = integer(8, false);
    format.family = Family::kExponent;
    format.exponent_bits = 8;
    format.specials = Specials::kFn;
    return format;
  }

  NARROWCAST_HD static constexpr Format posit(int width, int exponent_bits) {
    Format format = integer(width, true);
    format.family = Family::kPosit;
    format.exponent_bits = static_cast<uint8_t>(exponent_bits);
    return format;
  }

  // This type with one scale per array, per row, or per `values_per_scale` values of a row.
  NARROWCAST_HD constexpr Format scaled(Scale per, uint64_t values_per_scale = 0,
                                        bool with_offset = false) const {
    Format format = *this;
    format.scale = per;
    format.block = values_per_scale;
    format.has_offset = with_offset;
    return format;
  }

  // The OCP MX type that has this type for its elements.
  NARROWCAST_HD constexpr Format mx() const {
    Format format = scaled(Scale::kBlock, kMxBlock);
    format.scale_type = ScaleType::kE8m0;
    return format;
  }

  // The type of one code, without scaling.
  NARROWCAST_HD constexpr Format element() const {
    Format format = scaled(Scale::kNone);
    format.scale_type = ScaleType::kFloat32;
    return format;
  }

  NARROWCAST_HD constexpr bool is_scaled() const { return scale != Scale::kNone; }
  NARROWCAST_HD constexpr bool is_mx() const { return scale_type == ScaleType::kE8m0; }
  // Integers and fixed point: the value is a whole number of steps.
  NARROWCAST_HD constexpr bool is_linear() const { return family <= Family::kFixed; }
  // Such codes are two's complement, and zigzag in a varint.
  NARROWCAST_HD constexpr bool is_signed_linear() const { return is_linear() && is_signed; }
  NARROWCAST_HD constexpr bool has_infinity() const { return specials == Specials::kIeee; }
  NARROWCAST_HD constexpr bool has_nan() const {
    return family == Family::kPosit || specials != Specials::kNone;
  }

  NARROWCAST_HD constexpr uint64_t code_mask() const { return low_mask(width); }
  NARROWCAST_HD constexpr uint64_t sign_bit() const { return uint64_t{1} << (width - 1); }

  NARROWCAST_HD constexpr int bias() const {
    return (1 << (exponent_bits - 1)) - (specials == Specials::kFnuz ? 0 : 1);
  }

  // Floats: the code of +infinity, if the format has one.
  NARROWCAST_HD constexpr uint64_t infinity_code() const {
    return low_mask(exponent_bits) << fraction_bits;
  }

  // The one NaN that the format writes, if it has any.
  NARROWCAST_HD constexpr uint64_t nan_code() const {
    if (has_infinity()) return infinity_code() | (uint64_t{1} << (fraction_bits - 1));
    return specials == Specials::kFn ? max_code() + 1 : sign_bit();
  }

  // The codes of the highest and the lowest finite value.
  NARROWCAST_HD constexpr uint64_t max_code() const {
    if (has_infinity()) return infinity_code() - 1;
    return low_mask(width - (is_signed ? 1 : 0)) - (specials == Specials::kFn ? 1 : 0);
  }
  NARROWCAST_HD constexpr uint64_t lowest_code() const {
    if (!is_signed) return 0;
    if (family == Family::kFloat) return sign_bit() | max_code();
    return family == Family::kPosit ? sign_bit() + 1 : sign_bit();
  }

  // Posits: maxpos is 2 to this power, and minpos its reciprocal.
  NARROWCAST_HD constexpr int posit_range() const { return (width - 2) << exponent_bits; }

  // Bytes of one scale, and of one offset.
  NARROWCAST_HD constexpr int scale_bytes() const {
    if (!is_scaled()) return 0;
    return is_mx() ? 1 : scale_type == ScaleType::kFloat32 ? 4 : 8;
  }
  NARROWCAST_HD constexpr int offset_bytes() const { return has_offset ? scale_bytes() : 0; }

  bool operator==(const Format&) const = default;
};

// Why `format` is not a type, or null if it is one.
constexpr const char* defect(const Format& format) {
  const int integer_bits = format.width - format.fraction_bits;
  switch (format.family) {
    case Family::kInteger:
    case Family::kFixed:
      if (format.width < 1 || format.width > 64) return "the width must be from 1 to 64";
      if (integer_bits < -kMaxIntegerBits || integer_bits > kMaxIntegerBits) {
        return "the integer bits must be from -512 to 512";
      }
      break;
    case Family::kFloat:
      if (format.exponent_bits < 2 || format.exponent_bits > 11) {
        return "the exponent must have from 2 to 11 bits";
      }
      if (format.fraction_bits < 1 || format.fraction_bits > 52) {
        return "the mantissa must have from 1 to 52 bits";
      }
      break;
    case Family::kExponent:
      if (format.is_scaled()) return "float8_e8m0fnu has no zero, so it cannot be scaled";
      break;
    case Family::kPosit:
      if (format.width < 2 || format.width > 32) return "the width must be from 2 to 32";
      if (format.exponent_bits > kMaxPositExponentBits) {
        return "the exponent must have from 0 to 5 bits";
      }
      break;
  }
  if (format.is_mx() && (format.scale != Scale::kBlock || format.has_offset)) {
    return "an MX type brings its own scales, and takes no other scale or offset";
  }
  if (format.scale == Scale::kBlock && format.block == 0) return "a block needs at least 1 value";
  if (!format.is_scaled() && (format.has_offset || format.block != 0)) {
    return "an offset or a block size needs a scale";
  }
  return nullptr;
}

// Throws Error if `format` has a defect.
void validate(const Format& format);

}  // namespace narrowcast
