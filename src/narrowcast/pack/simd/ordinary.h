// Ordinary arrays to and from carriers, by the processor's own conversions, which take a fraction
// of the work of a decoder or an encoder. Counts are as in kernels.h, with no slack.
#pragma once

#include <cstddef>

#include "narrowcast/pack/simd/kernels.h"

namespace narrowcast::simd {

// Each returns false where it has no such conversion: then simd::decode or simd::encode does it.
bool widen(DType from, DType carrier, const std::byte* in, size_t count, std::byte* out,
           Traffic traffic);
// From floats. Also if a value is NaN or past the largest of `to`.
bool narrow(DType carrier, DType to, const std::byte* in, size_t count, std::byte* out,
            Traffic traffic);

// Straight from one ordinary array to another that does not overlap it, for any count: integers
// that all fit, wide ones to floats, floats of one type with no NaN, or float32 and float64 that
// are small integers (with `rounds`, once they are rounded to even).
bool recast(DType from, DType to, bool rounds, const std::byte* in, size_t count, std::byte* out);

// The same from uint32, int64 or uint64 to float32, if every value has at most 24 bits.
bool recast_to_singles(DType from, const std::byte* in, size_t count, std::byte* out);

}  // namespace narrowcast::simd
