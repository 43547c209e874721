// Conversions worked out from each format's definition in arbitrary precision. Nothing here calls
// the code under test; a Format serves only as a record of parameters.
#pragma once

#include <cstdint>
#include <optional>

#include "narrowcast/number/format.h"

namespace narrowcast::test {

// The value of a code, rounded to the nearest double.
double oracle_decode(const Format& format, uint64_t code);

// The code of `to` for a code of `from`; nothing if that is an error. A NaN gives to.nan_code().
std::optional<uint64_t> oracle_convert(const Format& from, uint64_t code, const Format& to,
                                       Overflow overflow);

}  // namespace narrowcast::test
