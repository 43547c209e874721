#include "narrowcast/wire/array_name.h"

#include <string>

namespace narrowcast {
namespace {

std::string default_json_name(std::string_view name) {
  std::string json_name;
  char previous = 0;
  for (const char c : name) {
    const bool is_raised = previous == '_' && c >= 'a' && c <= 'z';
    if (c != '_') json_name += is_raised ? static_cast<char>(c - 'a' + 'A') : c;
    previous = c;
  }
  return json_name;
}

}  // namespace

std::string_view array_name(const Field& field) {
  const bool is_own =
      field.json_name != field.name && field.json_name != default_json_name(field.name);
  return is_own ? field.json_name : field.name;
}

const Field* field_for_array(const Layout& layout, std::string_view name) {
  const Field* first = layout.find_json(name);
  // Proto2 lets fields share a JSON name.
  for (const Field& field :
       std::span(first, first != nullptr ? std::to_address(layout.fields.end()) : first)) {
    if (field.json_name == name && array_name(field) == name) return &field;
  }
  return layout.find(name);
}

}  // namespace narrowcast
