// Integers of a byte to and from codes of up to 8 bits. They stay in lanes of a byte, so a vector
// does four times the values that it does on a route's carrier. Counts and slack are as in
// kernels.h.
#pragma once

#include <cstddef>

#include "narrowcast/number/format.h"

namespace narrowcast::simd {

// These return false if a value does not fit exactly, or if the target has no vectors. A code has
// `shift` more fraction bits than its byte, which is less than its width.
bool narrow_bytes(const std::byte* in, size_t count, bool is_signed, const Format& to, int shift,
                  std::byte* out, bool far_input);
bool widen_to_bytes(const std::byte* in, size_t count, const Format& from, int shift,
                    bool is_signed, std::byte* out, bool far_input);

}  // namespace narrowcast::simd
