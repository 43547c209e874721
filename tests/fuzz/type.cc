// "<type>;<number>": a type's name, and decimal text on its way into that type. Also format ids.
#include "fuzz/support.h"
#include "narrowcast/number/format_id.h"
#include "narrowcast/number/named_formats.h"
#include "narrowcast/number/text.h"
#include "narrowcast/schema/json/decimal.h"

namespace narrowcast::fuzz {
namespace {

void check_id(uint32_t id) {
  const std::optional<Format> format = format_from_id(id, 4);
  if (!format) return;
  require(format_id(*format) == id, "an id comes back");
  require(format_id(parse_format(to_string(*format)).element()) == format_id(format->element()),
          "an id's type can be spelled");
  require(!describe(*format).empty() && !describe_range(*format).empty(), "it is described");
}

void check_number(std::string_view text, const Format& format, Overflow overflow) {
  std::optional<Exact> number;
  succeeds([&] { number = parse_decimal(text, format, overflow); });
  if (!number) return;
  const Encoded encoded = encode(format, *number, overflow);
  const Exact stored = decode(format, encoded.code);
  if (encoded.fault != Fault::kNone || stored.kind != Exact::Kind::kFinite) return;
  const std::optional<Exact> again = parse_decimal(to_decimal(stored, format), format, overflow);
  require(again && encode(format, *again, overflow).code == encode(format, stored, overflow).code,
          "a value's digits read back");
}

}  // namespace

void run(std::string_view input) {
  std::string_view id = input;
  check_id(choose(id, uint64_t{1} << 32));

  const size_t cut = input.find(';');
  const auto format = attempt([&] { return parse_format(input.substr(0, cut)); });
  if (!format) return;
  require(parse_format(to_string(*format)) == *format, "a type's name reads back");
  require(format_from_id(format_id(*format)).has_value(), "a type's id is known");
  check_id(format_id(*format));
  for (const Overflow overflow : {Overflow::kError, Overflow::kSaturate, Overflow::kNative}) {
    check_number(input.substr(cut + 1), format->element(), overflow);
  }
}

std::vector<std::string> seeds() {
  std::vector<std::string> texts = {"ap_int<64>;-9223372036854775808",
                                    "ap_uint< 11 >;2e3",
                                    "ap_fixed<12, 4, AP_RND_CONV, AP_SAT_SYM>;-0.126953125",
                                    "ap_ufixed<60,-500,AP_TRN_ZERO,AP_WRAP>;1.5E-160",
                                    "floatx<11,52>;4.9e-324",
                                    "posit<32,5>;NaN"};
  for (const NamedFormat& named : kNamedFormats) texts.push_back(std::string(named.name) + ";1.1");
  return texts;
}

}  // namespace narrowcast::fuzz
