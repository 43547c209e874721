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
                              ValueScales scales, int stride, std::byte* out) {
  using Word = typename Encoder::Word;
  using V = Bits<Word>;
  constexpr bool kMayScale = !std::is_same_v<Encoder, IntegerEncoder<Word>>;
  Encoder encoder(route);
  Packer packer(stride, out);
  const bool is_mx = route.to.is_mx();
  for (size_t at = 0; at < count * sizeof(Word); at += 4 * sizeof(V)) {
    prefetch_ahead<4 * sizeof(V)>(in + at);
    V lanes[4];
#pragma GCC unroll 4
    for (size_t i = 0; i < 4; ++i) lanes[i] = load<Word>(in + at + i * sizeof(V));
    if (kMayScale && scales.scales != nullptr) {
#pragma GCC unroll 4
      for (size_t i = 0; i < 4; ++i) {
        const size_t here = at + i * sizeof(V);
        const Reals<Word> value = as_reals(lanes[i]);
        const Reals<Word> scale = as_reals(load<Word>(scales.scales + here));
        if (is_mx) {
          lanes[i] = as_bits(value * scale);
        } else {
          const V offset = scales.offsets ? load<Word>(scales.offsets + here) : splat<Word>(0);
          lanes[i] = as_bits(remove_scale(value, scale, as_reals(offset)));
        }
      }
    }
    packer.put(encoder(lanes[0]), encoder(lanes[1]), encoder(lanes[2]), encoder(lanes[3]));
  }
  return !encoder.failed();
}

using EncodeLoop = bool (*)(const Route&, const std::byte*, size_t, ValueScales, int, std::byte*);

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
            int stride, std::byte* out) {
  const auto choose = [stride](auto type) {
    return choose_loop<typename decltype(type)::type>(stride);
  };
  const EncodeLoop loop = route.is_wide() ? with_encoder<uint64_t>(route, choose)
                                          : with_encoder<uint32_t>(route, choose);
  return loop(route, in, count, scales, stride, out);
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
            int stride, std::byte* out) {
  return HWY_DYNAMIC_DISPATCH(encode)(route, in, count, scales, stride, out);
}

void stream_lines(const std::byte* in, size_t lines, std::byte* out) {
  HWY_DYNAMIC_DISPATCH(stream_lines)(in, lines, out);
}

}  // namespace narrowcast::simd
#endif
