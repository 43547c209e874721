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
  const auto run = [&](const auto& convert) NARROWCAST_INLINE_LAMBDA {
    for (size_t at = 0; at < count * sizeof(Word); at += 4 * sizeof(V)) {
      prefetch_input<4 * sizeof(V)>(in + at, far);
      V codes[4];
#pragma GCC unroll 4
      for (size_t i = 0; i < 4; ++i) codes[i] = convert(at + i * sizeof(V));
      packer.put(codes[0], codes[1], codes[2], codes[3]);
    }
  };
  const auto run_unscaled = [&]() NARROWCAST_INLINE_LAMBDA {
    run([&](size_t at) NARROWCAST_INLINE_LAMBDA { return encoder(load<Word>(in + at)); });
  };
  if constexpr (std::is_same_v<Encoder, IntegerEncoder<Word>>) {
    // So little is done to an integer that even its range check's addition counts.
    if (encoder.is_plain()) {
      run([&](size_t at) NARROWCAST_INLINE_LAMBDA { return encoder.plain(load<Word>(in + at)); });
    } else {
      unswitch<Word>(encoder.is_common(), run_unscaled);
    }
  } else if (scales.scales != nullptr) {
    run([&](size_t at) NARROWCAST_INLINE_LAMBDA {
      const Reals<Word> offset =
          scales.offsets ? scales_at<Word>(scales.offsets, scales.shift, at) : splat_real<Word>(0);
      return encoder(
          as_bits(remove_scale(as_reals(load<Word>(in + at)),
                               scales_at<Word>(scales.scales, scales.shift, at), offset)));
    });
  } else if constexpr (std::is_same_v<Encoder, FixedEncoder<Word>>) {
    unswitch<Word>(encoder.is_common(), [&]() NARROWCAST_INLINE_LAMBDA {
      unswitch<Word>(encoder.is_even_and_saturating(), run_unscaled);
    });
  } else if constexpr (requires { encoder.is_common(); }) {
    unswitch<Word>(encoder.is_common(), run_unscaled);
  } else {
    run_unscaled();
  }
  return !encoder.failed();
}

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
  using Widest = std::conditional_t<kLanes<Word> >= 4, WidePacker<Word>, SerialPacker<Word>>;
  return encode_loop<Encoder, Widest>;
#else
  return encode_loop<Encoder, SerialPacker<Word>>;
#endif
}

}  // namespace

bool encode(const Route& route, const std::byte* in, size_t count, const ValueScales& scales,
            int stride, std::byte* out, Traffic traffic) {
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
