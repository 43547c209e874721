// Moves a member's codes, which are 32 or 64 bits apart, into and out of the planes of a
// cpu::RecordTile. The member starts at bit `shift` of `low`, and `high` is null unless it goes on
// there. Counts are rounded up to a step.
#pragma once

#include <cstddef>
#include <cstdint>

namespace narrowcast::simd {

// Keeps the bits of `low` below the member, and clears all above it.
void deposit(const std::byte* codes, int stride, int width, size_t count, int shift, uint64_t* low,
             uint64_t* high);

// The codes have arbitrary bits between them.
void extract(const uint64_t* low, const uint64_t* high, int shift, size_t count, int stride,
             std::byte* codes);

}  // namespace narrowcast::simd
