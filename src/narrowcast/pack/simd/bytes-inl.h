// The byte operations that Highway 1.0 lacks: native with AVX-512 VBMI2, composed elsewhere.
#if defined(NARROWCAST_SIMD_BYTES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef NARROWCAST_SIMD_BYTES_INL_H
#undef NARROWCAST_SIMD_BYTES_INL_H
#else
#define NARROWCAST_SIMD_BYTES_INL_H
#endif

#include "narrowcast/pack/simd/lanes-inl.h"

namespace narrowcast::simd::HWY_NAMESPACE {

// For each 8 bits, the positions of the set ones, a byte each.
inline constexpr auto kSetBitPositions = [] {
  std::array<uint64_t, 256> positions{};
  for (size_t bits = 0; bits < 256; ++bits) {
    for (int bit = 7; bit >= 0; --bit) {
      if ((bits >> bit & 1) != 0) positions[bits] = positions[bits] << 8 | bit;
    }
  }
  return positions;
}();

}  // namespace narrowcast::simd::HWY_NAMESPACE

#if NARROWCAST_VECTORS
HWY_BEFORE_NAMESPACE();
namespace narrowcast::simd::HWY_NAMESPACE {

using ByteVector = Bits<uint8_t>;
inline constexpr size_t kVectorBytes = sizeof(ByteVector);
using ByteTable = std::array<uint8_t, kVectorBytes>;

template <class Rule>
constexpr ByteTable make_table(const Rule& rule) {
  ByteTable table{};
  for (size_t i = 0; i < kVectorBytes; ++i) table[i] = static_cast<uint8_t>(rule(i));
  return table;
}

// Highway's Iota fills an array at run time.
HWY_INLINE ByteVector byte_numbers() {
  static constexpr ByteTable kNumbers = make_table([](size_t byte) { return byte; });
  return load<uint8_t>(kNumbers.data());
}

// `value` in every lane of T, as a 64-bit word.
template <class T>
constexpr uint64_t repeated(uint64_t value) {
  return ~uint64_t{0} / low_mask(8 * sizeof(T)) * value;
}

template <class V>
HWY_INLINE V select_bits(V mask, V yes, V no) {
#if NARROWCAST_AVX512
  return V{_mm512_ternarylogic_epi32(mask.raw, yes.raw, no.raw, 0xca)};
#else
  return (mask & yes) | hn::AndNot(mask, no);
#endif
}

// Moves bytes anywhere within a vector: byte i of the result is byte indices[i].
class BytePermute {
 public:
  BytePermute() = default;
  HWY_INLINE explicit BytePermute(const ByteTable& indices)
      : BytePermute(load<uint8_t>(indices.data())) {}

#if NARROWCAST_VBMI2
  HWY_INLINE explicit BytePermute(ByteVector indices) : first_(indices) {}

  template <class V>
  HWY_INLINE V operator()(V bytes) const {
    return V{_mm512_permutexvar_epi8(first_.raw, bytes.raw)};
  }
#elif NARROWCAST_AVX512
  // Fetches the 16-bit word of each even byte and of each odd one, then picks a half of each.
  HWY_INLINE explicit BytePermute(ByteVector indices)
      : first_(as<uint8_t>(hn::ShiftRight<1>(as<uint16_t>(indices)))),
        second_(as<uint8_t>(hn::ShiftRight<9>(as<uint16_t>(indices)))),
        halves_((byte_numbers() & splat<uint8_t>(14)) | (indices & splat<uint8_t>(1))) {}

  template <class V>
  HWY_INLINE V operator()(V bytes) const {
    const __m512i even = _mm512_permutexvar_epi16(first_.raw, bytes.raw);
    const __m512i odd = _mm512_permutexvar_epi16(second_.raw, bytes.raw);
    return V{_mm512_mask_shuffle_epi8(_mm512_shuffle_epi8(even, halves_.raw), 0xaaaaaaaaaaaaaaaa,
                                      odd, halves_.raw)};
  }
#elif HWY_TARGET == HWY_AVX2
  // One shuffle for the bytes that stay in their half, and one for those that cross.
  HWY_INLINE explicit BytePermute(ByteVector indices) {
    const auto crosses = hn::TestBit(indices ^ byte_numbers(), splat<uint8_t>(16));
    first_ = hn::IfThenElse(crosses, splat<uint8_t>(0x80), indices & splat<uint8_t>(15));
    second_ = hn::IfThenElse(crosses, indices & splat<uint8_t>(15), splat<uint8_t>(0x80));
  }

  template <class V>
  HWY_INLINE V operator()(V bytes) const {
    const __m256i swapped = _mm256_permute2x128_si256(bytes.raw, bytes.raw, 1);
    return V{_mm256_or_si256(_mm256_shuffle_epi8(bytes.raw, first_.raw),
                             _mm256_shuffle_epi8(swapped, second_.raw))};
  }
#else
  HWY_INLINE explicit BytePermute(ByteVector indices) : first_(indices & splat<uint8_t>(15)) {}

  template <class V>
  HWY_INLINE V operator()(V bytes) const {
    return as<LaneOf<V> >(hn::TableLookupBytes(as<uint8_t>(bytes), first_));
  }
#endif

 private:
  ByteVector first_;
#if HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_AVX3
  ByteVector second_;
#endif
#if HWY_TARGET == HWY_AVX3
  ByteVector halves_;
#endif
};

// Rotates each lane left by its own count, which is below 8.
template <class T>
class LaneRotate {
 public:
  using V = Bits<T>;

  // What the constructor takes for a lane.
  static constexpr T operand(int count) {
    return static_cast<T>(kBits != 16 || NARROWCAST_VBMI2 ? count : 1 << count);
  }

  LaneRotate() = default;
  HWY_INLINE explicit LaneRotate(V operands) : operands_(operands) {}

  HWY_INLINE V operator()(V lanes) const {
    if constexpr (kBits == 16) {
#if NARROWCAST_VBMI2
      return V{_mm512_shldv_epi16(lanes.raw, lanes.raw, operands_.raw)};
#else
      return hn::Mul(lanes, operands_) | hn::MulHigh(lanes, operands_);
#endif
    } else {
#if NARROWCAST_AVX512
      return V{kBits == 32 ? _mm512_rolv_epi32(lanes.raw, operands_.raw)
                           : _mm512_rolv_epi64(lanes.raw, operands_.raw)};
#else
      return lanes << operands_ | lanes >> ((splat<T>(0) - operands_) & splat<T>(kBits - 1));
#endif
    }
  }

 private:
  static constexpr int kBits = 8 * sizeof(T);

  V operands_;
};

// The low halves of two vectors' lanes, taking turns: a0 b0 a1 b1...
template <class Half, class V>
HWY_INLINE Bits<Half> interleave_halves(V a, V b) {
#if NARROWCAST_AVX512
  // One masked shuffle instead of a shift and a blend.
  static constexpr ByteTable kBelow =
      make_table([](size_t byte) { return (byte - sizeof(Half)) % 16; });
  constexpr uint64_t kUpper = repeated<uint8_t>(sizeof(Half) == 1   ? 0xaa
                                                : sizeof(Half) == 2 ? 0xcc
                                                                    : 0xf0);
  return {_mm512_mask_shuffle_epi8(a.raw, kUpper, b.raw, load<uint8_t>(kBelow.data()).raw)};
#else
  return hn::OddEven(as<Half>(hn::ShiftLeft<8 * sizeof(Half)>(b)), as<Half>(a));
#endif
}

// The low parts of the lanes of two or four vectors, in order.
template <class Part, class Word>
class Narrower {
 public:
  using V = Bits<Word>;

  HWY_INLINE Narrower() : order_(kOrder) {}

  HWY_INLINE Bits<Part> operator()(V a, V b) const { return order_(interleave_halves<Part>(a, b)); }

  HWY_INLINE Bits<Part> operator()(V a, V b, V c, V d) const {
#if HWY_TARGET == HWY_AVX2
    const V byte = splat<Word>(0xff);
    const __m256i packed = _mm256_packus_epi16(_mm256_packus_epi32((a & byte).raw, (b & byte).raw),
                                               _mm256_packus_epi32((c & byte).raw, (d & byte).raw));
    return {_mm256_permutevar8x32_epi32(packed, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7))};
#else
    return order_(interleave_halves<uint8_t>(interleave_halves<uint16_t>(a, c),
                                             interleave_halves<uint16_t>(b, d)));
#endif
  }

 private:
  static constexpr ByteTable kOrder = make_table([](size_t byte) {
    const size_t value = byte / sizeof(Part);
    return value % kLanes<Word> * sizeof(Word) + value / kLanes<Word> * sizeof(Part) +
           byte % sizeof(Part);
  });

  BytePermute order_;
};

// Bit i is lane i of a mask of bytes.
HWY_INLINE uint64_t mask_bits(Mask<uint8_t> mask) {
#if NARROWCAST_AVX512
  return mask.raw;
#elif HWY_TARGET == HWY_AVX2
  return static_cast<uint32_t>(_mm256_movemask_epi8(mask.raw));
#else
  uint64_t bits = 0;
  hn::StoreMaskBits(Tag<uint8_t>(), mask, reinterpret_cast<uint8_t*>(&bits));
  return bits;
#endif
}

// The top bits of 64 bytes.
HWY_INLINE uint64_t top_bits(const std::byte* in) {
  uint64_t bits = 0;
#pragma GCC unroll 4
  for (size_t i = 0; i < 64; i += kVectorBytes) {
    const ByteVector bytes = load<uint8_t>(in + i);
#if NARROWCAST_AVX512
    bits = _mm512_movepi8_mask(bytes.raw);
#elif HWY_TARGET == HWY_AVX2
    bits |= mask_bits({bytes.raw}) << i;
#else
    bits |= mask_bits(hn::TestBit(bytes, splat<uint8_t>(0x80))) << i;
#endif
  }
  return bits;
}

// Writes the bytes that `keep` marks side by side, and returns their end. May write a whole vector.
HWY_INLINE std::byte* store_compressed(ByteVector bytes, Mask<uint8_t> keep, std::byte* out) {
#if NARROWCAST_VBMI2
  store(ByteVector{_mm512_maskz_compress_epi8(keep.raw, bytes.raw)}, out);
  return out + std::popcount(mask_bits(keep));
#else
  const uint64_t bits = mask_bits(keep);
  const hn::Full64<uint8_t> eight;
  HWY_ALIGN uint8_t spilled[kVectorBytes];
  hn::Store(bytes, Tag<uint8_t>(), spilled);
#pragma GCC unroll 8
  for (size_t i = 0; i < kVectorBytes; i += 8) {
    const auto group = static_cast<uint8_t>(bits >> i);
    const auto order = hn::LoadU(eight, reinterpret_cast<const uint8_t*>(&kSetBitPositions[group]));
    hn::StoreU(hn::TableLookupBytes(hn::LoadU(eight, spilled + i), order), eight,
               reinterpret_cast<uint8_t*>(out));
    out += __builtin_popcount(group);
  }
  return out;
#endif
}

// Gives each 7 bits of a lane a byte of their own. Bits that would not fit must be clear.
template <class V>
HWY_INLINE V split_septets(V lanes) {
  using T = LaneOf<V>;
#if NARROWCAST_VBMI2
  if constexpr (sizeof(T) > 2) {
    const __m512i starts =
        _mm512_set1_epi64(sizeof(T) == 4 ? 0x352e2720150e0700 : 0x312a231c150e0700);
    return V{_mm512_multishift_epi64_epi8(starts, lanes.raw)} & splat<T>(repeated<uint8_t>(0x7f));
  }
#endif
  if constexpr (sizeof(T) == 8) {
    lanes = (lanes & splat<T>(0x0fffffff)) | hn::ShiftLeft<32>(hn::ShiftRight<28>(lanes));
  }
  if constexpr (sizeof(T) >= 4) {
    const V high = lanes & splat<T>(repeated<uint32_t>(0x0fffc000));
    lanes = (lanes ^ high) | hn::ShiftLeft<2>(high);
  }
  return lanes + (lanes & splat<T>(repeated<uint16_t>(0x3f80)));
}

// Moves the bytes of each lane together, as fields of up to 7 bits. The rest of each byte
// must be clear, and then so is the rest of the lane.
class FieldJoiner {
 public:
  HWY_INLINE explicit FieldJoiner(int width)
      : pair_weights_(splat<uint16_t>(1 | 1 << (8 + width))),
        quad_weights_(splat<uint32_t>(1 | 1 << (16 + 2 * width))),
        low_half_(splat<uint64_t>(low_mask(4 * width))),
        gap_(splat<uint64_t>(32 - 4 * width)) {}

  template <class V>
  HWY_INLINE V operator()(V bytes) const {
    using T = LaneOf<V>;
    const Bits<uint16_t> pairs = join_bytes(as<uint16_t>(bytes));
    if constexpr (sizeof(T) == 2) {
      return pairs;
    } else if constexpr (sizeof(T) == 4) {
      return join_pairs(pairs);
    } else {
      // Of the low half, the shift keeps only what the select drops.
      const V quads = as<T>(join_pairs(pairs));
      return select_bits(low_half_, quads, quads >> gap_);
    }
  }

 private:
  HWY_INLINE Bits<uint16_t> join_bytes(Bits<uint16_t> bytes) const {
#if NARROWCAST_AVX512
    return {_mm512_maddubs_epi16(pair_weights_.raw, bytes.raw)};
#elif HWY_TARGET == HWY_AVX2
    return {_mm256_maddubs_epi16(pair_weights_.raw, bytes.raw)};
#else
    return (bytes & splat<uint16_t>(0xff)) +
           hn::Mul(hn::ShiftRight<8>(bytes), hn::ShiftRight<8>(pair_weights_));
#endif
  }

  HWY_INLINE Bits<uint32_t> join_pairs(Bits<uint16_t> pairs) const {
#if NARROWCAST_AVX512
    return {_mm512_madd_epi16(pairs.raw, quad_weights_.raw)};
#elif HWY_TARGET == HWY_AVX2
    return {_mm256_madd_epi16(pairs.raw, quad_weights_.raw)};
#else
    const Bits<uint32_t> both = as<uint32_t>(pairs);
    return (both & splat<uint32_t>(0xffff)) +
           hn::Mul(hn::ShiftRight<16>(both), hn::ShiftRight<16>(quad_weights_));
#endif
  }

  Bits<uint16_t> pair_weights_;
  Bits<uint32_t> quad_weights_;
  Bits<uint64_t> low_half_, gap_;
};

}  // namespace narrowcast::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#endif
