// Types, values and faults as text.
#pragma once

#include <string>
#include <string_view>

#include "narrowcast/number/convert.h"
#include "narrowcast/number/error.h"
#include "narrowcast/number/format.h"

namespace narrowcast {

// Reads a type as a schema spells it, such as "ap_fixed<12, 4, AP_RND>". Throws Error.
Format parse_format(std::string_view text);

// Whether `word` is a narrow type ("bfloat16") or begins one ("ap_int").
bool is_format_keyword(std::string_view word);

// The spelling that parse_format reads. Of the scalings, only MX is part of a type's name.
std::string to_string(const Format& format);

// The spelling and the scaling: "ap_int<4> scaled per row".
std::string describe(const Format& format);

// Whole numbers in full; others as the shortest text that reads back as the same double.
std::string to_string(const Exact& value);

// The finite range: "-16 to 15".
std::string describe_range(const Format& format);

// The error for a `value` that met `fault` on its way into `format`, alike on every back end.
Error conversion_error(Fault fault, const Format& format, const Exact& value);

}  // namespace narrowcast
