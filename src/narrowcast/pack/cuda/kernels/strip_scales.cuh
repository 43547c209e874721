// Chooses the scales of a staged band, so that its values are read from memory just once.
#pragma once

#include <cstdint>
#include <cstdlib>

#include "narrowcast/pack/cuda/kernels/scales.cuh"
#include "narrowcast/pack/cuda/tile/strip.cuh"

namespace narrowcast::cuda::detail {

inline constexpr int kHalfStrip = kStripValues / 2;
static_assert(kLongestFusedBlock == kThreads * kStripValues);

// A block is half a strip, or the strips of one group of threads.
class StripScaler {
 public:
  using Pair = Scaling<uint32_t>::Pair;

  static bool suits(const PackJob& job) {
    const BlockGrid& grid = job.packed.grid();
    return !format_of(job.dtype).is_linear() && grid.row % grid.block == 0 &&
           (grid.block & (grid.block - 1)) == 0 && grid.block >= kHalfStrip &&
           grid.block <= kLongestFusedBlock;
  }

  StripScaler(const PackJob& job, const Status& status)
      : finder_(job, status, kStripValues),
        scales_(const_cast<std::byte*>(job.packed.scales())),
        count_(job.packed.count()),
        block_log2_(bit_length(job.packed.grid().block) - 1),
        dtype_(job.dtype) {
    const Format& format = job.packed.format();
    const ScaleChooser chooser(format, job.overflow);
    top_log2_ = chooser.top_log2();
    if (format.is_mx() && std::abs(top_log2_) <= 60) {
      shortcut_ = Shortcut::kPowerOfTwo;
    } else if (!format.is_mx() && format.is_linear() && !format.has_offset &&
               max_value(format) > 0 && lowest_value(format) < 0 &&
               reinterpret_cast<uintptr_t>(scales_) % 4 == 0) {
      shortcut_ = Shortcut::kQuotient;
      top_ = static_cast<float>(max_value(format));
      bottom_ = static_cast<float>(lowest_value(format));
    }
  }

  // Stores the scales of this thread's strip, which starts at value `first`, and gives those of its
  // halves. All threads of the group's warps call this.
  NARROWCAST_DEVICE void choose(uint64_t first, BandScratch& scratch,
                                const Scaling<uint32_t>& scaling, Pair (&pairs)[2]) const {
    Range<float> range = range_of_half(scratch, 0);
    const Range<float> second = range_of_half(scratch, 1);
    const auto pair_at = [&](uint64_t index) {
      return index < count_ ? choose(index >> block_log2_, range, scaling) : Pair{1, 0};
    };
    if (1 << block_log2_ != kHalfStrip) {
      range.include(second);
      range = finder_.reduce(range);
      pairs[0] = pairs[1] = pair_at(first);
      return;
    }
#pragma unroll 1
    for (int half = 0; half < 2; ++half, range = second) {
      pairs[0] = pairs[1];
      pairs[1] = pair_at(first + half * kHalfStrip);
    }
  }

 private:
  enum class Shortcut : uint8_t { kNone, kPowerOfTwo, kQuotient };

  // ScaleChooser works in doubles, which take as long as the rest of a strip. Far from the ends of
  // float32's range, two kinds of scale come out the same without them.
  NARROWCAST_DEVICE Pair choose(uint64_t block, const Range<float>& range,
                                const Scaling<uint32_t>& scaling) const {
    const auto is_ordinary = [](float size) { return size >= 0x1p-60F && size <= 0x1p60F; };
    const float peak = fmaxf(-range.low, range.high);
    if (is_ordinary(peak) && !isnan(range.high)) {
      if (shortcut_ == Shortcut::kPowerOfTwo) {
        const uint32_t code = (bits_as<uint32_t>(peak) >> 23) - top_log2_;
        if (finder_.stores()) scales_[block] = static_cast<std::byte>(code);
        return {bits_as<float>((254 - code) << 23), 0};
      }
      if (shortcut_ == Shortcut::kQuotient) {
        // Rounding a quotient of floats to a double first changes nothing.
        const float scale = fmaxf(range.high / top_, range.low / bottom_);
        if (is_ordinary(scale)) {
          if (finder_.stores()) reinterpret_cast<float*>(scales_)[block] = scale;
          return {scale, 0};
        }
      }
    }
    return scaling.prepare(
        finder_.choose(block, range, {block << block_log2_, (block + 1) << block_log2_}));
  }

  NARROWCAST_DEVICE Range<float> range_of_half(BandScratch& scratch, int half) const {
    if (dtype_ == DType::kFloat16) return range_of_pairs<float16>(scratch, half);
    if (dtype_ == DType::kBfloat16) return range_of_pairs<bfloat16>(scratch, half);
    const auto strip = *static_cast<StripBits::Words<32>*>(StripBits::strip_in(scratch, 32));
    const auto of = [&](int k) {
      const auto value = bits_as<float>(strip.words[half * kHalfStrip + k]);
      return Range<float>{value, value};
    };
    Range<float> range = of(0);
#pragma unroll
    for (int k = 1; k < kHalfStrip; ++k) range.include(of(k));
    return range;
  }

  // Compares 16-bit floats two at a time, where the GPU can.
  template <class T>
  static NARROWCAST_DEVICE Range<float> range_of_pairs(BandScratch& scratch, int half) {
    const auto strip = *static_cast<StripBits::Words<16>*>(StripBits::strip_in(scratch, 16));
    const uint32_t* words = strip.words + half * kHalfStrip / 2;
    const auto widen = [](uint32_t pair, int which) {
      const uint16_t code = pair >> 16 * which;
      return std::is_same_v<T, float16> ? half_to_float(code) : bits_as<float>(code << 16);
    };
    uint32_t low = words[0];
    uint32_t high = low;
    Range<float> range;
#pragma unroll
    for (int k = 1; k < kHalfStrip / 2; ++k) {
#if __CUDA_ARCH__ >= 800
      if constexpr (std::is_same_v<T, float16>) {
        asm("min.f16x2 %0, %0, %2; max.NaN.f16x2 %1, %1, %2;"
            : "+r"(low), "+r"(high)
            : "r"(words[k]));
      } else {
        asm("min.bf16x2 %0, %0, %2; max.NaN.bf16x2 %1, %1, %2;"
            : "+r"(low), "+r"(high)
            : "r"(words[k]));
      }
#else
      for (int j = 0; j < 2; ++j) range.include({widen(words[k], j), widen(words[k], j)});
#endif
    }
    for (int j = 0; j < 2; ++j) range.include({widen(low, j), widen(high, j)});
    return range;
  }

  ScaleFinder<uint32_t> finder_;
  std::byte* scales_;
  uint64_t count_;
  int block_log2_;
  int top_log2_ = 0;
  float top_ = 0;
  float bottom_ = 0;
  DType dtype_;
  Shortcut shortcut_ = Shortcut::kNone;
};

}  // namespace narrowcast::cuda::detail
