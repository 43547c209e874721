// What a cell of CSV says as a number.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace narrowcast::io {

// `cell` as std::from_chars and parse_decimal take it: no spaces or plus, an ASCII minus, and a
// point for `decimal_mark`. The result lies in `cell` or in `room`.
std::string_view plain_number(std::string_view cell, char decimal_mark, std::string& room);

// "true" or "false" in any letter case.
std::optional<bool> parse_bool(std::string_view cell);

// Whether it is meant as a number, with either decimal mark and perhaps with thousands set apart.
bool looks_like_number(std::string_view cell);

// Empty, or a word such as "NA".
bool looks_missing(std::string_view cell);

// Whether a number has a comma that cannot set thousands apart, as in 1,5 but not in 1,500.
bool has_decimal_comma(std::string_view cell);

// Lower case, and no spaces, hyphens or underscores: how names are compared.
std::string folded(std::string_view name);

}  // namespace narrowcast::io
