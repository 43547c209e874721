#include "narrowcast/number/text.h"

#include <fmt/compile.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <span>
#include <vector>

#include "narrowcast/number/named_formats.h"

namespace narrowcast {
namespace {

// In the order of their enumerators, the second from AP_WRAP on.
constexpr std::array<std::string_view, 7> kRoundingNames = {
    "AP_TRN",      "AP_TRN_ZERO", "AP_RND",     "AP_RND_MIN_INF",
    "AP_RND_ZERO", "AP_RND_INF",  "AP_RND_CONV"};
constexpr std::array<std::string_view, 4> kOverflowNames = {"AP_WRAP", "AP_SAT", "AP_SAT_ZERO",
                                                            "AP_SAT_SYM"};

using Arguments = std::vector<std::string_view>;

std::string_view trim(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n";
  text.remove_prefix(std::min(text.size(), text.find_first_not_of(kSpace)));
  return text.substr(0, text.find_last_not_of(kSpace) + 1);
}

int parse_number(std::string_view text) {
  int value = 0;
  const auto [end, status] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (status != std::errc() || end != text.data() + text.size()) {
    throw Error(fmt::format("\"{}\" is not a number of bits", text));
  }
  return value;
}

// Counts far out of range are brought to just out of range, where Format's small fields keep them.
int parse_bits(std::string_view text) {
  const int bits = parse_number(text);
  return bits < 0 ? 100 : std::min(bits, 100);
}

int parse_mode(std::string_view text, std::span<const std::string_view> names) {
  const auto found = std::find(names.begin(), names.end(), text);
  if (found == names.end()) {
    throw Error(fmt::format("\"{}\" is not one of {}", text, fmt::join(names, ", ")));
  }
  return static_cast<int>(found - names.begin());
}

template <bool kSigned>
Format make_integer(const Arguments& arguments) {
  return Format::integer(parse_bits(arguments[0]), kSigned);
}

template <bool kSigned>
Format make_fixed(const Arguments& arguments) {
  const int integer_bits =
      std::clamp(parse_number(arguments[1]), -kMaxIntegerBits - 1, kMaxIntegerBits + 1);
  Format format = Format::fixed(parse_bits(arguments[0]), integer_bits, kSigned);
  if (arguments.size() > 2) {
    format.rounding = static_cast<Rounding>(parse_mode(arguments[2], kRoundingNames));
  }
  if (arguments.size() > 3) {
    format.overflow_mode =
        static_cast<OverflowMode>(AP_WRAP + parse_mode(arguments[3], kOverflowNames));
  }
  return format;
}

Format make_float(const Arguments& arguments) {
  return Format::floating(parse_bits(arguments[0]), parse_bits(arguments[1]));
}

Format make_posit(const Arguments& arguments) {
  return Format::posit(parse_bits(arguments[0]), parse_bits(arguments[1]));
}

struct Template {
  std::string_view name;
  std::string_view parameters;
  size_t least_arguments;
  size_t most_arguments;
  Format (*make)(const Arguments&);
};

constexpr Template kTemplates[] = {
    {"ap_int", "<W>", 1, 1, make_integer<true>},
    {"ap_uint", "<W>", 1, 1, make_integer<false>},
    {"ap_fixed", "<W,I[,Q[,O]]>", 2, 4, make_fixed<true>},
    {"ap_ufixed", "<W,I[,Q[,O]]>", 2, 4, make_fixed<false>},
    {"floatx", "<e,m>", 2, 2, make_float},
    {"floatX", "<e,m>", 2, 2, make_float},
    {"posit", "<n,es>", 2, 2, make_posit},
};

template <class Entry, size_t kSize>
const Entry* find_named(const Entry (&entries)[kSize], std::string_view name) {
  for (const Entry& entry : entries) {
    if (entry.name == name) return &entry;
  }
  return nullptr;
}

// The parts of "<a, b>"; none if the brackets are missing.
Arguments split_arguments(std::string_view text) {
  Arguments arguments;
  if (!text.starts_with('<') || !text.ends_with('>')) return arguments;
  while (text.size() > 1) {
    const size_t end = std::min(text.find(',', 1), text.size() - 1);
    arguments.push_back(trim(text.substr(1, end - 1)));
    text.remove_prefix(end);
  }
  return arguments;
}

std::string list_types() {
  std::vector<std::string> names;
  for (const Template& type : kTemplates) {
    if (type.name != "floatX") names.push_back(fmt::format("{}{}", type.name, type.parameters));
  }
  for (const NamedFormat& type : kNamedFormats) names.emplace_back(type.name);
  return fmt::format("{}", fmt::join(names, ", "));
}

Format parse_trimmed(std::string_view text) {
  if (const NamedFormat* named = find_named(kNamedFormats, text)) return named->format;
  const size_t bracket = std::min(text.size(), text.find('<'));
  const Template* type = find_named(kTemplates, trim(text.substr(0, bracket)));
  if (type == nullptr) throw Error("the types are " + list_types());
  const Arguments arguments = split_arguments(text.substr(bracket));
  if (arguments.size() < type->least_arguments || arguments.size() > type->most_arguments) {
    throw Error(fmt::format("write it as {}{}", type->name, type->parameters));
  }
  const Format format = type->make(arguments);
  validate(format);
  return format;
}

std::string spell_fixed(const Format& format) {
  std::string text = fmt::format("ap_{}fixed<{},{}", format.is_signed ? "" : "u", format.width,
                                 format.width - format.fraction_bits);
  const bool has_mode = format.overflow_mode != AP_CHECKED;
  if (has_mode || format.rounding != AP_TRN) {
    text += fmt::format(",{}", kRoundingNames[format.rounding]);
  }
  if (has_mode) text += fmt::format(",{}", kOverflowNames[format.overflow_mode - AP_WRAP]);
  return text + ">";
}

}  // namespace

void validate(const Format& format) {
  if (const char* reason = defect(format)) throw Error(reason);
}

Format parse_format(std::string_view text) {
  try {
    return parse_trimmed(trim(text));
  } catch (const Error& error) {
    throw Error(fmt::format("\"{}\" is not a narrow type: {}", text, error.cause()));
  }
}

bool is_format_keyword(std::string_view word) {
  return find_named(kNamedFormats, word) != nullptr || find_named(kTemplates, word) != nullptr;
}

std::string to_string(const Format& format) {
  const Format unscaled = format.is_mx() ? format.mx() : format.element();
  for (const NamedFormat& named : kNamedFormats) {
    if (named.format == unscaled) return std::string(named.name);
  }
  switch (format.family) {
    case Family::kInteger:
      return fmt::format("ap_{}int<{}>", format.is_signed ? "" : "u", format.width);
    case Family::kFixed: return spell_fixed(format);
    case Family::kPosit: return fmt::format("posit<{},{}>", format.width, format.exponent_bits);
    default: return fmt::format("floatx<{},{}>", format.exponent_bits, format.fraction_bits);
  }
}

std::string describe(const Format& format) {
  if (!format.is_scaled() || format.is_mx()) return to_string(format);
  std::string unit = format.scale == Scale::kArray ? "array" : "row";
  if (format.scale == Scale::kBlock) {
    unit = format.block != 0 ? fmt::format("block of {}", format.block) : "block";
  }
  return fmt::format("{} scaled {}per {}", to_string(format),
                     format.has_offset ? "and offset " : "", unit);
}

std::string to_string(const Exact& value) {
  const Steps whole = round_to_steps(value, 0, AP_TRN_ZERO);
  std::array<char, 32> text;
  char* end = text.data();
  if (value.is_nan() || whole.inexact || whole.too_many) {
    end = fmt::format_to(end, FMT_COMPILE("{}"), to_double(value));
  } else {
    if (value.negative) *end++ = '-';
    end = fmt::format_to(end, FMT_COMPILE("{}"), whole.count);
  }
  return {text.data(), end};
}

std::string describe_range(const Format& format) {
  return fmt::format("{} to {}", to_string(decode(format, format.lowest_code())),
                     to_string(decode(format, format.max_code())));
}

Error conversion_error(Fault fault, const Format& format, const Exact& value) {
  const std::string number = to_string(value);
  const std::string type = describe(format);
  switch (fault) {
    case Fault::kFraction:
      return Error(fmt::format(
          "{} is not a whole number, and {} holds the whole numbers {}; use a fixed-point or "
          "scaled type, or round with overflow = saturate",
          number, type, describe_range(format)));
    case Fault::kNan: return Error(fmt::format("{} has no NaN", type));
    case Fault::kNotFinite:
      return Error(fmt::format("{} cannot be scaled: {} takes finite values only", number, type));
    case Fault::kNeedsOffset:
      return Error(fmt::format("no scale brings {} into the range of {}, {}; add an offset", number,
                               type, describe_range(format)));
    case Fault::kTooWide:
      return Error(fmt::format("the values around {} span more than the scales of {} can hold",
                               number, type));
    default:
      return Error(fmt::format(
          "{} is outside the range of {}, {}; use a wider type, or clamp with overflow = saturate",
          number, type, describe_range(format)));
  }
}

}  // namespace narrowcast
