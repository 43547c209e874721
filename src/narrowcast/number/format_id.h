// The number that stands for a Format on the wire. docs/wire-format.md gives its bits.
#pragma once

#include <cstdint>
#include <optional>

#include "narrowcast/number/format.h"

namespace narrowcast {
namespace detail {

enum IdFamily : uint32_t { kIdUnsigned = 1, kIdSigned, kIdFloat, kIdExponent, kIdPosit };

inline constexpr int kIdWidthShift = 3;
inline constexpr int kIdScaleShift = 9;
inline constexpr int kIdOffsetShift = 11;
inline constexpr int kIdScaleTypeShift = 12;
inline constexpr int kIdParameterShift = 14;
inline constexpr int kIdSpecialsShift = 4;  // within a float's parameter

}  // namespace detail

// Never 0. Types whose codes mean the same share one id; rounding, overflow and the size of a block
// are no part of it.
NARROWCAST_HD constexpr uint32_t format_id(const Format& format) {
  using namespace detail;
  uint32_t family = format.is_signed ? kIdSigned : kIdUnsigned;
  auto parameter = static_cast<uint32_t>(zigzag(format.fraction_bits));
  if (format.family == Family::kFloat) {
    family = kIdFloat;
    parameter = format.exponent_bits | static_cast<uint32_t>(format.specials) << kIdSpecialsShift;
  } else if (format.family == Family::kExponent) {
    family = kIdExponent;
  } else if (format.family == Family::kPosit) {
    family = kIdPosit;
    parameter = format.exponent_bits;
  }
  return family | (format.width - 1U) << kIdWidthShift |
         static_cast<uint32_t>(format.scale) << kIdScaleShift |
         (format.has_offset ? 1U : 0U) << kIdOffsetShift |
         static_cast<uint32_t>(format.scale_type) << kIdScaleTypeShift |
         parameter << kIdParameterShift;
}

// Whether data marked `id` is of the type that a schema declares. The writer may have chosen either
// float32 or float64 scales.
NARROWCAST_HD constexpr bool accepts_id(Format declared, uint32_t id) {
  if (!declared.is_scaled() || declared.is_mx()) return id == format_id(declared);
  declared.scale_type = ScaleType::kFloat32;
  if (id == format_id(declared)) return true;
  declared.scale_type = ScaleType::kFloat64;
  return id == format_id(declared);
}

// The type that `id` stands for, with `block` values per scale if it is scaled; nothing if the id
// is not one that format_id gives.
std::optional<Format> format_from_id(uint32_t id, uint64_t block = 0);

}  // namespace narrowcast
