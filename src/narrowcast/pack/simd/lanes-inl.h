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

template <class Word>
HWY_INLINE Word or_of_lanes(Bits<Word> bits) {
  Word lanes[kLanes<Word>];
  store(bits, lanes);
  Word all_bits = 0;
  for (const Word lane : lanes) all_bits |= lane;
  return all_bits;
}

// Asks for the cache lines that a loop will read some time from now. A processor's own prefetcher
// stops at each page, and keeps too few reads in flight for one core to reach memory's speed.
template <size_t kBytes>
HWY_INLINE void prefetch_ahead(const std::byte* in) {
  constexpr size_t kDistance = 4096;
  for (size_t offset = 0; offset < kBytes; offset += kLine) {
    const uintptr_t address = reinterpret_cast<uintptr_t>(in) + kDistance + offset;
    __builtin_prefetch(reinterpret_cast<const void*>(address), 0, 2);
  }
}

}  // namespace narrowcast::NARROWCAST_LANES

HWY_AFTER_NAMESPACE();

#endif
