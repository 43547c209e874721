// Reductions over values: what scales are chosen from, and what a conversion lost.
#include "narrowcast/pack/simd/targets.h"
// Compiles this file once for each target.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "narrowcast/pack/simd/statistics.cc"
#include <hwy/foreach_target.h>

#include "narrowcast/pack/lanes/scale.h"
#include "narrowcast/pack/simd/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace narrowcast::simd::HWY_NAMESPACE {
namespace {

#if NARROWCAST_VECTORS
template <class V>
HWY_INLINE auto least_lane(V lanes) {
  return hn::GetLane(hn::MinOfLanes(hn::DFromV<V>(), lanes));
}
template <class V>
HWY_INLINE auto greatest_lane(V lanes) {
  return hn::GetLane(hn::MaxOfLanes(hn::DFromV<V>(), lanes));
}
template <class V>
HWY_INLINE auto sum_of_lanes(V lanes) {
  return hn::GetLane(hn::SumOfLanes(hn::DFromV<V>(), lanes));
}
#else
HWY_INLINE double least_lane(double lane) { return lane; }
HWY_INLINE double greatest_lane(double lane) { return lane; }
HWY_INLINE double sum_of_lanes(double lane) { return lane; }
#endif

template <class Word>
HWY_INLINE Bits<Word> magnitude(Bits<Word> bits) {
  return bits & splat<Word>(WordTraits<Word>::kSign - 1);
}

template <class Word>
Extent extent_of(const std::byte* in, size_t count) {
  constexpr size_t kBytes = sizeof(Bits<Word>);
  size_t size = count * sizeof(Word);
  std::byte padded[kBytes];
  if (size < kBytes) {
    for (size_t at = 0; at < kBytes; at += sizeof(Word)) {
      std::memcpy(padded + at, in + (at < size ? at : 0), sizeof(Word));
    }
    in = padded;
    size = kBytes;
  }
  // The last vector overlaps the others, which changes no extreme.
  const Bits<Word> last = load<Word>(in + size - kBytes);
  Reals<Word> low = as_reals(last);
  Reals<Word> high = low;
  Bits<Word> peak = magnitude<Word>(last);
  for (size_t at = 0; at + kBytes < size; at += kBytes) {
    prefetch_ahead<kBytes>(in + at);
    const Bits<Word> bits = load<Word>(in + at);
    low = lesser(low, as_reals(bits));
    high = greater(high, as_reals(bits));
    peak = greater(peak, magnitude<Word>(bits));
  }
  return {least_lane(low), greatest_lane(high),
          all(less(peak, splat<Word>(WordTraits<Word>::kInfinity)))};
}

// Each of kBlocks MX blocks gets an equal share of the lanes, among which is its greatest
// magnitude. A level of the tree halves two vectors at once, so no block pays for a reduction by
// itself.
template <size_t kBlocks>
HWY_INLINE Bits<uint32_t> block_peaks(const std::byte* in) {
  using V = Bits<uint32_t>;
  constexpr size_t kBlockBytes = kMxBlock * sizeof(float);
  if constexpr (kBlocks == 1) {
    V peak = magnitude<uint32_t>(load<uint32_t>(in));
#pragma GCC unroll 8
    for (size_t at = sizeof(V); at < kBlockBytes; at += sizeof(V)) {
      peak = greater(peak, magnitude<uint32_t>(load<uint32_t>(in + at)));
    }
    return peak;
  } else {
#if NARROWCAST_VECTORS
    const V first = block_peaks<kBlocks / 2>(in);
    const V second = block_peaks<kBlocks / 2>(in + kBlocks / 2 * kBlockBytes);
    const Tag<uint32_t> d;
    return greater(hn::ConcatEven(d, second, first), hn::ConcatOdd(d, second, first));
#endif
  }
}

template <class Word>
HWY_INLINE void broadcast_to(Bits<Word> value, size_t count, std::byte* out) {
  for (size_t at = 0; at < count * sizeof(Word); at += sizeof value) store(value, out + at);
}

template <class Word, ScaleType kType>
void repeat_typed(const std::byte* scales, size_t blocks, size_t length, std::byte* out) {
  for (size_t block = 0; block < blocks; ++block, out += length * sizeof(Word)) {
    const Bits<Word> scale = as_bits(splat_real<Word>(load_scale(scales, kType, block)));
    if (length == kMxBlock) {
      broadcast_to<Word>(scale, kMxBlock, out);  // unrolled
    } else {
      broadcast_to<Word>(scale, length, out);
    }
  }
}

template <class Word>
void repeat(const std::byte* scales, ScaleType type, size_t blocks, size_t length, std::byte* out) {
  switch (type) {
    case ScaleType::kE8m0: return repeat_typed<Word, ScaleType::kE8m0>(scales, blocks, length, out);
    case ScaleType::kFloat32:
      return repeat_typed<Word, ScaleType::kFloat32>(scales, blocks, length, out);
    case ScaleType::kFloat64:
      return repeat_typed<Word, ScaleType::kFloat64>(scales, blocks, length, out);
  }
}

}  // namespace

Extent find_extent(const std::byte* in, size_t count, bool is_wide) {
  return is_wide ? extent_of<uint64_t>(in, count) : extent_of<uint32_t>(in, count);
}

bool choose_mx_scales(const std::byte* in, size_t blocks, int top_log2, std::byte* scales,
                      std::byte* reciprocals) {
  using V = Bits<uint32_t>;
  using T = WordTraits<uint32_t>;
  constexpr size_t kGroup = kLanes<uint32_t>;
  constexpr size_t kBlockBytes = kMxBlock * sizeof(float);
  const V mantissa = splat<uint32_t>(T::kMantissa);
  for (size_t first = 0; first < blocks; first += kGroup) {
    const V peaks = block_peaks<kGroup>(in + first * kBlockBytes);
    // E8M0 has float32's bias, so a scale's code is the peak's exponent field, lowered.
    const V code = greater((peaks >> mantissa) - splat<uint32_t>(top_log2), splat<uint32_t>(0));
    if (!all(both(less(peaks, splat<uint32_t>(T::kInfinity)), less(code, splat<uint32_t>(254))))) {
      return false;
    }
    uint32_t codes[kGroup];
    uint32_t inverses[kGroup];
    store(code, codes);
    store((splat<uint32_t>(254) - code) << mantissa, inverses);
    // Broadcasts from memory cost no shuffle, which those from a register would.
    asm("" : "+m"(inverses), "+m"(codes));
#pragma GCC unroll 16
    for (size_t i = 0; i < kGroup; ++i) {
      scales[first + i] = static_cast<std::byte>(codes[i]);
      broadcast_to<uint32_t>(splat<uint32_t>(inverses[i]), kMxBlock,
                             reciprocals + (first + i) * kBlockBytes);
    }
  }
  return true;
}

void repeat_scales(const std::byte* scales, ScaleType type, size_t blocks, size_t length,
                   bool is_wide, std::byte* out) {
  (is_wide ? repeat<uint64_t> : repeat<uint32_t>)(scales, type, blocks, length, out);
}

LossSums compare(const double* before, const double* after, size_t count) {
  using R = Reals<uint64_t>;
  const R zero = splat_real<uint64_t>(0);
  const R one = splat_real<uint64_t>(1);
  R max_error = zero, signal = zero, noise = zero, zeros = zero, flushed = zero;
  for (size_t i = 0; i < count; i += kLanes<uint64_t>) {
    const R value = as_reals(load<uint64_t>(before + i));
    const R result = as_reals(load<uint64_t>(after + i));
    const R error = as_reals(magnitude<uint64_t>(as_bits(value - result)));
    const R was_zero = select(equal(value, zero), one, zero);
    max_error = greater(max_error, error);
    signal = signal + value * value;
    noise = noise + error * error;
    zeros = zeros + was_zero;
    flushed = flushed + select(equal(result, zero), one - was_zero, zero);
  }
  return {greatest_lane(max_error), sum_of_lanes(signal), sum_of_lanes(noise),
          count - static_cast<uint64_t>(sum_of_lanes(zeros)),
          static_cast<uint64_t>(sum_of_lanes(flushed))};
}

}  // namespace narrowcast::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace narrowcast::simd {

HWY_EXPORT(find_extent);
HWY_EXPORT(choose_mx_scales);
HWY_EXPORT(repeat_scales);
HWY_EXPORT(compare);

Extent find_extent(const std::byte* in, size_t count, bool is_wide) {
  return HWY_DYNAMIC_DISPATCH(find_extent)(in, count, is_wide);
}

bool choose_mx_scales(const std::byte* in, size_t blocks, int top_log2, std::byte* scales,
                      std::byte* reciprocals) {
  return HWY_DYNAMIC_DISPATCH(choose_mx_scales)(in, blocks, top_log2, scales, reciprocals);
}

void repeat_scales(const std::byte* scales, ScaleType type, size_t blocks, size_t length,
                   bool is_wide, std::byte* out) {
  HWY_DYNAMIC_DISPATCH(repeat_scales)(scales, type, blocks, length, is_wide, out);
}

LossSums compare(const double* before, const double* after, size_t count) {
  return HWY_DYNAMIC_DISPATCH(compare)(before, after, count);
}

}  // namespace narrowcast::simd
#endif
