#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "narrowcast/number/error.h"
#include "narrowcast/number/printable.h"
#include "narrowcast/suggest/proposal.h"

namespace narrowcast {
namespace {

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_upper(char c) { return c >= 'A' && c <= 'Z'; }
bool is_letter(char c) { return is_upper(c) || (c >= 'a' && c <= 'z'); }

// Each stretch of other characters becomes one underscore.
std::string identifier_from(std::string_view name) {
  std::string identifier;
  bool has_gap = false;
  for (const char c : name) {
    const bool is_kept = is_letter(c) || is_digit(c) || (c == '_' && !identifier.empty());
    if (is_kept && has_gap && !identifier.empty()) identifier += '_';
    if (is_kept) identifier += c;
    has_gap = !is_kept;
  }
  if (identifier.empty()) return "field";
  return is_digit(identifier[0]) ? "field_" + identifier : identifier;
}

// proto3 refuses two fields that have the same.
std::string key_of(std::string_view name) {
  std::string key;
  for (const char c : name) {
    if (c != '_') key += is_upper(c) ? static_cast<char>(c - 'A' + 'a') : c;
  }
  return key;
}

// Names that are identifiers already choose first.
std::vector<std::string> identifiers_for(const std::vector<ProposedField>& fields) {
  std::vector<std::string> identifiers(fields.size());
  std::set<std::string> keys;
  for (size_t i = 0; i < fields.size(); ++i) {
    const std::string& name = fields[i].name;
    if (identifier_from(name) == name && keys.insert(key_of(name)).second) identifiers[i] = name;
  }
  std::map<std::string, int> uses;
  for (size_t i = 0; i < fields.size(); ++i) {
    const std::string stem = identifier_from(fields[i].name);
    while (identifiers[i].empty()) {
      const int use = ++uses[key_of(stem)];
      const std::string identifier = use == 1 ? stem : fmt::format("{}_{}", stem, use);
      if (keys.insert(key_of(identifier)).second) identifiers[i] = identifier;
    }
  }
  return identifiers;
}

std::string string_literal(std::string_view text) {
  const bool is_printable = printable_line(text) == text;
  std::string literal = "\"";
  for (const unsigned char c : text) {
    if (c == '"' || c == '\\') literal += '\\';
    literal +=
        c < ' ' || (c >= 0x7f && !is_printable) ? fmt::format("\\{:03o}", c) : std::string(1, c);
  }
  return literal + '"';
}

std::vector<std::string> options_for(const ProposedField& field) {
  std::vector<std::string> options;
  if (field.is_text()) return options;
  const Format& format = field.suggestion.format;
  if (format.scale == Scale::kArray) options.emplace_back("scale = ARRAY");
  if (format.scale == Scale::kRow) options.emplace_back("scale = ROW");
  if (format.scale == Scale::kBlock && !format.is_mx())
    options.push_back(fmt::format("block = {}", format.block));
  if (format.has_offset) options.emplace_back("offset = true");
  if (field.suggestion.encoding == Encoding::kVarint) options.emplace_back("encoding = VARINT");
  // So that other data cannot lose more unnoticed. A plain integer type never rounds.
  const std::optional<double> limit = field.bound.is_lossless() ? 0.0 : field.bound.max_error;
  if (limit && (format.family != Family::kInteger || format.is_scaled()))
    options.push_back(fmt::format("max_error = {}", *limit));
  return options;
}

std::string declared_type(const ProposedField& field) {
  return (field.is_text() && field.shape.rank() == 0 ? "" : "repeated ") + field.type_name();
}

// Protobuf keeps 19000 to 19999 for itself.
size_t field_number(size_t index) { return index + (index + 1 < 19000 ? 1 : 1001); }

}  // namespace

std::string schema_text(const Proposal& proposal, std::string_view message) {
  // In lower case, it could hide a type's name.
  if (identifier_from(message) != message || !is_upper(message[0])) {
    throw Error(fmt::format(
        "a message's name is a capital, then letters, digits and underscores, not \"{}\"",
        message));
  }
  std::set<std::string_view> names;
  for (const ProposedField& field : proposal.fields) {
    if (!names.insert(field.name).second)
      throw Error("two arrays have this name").in_field(field.name);
  }

  std::string text = fmt::format(
      "syntax = \"proto3\";\n\n// The narrowest types for one input: {}.\nmessage {} {{\n",
      describe(proposal.bound), message);
  const std::vector<std::string> identifiers = identifiers_for(proposal.fields);
  for (size_t i = 0; i < proposal.fields.size(); ++i) {
    const ProposedField& field = proposal.fields[i];
    std::vector<std::string> options = options_for(field);
    // Left to itself, a_b would be aB in JSON.
    if (identifiers[i] != field.name || field.name.find('_') != std::string::npos)
      options.push_back("json_name = " + string_literal(field.name));
    text += fmt::format("  {} {} = {}", declared_type(field), identifiers[i], field_number(i));
    for (const std::string& option : options)
      text += (&option == options.data() ? " [" : ", ") + option;
    text += options.empty() ? ";\n" : "];\n";
  }
  return text + "}\n";
}

}  // namespace narrowcast
