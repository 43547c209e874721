// The vocabulary of the lane converters for Highway's vectors; lanes/one_lane-inl.h explains it.
//
// No include guard: lanes-inl.h includes this once for each target.

namespace narrowcast::NARROWCAST_LANES {

template <class T>
using Tag = hn::ScalableTag<T>;
template <class Word>
using Bits = hn::Vec<Tag<Word>>;
template <class Word>
using Reals = hn::Vec<Tag<typename WordTraits<Word>::Real>>;
template <class Word>
using Mask = hn::Mask<Tag<Word>>;

template <class V>
using LaneOf = hn::TFromD<hn::DFromV<V>>;
template <class V>
using WordOf = hwy::MakeUnsigned<LaneOf<V>>;

// The same bits as lanes of T.
template <class T, class V>
HWY_INLINE hn::Vec<Tag<T>> as(V vector) {
  return hn::BitCast(Tag<T>(), vector);
}

template <class Word>
HWY_INLINE Bits<Word> splat(uint64_t value) {
  return hn::Set(Tag<Word>(), static_cast<Word>(value));
}
template <class Word>
HWY_INLINE Reals<Word> splat_real(double value) {
  using Real = typename WordTraits<Word>::Real;
  return hn::Set(Tag<Real>(), static_cast<Real>(value));
}

template <class V>
HWY_INLINE auto as_bits(V value) {
  return as<WordOf<V>>(value);
}
template <class V>
HWY_INLINE auto as_reals(V bits) {
  return as<hwy::MakeFloat<LaneOf<V>>>(bits);
}
// What comparisons see: Reals as they are, Bits as signed integers.
template <class V>
HWY_INLINE auto as_ordered(V value) {
  if constexpr (hwy::IsFloat<LaneOf<V>>()) {
    return value;
  } else {
    return as<hwy::MakeSigned<LaneOf<V>>>(value);
  }
}

template <class V>
HWY_INLINE auto less(V a, V b) {
  return hn::RebindMask(Tag<WordOf<V>>(), hn::Lt(as_ordered(a), as_ordered(b)));
}
template <class V>
HWY_INLINE auto at_least(V a, V b) {
  return hn::RebindMask(Tag<WordOf<V>>(), hn::Ge(a, b));
}
template <class V>
HWY_INLINE auto equal(V a, V b) {
  return hn::RebindMask(Tag<WordOf<V>>(), hn::Eq(a, b));
}
template <class M>
HWY_INLINE M both(M a, M b) {
  return hn::And(a, b);
}
HWY_INLINE bool any(Mask<uint32_t> mask) { return !hn::AllFalse(Tag<uint32_t>(), mask); }
HWY_INLINE bool any(Mask<uint64_t> mask) { return !hn::AllFalse(Tag<uint64_t>(), mask); }
HWY_INLINE bool all(Mask<uint32_t> mask) { return hn::AllTrue(Tag<uint32_t>(), mask); }
HWY_INLINE bool all(Mask<uint64_t> mask) { return hn::AllTrue(Tag<uint64_t>(), mask); }

template <class M, class V>
HWY_INLINE V select(M mask, V yes, V no) {
  return hn::IfThenElse(hn::RebindMask(hn::DFromV<V>(), mask), yes, no);
}
template <class V>
HWY_INLINE V or_masked(V bits, V more, V mask) {
  return hn::OrAnd(bits, more, mask);
}

template <class V>
HWY_INLINE V lesser(V a, V b) {
  return as<LaneOf<V>>(hn::Min(as_ordered(a), as_ordered(b)));
}
template <class V>
HWY_INLINE V greater(V a, V b) {
  return as<LaneOf<V>>(hn::Max(as_ordered(a), as_ordered(b)));
}

template <class V>
HWY_INLINE V shift_right_signed(V bits, V count) {
  return as_bits(as_ordered(bits) >> as_ordered(count));
}
template <class V>
HWY_INLINE V spread_sign(V bits) {
  return as_bits(hn::BroadcastSignBit(as_ordered(bits)));
}

template <class V>
HWY_INLINE V round_to_even(V value) {
  return hn::Round(value);
}
template <class V>
HWY_INLINE V round_down(V value) {
  return hn::Floor(value);
}
template <class V>
HWY_INLINE V round_to_zero(V value) {
  return hn::Trunc(value);
}

template <class V>
HWY_INLINE V fused(V a, V b, V c) {
#if HWY_ARCH_X86 && HWY_TARGET > HWY_AVX2 || HWY_TARGET == HWY_EMU128 || HWY_ARCH_WASM
  // Highway's MulAdd rounds twice here.
  const hn::DFromV<V> d;
  HWY_ALIGN LaneOf<V> lanes[3][hn::MaxLanes(d)];
  hn::Store(a, d, lanes[0]);
  hn::Store(b, d, lanes[1]);
  hn::Store(c, d, lanes[2]);
  for (size_t i = 0; i < hn::Lanes(d); ++i) {
    lanes[0][i] = std::fma(lanes[0][i], lanes[1][i], lanes[2][i]);
  }
  return hn::Load(d, lanes[0]);
#else
  return hn::MulAdd(a, b, c);
#endif
}
template <class V>
HWY_INLINE V fused_from(V a, V b, V c) {
#if HWY_ARCH_X86 && HWY_TARGET > HWY_AVX2 || HWY_TARGET == HWY_EMU128 || HWY_ARCH_WASM
  return fused(hn::Neg(a), b, c);
#else
  return hn::NegMulAdd(a, b, c);
#endif
}
template <class V>
HWY_INLINE V exact_product_plus(V a, V b, V c) {
  return hn::MulAdd(a, b, c);
}

// Highway's conversion saturates, at three more instructions that the callers do not need.
template <class V>
HWY_INLINE auto to_integers(V whole) {
  using Word = WordOf<V>;
#if NARROWCAST_AVX512
  if constexpr (sizeof(Word) == 4) return Bits<Word>{_mm512_cvttps_epi32(whole.raw)};
  if constexpr (sizeof(Word) == 8) return Bits<Word>{_mm512_cvttpd_epi64(whole.raw)};
#elif HWY_TARGET == HWY_AVX2
  if constexpr (sizeof(Word) == 4) return Bits<Word>{_mm256_cvttps_epi32(whole.raw)};
  if constexpr (sizeof(Word) == 8) {
    // There is no instruction. Added to this number, a short integer shows in the sum's low bits.
    const V aligner = splat_real<Word>(0x1.8p52);
    const V upper = hn::MulAdd(whole, splat_real<Word>(0x1p-32), aligner);
    const V lower = hn::NegMulAdd(upper - aligner, splat_real<Word>(0x1p32), whole) + aligner;
    return hn::ShiftLeft<32>(as_bits(upper)) + as_bits(lower) - as_bits(aligner);
  }
#endif
  return as_bits(hn::ConvertTo(Tag<hwy::MakeSigned<Word>>(), whole));
}
template <class V>
HWY_INLINE auto to_reals(V integers) {
  return hn::ConvertTo(Tag<hwy::MakeFloat<LaneOf<V>>>(), as_ordered(integers));
}

template <class V>
HWY_INLINE V leading_zeros(V bits) {
  using Word = LaneOf<V>;
#if NARROWCAST_AVX512
  // Every AVX-512 processor has the instruction, but Highway 1.0 does not enable its intrinsic.
  V count;
  if constexpr (sizeof(Word) == 4) asm("vplzcntd %1, %0" : "=v"(count.raw) : "v"(bits.raw));
  if constexpr (sizeof(Word) == 8) asm("vplzcntq %1, %0" : "=v"(count.raw) : "v"(bits.raw));
  return count;
#else
  // The exponent of the number as a float. With the bit under the top one clear, none rounds up.
  using T = WordTraits<Word>;
  const V real = as_bits(to_reals(hn::AndNot(hn::ShiftRight<1>(bits), bits)));
  return splat<Word>(T::kBits - 1 + T::kBias) - hn::ShiftRight<T::kMantissa>(real);
#endif
}

}  // namespace narrowcast::NARROWCAST_LANES
