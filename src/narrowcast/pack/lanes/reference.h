// One value along a Route, by the reference conversions. Every device falls back to this for what
// its lanes cannot do, and learns from it what is wrong with a value.
#pragma once

#include <cmath>
#include <cstdint>

#include "narrowcast/number/convert.h"
#include "narrowcast/pack/lanes/route.h"
#include "narrowcast/pack/lanes/scale.h"

namespace narrowcast {

// The value that a code of route.from stands for. `block` counts only if that format is scaled.
NARROWCAST_HD inline Exact source_value(const Route& route, uint64_t code,
                                        const BlockScale& block = {}) {
  const Exact value = decode(route.from, code);
  if (!route.from.is_scaled()) return value;
  const double element = to_double(value);
  const double offset = route.from.has_offset ? block.offset : -0.0;
  if (!route.is_wide()) {
    const float single = fmaf(static_cast<float>(element), static_cast<float>(block.scale),
                              static_cast<float>(offset));
    if (fabsf(single) <= 0x1.fffffep127F) return exact(single);
  }
  Exact scaled = exact(fma(element, block.scale, offset));
  // A finite value that overflowed even a double is out of every range, not an infinity.
  if (scaled.is_infinite() && !value.is_infinite()) scaled.kind = Exact::Kind::kFinite;
  return scaled;
}

// The code of route.to for `value`. `block` counts only if that format is scaled.
NARROWCAST_HD inline Encoded target_code(const Route& route, const Exact& value,
                                         const BlockScale& block = {}) {
  if (!route.to.is_scaled()) return encode(route.to, value, route.overflow);
  const double divisor = block.scale != 0 ? block.scale : 1;
  const double wide = to_double(value);
  const Exact element = route.is_wide()
                            ? exact((wide - block.offset) / divisor)
                            : exact((static_cast<float>(wide) - static_cast<float>(block.offset)) /
                                    static_cast<float>(divisor));
  return encode(route.to, element, route.overflow);
}

}  // namespace narrowcast
