// Scales and offsets: how they are chosen from the data, and how they are stored.
#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>

#include "narrowcast/number/convert.h"

namespace narrowcast {

struct BlockScale {
  double scale = 1;
  double offset = 0;
};

// The stored scale or offset of block `index`, at any alignment.
NARROWCAST_HD inline double load_scale(const std::byte* scales, ScaleType type, uint64_t index) {
  if (type == ScaleType::kE8m0) {
    const int code = static_cast<int>(scales[index]);
    return code == 0xff ? NAN : power_of_two(code - 127);
  }
  if (type == ScaleType::kFloat32) {
    float scale = 0;
    __builtin_memcpy(&scale, scales + index * sizeof scale, sizeof scale);
    return scale;
  }
  double scale = 0;
  __builtin_memcpy(&scale, scales + index * sizeof scale, sizeof scale);
  return scale;
}

NARROWCAST_HD inline void store_scale(double scale, std::byte* scales, ScaleType type,
                                      uint64_t index) {
  if (type == ScaleType::kE8m0) {
    scales[index] =
        static_cast<std::byte>(scale > 0 ? (bits_as<uint64_t>(scale) >> 52) - 1023 + 127 : 0xff);
  } else if (type == ScaleType::kFloat32) {
    const auto narrow = static_cast<float>(scale);
    __builtin_memcpy(scales + index * sizeof narrow, &narrow, sizeof narrow);
  } else {
    __builtin_memcpy(scales + index * sizeof scale, &scale, sizeof scale);
  }
}

// Chooses the scale and offset that spread a block's values over its codes.
class ScaleChooser {
 public:
  // `stored` has its ScaleType settled.
  NARROWCAST_HD ScaleChooser(const Format& stored, Overflow overflow)
      : top_(max_value(stored)),
        bottom_(lowest_value(stored)),
        top_log2_(decode(stored, stored.max_code()).log2()),
        type_(stored.scale_type),
        has_offset_(stored.has_offset),
        clamps_(overflow != Overflow::kError) {
    if (stored.is_linear()) return;
    // A posit is precise only near 1, and a float with a vast range would leave none for its scale.
    const int most = stored.family == Family::kPosit ? 1 << stored.exponent_bits : 16;
    if (top_ > power_of_two(most)) top_ = power_of_two(most);
    bottom_ = -top_;
  }

  // The exponent of the element's largest power of two, which an MX block's peak is brought to.
  NARROWCAST_HD int top_log2() const { return top_log2_; }

  // The codes' values that a block is spread between.
  NARROWCAST_HD double top() const { return top_; }
  NARROWCAST_HD double bottom() const { return bottom_; }
  NARROWCAST_HD ScaleType type() const { return type_; }
  NARROWCAST_HD bool has_offset() const { return has_offset_; }

  // For a block whose values, all finite, run from `low` to `high`.
  NARROWCAST_HD Fault choose(double low, double high, BlockScale& chosen) const {
    const double peak = larger(-low, high);
    if (type_ == ScaleType::kE8m0) return choose_power_of_two(peak, chosen);

    double offset = 0;
    if (has_offset_) {
      const double share = top_ / (top_ - bottom_);
      // Adding 0 turns -0 into 0, since which zero a minimum finds depends on the order of search.
      offset = (low == high ? low : to_stored(low * share + high * (1 - share))) + 0.0;
    }
    const double above = high - offset;
    const double below = low - offset;
    if (!clamps_ && ((above > 0 && top_ == 0) || (below < 0 && bottom_ == 0))) {
      return Fault::kNeedsOffset;
    }
    const double scale = larger(above > 0 && top_ != 0 ? above / top_ : 0.0,
                                below < 0 && bottom_ != 0 ? below / bottom_ : 0.0);
    if (larger(scale, larger(above, -below)) > largest()) return Fault::kTooWide;

    chosen = {to_stored(scale), offset};
    if (chosen.scale < least_normal()) {
      // Here a scale has few digits, and one rounded down would cut off the peak.
      const bool is_short = (top_ != 0 && chosen.scale * top_ < above) ||
                            (bottom_ != 0 && chosen.scale * bottom_ > below);
      if (is_short) chosen.scale = neighbour(chosen.scale, 1);
    } else if (peak > largest() / 2) {
      // And here one rounded up could carry the peak past the largest float.
      chosen.scale = neighbour(chosen.scale, -4);
    }
    return Fault::kNone;
  }

  // Whether `value` is one that made choose() return `fault` for its block, whose greatest
  // magnitude is `peak`. The first such value is the one to report.
  NARROWCAST_HD bool is_to_blame(Fault fault, double value, double peak) const {
    if (fault == Fault::kNeedsOffset) return bottom_ == 0 ? value < 0 : value > 0;
    return fabs(value) == peak;
  }

 private:
  NARROWCAST_HD Fault choose_power_of_two(double peak, BlockScale& chosen) const {
    const int log2 = static_cast<int>((bits_as<uint64_t>(peak) >> 52) & 0x7ff) - 1023 - top_log2_;
    if (log2 > 127 && !clamps_) return Fault::kTooWide;
    chosen = {power_of_two(log2 < -127 ? -127 : log2 > 127 ? 127 : log2), 0};
    return Fault::kNone;
  }

  // Unlike fmax, one instruction.
  NARROWCAST_HD static double larger(double a, double b) { return a < b ? b : a; }

  NARROWCAST_HD bool is_single() const { return type_ == ScaleType::kFloat32; }
  NARROWCAST_HD double largest() const {
    return is_single() ? 0x1.fffffep127 : 0x1.fffffffffffffp1023;
  }
  NARROWCAST_HD double least_normal() const { return is_single() ? 0x1p-126 : 0x1p-1022; }
  NARROWCAST_HD double to_stored(double value) const {
    return is_single() ? static_cast<float>(value) : value;
  }
  NARROWCAST_HD double neighbour(double scale, int steps) const {
    if (!is_single()) return bits_as<double>(bits_as<int64_t>(scale) + steps);
    return bits_as<float>(bits_as<int32_t>(static_cast<float>(scale)) + steps);
  }

  double top_;
  double bottom_;
  int top_log2_;
  ScaleType type_;
  bool has_offset_;
  bool clamps_;
};

}  // namespace narrowcast
