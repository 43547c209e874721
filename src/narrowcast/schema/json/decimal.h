// Decimal text to and from narrow values, with no rounding on the way.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "narrowcast/number/convert.h"
#include "narrowcast/number/dtype.h"

namespace narrowcast {

// A value that encode() takes into `format` just as it would take the number that `text` spells.
// Text whose nearest double is a value of a type of up to 53 bits stands for that value, because
// programs print doubles with too few digits to be exact. Nothing if `text` is not a number.
// Throws Error for a fraction that is too fine for an Exact, if `format` would refuse it.
std::optional<Exact> parse_decimal(std::string_view text, const Format& format, Overflow overflow);

// Text that parse_decimal reads back into `format` as the finite `value`.
std::string to_decimal(const Exact& value, const Format& format);

// What to unpack a scaled array into for printing. MX reaches past float32, whose shortest digits
// can also fall below a power of two, and so read back under a lower scale.
inline DType printed_dtype(const Format& scaled) {
  return scaled.is_mx() ? DType::kFloat64 : natural_dtype(scaled);
}

// How far a number moved when it became `stored`.
double conversion_distance(const Exact& value, const Exact& stored);

}  // namespace narrowcast
