// Routes that do less than the ones that route.h gives, or do it in more lanes. Where their kernels
// succeed they give the same codes; they fail on more values, and have no reference.
#pragma once

#include <optional>

#include "narrowcast/pack/lanes/route.h"

namespace narrowcast::cpu {

// For codes that are `out_stride` bits apart.
std::optional<Route> quick_route(const Route& route, int out_stride);

// The type with a linear `format`'s steps and rounding, and no more range than it or a signed
// integer of `bits`, for Overflow::kError to check.
Format checked_format(const Format& format, Overflow overflow, int bits);

}  // namespace narrowcast::cpu
