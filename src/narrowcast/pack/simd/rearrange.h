// Copies values of `size` bytes between an array with gaps and a tile. Nothing is written but the
// values' own places, and nothing is read outside the span from the lowest one to the highest.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace narrowcast::simd {

// How the values that one vector of an array holds are moved together, and apart.
struct NearValues {
  size_t size = 0;
  ptrdiff_t stride = 0;  // bytes
  size_t count = 0;      // 0 unless a vector holds several
  size_t lead = 0;       // bytes of the vector before the first value
  std::array<uint8_t, 64> together = {}, apart = {};
  uint64_t used = 0;  // a bit for each byte of the array's vector
};

NearValues plan_near(size_t size, ptrdiff_t stride);
// These return how many values they copied, from the first on.
size_t gather_near(const NearValues& near, const std::byte* array, size_t count, std::byte* tile);
size_t scatter_near(const NearValues& near, const std::byte* tile, size_t count, std::byte* array);

// Rows of neighbouring values, which are `pitch` bytes apart.
struct Plane {
  std::byte* first;
  ptrdiff_t pitch;
};

// Makes each of the `rows` of `from` a column of `to`.
void transpose(const Plane& from, size_t rows, size_t columns, size_t size, const Plane& to);

}  // namespace narrowcast::simd
