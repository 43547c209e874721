// Converts, checks and packs in one loop.
#include "narrowcast/pack/simd/targets.h"
// Compiles this file once for each target.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "narrowcast/pack/simd/encode.cc"
#include <hwy/foreach_target.h>

#include "narrowcast/pack/simd/bit_packers-inl.h"

HWY_BEFORE_NAMESPACE();
namespace narrowcast::simd::HWY_NAMESPACE {
namespace {

template <class Encoder, class Packer>
HWY_NOINLINE bool encode_loop(const Route& route, const std::byte* in, size_t count,
                              ValueScales scales, int stride, std::byte* out, bool far) {
  using Word = typename Encoder::Word;
  using V = Bits<Word>;
  Encoder encoder(route);
  Packer packer(stride, out);
  const auto run_with = [&](const auto& prepare, const auto& convert) NARROWCAST_INLINE_LAMBDA {
    for (size_t at = 0; at < count * sizeof(Word); at += 4 * sizeof(V)) {
      prefetch_input<4 * sizeof(V)>(in + at, far);
      V lanes[4];
#pragma GCC unroll 4
      for (size_t i = 0; i < 4; ++i) lanes[i] = load<Word>(in + at + i * sizeof(V));
      prepare(lanes, at);
#pragma GCC unroll 4
      for (V& value : lanes) value = convert(value);
      packer.put(lanes[0], lanes[1], lanes[2], lanes[3]);
    }
  };
  const auto as_they_are = [](V*, size_t) NARROWCAST_INLINE_LAMBDA {};
  const auto remove_scales = [&](V* lanes, size_t at) NARROWCAST_INLINE_LAMBDA {
    Reals<Word> divisors[4], offsets[4];
    load_scales<Word>(scales.scales, scales.shift, at, splat<Word>(0), divisors);
    load_scales<Word>(scales.offsets, scales.shift, at, splat<Word>(0), offsets);
#pragma GCC unroll 4
    for (size_t i = 0; i < 4; ++i) {
      lanes[i] = as_bits(remove_scale(as_reals(lanes[i]), divisors[i], offsets[i]));
    }
  };
  const auto encode = [&](V value) NARROWCAST_INLINE_LAMBDA { return encoder(value); };
  const auto run_unscaled = [&]() NARROWCAST_INLINE_LAMBDA { run_with(as_they_are, encode); };
  if constexpr (std::is_same_v<Encoder, IntegerEncoder<Word>>) {
    // So little is done to an integer that even its range check's addition counts.
    if (encoder.is_plain()) {
      run_with(as_they_are, [&](V value) NARROWCAST_INLINE_LAMBDA { return encoder.plain(value); });
    } else {
      unswitch(encoder.is_common(), run_unscaled);
    }
  } else if (scales.scales != nullptr) {
    if constexpr (NARROWCAST_VBMI2 && requires { encoder.has_element(); }) {
      if (encoder.has_element()) {
        run_with(remove_scales, [&](V value) NARROWCAST_INLINE_LAMBDA {
          return encoder.element(as_reals(value));
        });
        return true;
      }
    }
    run_with(remove_scales, encode);
  } else if constexpr (std::is_same_v<Encoder, FixedEncoder<Word>>) {
    unswitch(encoder.is_common(), [&]() NARROWCAST_INLINE_LAMBDA {
      unswitch(encoder.is_even_and_saturating(),
               [&]() NARROWCAST_INLINE_LAMBDA { unswitch(encoder.is_exact(), run_unscaled); });
    });
  } else if constexpr (requires { encoder.is_common(); }) {
    unswitch(encoder.is_common(), run_unscaled);
  } else {
    run_unscaled();
  }
  return !encoder.failed();
}

#if NARROWCAST_VECTORS
// Floats to integers and fixed point of over 32 bits. They are rounded before they are widened.
template <class Packer>
HWY_NOINLINE bool encode_long_loop(const Route& route, const std::byte* in, size_t count,
                                   ValueScales /*scales*/, int stride, std::byte* out, bool far) {
  FixedEncoder<uint32_t> encoder(route);
  Packer packer(stride, out);
  const hn::Half<Tag<float>> half;
  const auto widen = [](auto whole) NARROWCAST_INLINE_LAMBDA {
#if NARROWCAST_AVX512
    return Bits<uint64_t>{_mm512_cvttps_epi64(whole.raw)};
#else
    return to_integers(hn::PromoteTo(Tag<double>(), whole));
#endif
  };
  constexpr size_t kBytes = sizeof(Bits<uint32_t>);
  for (size_t at = 0; at < count * sizeof(float); at += 2 * kBytes) {
    prefetch_input<2 * kBytes>(in + at, far);
    const Reals<uint32_t> a = encoder.checked(load<uint32_t>(in + at));
    const Reals<uint32_t> b = encoder.checked(load<uint32_t>(in + at + kBytes));
    packer.put(widen(hn::LowerHalf(half, a)), widen(hn::UpperHalf(half, a)),
               widen(hn::LowerHalf(half, b)), widen(hn::UpperHalf(half, b)));
  }
  return !encoder.failed();
}

template <class Word>
using WidestPacker = std::conditional_t<kLanes<Word> >= 4, WidePacker<Word>, SerialPacker<Word>>;
#endif

using EncodeLoop = bool (*)(const Route&, const std::byte*, size_t, ValueScales, int, std::byte*,
                            bool);

template <class Encoder>
EncodeLoop choose_loop([[maybe_unused]] int stride) {
  using Word = typename Encoder::Word;
#if NARROWCAST_VECTORS
  if (stride == 8 * sizeof(Word)) return encode_loop<Encoder, WholePacker<Word>>;
  if constexpr (sizeof(Word) == 8) {
    if (stride == 32) return encode_loop<Encoder, HalvingPacker>;
  } else {
    if (stride <= 8) return encode_loop<Encoder, BytePacker>;
    if (stride <= 16) return encode_loop<Encoder, HalfPacker>;
  }
  return encode_loop<Encoder, WidestPacker<Word>>;
#else
  return encode_loop<Encoder, SerialPacker<Word>>;
#endif
}

}  // namespace

bool encode(const Route& route, const std::byte* in, size_t count, const ValueScales& scales,
            int stride, std::byte* out, Traffic traffic) {
  if (!route.is_wide() && stride > 32) {
#if NARROWCAST_VECTORS
    return (stride == 64 ? encode_long_loop<WholePacker<uint64_t>>
                         : encode_long_loop<WidestPacker<uint64_t>>)(route, in, count, scales,
                                                                     stride, out,
                                                                     traffic.far_input);
#else
    return false;
#endif
  }
  const auto choose = [stride](auto type) {
    return choose_loop<typename decltype(type)::type>(stride);
  };
  const EncodeLoop loop = route.is_wide() ? with_encoder<uint64_t>(route, choose)
                                          : with_encoder<uint32_t>(route, choose);
  return loop(route, in, count, scales, stride, out, traffic.far_input);
}

void stream_lines(const std::byte* in, size_t lines, std::byte* out) {
  for (size_t at = 0; at < lines * kLine; at += sizeof(Bits<uint64_t>)) {
    stream(load<uint64_t>(in + at), out + at);
  }
}

}  // namespace narrowcast::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace narrowcast::simd {

HWY_EXPORT(encode);
HWY_EXPORT(stream_lines);

bool encode(const Route& route, const std::byte* in, size_t count, const ValueScales& scales,
            int stride, std::byte* out, Traffic traffic) {
  return HWY_DYNAMIC_DISPATCH(encode)(route, in, count, scales, stride, out, traffic);
}

void stream_lines(const std::byte* in, size_t lines, std::byte* out) {
  HWY_DYNAMIC_DISPATCH(stream_lines)(in, lines, out);
}

}  // namespace narrowcast::simd
#endif
