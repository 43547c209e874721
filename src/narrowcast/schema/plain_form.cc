#include "narrowcast/schema/plain_form.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <cmath>

#include "narrowcast/number/named_formats.h"
#include "narrowcast/number/text.h"
#include "narrowcast/schema/built_in.h"
#include "narrowcast/schema/hints.h"
#include "narrowcast/schema/json/decimal.h"
#include "narrowcast/schema/protobuf_versions.h"

namespace narrowcast::detail {
namespace {

std::optional<uint64_t> parse_integer(const std::string& text) {
  const bool is_word = std::ranges::all_of(text, [](uint8_t c) { return std::isalnum(c) != 0; });
  uint64_t value = 0;
  if (text.empty() || !is_word || std::isdigit(static_cast<uint8_t>(text[0])) == 0 ||
      !pb::io::Tokenizer::ParseInteger(text, ~uint64_t{0}, &value)) {
    return std::nullopt;
  }
  return value;
}

// As parse_decimal, but an integer may also be octal or hexadecimal.
std::optional<Exact> parse_number(const std::string& text, const Format& format = kFloat64) {
  const bool negative = text.starts_with('-');
  if (const auto whole = parse_integer(text.substr(negative ? 1 : 0))) {
    return Exact{*whole, 0, negative};
  }
  return parse_decimal(text, format, Overflow::kError);
}

// What the short form's option `name` takes, if `value` is not that; nothing for other options.
std::optional<std::string> check_own_option(std::string_view name, const std::string& value) {
  const auto one_of = [&](std::vector<std::string_view> words) {
    if (std::ranges::find(words, value) != words.end()) return std::string();
    const std::string_view last = words.back();
    words.pop_back();
    return fmt::format("{} or {}", fmt::join(words, ", "), last);
  };
  if (name == "encoding") return one_of({"DENSE", "VARINT"});
  if (name == "overflow") return one_of({"ERROR", "SATURATE", "NATIVE"});
  if (name == "scale") return one_of({"NONE", "ARRAY", "ROW", "BLOCK"});
  if (name == "offset" || name == "shape") return one_of({"true", "false"});
  if (name == "memory") return one_of({"FIFO", "RAM"});
  if (name == "cast") return one_of({"FLOAT32", "INT32"});
  if (name == "lanes") return parse_integer(value) ? "" : "a number of values, such as 8";
  if (name == "depth") return parse_integer(value) ? "" : "a number of bus words, such as 16";
  if (name == "block") return parse_integer(value) ? "" : "a number of values, such as 32";
  if (name == "max_error") {
    const std::optional<Exact> number = parse_number(value);
    const bool is_double = number && (number->magnitude == 0 || std::isnormal(to_double(*number)));
    return is_double ? "" : "a number, such as 0.01";
  }
  return std::nullopt;
}

// Of a field whose type is not narrow. Whether that type is a message is found out later.
bool asks_for_records(const FieldOutline& field) {
  const auto is_dense = [](const OptionOutline& option) {
    return option.name.text == "encoding" && option.value.text == "DENSE";
  };
  return field.is_repeated && !field.map_key && std::ranges::any_of(field.options, is_dense) &&
         std::ranges::find(kScalarWords, field.type.text) == std::end(kScalarWords);
}

class Rewriter {
 public:
  Rewriter(const Outline& outline, const IsImported& is_imported, Source& source,
           Diagnostics& diagnostics)
      : outline_(outline),
        is_imported_(is_imported),
        source_(source),
        diagnostics_(diagnostics),
        // A leading dot gets past a user's own "narrowcast".
        package_(outline.mentions_narrowcast || is_imported("narrowcast") ? ".narrowcast.pb"
                                                                          : "narrowcast.pb") {}

  // Returns whether it changed the field.
  bool rewrite(const FieldOutline& field) {
    if (field.map_key && is_narrow(field.map_key->text, field.scope)) {
      report(*field.map_key, "a map's key cannot be a narrow type; use uint32 or sint32");
      source_.replace(field.map_key->begin, field.map_key->end, "uint32");
    }
    const bool has_narrow_type = is_narrow(field.type.text, field.scope);
    const std::optional<Format> format = has_narrow_type ? parse(field.type) : std::nullopt;
    if (has_narrow_type) {
      source_.replace(field.type.begin, field.type.end, plain_type(field, format));
    }
    const bool is_records = !has_narrow_type && asks_for_records(field);
    if (is_records) source_.replace(field.type.begin, field.type.end, package_ + ".Array");

    const auto is_own = [](const OptionOutline& option) {
      return check_own_option(option.name.text, option.value.text).has_value();
    };
    if (!has_narrow_type && std::ranges::none_of(field.options, is_own)) return false;

    // Protobuf's own options are edited around, and so keep their places.
    size_t rest = field.options_begin;
    for (const OptionOutline& option : field.options) {
      const bool is_moot = has_narrow_type && field.is_repeated && option.name.text == "packed";
      if (is_own(option) || is_moot) continue;
      source_.replace(rest, option.name.begin, rest == field.options_begin ? " [" : ", ");
      if (has_narrow_type && option.name.text == "default") {
        source_.replace(option.value.begin, option.value.end,
                        format ? plain_default(option.value, *format) : "0");
      }
      rest = option.value.end;
    }
    const bool is_first = rest == field.options_begin;
    const std::string option = narrow_option(field, format, is_records);
    if (has_narrow_type && !format) {
      // A field at fault must not be reported again for the type that it now lacks.
      source_.replace(rest, field.options_end, is_first ? "" : "]");
    } else {
      source_.replace(rest, field.options_end,
                      fmt::format("{}{}]", is_first ? " [" : ", ", option));
    }
    return true;
  }

 private:
  std::string narrow_option(const FieldOutline& field, const std::optional<Format>& format,
                            bool is_records) {
    std::vector<std::string> parts;
    if (is_records) parts.push_back(fmt::format("record: \"{}\"", field.type.text));
    if (format) parts.push_back(fmt::format("type: \"{}\"", field.type.text));
    std::set<std::string_view> seen;
    for (const auto& [name, value] : field.options) {
      const std::optional<std::string> wanted = check_own_option(name.text, value.text);
      if (!wanted) continue;
      if (!seen.insert(name.text).second) {
        report(name, fmt::format("{} is given twice; leave one out", name.text));
      } else if (!wanted->empty()) {
        report(value, fmt::format("{} takes {}, not {}", name.text, *wanted, value.text));
      } else {
        parts.push_back(fmt::format("{}: {}", name.text, plain_value(name.text, value.text)));
      }
    }
    return fmt::format("({}.field) = {{{}}}", package_, fmt::join(parts, ", "));
  }

  void report(const Phrase& place, const std::string& message) {
    diagnostics_.add([&] { return source_.at(place.begin, message); });
  }

  bool is_narrow(std::string_view type, size_t scope) const {
    if (type.find('<') != std::string_view::npos) return true;
    if (!is_format_keyword(type)) return false;
    for (;; scope = outline_.scopes[scope].parent) {
      if (outline_.scopes[scope].types.contains(type)) return false;
      if (scope == 0) return !is_imported_(type);
    }
  }

  std::optional<Format> parse(const Phrase& type) {
    const std::string word = type.text.substr(0, type.text.find('<'));
    if (!is_format_keyword(word)) {
      const std::string guess = did_you_mean(word, kTemplateWords);
      report(type, fmt::format("\"{}\" is not a type with parameters; {}", word,
                               guess.empty()
                                   ? fmt::format("those are {}", fmt::join(kTemplateWords, ", "))
                                   : guess));
      return std::nullopt;
    }
    try {
      return parse_format(type.text);
    } catch (const Error& error) {
      report(type, error.cause());
      return std::nullopt;
    }
  }

  std::string plain_type(const FieldOutline& field, const std::optional<Format>& format) const {
    if (!format) return "uint32";
    if (field.is_repeated) return package_ + ".Array";
    return fmt::format("{}int{}", format->is_signed_linear() ? 's' : 'u',
                       format->width <= 32 ? 32 : 64);
  }

  // The text format takes fewer spellings of a real number than a schema does.
  static std::string plain_value(std::string_view name, const std::string& value) {
    return name == "max_error" ? fmt::format("{}", to_double(*parse_number(value))) : value;
  }

  // Stock protobuf sees the code, so that is what the plain form's default is.
  std::string plain_default(const Phrase& value, const Format& format) try {
    const std::optional<Exact> number = parse_number(value.text, format);
    if (!number) {
      report(value, fmt::format("the default of {} must be a number", to_string(format)));
      return "0";
    }
    const Encoded encoded = encode(format, *number);
    if (encoded.fault != Fault::kNone) {
      report(value, fmt::format("the default {} is not a value of {}, whose range is {}",
                                value.text, to_string(format), describe_range(format)));
    }
    return format.is_signed_linear() ? std::to_string(sign_extend(encoded.code, format.width))
                                     : std::to_string(encoded.code);
  } catch (const Error& error) {
    report(value, "the default " + error.cause());
    return "0";
  }

  const Outline& outline_;
  const IsImported& is_imported_;
  Source& source_;
  Diagnostics& diagnostics_;
  std::string package_;
};

}  // namespace

bool rewrite_to_plain(const Outline& outline, const IsImported& is_imported, Source& source,
                      Diagnostics& diagnostics) {
  // Libprotobuf would take the file for proto2 as well, but say so on stderr.
  if (!outline.has_syntax) source.insert(0, "syntax = \"proto2\";\n");

  Rewriter rewriter(outline, is_imported, source, diagnostics);
  bool changed = false;
  for (const FieldOutline& field : outline.fields) changed |= rewriter.rewrite(field);

  const auto is_ours = [](const Phrase& import) { return import.text == kNarrowcastProto; };
  if (changed && std::ranges::none_of(outline.imports, is_ours)) {
    const std::string statement = fmt::format("import \"{}\";", kNarrowcastProto);
    source.insert(outline.header_end,
                  outline.header_end == 0 ? statement + "\n" : "\n" + statement);
  }
  return changed;
}

}  // namespace narrowcast::detail
