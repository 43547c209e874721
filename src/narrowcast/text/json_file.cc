#include "narrowcast/text/json_file.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "narrowcast/text/spelling.h"

namespace narrowcast::detail {

void read_json_file(std::string_view text, std::string_view what, size_t most_bytes,
                    const std::function<void(JsonValue)>& read) {
  if (text.size() > most_bytes) {
    throw Error(fmt::format("a {}'s file may have at most {} bytes", what, most_bytes));
  }
  try {
    const JsonDocument document(text, 0);
    if (document.end() != text.size()) {
      throw Error(fmt::format("more text follows the {}", what)).at_byte(document.end());
    }
    read(document.root());
  } catch (const Error& error) {
    throw with_line(error, text);
  }
}

void fail(std::string_view path, JsonValue place, std::string cause) {
  throw Error(std::move(cause)).in_field(path).at_byte(place.offset());
}

void refuse(std::string_view path, JsonValue value, std::string_view wanted) {
  try {
    value.refuse(wanted);
  } catch (Error& error) {
    error.in_field(path);
    throw;
  }
}

double read_number(std::string_view path, JsonValue value, double least, double most,
                   bool is_whole) {
  const std::string_view digits = value.text();
  double number = 0;
  if (value.kind() != JsonKind::kNumber ||
      std::from_chars(digits.data(), digits.data() + digits.size(), number).ec != std::errc{} ||
      number < least || number > most || (is_whole && number != std::floor(number))) {
    refuse(path, value,
           fmt::format("a {}number from {} to {}", is_whole ? "whole " : "", least, most));
  }
  return number;
}

std::string read_name(std::string_view path, JsonValue value) {
  constexpr size_t kLongest = 100;
  if (value.kind() != JsonKind::kString) refuse(path, value, "a string");
  const std::string_view name = value.text();
  const auto is_control = [](unsigned char letter) { return letter < ' '; };
  if (name.empty() || name.size() > kLongest || std::ranges::any_of(name, is_control)) {
    refuse(path, value, fmt::format("a name of one line and 1 to {} bytes", kLongest));
  }
  return std::string(name);
}

JsonMembers::JsonMembers(JsonValue object, std::string path,
                         const std::vector<std::string_view>& keys, const Options& options)
    : object_(object), path_(std::move(path)) {
  if (object.kind() != JsonKind::kObject) refuse(path_, object, "an object");
  object.for_each_member([&](JsonValue key, JsonValue value) {
    const std::string spelling =
        options.ignores_case ? lower_case(key.text()) : std::string(key.text());
    const auto known = std::ranges::find(keys, spelling);
    const std::string place = path_of(fmt::format("{:.100}", key.text()));
    if (known == keys.end()) {
      std::string hint = did_you_mean(key.text(), keys);
      if (hint.empty()) {
        hint = options.keys_are.empty() ? fmt::format("the keys here are {}", fmt::join(keys, ", "))
                                        : fmt::format("the keys here are {}", options.keys_are);
      }
      fail(place, key, "unknown key; " + hint);
    }
    if (find(*known)) fail(place, key, "the key is given twice");
    members_.emplace_back(*known, value);
  });
}

std::optional<JsonValue> JsonMembers::find(std::string_view key) const {
  for (const auto& [name, value] : members_) {
    if (name == key) return value;
  }
  return std::nullopt;
}

JsonValue JsonMembers::need(std::string_view key) const {
  if (const auto value = find(key)) return *value;
  fail(path_of(key), object_, "the key is missing");
}

std::string JsonMembers::path_of(std::string_view key) const {
  return fmt::format("{}{}{}", path_, path_.empty() ? "" : ".", key);
}

}  // namespace narrowcast::detail
