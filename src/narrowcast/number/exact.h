// Exact: any value of any format, without loss. Conversions pass through it and so round once.
#pragma once

#include <cstdint>

#include "narrowcast/number/format.h"

namespace narrowcast {

// (-1)^negative * magnitude * 2^exponent, or a value that is not finite.
struct Exact {
  enum class Kind : uint8_t { kFinite, kInfinity, kNan };

  uint64_t magnitude = 0;
  int exponent = 0;
  bool negative = false;
  Kind kind = Kind::kFinite;

  NARROWCAST_HD static constexpr Exact nan() { return {0, 0, false, Kind::kNan}; }
  // A power of two past every format's range, so that range checks need no case for it.
  NARROWCAST_HD static constexpr Exact infinity(bool negative) {
    return {1, 4096, negative, Kind::kInfinity};
  }

  NARROWCAST_HD constexpr bool is_nan() const { return kind == Kind::kNan; }
  NARROWCAST_HD constexpr bool is_infinite() const { return kind == Kind::kInfinity; }
  // floor(log2(|value|)), for a value that is not zero.
  NARROWCAST_HD constexpr int log2() const { return bit_length(magnitude) - 1 + exponent; }
};

// A magnitude counted in whole steps.
struct Steps {
  uint64_t count = 0;  // modulo 2^64
  bool inexact = false;
  bool too_many = false;  // 2^64 or more
};

// Rounds `value` to a multiple of 2^step_exponent.
NARROWCAST_HD constexpr Steps round_to_steps(const Exact& value, int step_exponent,
                                             Rounding rounding) {
  const int drop = step_exponent - value.exponent;
  if (value.magnitude == 0) return {};
  if (drop <= 0) {
    return {-drop < 64 ? value.magnitude << -drop : 0, false,
            bit_length(value.magnitude) - drop > 64};
  }
  const uint64_t kept = drop < 64 ? value.magnitude >> drop : 0;
  const bool half = drop <= 64 && ((value.magnitude >> (drop - 1)) & 1) != 0;
  const bool rest = (value.magnitude & low_mask(drop - 1)) != 0;
  bool away = false;
  switch (rounding) {
    case AP_TRN: away = value.negative && (half || rest); break;
    case AP_TRN_ZERO: break;
    case AP_RND: away = half && (rest || !value.negative); break;
    case AP_RND_MIN_INF: away = half && (rest || value.negative); break;
    case AP_RND_ZERO: away = half && rest; break;
    case AP_RND_INF: away = half; break;
    case AP_RND_CONV: away = half && (rest || (kept & 1) != 0); break;
  }
  return {kept + (away ? 1 : 0), half || rest, false};
}

}  // namespace narrowcast
