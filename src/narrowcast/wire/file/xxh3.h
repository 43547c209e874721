// xxHash's long loops, built for the baseline and, on x86-64, again for AVX2 and AVX-512.
#pragma once

#include <cstddef>
#include <cstdint>

namespace narrowcast::detail {

struct Xxh3 {
  uint64_t (*hash)(const void* bytes, size_t size, uint64_t seed);
  // `state` is an XXH3_state_t, which is the same in every build.
  void (*update)(void* state, const void* bytes, size_t size);
};

extern const Xxh3 kBaselineXxh3;
extern const Xxh3 kAvx2Xxh3;
extern const Xxh3 kAvx512fXxh3;

inline const Xxh3& fastest_xxh3() {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx512f")) return kAvx512fXxh3;
  if (__builtin_cpu_supports("avx2")) return kAvx2Xxh3;
#endif
  return kBaselineXxh3;
}

}  // namespace narrowcast::detail
