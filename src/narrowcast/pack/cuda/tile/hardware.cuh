// Conversions in 32-bit lanes that the GPU has a shorter way for. They stand in for the lane
// converters, and the tests hold them to the reference on every code and on each side of every tie.
#pragma once

#include <cstdint>

#include "narrowcast/number/named_formats.h"
#include "narrowcast/pack/cuda/tile/bits.cuh"
#include "narrowcast/pack/lanes/route.h"
#include "narrowcast/pack/lanes/word.h"

namespace narrowcast::cuda::detail {

#if !defined(__CUDA_ARCH__) || __CUDA_ARCH__ >= 890
#define NARROWCAST_HARDWARE_FLOATS
#endif

NARROWCAST_DEVICE float half_to_float(uint16_t half) {
  float value = 0;
  asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(half));
  return value;
}

template <int kCount, class Convert>
NARROWCAST_DEVICE void each(uint32_t (&lanes)[kCount], const Convert& convert) {
#pragma unroll
  for (uint32_t& bits : lanes) bits = convert(bits);
}

// Whether, in the whole warp, no lane's float32 is a NaN or of a size past `limit`.
template <int kCount>
NARROWCAST_DEVICE bool all_within(const uint32_t (&lanes)[kCount], float limit) {
  bool within = true;
#pragma unroll
  for (const uint32_t bits : lanes) within &= fabsf(bits_as<float>(bits)) <= limit;
  return __all_sync(kWholeWarp, within);
}

// Whether this thread's lanes are from `lowest` to `lowest + span`. The span's bits are all ones.
template <int kCount>
NARROWCAST_DEVICE bool all_in_span(const uint32_t (&lanes)[kCount], uint32_t lowest,
                                   uint32_t span) {
  uint32_t seen = 0;
#pragma unroll
  for (const uint32_t code : lanes) seen |= code - lowest;
  return seen <= span;
}

// Whether a float has two zeros, and room to spare in both fields of a float32.
inline bool is_small_float(const Format& format) {
  return format.family == Family::kFloat && format.specials != Specials::kFnuz &&
         format.exponent_bits < 8 && format.width <= 23;
}

// To and from float16, bfloat16 and the two common float8 types, and by arithmetic
// to and from other small floats.
class HardwareFloats {
 public:
  HardwareFloats() = default;

  explicit HardwareFloats(const Route& route) {
    if (route.carrier != DType::kFloat32) return;
    if (route.decoder == Converter::kFloat) from_ = kind_of(route.from);
    if (route.encoder == Converter::kFloat) to_ = kind_of(route.to);
    if (route.decoder == Converter::kFloat && from_ == Kind::kNone && is_small_float(route.from)) {
      from_ = Kind::kFinite;
      has_specials_ = route.from.has_nan();
      last_finite_ = bits_as<float>(
          static_cast<uint32_t>(((route.from.max_code() + 1) << (32 - route.from.width)) - 1));
      spare_ = WordTraits<uint32_t>::kExponent - route.from.exponent_bits;
      mask_ = WordTraits<uint32_t>::kSign | low_mask(route.from.width - 1)
                                                << (32 - route.from.width - spare_);
      rebias_ = static_cast<float>(power_of_two(WordTraits<uint32_t>::kBias - route.from.bias()));
    }
    // With no fraction, the even code is not the even multiple of a step.
    if (route.encoder == Converter::kFloat && to_ == Kind::kNone && is_small_float(route.to) &&
        route.to.fraction_bits > 0) {
      to_ = Kind::kFinite;
      least_normal_ = static_cast<float>(power_of_two(1 - route.to.bias()));
      aligner_ = static_cast<float>(
          power_of_two(WordTraits<uint32_t>::kMantissa - route.to.fraction_bits));
      unbias_ = static_cast<float>(power_of_two(route.to.bias() - WordTraits<uint32_t>::kBias));
      to_top_ = 1U << (WordTraits<uint32_t>::kExponent - route.to.exponent_bits);
      to_bottom_ = 32 - route.to.width;
    }
    keeps_nan_ = route.encoder == Converter::kNone;
    clamps_ = route.to.is_scaled() && (route.to.width == 8 || to_ == Kind::kFinite);
    largest_ = static_cast<float>(max_value(route.to));
  }

  // Each returns false, having done nothing, if the lane converter must do it.
  template <int kCount>
  NARROWCAST_DEVICE bool decode(uint32_t (&lanes)[kCount]) const {
#ifdef NARROWCAST_HARDWARE_FLOATS
    if (from_ == Kind::kNone) return false;
    if (from_ == Kind::kFinite) {
      if (has_specials_ && !all_within(lanes, last_finite_)) return false;
      // In a float32's fields, subnormals stay subnormal, and cost a GPU nothing to multiply.
      each(lanes, [&](int top) {
        return bits_as<uint32_t>(bits_as<float>(top >> spare_ & mask_) * rebias_);
      });
      return true;
    }
    if (from_ == Kind::kBfloat16) {
      each(lanes, [](uint32_t top) { return top & 0xffff0000; });
    } else if (from_ == Kind::kFloat16) {
      each(lanes, [](uint32_t top) { return widen(top >> 16); });
    } else if (from_ == Kind::kE5m2) {
      each(lanes, [](uint32_t top) { return widen(top >> 16 & 0xff00); });
    } else {
      each(lanes, [](uint32_t top) {
        uint32_t halves = 0;
        asm("cvt.rn.f16x2.e4m3x2 %0, %1;" : "=r"(halves) : "h"(static_cast<uint16_t>(top >> 16)));
        return widen(halves >> 16);
      });
    }
    if (keeps_nan_) {
      each(lanes, [](uint32_t bits) {
        return isnan(bits_as<float>(bits)) ? WordTraits<uint32_t>::kNan : bits;
      });
    }
    return true;
#else
    return false;
#endif
  }

  template <int kCount>
  NARROWCAST_DEVICE bool encode(uint32_t (&lanes)[kCount]) const {
#ifdef NARROWCAST_HARDWARE_FLOATS
    if (to_ == Kind::kNone) return false;
    if (!clamps_ && !all_within(lanes, largest_)) return false;
// Two lanes at a time, into the two halves of a result of type `Both`.
#define NARROWCAST_NARROW(instruction, Both, constraint)                     \
  _Pragma("unroll") for (int k = 0; k < kCount; k += 2) {                    \
    Both both = 0;                                                           \
    asm(instruction " %0, %1, %2;"                                           \
        : constraint(both)                                                   \
        : "f"(bits_as<float>(lanes[k + 1])), "f"(bits_as<float>(lanes[k]))); \
    lanes[k] = both;                                                         \
    lanes[k + 1] = both >> 4 * sizeof both;                                  \
  }
    if (to_ == Kind::kFinite) {
      each(lanes, [&](uint32_t bits) { return finite_code(bits); });
    } else if (to_ == Kind::kFloat16) {
      NARROWCAST_NARROW("cvt.rn.f16x2.f32", uint32_t, "=r")
    } else if (to_ == Kind::kBfloat16) {
      NARROWCAST_NARROW("cvt.rn.bf16x2.f32", uint32_t, "=r")
    } else if (to_ == Kind::kE4m3) {
      NARROWCAST_NARROW("cvt.rn.satfinite.e4m3x2.f32", uint16_t, "=h")
    } else {
      NARROWCAST_NARROW("cvt.rn.satfinite.e5m2x2.f32", uint16_t, "=h")
    }
#undef NARROWCAST_NARROW
    return true;
#else
    return false;
#endif
  }

 private:
  enum class Kind : uint8_t { kNone, kFloat16, kBfloat16, kE4m3, kE5m2, kFinite };

  static Kind kind_of(const Format& format) {
    const Format element = format.element();
    if (element == kFloat16) return Kind::kFloat16;
    if (element == kBfloat16) return Kind::kBfloat16;
    if (element == kFloat8E4m3fn) return Kind::kE4m3;
    return element == kFloat8E5m2 ? Kind::kE5m2 : Kind::kNone;
  }

  // Adding and taking away a number whose last place is the value's step rounds it. Multiplications
  // stand in for shifts, since a GPU does twice as many of them.
  NARROWCAST_DEVICE uint32_t finite_code(uint32_t bits) const {
    using T = WordTraits<uint32_t>;
    const float size = fminf(fabsf(bits_as<float>(bits)), largest_);
    const auto binade =
        bits_as<float>(bits_as<uint32_t>(fmaxf(size, least_normal_)) & T::kInfinity);
    const float rounded = fmaf(binade, -aligner_, fmaf(binade, aligner_, size));
    return (bits_as<uint32_t>(rounded * unbias_) * to_top_ | (bits & T::kSign)) >> to_bottom_;
  }

  static NARROWCAST_DEVICE uint32_t widen(uint32_t half) {
    return bits_as<uint32_t>(half_to_float(static_cast<uint16_t>(half)));
  }

  float largest_ = 0;
  float last_finite_ = 0;  // the greatest lane with a finite code at its top, read as a float32
  float rebias_ = 0;
  uint32_t mask_ = 0;
  int spare_ = 0;
  float least_normal_ = 0;
  float aligner_ = 0;
  float unbias_ = 0;
  uint32_t to_top_ = 0;
  int to_bottom_ = 0;
  Kind from_ = Kind::kNone;
  Kind to_ = Kind::kNone;
  bool has_specials_ = false;
  bool keeps_nan_ = false;  // an encoder takes any NaN; a float32 array gets the one NaN
  bool clamps_ = false;
};

#undef NARROWCAST_HARDWARE_FLOATS

// To integers and fixed point, in the roundings of the instruction that makes an int32.
class HardwareSteps {
 public:
  HardwareSteps() = default;

  explicit HardwareSteps(const Route& route) {
    if (route.carrier != DType::kFloat32 || route.encoder != Converter::kFixed) return;
    const Format& to = route.to;
    const OverflowMode mode = mode_in_effect(to, route.overflow);
    rounding_ = rounding_in_effect(to, route.overflow);
    // The instruction saturates, which must not pass for a code; and no value may shrink to zero.
    applies_ = to.width <= 30 && to.fraction_bits >= 0 && mode != AP_WRAP && mode != AP_SAT_ZERO &&
               (rounding_ == AP_RND_CONV || rounding_ == AP_RND || rounding_ == AP_TRN ||
                rounding_ == AP_TRN_ZERO);
    if (!applies_) return;
    clamps_ = mode != AP_CHECKED;
    rounds_by_adding_ = clamps_ && rounding_ == AP_RND_CONV && to.width <= 22;
    refuses_fractions_ = to.family == Family::kInteger && route.overflow == Overflow::kError;
    scale_ = static_cast<float>(power_of_two(to.fraction_bits));
    highest_ = static_cast<int>(to.max_code());
    lowest_ = mode == AP_SAT_SYM ? -highest_ : -static_cast<int>(to.lowest_code());
  }

  NARROWCAST_DEVICE bool applies() const { return applies_; }

  // Returns false if the reference must look at one of this thread's lanes.
  template <int kCount>
  NARROWCAST_DEVICE bool encode(uint32_t (&lanes)[kCount]) const {
    bool fine = true;
    if (refuses_fractions_) {
#pragma unroll
      for (const uint32_t bits : lanes) fine &= rintf(bits_as<float>(bits)) == bits_as<float>(bits);
    }
    const auto round = [&](const auto& to_int) {
      each(lanes, [&](uint32_t bits) {
        fine &= !isnan(bits_as<float>(bits));
        return to_int(bits_as<float>(bits) * scale_);
      });
    };
    if (rounds_by_adding_) {
      // The sum's last place is 1, so its low bits are the code, and its bits order as it does.
      constexpr float kAligner = 0x1.8p23F;
      const int zero = bits_as<int>(kAligner);
      fine &= all_within(lanes, INFINITY);
      each(lanes, [&](uint32_t bits) {
        const int sum = bits_as<int>(fmaf(bits_as<float>(bits), scale_, kAligner));
        return min(max(sum, zero + lowest_), zero + highest_);
      });
      return fine;
    }
    if (rounding_ == AP_RND_CONV) {
      round([](float steps) { return __float2int_rn(steps); });
    } else if (rounding_ == AP_RND) {  // a sum that is rounded down keeps its floor
      round([](float steps) { return __float2int_rd(__fadd_rd(steps, 0.5F)); });
    } else if (rounding_ == AP_TRN) {
      round([](float steps) { return __float2int_rd(steps); });
    } else {
      round([](float steps) { return __float2int_rz(steps); });
    }
    if (clamps_) {
      each(lanes, [&](int code) { return min(max(code, lowest_), highest_); });
      return fine;
    }
    return fine && all_in_span(lanes, lowest_, highest_ - lowest_);
  }

 private:
  float scale_ = 0;
  int lowest_ = 0;
  int highest_ = 0;
  Rounding rounding_ = AP_RND_CONV;
  bool applies_ = false;
  bool clamps_ = false;
  bool rounds_by_adding_ = false;
  bool refuses_fractions_ = false;
};

// Whole numbers in 32-bit lanes, with the choices that the lane converters make for each lane made
// once for all.
class HardwareIntegers {
 public:
  HardwareIntegers() = default;

  explicit HardwareIntegers(const Route& route)
      : spare_(32 - route.from.width),
        decodes_(route.decoder == Converter::kInteger),
        is_signed_(route.from.is_signed) {
    const Format& to = route.to;
    // Where an unsigned lane's top bit is set, it must not pass for a negative number.
    const bool has_negatives = format_of(route.carrier).is_signed && to.is_signed;
    encodes_ = route.encoder == Converter::kInteger && to.width < 32 &&
               mode_in_effect(to, route.overflow) == AP_CHECKED;
    if (!encodes_) return;
    lowest_ = has_negatives ? 0 - static_cast<uint32_t>(to.lowest_code()) : 0;
    span_ = static_cast<uint32_t>(to.max_code()) - lowest_;
  }

  NARROWCAST_DEVICE bool decodes() const { return decodes_; }
  NARROWCAST_DEVICE bool encodes() const { return encodes_; }

  template <int kCount>
  NARROWCAST_DEVICE void decode(uint32_t (&lanes)[kCount]) const {
    if (is_signed_) return each(lanes, [&](int top) { return top >> spare_; });
    each(lanes, [&](uint32_t top) { return top >> spare_; });
  }

  // The lanes are their own codes. Returns false if one of this thread's does not fit.
  template <int kCount>
  NARROWCAST_DEVICE bool encode(const uint32_t (&lanes)[kCount]) const {
    return all_in_span(lanes, lowest_, span_);
  }

 private:
  int spare_ = 0;
  uint32_t lowest_ = 0;
  uint32_t span_ = 0;
  bool decodes_ = false;
  bool encodes_ = false;
  bool is_signed_ = false;
};

}  // namespace narrowcast::cuda::detail
