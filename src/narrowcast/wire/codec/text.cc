#include "narrowcast/wire/codec/text.h"

#include <fmt/format.h>

#include "narrowcast/number/error.h"
#include "narrowcast/wire/record.h"

namespace narrowcast::detail {
namespace {

// The length of the character of several bytes that `text` starts with, or 0 if it is malformed,
// longer than it need be, a surrogate or past U+10FFFF.
size_t character_length(std::string_view text) {
  const auto lead = static_cast<uint8_t>(text[0]);
  const auto length = static_cast<size_t>(std::countl_one(lead));
  if (length < 2 || length > 4 || length > text.size()) return 0;
  uint32_t point = lead & (0x7fU >> length);
  for (size_t i = 1; i < length; ++i) {
    if ((text[i] & 0xc0) != 0x80) return 0;
    point = point << 6 | (text[i] & 0x3f);
  }
  constexpr uint32_t kLeast[] = {0, 0, 0x80, 0x800, 0x10000};
  const bool is_surrogate = point >= 0xd800 && point <= 0xdfff;
  return point < kLeast[length] || point > 0x10ffff || is_surrogate ? 0 : length;
}

}  // namespace

size_t utf8_prefix(std::string_view text) {
  size_t valid = 0;
  while (valid < text.size()) {
    const std::string_view rest = text.substr(valid);
    if ((rest[0] & 0x80) != 0) {
      const size_t length = character_length(rest);
      if (length == 0) break;
      valid += length;
    } else {
      const std::string_view head = rest.substr(0, 16);
      valid += is_short_ascii(head) ? head.size() : 1;
    }
  }
  return valid;
}

void throw_bad_utf8(const Field& field, std::string_view text, const std::byte* origin) {
  const size_t valid = utf8_prefix(text);
  Error error(fmt::format(
      "the string is not UTF-8 from its byte {} on; other data belongs in a bytes field", valid));
  if (origin != nullptr) error.at_byte(bytes_of(text).data() + valid - origin);
  throw Error(error.in_field(field.name));
}

}  // namespace narrowcast::detail
