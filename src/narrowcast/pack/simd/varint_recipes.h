// For processors that cannot compress a vector: how each 16 bytes of septets become varints.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace narrowcast::simd {

// From a bit for each byte that is not zero, the 8 bits that tell the lengths of the lanes in each
// 16 bytes. They come in the low byte of each 16 bits. Lanes have 2 or 4 bytes.
template <size_t kLaneBytes>
constexpr uint64_t recipe_keys(uint64_t nonzero) {
  if constexpr (kLaneBytes == 2) {
    const uint64_t second = nonzero & 0xaaaaaaaaaaaaaaaa;
    return second >> 1 | second >> 8;
  } else {
    // Two bits a lane: whether its upper half is in use, and whether its length is even.
    const uint64_t upper = (nonzero | nonzero >> 1) & 0x4444444444444444;
    const uint64_t even = (nonzero >> 2 | (nonzero & ~(nonzero >> 1))) & 0x2222222222222222;
    return (upper | even) >> 1 | (upper | even) >> 7;
  }
}

struct VarintRecipes {
  struct alignas(32) Recipe {
    std::array<uint8_t, 16> order;
    std::array<uint8_t, 16> continuation;
  };
  std::array<Recipe, 256> by_key;
  std::array<uint8_t, 256> sizes;
};

template <size_t kLaneBytes>
inline constexpr VarintRecipes kVarintRecipes = [] {
  VarintRecipes recipes{};
  for (size_t lengths = 0; lengths < 256; ++lengths) {  // a digit for each lane, less one
    VarintRecipes::Recipe recipe{};
    uint64_t nonzero = 0;
    uint8_t size = 0;
    for (size_t start = 0, rest = lengths; start < 16; start += kLaneBytes, rest /= kLaneBytes) {
      const size_t last = start + rest % kLaneBytes;
      nonzero |= uint64_t{1} << last;
      for (size_t byte = start; byte <= last; ++byte, ++size) {
        recipe.order[size] = static_cast<uint8_t>(byte);
        recipe.continuation[size] = byte < last ? 0x80 : 0;
      }
    }
    const auto key = static_cast<uint8_t>(recipe_keys<kLaneBytes>(nonzero));
    recipes.by_key[key] = recipe;
    recipes.sizes[key] = size;
  }
  return recipes;
}();

}  // namespace narrowcast::simd
