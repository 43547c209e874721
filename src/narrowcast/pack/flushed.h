// Noticing that an array has become all zeros, which is rounding and so no error.
#pragma once

#include <optional>
#include <string>

#include "narrowcast/pack/packed_view.h"

namespace narrowcast {

// Stops at the first value that is not zero.
bool is_all_zeros(const PackedView& packed);

// Says that every value became zero in `format`, and names a type that holds up to `largest`.
std::string describe_flushed(const Format& format, double largest);

// That text, if `packed` is all zeros and the `values` that it was made from are not.
std::optional<std::string> flushed_warning(const ArrayRef& values, const PackedView& packed,
                                           int threads = 0);

}  // namespace narrowcast
