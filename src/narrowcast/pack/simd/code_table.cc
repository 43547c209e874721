#include "narrowcast/pack/simd/code_table.h"

#include "narrowcast/pack/simd/targets.h"
// Compiles this file once for each target.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "narrowcast/pack/simd/code_table.cc"
#include <hwy/foreach_target.h>

#include "narrowcast/pack/simd/bit_packers-inl.h"

HWY_BEFORE_NAMESPACE();
namespace narrowcast::simd::HWY_NAMESPACE {

#if NARROWCAST_VECTORS
namespace {

// A shuffle reaches 16 entries, and two of VBMI's reach all.
constexpr int kWidestCode = NARROWCAST_VBMI2 ? 8 : 4;

HWY_INLINE ByteVector entries(const CodeTable::Plane& plane, ByteVector codes, bool is_short) {
#if NARROWCAST_VBMI2
  const auto part = [&](size_t first)
                        NARROWCAST_INLINE_LAMBDA { return load<uint8_t>(plane + first).raw; };
  if (is_short) return {_mm512_permutexvar_epi8(codes.raw, part(0))};
  return {_mm512_mask_blend_epi8(_mm512_movepi8_mask(codes.raw),
                                 _mm512_permutex2var_epi8(part(0), codes.raw, part(64)),
                                 _mm512_permutex2var_epi8(part(128), codes.raw, part(192)))};
#else
  static_cast<void>(is_short);
  return hn::TableLookupBytes(hn::LoadDup128(Tag<uint8_t>(), plane), codes);
#endif
}

// Joins kCount planes of T, and calls put() with each vector of results. As the processor does this
// within each 16 bytes, the codes must come in kOrder.
template <class T, size_t kCount, class Put>
HWY_INLINE void zip(const ByteVector* planes, const Put& put) {
  if constexpr (kCount == 1) {
    put(*planes);
  } else {
    ByteVector lower[kCount / 2], upper[kCount / 2];
#pragma GCC unroll 4
    for (size_t i = 0; i < kCount / 2; ++i) {
      const Bits<T> a = as<T>(planes[2 * i]), b = as<T>(planes[2 * i + 1]);
      lower[i] = as<uint8_t>(hn::InterleaveLower(Tag<T>(), a, b));
      upper[i] = as<uint8_t>(hn::InterleaveUpper(Tag<T>(), a, b));
    }
    zip<hwy::MakeWide<T>, kCount / 2>(lower, put);
    zip<hwy::MakeWide<T>, kCount / 2>(upper, put);
  }
}

template <size_t kBytes>
constexpr ByteTable kOrder = make_table([](size_t byte) {
  constexpr size_t kInBlock = 16 / kBytes, kInVector = kVectorBytes / kBytes;
  const size_t lane = byte / 16 * kInBlock + byte % kInBlock;
  return byte % 16 / kInBlock * kInVector + (kBytes == 2 ? HalfPacker::code_in(lane) : lane);
});

// For results in lanes of kBytes.
template <size_t kBytes, class Put>
HWY_INLINE bool look_up_lanes(const CodeTable& table, const std::byte* in, int in_stride,
                              size_t count, bool far_input, const Put& put) {
  const ByteSpreader spread(table.in_width);
  const Narrower<uint8_t, uint32_t> narrow;
  const BytePermute order(kOrder<kBytes>);
  const ByteVector mask = splat<uint8_t>(low_mask(table.in_width));
  const bool is_short = table.in_width <= 6;
  const auto used = static_cast<size_t>(table.out_bytes);
  ByteVector refused = splat<uint8_t>(0);
  for (size_t i = 0; i < count; i += kVectorBytes, in += kVectorBytes / 8 * in_stride) {
    prefetch_input<kVectorBytes>(in, far_input);
    ByteVector codes = load<uint8_t>(in);
    if (in_stride < 8) {
      codes = spread(codes);
    } else if (in_stride == 32) {
      codes = narrow(as<uint32_t>(codes), load<uint32_t>(in + kVectorBytes),
                     load<uint32_t>(in + 2 * kVectorBytes), load<uint32_t>(in + 3 * kVectorBytes)) &
              mask;
    }
    if constexpr (kBytes > 1) codes = order(codes);
    refused = refused | entries(table.refused, codes, is_short);
    ByteVector planes[kBytes];
#pragma GCC unroll 8
    for (size_t byte = 0; byte < kBytes; ++byte) {
      planes[byte] = byte == 0 || byte < used ? entries(table.planes[byte], codes, is_short)
                                              : splat<uint8_t>(0);
    }
    zip<uint8_t, kBytes>(planes, put);
  }
  return or_of_lanes<uint64_t>(as<uint64_t>(refused)) == 0;
}

}  // namespace

bool can_look_up(int in_width, int in_stride, int out_stride) {
  return in_width <= kWidestCode && (in_stride == in_width || in_stride == 32) &&
         (out_stride <= 16 || out_stride == 32 || out_stride == 64);
}

bool look_up(const CodeTable& table, const std::byte* in, int in_stride, size_t count,
             std::byte* out, int out_stride, bool far_input) {
  if (out_stride <= 8) {
    BytePacker packer(out_stride, out);
    return look_up_lanes<1>(
        table, in, in_stride, count, far_input,
        [&](ByteVector codes) NARROWCAST_INLINE_LAMBDA { packer.put_bytes(as<uint64_t>(codes)); });
  }
  if (out_stride <= 16) {
    HalfPacker packer(out_stride, out);
    return look_up_lanes<2>(
        table, in, in_stride, count, far_input,
        [&](ByteVector codes) NARROWCAST_INLINE_LAMBDA { packer.put_halves(as<uint16_t>(codes)); });
  }
  const auto put = [&](ByteVector codes) NARROWCAST_INLINE_LAMBDA {
    prefetch_output<kVectorBytes>(out);
    store(codes, out);
    out += kVectorBytes;
  };
  return out_stride == 32 ? look_up_lanes<4>(table, in, in_stride, count, far_input, put)
                          : look_up_lanes<8>(table, in, in_stride, count, far_input, put);
}

#else

bool can_look_up(int, int, int) { return false; }
bool look_up(const CodeTable&, const std::byte*, int, size_t, std::byte*, int, bool) {
  return false;
}

#endif

}  // namespace narrowcast::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace narrowcast::simd {

HWY_EXPORT(can_look_up);
HWY_EXPORT(look_up);

bool can_look_up(int in_width, int in_stride, int out_stride) {
  return HWY_DYNAMIC_DISPATCH(can_look_up)(in_width, in_stride, out_stride);
}

bool look_up(const CodeTable& table, const std::byte* in, int in_stride, size_t count,
             std::byte* out, int out_stride, bool far_input) {
  return HWY_DYNAMIC_DISPATCH(look_up)(table, in, in_stride, count, out, out_stride, far_input);
}

}  // namespace narrowcast::simd
#endif
