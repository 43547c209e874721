// Converts codes of up to 8 bits by looking them up, a vector of bytes at a time. Counts and slack
// are as in kernels.h.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

namespace narrowcast::simd {

// Each byte of the results has a plane of its own.
struct CodeTable {
  using Plane = uint8_t[256];

  void clear(int from_width, int to_width) {
    std::memset(this, 0, sizeof *this);
    in_width = from_width;
    out_bytes = (to_width + 7) / 8;
  }

  void set(uint64_t code, uint64_t result, bool is_refused) {
    for (int byte = 0; byte < out_bytes; ++byte) {
      planes[byte][code] = static_cast<uint8_t>(result >> 8 * byte);
    }
    refused[code] = is_refused ? 1 : 0;
  }

  alignas(64) Plane planes[8];
  Plane refused;
  int in_width;
  int out_bytes;
};

// Whether this processor has a kernel for codes that are so many bits apart.
bool can_look_up(int in_width, int in_stride, int out_stride);

// Returns false if a code is refused.
bool look_up(const CodeTable& table, const std::byte* in, int in_stride, size_t count,
             std::byte* out, int out_stride, bool far_input);

}  // namespace narrowcast::simd
