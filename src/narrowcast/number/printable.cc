#include "narrowcast/number/printable.h"

#include <algorithm>
#include <bit>
#include <cstdint>

namespace narrowcast {
namespace {

bool is_harmless(char32_t point) {
  const auto is_within = [&](char32_t first, char32_t last) {
    return point >= first && point <= last;
  };
  return point == '\n' ||
         (is_within(' ', 0x10ffff) && !is_within(0x7f, 0x9f) && !is_within(0x2028, 0x202e) &&
          !is_within(0x2066, 0x2069) && !is_within(0xd800, 0xdfff) && !is_within(0xfffe, 0xffff));
}

// The length of the first character. `point` is 0 if that is a byte of no character.
size_t take_character(std::string_view text, char32_t& point) {
  constexpr char32_t kLeastOfLength[] = {0, 0, 0x80, 0x800, 0x10000};
  const auto first = static_cast<uint8_t>(text[0]);
  const auto length = static_cast<size_t>(std::countl_one(first));
  point = length == 0 ? first : 0;
  if (length < 2 || length > std::min<size_t>(4, text.size())) return 1;
  char32_t found = first & (0x7f >> length);
  for (const uint8_t byte : text.substr(1, length - 1)) {
    if (byte >> 6 != 2) return 1;
    found = found << 6 | (byte & 0x3f);
  }
  if (found >= kLeastOfLength[length]) point = found;
  return length;
}

}  // namespace

std::string printable(std::string_view text, char mark) {
  std::string shown;
  while (!text.empty()) {
    char32_t point = 0;
    const size_t length = take_character(text, point);
    shown += is_harmless(point) ? text.substr(0, length) : std::string_view(&mark, 1);
    text.remove_prefix(length);
  }
  return shown;
}

std::string printable_line(std::string_view text, char mark) {
  std::string line = printable(text, mark);
  std::ranges::replace(line, '\n', mark);
  return line;
}

std::string markup_text(std::string_view text) {
  std::string markup;
  for (const char letter : printable_line(text, '\0')) {
    switch (letter) {
      case '&': markup += "&amp;"; break;
      case '<': markup += "&lt;"; break;
      case '>': markup += "&gt;"; break;
      case '"': markup += "&quot;"; break;
      case '\0': markup += "&#xfffd;"; break;
      default: markup += letter;
    }
  }
  return markup;
}

}  // namespace narrowcast
