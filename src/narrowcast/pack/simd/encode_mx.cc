// Chooses the scales of MX blocks, converts and packs in one loop.
#include "narrowcast/pack/simd/targets.h"
// Compiles this file once for each target.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "narrowcast/pack/simd/encode_mx.cc"
#include <hwy/foreach_target.h>

#include "narrowcast/pack/simd/bit_packers-inl.h"

HWY_BEFORE_NAMESPACE();
namespace narrowcast::simd::HWY_NAMESPACE {
namespace {

using V = Bits<uint32_t>;
using T = WordTraits<uint32_t>;

constexpr size_t kBlocks = kLanes<uint32_t>;  // at a time, a lane each
constexpr size_t kBlockBytes = kMxBlock * sizeof(float);

// Stores the blocks' scales and their reciprocals, or returns false.
HWY_INLINE bool choose_mx_scales(const std::byte* in, V top_log2, std::byte* scales,
                                 uint32_t* reciprocals) {
  V peaks[kBlocks];
#pragma GCC unroll 16
  for (size_t block = 0; block < kBlocks; ++block, in += kBlockBytes) {
    peaks[block] = magnitude<uint32_t>(load<uint32_t>(in));
#pragma GCC unroll 8
    for (size_t at = sizeof(V); at < kBlockBytes; at += sizeof(V)) {
      peaks[block] = greater(peaks[block], magnitude<uint32_t>(load<uint32_t>(in + at)));
    }
  }
  // E8M0 has float32's bias, so a scale's code is the peak's exponent field, lowered.
  const V field = reduce_each<kBlocks, true>(peaks) >> splat<uint32_t>(T::kMantissa);
  const V code = greater(field - top_log2, splat<uint32_t>(0));
  store((splat<uint32_t>(2 * T::kBias) - code) << splat<uint32_t>(T::kMantissa), reciprocals);
#if NARROWCAST_VECTORS
  // Highway 1.0's TruncateTo gives wrong bytes on AVX3_DL.
  const ByteVector bytes = Narrower<uint8_t, uint32_t>()(code, code, code, code);
  std::memcpy(scales, &bytes, kBlocks);
#else
  *scales = static_cast<std::byte>(code);
#endif
  return all(less(field, splat<uint32_t>(2 * T::kBias)));
}

template <class Encoder, class Packer>
HWY_NOINLINE bool encode_blocks(const Route& route, const std::byte* in, size_t count,
                                std::byte* scales, std::byte* out, bool far) {
  const Encoder encoder(route);
  Packer packer(route.to.width, out);
  const V top_log2 = splat<uint32_t>(narrowcast::decode(route.to, route.to.max_code()).log2());
  // The scales of one group are chosen while those of the group before are still being used.
  uint32_t reciprocals[2][kBlocks];
  if (!choose_mx_scales(in, top_log2, scales, reciprocals[0])) return false;
  for (size_t group = 0, groups = count / kMxBlock / kBlocks; group < groups; ++group) {
    constexpr size_t kGroupBytes = kBlocks * kBlockBytes;
    if (group + 1 < groups &&
        !choose_mx_scales(in + kGroupBytes, top_log2, scales + (group + 1) * kBlocks,
                          reciprocals[(group + 1) % 2])) {
      return false;
    }
    for (size_t at = 0; at < kGroupBytes; at += 4 * sizeof(V)) {
      prefetch_input<4 * sizeof(V)>(in + kGroupBytes + kGroupBytes / 2 + at, far);
      V codes[4];
#pragma GCC unroll 4
      for (size_t i = 0; i < 4; ++i) {
        const size_t here = at + i * sizeof(V);
        const V reciprocal = splat<uint32_t>(reciprocals[group % 2][here / kBlockBytes]);
        codes[i] = encoder.element(as_reals(load<uint32_t>(in + here)) * as_reals(reciprocal));
      }
      packer.put(codes[0], codes[1], codes[2], codes[3]);
    }
    in += kGroupBytes;
  }
  return true;
}

}  // namespace

bool encode_mx(const Route& route, const std::byte* in, size_t count, std::byte* scales,
               std::byte* out, Traffic traffic) {
#if NARROWCAST_VECTORS
  using Packer = BytePacker;
#else
  using Packer = SerialPacker<uint32_t>;
#endif
  const auto loop = route.encoder == Converter::kFloat
                        ? encode_blocks<FloatEncoder<uint32_t>, Packer>
                        : encode_blocks<FixedEncoder<uint32_t>, Packer>;
  return loop(route, in, count, scales, out, traffic.far_input);
}

}  // namespace narrowcast::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace narrowcast::simd {

HWY_EXPORT(encode_mx);

bool encode_mx(const Route& route, const std::byte* in, size_t count, std::byte* scales,
               std::byte* out, Traffic traffic) {
  return HWY_DYNAMIC_DISPATCH(encode_mx)(route, in, count, scales, out, traffic);
}

}  // namespace narrowcast::simd
#endif
