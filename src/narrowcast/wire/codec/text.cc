#include "narrowcast/wire/codec/text.h"

#include <fmt/format.h>

#include <array>

#include "narrowcast/number/error.h"
#include "narrowcast/wire/record.h"

namespace narrowcast::detail {
namespace {

// What the bytes so far call for next. A state is the place of its six bits in a word of kSteps, so
// that one shift takes a step, with no branch.
enum State : uint8_t {
  kRefused = 0,
  kWhole = 6,
  kOneMore = 12,
  kTwoMore = 18,
  kThreeMore = 24,
  kAfterE0 = 30,  // these four rule out long forms, surrogates and what is past U+10FFFF
  kAfterEd = 36,
  kAfterF0 = 42,
  kAfterF4 = 48,
};

constexpr std::array<uint64_t, 256> kSteps = [] {
  std::array<uint64_t, 256> steps{};
  const auto allow = [&](State from, int first, int last, State to) {
    for (int byte = first; byte <= last; ++byte) steps[byte] |= uint64_t{to} << from;
  };
  allow(kWhole, 0x00, 0x7f, kWhole);
  allow(kWhole, 0xc2, 0xdf, kOneMore);
  allow(kWhole, 0xe0, 0xe0, kAfterE0);
  allow(kWhole, 0xe1, 0xec, kTwoMore);
  allow(kWhole, 0xed, 0xed, kAfterEd);
  allow(kWhole, 0xee, 0xef, kTwoMore);
  allow(kWhole, 0xf0, 0xf0, kAfterF0);
  allow(kWhole, 0xf1, 0xf3, kThreeMore);
  allow(kWhole, 0xf4, 0xf4, kAfterF4);
  allow(kOneMore, 0x80, 0xbf, kWhole);
  allow(kTwoMore, 0x80, 0xbf, kOneMore);
  allow(kThreeMore, 0x80, 0xbf, kTwoMore);
  allow(kAfterE0, 0xa0, 0xbf, kOneMore);
  allow(kAfterEd, 0x80, 0x9f, kOneMore);
  allow(kAfterF0, 0x90, 0xbf, kTwoMore);
  allow(kAfterF4, 0x80, 0x8f, kTwoMore);
  return steps;
}();

// The last word may overlap the one before.
bool is_ascii(std::string_view text) {
  if (text.size() <= 16) return is_short_ascii(text);
  uint64_t bits = load<uint64_t>(&text[text.size() - 8]);
  for (size_t at = 0; at + 8 < text.size(); at += 8) bits |= load<uint64_t>(&text[at]);
  return (bits & 0x8080808080808080) == 0;
}

}  // namespace

size_t utf8_prefix(std::string_view text) {
  constexpr size_t kBlock = 128;
  size_t valid = 0;
  uint64_t state = kWhole;
  for (size_t at = 0; at < text.size() && state != kRefused;) {
    const std::string_view block = text.substr(at, kBlock);
    if (state == kWhole && is_ascii(block)) {
      valid = at += block.size();
      continue;
    }
    for (const char byte : block) {
      state = kSteps[static_cast<uint8_t>(byte)] >> (state & 63);
      ++at;
      valid = (state & 63) == kWhole ? at : valid;
    }
    state &= 63;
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
