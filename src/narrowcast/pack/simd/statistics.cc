// Reductions over values: what scales are chosen from, and what a conversion lost.
#include "narrowcast/pack/simd/targets.h"
// Compiles this file once for each target.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "narrowcast/pack/simd/statistics.cc"
#include <hwy/foreach_target.h>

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

// What is known of a block, or of several that each have a share of the lanes.
template <class Word>
struct LaneExtent {
  Reals<Word> low, high;
};

template <class Word>
class ExtentFinder {
 public:
  HWY_INLINE explicit ExtentFinder(size_t length) : size_(length * sizeof(Word)) {}

  HWY_INLINE LaneExtent<Word> of_block(const std::byte* in) {
    if (size_ < kBytes) return of_short_block(in);
    // The last vector overlaps the others, which changes no extreme.
    const Reals<Word> last = see(in + size_ - kBytes);
    LaneExtent<Word> extent = {last, last};
    size_t at = 0;
    for (; at + 4 * kBytes < size_; at += 4 * kBytes) {
      prefetch_input<4 * kBytes>(in + at, size_ >= kFarBytes);
      const Reals<Word> a = see(in + at), b = see(in + at + kBytes);
      const Reals<Word> c = see(in + at + 2 * kBytes), d = see(in + at + 3 * kBytes);
      extent = {lesser(extent.low, lesser(lesser(a, b), lesser(c, d))),
                greater(extent.high, greater(greater(a, b), greater(c, d)))};
    }
    for (; at + kBytes < size_; at += kBytes) {
      const Reals<Word> values = see(in + at);
      extent = {lesser(extent.low, values), greater(extent.high, values)};
    }
    return extent;
  }

  // A lane for each of up to kLanes blocks, and zeros in the others.
  HWY_INLINE LaneExtent<Word> of_group(const std::byte* in, size_t blocks) {
    Reals<Word> lows[kLanes<Word>], highs[kLanes<Word>];
    for (size_t i = 0; i < kLanes<Word>; ++i) {
      const Reals<Word> zero = splat_real<Word>(0);
      const LaneExtent<Word> extent =
          i < blocks ? of_block(in + i * size_) : LaneExtent<Word>{zero, zero};
      lows[i] = extent.low;
      highs[i] = extent.high;
    }
    return {reduce_each<kLanes<Word>, false>(lows), reduce_each<kLanes<Word>, true>(highs)};
  }

  HWY_INLINE bool saw_only_finite() const {
    return all(less(peak_, splat<Word>(WordTraits<Word>::kInfinity)));
  }

 private:
  static constexpr size_t kBytes = sizeof(Bits<Word>);

  HWY_INLINE Reals<Word> see(const std::byte* in) {
    const Bits<Word> bits = load<Word>(in);
    peak_ = greater(peak_, magnitude<Word>(bits));
    return as_reals(bits);
  }

  HWY_INLINE LaneExtent<Word> of_short_block(const std::byte* in) {
    LaneExtent<Word> extent = {splat_real<Word>(INFINITY), splat_real<Word>(-INFINITY)};
    for (size_t at = 0; at < size_; at += sizeof(Word)) {
      Word word;
      std::memcpy(&word, in + at, sizeof word);
      peak_ = greater(peak_, magnitude<Word>(splat<Word>(word)));
      extent = {lesser(extent.low, as_reals(splat<Word>(word))),
                greater(extent.high, as_reals(splat<Word>(word)))};
    }
    return extent;
  }

  size_t size_;
  Bits<Word> peak_ = splat<Word>(0);
};

template <class Word>
Extent find_word_extent(const std::byte* in, size_t count) {
  ExtentFinder<Word> finder(count);
  const LaneExtent<Word> extent = finder.of_block(in);
  return {least_lane(extent.low), greatest_lane(extent.high), finder.saw_only_finite()};
}

using Doubles = Reals<uint64_t>;

// Between carriers in memory and vectors of doubles.
template <class Real>
HWY_INLINE Doubles load_doubles(const Real* in) {
#if NARROWCAST_VECTORS
  if constexpr (sizeof(Real) == 4) {
    return hn::PromoteTo(Tag<double>(), hn::LoadU(hn::Rebind<float, Tag<double>>(), in));
  } else {
    return hn::LoadU(Tag<double>(), in);
  }
#else
  return *in;
#endif
}
template <class Real>
HWY_INLINE void store_doubles(Doubles values, void* out) {
#if NARROWCAST_VECTORS
  if constexpr (sizeof(Real) == 4) {
    const hn::Rebind<float, Tag<double>> floats;
    hn::StoreU(hn::DemoteTo(floats, values), floats, static_cast<float*>(out));
  } else {
    store(values, out);
  }
#else
  store(static_cast<Real>(values), out);
#endif
}

// The usual course of ScaleChooser::choose for a vector of blocks: values and scales that are far
// from the ends of float32's range, and of a sign that the type has.
template <class Real>
HWY_INLINE bool choose_lanes(const ScaleChooser& chooser, Doubles low, Doubles high, size_t at,
                             BlockScales& chosen) {
  const auto all_of = [](double value)
                          NARROWCAST_INLINE_LAMBDA { return splat_real<uint64_t>(value); };
  const Doubles zero = all_of(0);
  const Doubles peak = greater(zero - low, high);
  const double top = chooser.top(), bottom = chooser.bottom();
  Doubles scale = zero;
  bool is_usual = all(less(peak, all_of(0x1p100)));
  if (chooser.type() == ScaleType::kE8m0) {
    const Doubles binade =
        as_reals(as_bits(peak) & splat<uint64_t>(WordTraits<uint64_t>::kInfinity));
    scale = greater(binade * all_of(power_of_two(-chooser.top_log2())), all_of(0x1p-127));
  } else {
    if (chooser.has_offset()) {
      const double share = top / (top - bottom);
      const Doubles middle = low * all_of(share) + high * all_of(1 - share);
      Real stored[kLanes<uint64_t>];
      store_doubles<Real>(select(equal(low, high), low, middle), stored);
      const Doubles offset = load_doubles(stored) + zero;
      store_doubles<Real>(offset, chosen.offsets + at * sizeof(Real));
      low = low - offset;
      high = high - offset;
    }
    const Mask<uint64_t> rises = less(zero, high), falls = less(low, zero);
    const Doubles up = top != 0 ? select(rises, high / all_of(top), zero) : zero;
    const Doubles down = bottom != 0 ? select(falls, low / all_of(bottom), zero) : zero;
    scale = greater(up, down);
    // Only a block that is all its offset may have a scale of 0.
    const Doubles seen = select(equal(greater(high, zero - low), zero), all_of(1), scale);
    is_usual = is_usual && (top != 0 || !any(rises)) && (bottom != 0 || !any(falls)) &&
               all(both(less(all_of(0x1p-100), seen), less(seen, all_of(0x1p100))));
  }
  store_doubles<Real>(scale, chosen.scales + at * sizeof(Real));
  store_doubles<Real>(select(equal(scale, zero), all_of(1), scale),
                      chosen.divisors + at * sizeof(Real));
  return is_usual;
}

template <class Word>
bool choose_word_scales(const ScaleChooser& chooser, const std::byte* in, size_t blocks,
                        size_t length, BlockScales& chosen) {
  using Real = typename WordTraits<Word>::Real;
  ExtentFinder<Word> finder(length);
  Real lows[BlockScales::kMost], highs[BlockScales::kMost];
  for (size_t block = 0; block < blocks; block += kLanes<Word>) {
    const LaneExtent<Word> group =
        finder.of_group(in + block * length * sizeof(Word), blocks - block);
    store(group.low, lows + block);
    store(group.high, highs + block);
  }
  bool is_usual = finder.saw_only_finite();
  for (size_t at = 0; at < blocks && is_usual; at += kLanes<uint64_t>) {
    is_usual =
        choose_lanes<Real>(chooser, load_doubles(lows + at), load_doubles(highs + at), at, chosen);
  }
  return is_usual;
}

template <class Word>
HWY_INLINE void broadcast_to(Bits<Word> value, size_t count, std::byte* out) {
  for (size_t at = 0; at < count * sizeof(Word); at += sizeof value) store(value, out + at);
}

// Returns how many it did.
template <class Word, ScaleType kType>
HWY_INLINE size_t convert_in_bulk(const std::byte* scales, size_t count, std::byte* out) {
  if constexpr (kType == (sizeof(Word) == 4 ? ScaleType::kFloat32 : ScaleType::kFloat64)) {
    std::memcpy(out, scales, count * sizeof(Word));
    return count;
  }
  size_t done = 0;
#if NARROWCAST_VECTORS
  if constexpr (kType == ScaleType::kE8m0 && sizeof(Word) == 4) {
    const ExponentDecoder<Word> decoder(Route{});
    const hn::Rebind<uint8_t, Tag<Word>> bytes;
    for (; done + kLanes<Word> <= count; done += kLanes<Word>) {
      const auto codes = hn::LoadU(bytes, reinterpret_cast<const uint8_t*>(scales + done));
      store(decoder(hn::ShiftLeft<24>(hn::PromoteTo(Tag<Word>(), codes))),
            out + done * sizeof(Word));
    }
  }
#endif
  return done;
}

template <class Word, ScaleType kType>
void repeat_typed(const std::byte* scales, size_t blocks, size_t length, std::byte* out) {
  size_t block = length == 1 ? convert_in_bulk<Word, kType>(scales, blocks, out) : 0;
  for (; block < blocks; ++block) {
    broadcast_to<Word>(as_bits(splat_real<Word>(load_scale(scales, kType, block))), length,
                       out + block * length * sizeof(Word));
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
  return (is_wide ? find_word_extent<uint64_t> : find_word_extent<uint32_t>)(in, count);
}

bool choose_scales(const ScaleChooser& chooser, const std::byte* in, size_t blocks, size_t length,
                   bool is_wide, BlockScales& chosen) {
  return (is_wide ? choose_word_scales<uint64_t>
                  : choose_word_scales<uint32_t>)(chooser, in, blocks, length, chosen);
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
HWY_EXPORT(choose_scales);
HWY_EXPORT(repeat_scales);
HWY_EXPORT(compare);

Extent find_extent(const std::byte* in, size_t count, bool is_wide) {
  return HWY_DYNAMIC_DISPATCH(find_extent)(in, count, is_wide);
}

bool choose_scales(const ScaleChooser& chooser, const std::byte* in, size_t blocks, size_t length,
                   bool is_wide, BlockScales& chosen) {
  return HWY_DYNAMIC_DISPATCH(choose_scales)(chooser, in, blocks, length, is_wide, chosen);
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
