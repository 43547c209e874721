// What a cell of CSV says as a number.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace narrowcast::io {

// Most cells are a sign, up to 15 digits and perhaps a decimal mark. Both the digits and their
// power of ten are then doubles, and one division rounds correctly.
struct ShortNumber {
  static constexpr size_t kMostDigits = 15;

  int64_t digits = 0;
  bool is_negative = false;
  bool has_mark = false;
  size_t fraction_digits = 0;

  // False if `cell` is anything else.
  bool read(std::string_view cell, char decimal_mark) {
    if (cell.empty()) return false;
    is_negative = cell[0] == '-';
    const char* at = cell.data() + (is_negative ? 1 : 0);
    const char* const end = cell.data() + cell.size();
    const size_t length = end - at;
    if (length > kMostDigits) return false;
    const auto take_digits = [&] {
      for (; at != end && *at >= '0' && *at <= '9'; ++at) digits = digits * 10 + (*at - '0');
    };
    take_digits();
    has_mark = at != end && *at == decimal_mark;
    if (has_mark) {
      fraction_digits = end - ++at;
      take_digits();
    }
    return at == end && length > (has_mark ? 1U : 0U);
  }

  double value() const {
    static constexpr double kPowers[kMostDigits] = {1e0, 1e1, 1e2,  1e3,  1e4,  1e5,  1e6, 1e7,
                                                    1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14};
    static constexpr double kSigns[] = {1, -1};  // a branch on the sign would be a guess
    return static_cast<double>(digits) / kPowers[fraction_digits] * kSigns[is_negative ? 1 : 0];
  }
};

// `cell` as std::from_chars and parse_decimal take it: no spaces or plus, an ASCII minus, and a
// point for `decimal_mark`. The result lies in `cell` or in `room`.
std::string_view plain_number(std::string_view cell, char decimal_mark, std::string& room);

// "true" or "false" in any letter case.
std::optional<bool> parse_bool(std::string_view cell);

// Whether it is meant as a number, with either decimal mark and perhaps with thousands set apart.
bool looks_like_number(std::string_view cell);

// Empty, or a word such as "NA".
bool looks_missing(std::string_view cell);

// Whether a number has a `mark` that cannot set thousands apart, as in 1,5 but not in 1,500.
bool has_decimal_mark(std::string_view cell, char mark);

// Lower case, and no spaces, hyphens or underscores: how names are compared.
std::string folded(std::string_view name);

}  // namespace narrowcast::io
