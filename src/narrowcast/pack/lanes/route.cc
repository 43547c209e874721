#include "narrowcast/pack/lanes/route.h"

#include <algorithm>

#include "narrowcast/pack/pack.h"

namespace narrowcast {
namespace {

bool is_whole_numbers(const Format& format) {
  return format.is_linear() && format.fraction_bits == 0 && !format.is_scaled();
}

// Runs several times for each array, so it builds no Format to compare with.
inline bool is_carrier(const Format& format, DType carrier) {
  if (carrier == DType::kFloat32) return format == kFloat32;
  if (carrier == DType::kFloat64) return format == kFloat64;
  const Format held = format_of(carrier);
  return is_whole_numbers(format) && format.width == held.width &&
         format.is_signed == held.is_signed && format.overflow_mode == AP_CHECKED;
}

Converter converter_for(const Format& format, DType carrier) {
  if (format_of(carrier).is_linear()) return Converter::kInteger;
  switch (format.family) {
    case Family::kFloat: return Converter::kFloat;
    case Family::kExponent: return Converter::kExponent;
    case Family::kPosit: return Converter::kPosit;
    default: return Converter::kFixed;
  }
}

DType integer_carrier(const Format& from, const Format& to) {
  const int width = std::max(from.width, to.width) <= 32 ? 32 : 64;
  const DType like_to = integer_dtype(width, to.is_signed);
  if (is_carrier(to, like_to) && holds_exactly(like_to, from)) return like_to;
  return integer_dtype(width, from.is_signed);
}

// Converting a 32-bit integer to float32 rounds once, which is right if the journey ends there.
bool rounds_to_float32(const Format& from) {
  return from.is_linear() && from.width - from.is_signed <= 31 && from.fraction_bits <= 126 &&
         from.width - from.fraction_bits <= 127;
}

bool float32_carries(const Format& from, const Format& to, Overflow overflow) {
  const bool ends_in_float32 = to == kFloat32;
  if (from.is_scaled()) {
    // A power of two scales exactly; any other scale rounds, which must happen only once.
    return holds_exactly(DType::kFloat32, from) &&
           (from.is_mx() ? encodes_from_float32(to, overflow)
                         : ends_in_float32 && from.scale_type == ScaleType::kFloat32);
  }
  if (to.is_scaled() && to.scale_type == ScaleType::kFloat64) return false;
  if (ends_in_float32 && rounds_to_float32(from)) return true;
  return holds_exactly(DType::kFloat32, from) && encodes_from_float32(to, overflow);
}

Route make_route(const Format& from, const Format& to, Overflow overflow) {
  DType carrier = DType::kFloat64;
  if (is_whole_numbers(from) && is_whole_numbers(to)) {
    carrier = integer_carrier(from, to);
  } else if (float32_carries(from, to, overflow)) {
    carrier = DType::kFloat32;
  }
  const bool decodes = !is_carrier(from, carrier);
  const bool encodes = !decodes || !is_carrier(to, carrier);
  return {from,
          to,
          overflow,
          carrier,
          decodes ? converter_for(from, carrier) : Converter::kNone,
          encodes ? converter_for(to, carrier) : Converter::kNone};
}

}  // namespace

bool encodes_from_float32(const Format& format, Overflow overflow) {
  switch (format.family) {
    case Family::kFloat: return format.exponent_bits <= 8 && format.fraction_bits <= 23;
    case Family::kExponent: return true;
    case Family::kPosit: return format.posit_range() <= 126;
    default: {
      // To clamp, the highest code must be a float32; else it need only be an int32.
      const OverflowMode mode = mode_in_effect(format, overflow);
      const int most_digits = mode == AP_CHECKED || mode == AP_WRAP ? 31 : 24;
      return format.width - format.is_signed <= most_digits && format.fraction_bits >= -126 &&
             format.fraction_bits <= 126;
    }
  }
}

Format stored_format(const Format& format, DType dtype) {
  if (!format.is_scaled() || format.is_mx()) return format;
  // Up to 16 bits, float32's own rounding is under 1% of a step.
  const bool single = holds_exactly(DType::kFloat32, format_of(dtype)) && format.width <= 16 &&
                      holds_exactly(DType::kFloat32, format) &&
                      encodes_from_float32(format, Overflow::kSaturate);
  Format stored = format;
  stored.scale_type = single ? ScaleType::kFloat32 : ScaleType::kFloat64;
  return stored;
}

Route pack_route(DType source, const Format& stored, Overflow overflow) {
  if (!stored.is_scaled()) return make_route(format_of(source), stored, overflow);
  Format clamping = stored;
  clamping.overflow_mode = AP_CHECKED;
  return make_route(format_of(source), clamping, Overflow::kSaturate);
}

Route unpack_route(const Format& stored, DType destination, Overflow overflow) {
  Format from = stored;
  from.overflow_mode = AP_CHECKED;
  return make_route(from, format_of(destination), overflow);
}

}  // namespace narrowcast
