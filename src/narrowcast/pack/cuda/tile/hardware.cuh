// Conversions of float32 that the GPU has an instruction for. They stand in for the lane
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

template <class Convert>
NARROWCAST_DEVICE void each(Lanes<uint32_t>& lanes, const Convert& convert) {
#pragma unroll
  for (uint32_t& bits : lanes) bits = convert(bits);
}

// To and from float16, bfloat16 and the two common float8 types, and from float6 and float4.
class HardwareFloats {
 public:
  HardwareFloats() = default;

  explicit HardwareFloats(const Route& route) {
    if (route.carrier != DType::kFloat32) return;
    if (route.decoder == Converter::kFloat) from_ = kind_of(route.from);
    if (route.encoder == Converter::kFloat) to_ = kind_of(route.to);
    if (route.decoder == Converter::kFloat && !route.from.has_nan()) {
      from_ = Kind::kFinite;
      spare_ = WordTraits<uint32_t>::kExponent - route.from.exponent_bits;
      mask_ = WordTraits<uint32_t>::kSign | low_mask(route.from.width - 1)
                                                << (32 - route.from.width - spare_);
      rebias_ = static_cast<float>(power_of_two(WordTraits<uint32_t>::kBias - route.from.bias()));
    }
    keeps_nan_ = route.encoder == Converter::kNone;
    clamps_ = route.to.is_scaled() && route.to.width == 8;
    largest_ = static_cast<float>(max_value(route.to));
  }

  // Each returns false, having done nothing, if the lane converter must do it.
  NARROWCAST_DEVICE bool decode(Lanes<uint32_t>& lanes) const {
#ifdef NARROWCAST_HARDWARE_FLOATS
    if (from_ == Kind::kNone) return false;
    if (from_ == Kind::kFinite) {
      // In a float32's fields, subnormals stay subnormal, and cost a GPU nothing to multiply.
      each(lanes, [&](int top) {
        return bits_as<uint32_t>(bits_as<float>(top >> spare_ & mask_) * rebias_);
      });
    } else if (from_ == Kind::kBfloat16) {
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

  NARROWCAST_DEVICE bool encode(Lanes<uint32_t>& lanes) const {
#ifdef NARROWCAST_HARDWARE_FLOATS
    if (to_ == Kind::kNone) return false;
    if (!clamps_) {
      bool in_range = true;
#pragma unroll
      for (const uint32_t bits : lanes) in_range &= fabsf(bits_as<float>(bits)) <= largest_;
      if (!__all_sync(kWholeWarp, in_range)) return false;
    }
#define NARROWCAST_NARROW(instruction)                              \
  each(lanes, [](uint32_t bits) -> uint32_t {                       \
    uint32_t code = 0;                                              \
    asm("{ .reg .b16 low; " instruction "; mov.b32 %0, {low, 0}; }" \
        : "=r"(code)                                                \
        : "f"(bits_as<float>(bits)));                               \
    return code;                                                    \
  })
    switch (to_) {
      case Kind::kFloat16: NARROWCAST_NARROW("cvt.rn.f16.f32 low, %1"); break;
      case Kind::kBfloat16: NARROWCAST_NARROW("cvt.rn.bf16.f32 low, %1"); break;
      case Kind::kE4m3: NARROWCAST_NARROW("cvt.rn.satfinite.e4m3x2.f32 low, %1, %1"); break;
      default: NARROWCAST_NARROW("cvt.rn.satfinite.e5m2x2.f32 low, %1, %1");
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

  static NARROWCAST_DEVICE uint32_t widen(uint32_t half) {
    return bits_as<uint32_t>(half_to_float(static_cast<uint16_t>(half)));
  }

  float largest_ = 0;
  float rebias_ = 0;
  uint32_t mask_ = 0;
  int spare_ = 0;
  Kind from_ = Kind::kNone;
  Kind to_ = Kind::kNone;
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
               (rounding_ == AP_RND_CONV || rounding_ == AP_TRN || rounding_ == AP_TRN_ZERO);
    if (!applies_) return;
    clamps_ = mode != AP_CHECKED;
    refuses_fractions_ = to.family == Family::kInteger && route.overflow == Overflow::kError;
    scale_ = static_cast<float>(power_of_two(to.fraction_bits));
    highest_ = static_cast<int>(to.max_code());
    lowest_ = mode == AP_SAT_SYM ? -highest_ : -static_cast<int>(to.lowest_code());
  }

  NARROWCAST_DEVICE bool applies() const { return applies_; }

  // Returns false if the reference must look at one of this thread's lanes.
  NARROWCAST_DEVICE bool encode(Lanes<uint32_t>& lanes) const {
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
    if (rounding_ == AP_RND_CONV) {
      round([](float steps) { return __float2int_rn(steps); });
    } else if (rounding_ == AP_TRN) {
      round([](float steps) { return __float2int_rd(steps); });
    } else {
      round([](float steps) { return __float2int_rz(steps); });
    }
    if (clamps_) {
      each(lanes, [&](int code) { return min(max(code, lowest_), highest_); });
      return fine;
    }
    uint32_t seen = 0;
#pragma unroll
    for (const uint32_t code : lanes) seen |= code - lowest_;
    return fine && seen <= static_cast<uint32_t>(highest_ - lowest_);
  }

 private:
  float scale_ = 0;
  int lowest_ = 0;
  int highest_ = 0;
  Rounding rounding_ = AP_RND_CONV;
  bool applies_ = false;
  bool clamps_ = false;
  bool refuses_fractions_ = false;
};

}  // namespace narrowcast::cuda::detail
