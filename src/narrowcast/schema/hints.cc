#include "narrowcast/schema/hints.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <utility>

#include "narrowcast/number/named_formats.h"

namespace narrowcast::detail {
namespace {

using Pair = std::pair<std::string_view, std::string_view>;

constexpr const char* kImportOurs = R"(add import "narrowcast.proto";)";

constexpr Pair kForeignTypes[] = {
    {"int", "int32"},        {"uint", "uint32"},       {"long", "int64"},
    {"short", "int16"},      {"half", "float16"},      {"fp16", "float16"},
    {"bf16", "bfloat16"},    {"fp8", "float8_e4m3fn"}, {"float8", "float8_e4m3fn"},
    {"fp4", "float4_e2m1fn"}};

constexpr std::string_view kOptionNames[] = {
    "encoding",   "overflow",  "scale", "block", "offset", "max_error", "default", "packed",
    "deprecated", "json_name", "lanes", "depth", "shape",  "memory",    "cast"};

// A part of libprotobuf's message, and the fix.
constexpr Pair kFixes[] = {
    {R"(Expected ";")", "end the statement before this with one"},
    {R"(Expected "required", "optional", or "repeated")",
     R"(add one, or start the file with syntax = "proto3";)"},
    {"Missing field number", R"(write "= N" after the name)"},
    {"Expected field name", R"(a field is written "type name = number;")"},
    {"Expected top-level statement", "fields belong inside a message"},
    {"is already defined", "rename one of them"},
    {"has already been used", "give each field its own"},
    {"Required fields are not allowed in proto3", R"(leave "required" out)"},
    {"Explicit default values are not allowed in proto3", R"(leave it out, or use "proto2")"},
    {"first enum value must be zero", "start with a value such as UNSPECIFIED = 0"},
    {"Field numbers must be positive", "count from 1"},
    {"non ascii codepoint", "save the file as UTF-8, with only ASCII outside comments and strings"},
    {"Invalid control characters", "remove them, and save the file as UTF-8"},
};

std::string_view first_quoted(std::string_view message) {
  const std::string_view rest = message.substr(message.find('"') + 1);
  return rest.substr(0, rest.find('"'));
}

std::string fix_for(std::string_view message, const std::vector<std::string_view>& declared) {
  const auto has = [message](std::string_view part) { return message.find(part) != message.npos; };
  if (has("\" is not defined")) return hint_for_type(first_quoted(message), declared);
  if (message.starts_with("Option \"") && has("unknown")) {
    if (has("narrowcast.pb")) return kImportOurs;
    return did_you_mean(first_quoted(message), kOptionNames);
  }
  for (const auto& [part, fix] : kFixes) {
    if (has(part)) return std::string(fix);
  }
  return "";
}

}  // namespace

std::string hint_for_type(std::string_view name, std::vector<std::string_view> declared) {
  if (name.starts_with("narrowcast.pb.")) return kImportOurs;
  for (const auto& [foreign, own] : kForeignTypes) {
    if (name == foreign) return fmt::format("did you mean {}?", own);
  }
  const std::string_view stem = name.substr(0, name.find_last_not_of("0123456789") + 1);
  if (stem == "int" || stem == "uint") {
    return fmt::format("did you mean ap_{}<{}>?", stem, name.substr(stem.size()));
  }
  declared.insert(declared.end(), std::begin(kScalarWords), std::end(kScalarWords));
  declared.insert(declared.end(), std::begin(kTemplateWords), std::end(kTemplateWords));
  for (const NamedFormat& named : kNamedFormats) declared.push_back(named.name);
  const std::string guess = did_you_mean(name, declared);
  return guess.empty() ? "declare it, or import the file that does" : guess;
}

std::string explain(std::string_view message, const std::vector<std::string_view>& declared) {
  const std::string fix = fix_for(message, declared);
  // What follows an unknown option's name would mislead, unless the option is an extension.
  const bool is_guessed_option = message.starts_with("Option \"") && !fix.empty();
  std::string text(is_guessed_option ? message.substr(0, message.find(". Ensure")) : message);
  if (text.ends_with('.')) text.pop_back();
  if (text.size() > 1 && std::isupper(static_cast<uint8_t>(text[1])) == 0) {
    text[0] = static_cast<char>(std::tolower(static_cast<uint8_t>(text[0])));
  }
  return fix.empty() ? text : fmt::format("{}; {}", text, fix);
}

}  // namespace narrowcast::detail
