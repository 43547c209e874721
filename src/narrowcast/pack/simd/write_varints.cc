// Writes varints: lanes are spread to 7 bits a byte, and the bytes in use are moved together.
#include "narrowcast/pack/simd/targets.h"
// Compiles this file once for each target.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "narrowcast/pack/simd/write_varints.cc"
#include <hwy/foreach_target.h>

#include "narrowcast/pack/simd/bytes-inl.h"
#include "narrowcast/pack/simd/varint_recipes.h"
#include "narrowcast/pack/varint.h"

HWY_BEFORE_NAMESPACE();
namespace narrowcast::simd::HWY_NAMESPACE {
namespace {

// Applies a VarintRule, but for extends_sign.
template <class Word>
class Numberer {
 public:
  using V = Bits<Word>;

  HWY_INLINE explicit Numberer(const VarintRule& rule)
      : spare_(splat<Word>(rule.width < kBits ? kBits - rule.width : 0)),
        mask_(splat<Word>(low_mask(rule.width))),
        zigzag_(rule.zigzag),
        is_plain_(!rule.zigzag && rule.width >= kBits) {}

  HWY_INLINE void operator()(const std::byte* in, V (&numbers)[4]) const {
#pragma GCC unroll 4
    for (size_t i = 0; i < 4; ++i) numbers[i] = load<Word>(in + i * sizeof(V));
    if (is_plain_) return;
#pragma GCC unroll 4
    for (V& value : numbers) {
      value = (zigzag_ ? (value + value) ^ spread_sign(value << spare_) : value) & mask_;
    }
  }

 private:
  static constexpr int kBits = 8 * sizeof(Word);

  V spare_, mask_;
  bool zigzag_, is_plain_;
};

template <class Word>
HWY_INLINE uint64_t widen(Word number, bool extends_sign) {
  return extends_sign ? sign_extend(number, 8 * sizeof(Word)) : number;
}

template <class Word>
HWY_INLINE std::byte* write_serially(Bits<Word> numbers, bool extends_sign, std::byte* out) {
  Word lanes[kLanes<Word>];
  store(numbers, lanes);
  for (const Word lane : lanes) {
    // The first 8 bytes without a branch: at this length, lengths are hard to predict.
    const uint64_t number = widen(lane, extends_sign);
    const size_t size = varint_size(number);
    uint64_t bytes = (number & 0x0fffffff) | (number & 0x00fffffff0000000) << 4;
    bytes = (bytes & 0x00003fff00003fff) | (bytes & 0x0fffc0000fffc000) << 2;
    bytes += bytes & 0x3f803f803f803f80;
    bytes |= 0x8080808080808080 & low_mask(8 * static_cast<int>(size - 1));
    std::memcpy(out, &bytes, sizeof bytes);
    out[8] = static_cast<std::byte>(number >> 56);  // the 64th bit doubles as "more follows"
    out[9] = std::byte{1};
    out += size;
  }
  return out;
}

#if NARROWCAST_VECTORS

// Bit 7 of each byte that lies below the lane's highest byte in use.
template <class V>
HWY_INLINE V continuation_bits(V septets) {
  using T = LaneOf<V>;
  const V tops = splat<T>(repeated<uint8_t>(0x80));
#if NARROWCAST_AVX512
  if constexpr (sizeof(T) > 2) {
    return splat<T>(WordTraits<T>::kSign - 1) >> leading_zeros(septets) & tops;
  }
#endif
  V more = hn::ShiftRight<8>(septets + splat<T>(repeated<uint8_t>(0x7f)));
  if constexpr (sizeof(T) >= 4) more = more | hn::ShiftRight<8>(more);
  if constexpr (sizeof(T) >= 4) more = more | hn::ShiftRight<16>(more);
  if constexpr (sizeof(T) == 8) more = more | hn::ShiftRight<32>(more);
  return more & tops;
}

// Takes the low bits of `keys` for each 16 bytes in turn.
template <class D>
HWY_INLINE std::byte* follow_recipes(D d, hn::Vec<D> septets, const VarintRecipes& recipes,
                                     uint64_t keys, std::byte* out) {
  if constexpr (hn::MaxLanes(D()) > 16) {
    const hn::Half<D> half;
    out = follow_recipes(half, hn::LowerHalf(half, septets), recipes, keys, out);
    return follow_recipes(half, hn::UpperHalf(half, septets), recipes, keys >> hn::MaxLanes(half),
                          out);
  } else {
    const auto key = static_cast<uint8_t>(keys);
    const VarintRecipes::Recipe& recipe = recipes.by_key[key];
    const auto gathered = hn::TableLookupBytes(septets, hn::Load(d, recipe.order.data()));
    hn::StoreU(gathered | hn::Load(d, recipe.continuation.data()), d,
               reinterpret_cast<uint8_t*>(out));
    return out + recipes.sizes[key];
  }
}

// Each number's varint fits its lane.
template <class V>
HWY_INLINE std::byte* write_lanes(V numbers, std::byte* out) {
  const V septets = split_septets(numbers);
  constexpr size_t kLaneBytes = sizeof(LaneOf<V>);
  constexpr bool kHasVbmi2 = NARROWCAST_VBMI2;
  if constexpr (kLaneBytes <= 4 && !kHasVbmi2) {
    const uint64_t nonzero =
        mask_bits(hn::RebindMask(Tag<uint8_t>(), hn::Gt(as<int8_t>(septets), splat<int8_t>(0))));
    return follow_recipes(Tag<uint8_t>(), as<uint8_t>(septets), kVarintRecipes<kLaneBytes>,
                          recipe_keys<kLaneBytes>(nonzero), out);
  }
  const ByteVector bytes = as<uint8_t>(septets | continuation_bits(septets));
  // No byte of a varint is zero, but for the only byte of 0.
#if NARROWCAST_AVX512
  const ByteVector least = as<uint8_t>(splat<LaneOf<V>>(repeated<uint8_t>(1) - 1));
  const Mask<uint8_t> used{_mm512_cmpge_epu8_mask(bytes.raw, least.raw)};
#else
  const auto used = hn::Ne(bytes | as<uint8_t>(splat<LaneOf<V>>(1)), splat<uint8_t>(0));
#endif
  return store_compressed(bytes, used, out);
}

// Any varint fits 16 bytes: eight of the number's first 56 bits, and two of the rest.
HWY_INLINE std::byte* write_longest(Bits<uint64_t> numbers, std::byte* out) {
#if NARROWCAST_VBMI2
  using V = Bits<uint64_t>;
  const V top = hn::ShiftRight<56>(numbers);  // whose 8th bit doubles as "more follows"
  const V rest = top | hn::ShiftLeft<8>(hn::ShiftRight<63>(numbers));
  const V septets = split_septets(numbers);
  const V first = septets | select(equal(top, splat<uint64_t>(0)), continuation_bits(septets),
                                   splat<uint64_t>(repeated<uint8_t>(0x80)));
  const __m512i least =
      _mm512_broadcast_i32x4(_mm_set_epi64x(repeated<uint8_t>(1), repeated<uint8_t>(1) - 1));
#pragma GCC unroll 2
  for (const int64_t lane : {0, 4}) {
    const __m512i order = _mm512_setr_epi64(lane, lane + 8, lane + 1, lane + 9, lane + 2, lane + 10,
                                            lane + 3, lane + 11);
    const ByteVector bytes{_mm512_permutex2var_epi64(first.raw, order, rest.raw)};
    out = store_compressed(bytes, {_mm512_cmpge_epu8_mask(bytes.raw, least)}, out);
  }
  return out;
#else
  return write_serially<uint64_t>(numbers, false, out);
#endif
}

// Each four vectors go through the narrowest lanes that hold all of their varints.
template <class Word>
class LaneWriter {
 public:
  using V = Bits<Word>;

  HWY_INLINE explicit LaneWriter(bool extends_sign) : extends_sign_(extends_sign) {}

  HWY_INLINE std::byte* operator()(const V (&n)[4], V all_bits, std::byte* out) const {
    if constexpr (sizeof(Word) == 4) {
      if (fits(all_bits, 14)) {
        if (!fits(all_bits, 7)) {
          return write_lanes(halve_(n[2], n[3]), write_lanes(halve_(n[0], n[1]), out));
        }
        store(quarter_(n[0], n[1], n[2], n[3]), out);
        return out + kVectorBytes;
      }
    } else if (fits(all_bits, 28)) {
      return write_lanes(halve_(n[2], n[3]), write_lanes(halve_(n[0], n[1]), out));
    }
    if (fits(all_bits, 7 * sizeof(Word))) {
#pragma GCC unroll 4
      for (const V numbers : n) out = write_lanes(numbers, out);
      return out;
    }
    return write_long(n[3], write_long(n[2], write_long(n[1], write_long(n[0], out))));
  }

 private:
  HWY_INLINE static bool fits(V numbers, int bits) {
#if NARROWCAST_AVX512
    return hn::AllFalse(Tag<Word>(), hn::Gt(numbers, splat<Word>(low_mask(bits))));
#elif HWY_TARGET == HWY_AVX2
    return _mm256_testz_si256(numbers.raw, splat<Word>(~low_mask(bits)).raw) != 0;
#else
    return all(equal(numbers & splat<Word>(~low_mask(bits)), splat<Word>(0)));
#endif
  }

  HWY_INLINE std::byte* write_long(V numbers, std::byte* out) const {
    if constexpr (sizeof(Word) == 4) {
      const hn::Half<Tag<Word>> half;
      if (!extends_sign_ || fits(numbers, 31)) {
        out = write_lanes(hn::PromoteTo(Tag<uint64_t>(), hn::LowerHalf(half, numbers)), out);
        return write_lanes(hn::PromoteTo(Tag<uint64_t>(), hn::UpperHalf(half, numbers)), out);
      }
      const hn::Half<Tag<int32_t>> signed_half;
      const auto extend = [](auto integers) NARROWCAST_INLINE_LAMBDA {
        return as<uint64_t>(hn::PromoteTo(Tag<int64_t>(), integers));
      };
      out = write_longest(extend(hn::LowerHalf(signed_half, as<int32_t>(numbers))), out);
      return write_longest(extend(hn::UpperHalf(signed_half, as<int32_t>(numbers))), out);
    } else {
      return write_longest(numbers, out);
    }
  }

  Narrower<hwy::MakeNarrow<Word>, Word> halve_;
  Narrower<uint8_t, uint32_t> quarter_;
  bool extends_sign_;
};

#endif

template <class Word>
std::byte* write_words(const std::byte* in, size_t count, const VarintRule& rule, std::byte* out,
                       uint64_t& seen) {
  using V = Bits<Word>;
  const Numberer<Word> number(rule);
#if NARROWCAST_VECTORS
  const LaneWriter<Word> write(rule.extends_sign);
#endif
  V seen_lanes = splat<Word>(0);
  for (const std::byte* end = in + count * sizeof(Word); in != end; in += 4 * sizeof(V)) {
    prefetch_input<4 * sizeof(V)>(in, count * sizeof(Word) >= kFarBytes);
    V numbers[4];
    number(in, numbers);
    const V all_bits = numbers[0] | numbers[1] | numbers[2] | numbers[3];
    prefetch_output<3 * sizeof(V)>(out);
    seen_lanes = seen_lanes | all_bits;
#if NARROWCAST_VECTORS
    out = write(numbers, all_bits, out);
#else
    for (const V lane : numbers) out = write_serially<Word>(lane, rule.extends_sign, out);
#endif
  }
  seen |= or_of_lanes<Word>(seen_lanes);
  return out;
}

template <class Word>
size_t measure_words(const std::byte* in, size_t count, const VarintRule& rule) {
  using V = Bits<Word>;
  const Numberer<Word> number(rule);
  const V one = splat<Word>(1);
  const V sign_bytes = splat<Word>(rule.extends_sign && sizeof(Word) == 4 ? 5 : 0);
  V sizes = splat<Word>(0);
  for (const std::byte* end = in + count * sizeof(Word); in != end; in += 4 * sizeof(V)) {
    prefetch_input<4 * sizeof(V)>(in, count * sizeof(Word) >= kFarBytes);
    V numbers[4];
    number(in, numbers);
#pragma GCC unroll 4
    for (const V lanes : numbers) {
      // As varint_size(); the shift keeps the number positive, and all below 4 are one byte.
      const V length = splat<Word>(8 * sizeof(Word) + 1) - leading_zeros(lanes >> one | one);
      const V further = ((length << splat<Word>(3)) + length) >> splat<Word>(6);
      sizes = sizes + further + (spread_sign(lanes) & sign_bytes);
    }
  }
  Word lanes[kLanes<Word>];
  store(sizes, lanes);
  size_t size = count;
  for (const Word lane : lanes) size += lane;
  return size;
}

}  // namespace

std::byte* write_varints(const std::byte* in, size_t count, const VarintRule& rule, std::byte* out,
                         uint64_t& seen) {
  return (rule.is_wide ? write_words<uint64_t> : write_words<uint32_t>)(in, count, rule, out, seen);
}

size_t measure_varints(const std::byte* in, size_t count, const VarintRule& rule) {
  return (rule.is_wide ? measure_words<uint64_t> : measure_words<uint32_t>)(in, count, rule);
}

}  // namespace narrowcast::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace narrowcast::simd {

HWY_EXPORT(write_varints);
HWY_EXPORT(measure_varints);

std::byte* write_varints(const std::byte* in, size_t count, const VarintRule& rule, std::byte* out,
                         uint64_t& seen) {
  return HWY_DYNAMIC_DISPATCH(write_varints)(in, count, rule, out, seen);
}

size_t measure_varints(const std::byte* in, size_t count, const VarintRule& rule) {
  return HWY_DYNAMIC_DISPATCH(measure_varints)(in, count, rule);
}

}  // namespace narrowcast::simd
#endif
