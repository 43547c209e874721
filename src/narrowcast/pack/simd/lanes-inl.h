// The lane converters, with loads and stores, for the Highway target that is being compiled.
#if defined(NARROWCAST_SIMD_LANES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef NARROWCAST_SIMD_LANES_INL_H
#undef NARROWCAST_SIMD_LANES_INL_H
#else
#define NARROWCAST_SIMD_LANES_INL_H
#endif

#include <hwy/cache_control.h>
#include <hwy/highway.h>

// All that the headers below include, so that none of it is compiled for one target only.
#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <type_traits>

#include "narrowcast/number/convert.h"
#include "narrowcast/pack/lanes/route.h"
#include "narrowcast/pack/lanes/word.h"
#include "narrowcast/pack/simd/kernels.h"

static_assert(std::endian::native == std::endian::little);

#undef NARROWCAST_LANES
#undef NARROWCAST_LANE_OP
#undef NARROWCAST_VECTORS
#undef NARROWCAST_AVX512
#undef NARROWCAST_VBMI2
#define NARROWCAST_LANES simd::HWY_NAMESPACE
#define NARROWCAST_LANE_OP HWY_INLINE
#define NARROWCAST_INLINE_LAMBDA HWY_ATTR __attribute__((always_inline))
#define NARROWCAST_VECTORS (HWY_TARGET != HWY_SCALAR)
#define NARROWCAST_AVX512 (HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3)
#define NARROWCAST_VBMI2 (HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3_DL)

HWY_BEFORE_NAMESPACE();

namespace narrowcast::NARROWCAST_LANES {
namespace hn = hwy::HWY_NAMESPACE;
}

#if NARROWCAST_VECTORS
#include "narrowcast/pack/simd/vector_lanes-inl.h"
#else
#include "narrowcast/pack/lanes/one_lane-inl.h"
#endif
// The converters are written in the words above.
#include "narrowcast/pack/lanes/decode-inl.h"
#include "narrowcast/pack/lanes/encode-inl.h"

namespace narrowcast::NARROWCAST_LANES {

inline constexpr bool kHasAvx512 = NARROWCAST_AVX512;

template <class Word>
inline constexpr size_t kLanes = sizeof(Bits<Word>) / sizeof(Word);

// At any alignment.
template <class Word>
HWY_INLINE Bits<Word> load(const void* in) {
#if NARROWCAST_VECTORS
  return as<Word>(hn::LoadU(Tag<uint8_t>(), static_cast<const uint8_t*>(in)));
#else
  Word word;
  std::memcpy(&word, in, sizeof word);
  return word;
#endif
}

template <class V>
HWY_INLINE void store(V bits, void* out) {
#if NARROWCAST_VECTORS
  hn::StoreU(as<uint8_t>(bits), Tag<uint8_t>(), static_cast<uint8_t*>(out));
#else
  std::memcpy(out, &bits, sizeof bits);
#endif
}

// To an aligned address, past the caches.
template <class V>
HWY_INLINE void stream(V bits, void* out) {
#if NARROWCAST_VECTORS
  hn::Stream(as<uint32_t>(bits), Tag<uint32_t>(), static_cast<uint32_t*>(out));
#else
  store(bits, out);
#endif
}

// The scales or offsets of the four vectors of carriers that start at byte `at`. Without any, each
// is `otherwise`.
template <class Word>
HWY_INLINE void load_scales(const std::byte* scales, int shift, size_t at, Bits<Word> otherwise,
                            Reals<Word> (&out)[4]) {
  const auto each = [&](const auto& get) NARROWCAST_INLINE_LAMBDA {
#pragma GCC unroll 4
    for (size_t i = 0; i < 4; ++i) out[i] = as_reals(get(at + i * sizeof(Bits<Word>)));
  };
  if (scales == nullptr) return each([&](size_t) NARROWCAST_INLINE_LAMBDA { return otherwise; });
  if (shift == 0) {
    return each([&](size_t here) NARROWCAST_INLINE_LAMBDA { return load<Word>(scales + here); });
  }
  each([&](size_t here) NARROWCAST_INLINE_LAMBDA {
    Word scale;
    std::memcpy(&scale, scales + (here / sizeof scale >> shift) * sizeof scale, sizeof scale);
    return splat<Word>(scale);
  });
}

// Calls loop() from two places, in each of which the compiler knows `condition` and drops the
// branches on it. That doubles the code, so it is kept for the target that gains most.
template <class Loop>
HWY_INLINE void unswitch([[maybe_unused]] bool condition, const Loop& loop) {
  if constexpr (NARROWCAST_VBMI2) {
    if (condition) return loop();
  }
  loop();
}

template <class Word>
HWY_INLINE Bits<Word> magnitude(Bits<Word> bits) {
  return bits & splat<Word>(WordTraits<Word>::kSign - 1);
}

// For as many vectors as there are lanes, lane i is the greatest or least lane of vector i. Each
// level of the tree halves two vectors at once, so that none pays for a reduction by itself.
template <size_t kCount, bool kGreatest, class V>
HWY_INLINE V reduce_each(const V* vectors) {
#if NARROWCAST_VECTORS
  if constexpr (kCount > 1) {
    const V first = reduce_each<kCount / 2, kGreatest>(vectors);
    const V second = reduce_each<kCount / 2, kGreatest>(vectors + kCount / 2);
    const V even = hn::ConcatEven(hn::DFromV<V>(), second, first);
    const V odd = hn::ConcatOdd(hn::DFromV<V>(), second, first);
    return kGreatest ? greater(even, odd) : lesser(even, odd);
  }
#endif
  return *vectors;
}

template <class Word>
HWY_INLINE Word or_of_lanes(Bits<Word> bits) {
  Word lanes[kLanes<Word>];
  store(bits, lanes);
  Word all_bits = 0;
  for (const Word lane : lanes) all_bits |= lane;
  return all_bits;
}

template <size_t kBytes, size_t kDistance, int kLocality>
HWY_INLINE void prefetch(const std::byte* at) {
#pragma GCC unroll 8
  for (size_t offset = 0; offset < kBytes; offset += kLine) {
    const uintptr_t address = reinterpret_cast<uintptr_t>(at) + kDistance + offset;
    __builtin_prefetch(reinterpret_cast<const void*>(address), 0, kLocality);
  }
}

// For a loop that reads kBytes a turn. A processor's own prefetcher stops at each page, and keeps
// too few reads in flight for one core to reach the speed of `far` memory.
template <size_t kBytes>
HWY_INLINE void prefetch_input(const std::byte* in, bool far) {
  prefetch<kBytes, 1024, 3>(in);
  if (far) prefetch<kBytes, 8192, 2>(in);
}

// Stores that straddle cache lines wait for them one by one, unless they are there already.
template <size_t kBytes>
HWY_INLINE void prefetch_output(const std::byte* out) {
  prefetch<kBytes, 512, 3>(out);
}

}  // namespace narrowcast::NARROWCAST_LANES

HWY_AFTER_NAMESPACE();

#endif
