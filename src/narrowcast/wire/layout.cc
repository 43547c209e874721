#include "narrowcast/wire/layout.h"

#include <fmt/format.h>

#include <algorithm>

#include "narrowcast/number/text.h"

namespace narrowcast {
namespace {

template <class Entry, class Key>
const Entry* find_by(std::span<const Entry> entries, Order order, Key Entry::* member, Key key) {
  if (order.empty()) {
    const auto found = std::ranges::find(entries, key, member);
    return found == entries.end() ? nullptr : &*found;
  }
  const auto key_at = [&](uint32_t index) { return entries[index].*member; };
  const auto found = std::ranges::lower_bound(order, key, {}, key_at);
  return found == order.end() || key_at(*found) != key ? nullptr : &entries[*found];
}

}  // namespace

const EnumValue* EnumLayout::find(int32_t number) const {
  return find_by(values, by_number, &EnumValue::number, number);
}

const EnumValue* EnumLayout::find(std::string_view value_name) const {
  return find_by(values, by_name, &EnumValue::name, value_name);
}

const Field* Layout::search(uint32_t number) const {
  const auto found = std::ranges::lower_bound(fields, number, {}, &Field::number);
  return found != fields.end() && found->number == number ? &*found : nullptr;
}

const Field* Layout::find(std::string_view field_name) const {
  return find_by(fields, by_name, &Field::name, field_name);
}

const Field* Layout::find_json(std::string_view json_name) const {
  return find_by(fields, by_json_name, &Field::json_name, json_name);
}

const Field& Layout::field(std::string_view field_name) const {
  if (const Field* found = find(field_name)) return *found;
  std::string names;
  for (const Field& field : fields) names.append(names.empty() ? "" : ", ").append(field.name);
  throw Error(fmt::format("{} has no field \"{}\"; it has {}", name, field_name,
                          names.empty() ? "none" : names));
}

std::string type_name(const Field& field) {
  switch (field.type) {
    case FieldType::kInt32: return "int32";
    case FieldType::kInt64: return "int64";
    case FieldType::kUint32: return "uint32";
    case FieldType::kUint64: return "uint64";
    case FieldType::kSint32: return "sint32";
    case FieldType::kSint64: return "sint64";
    case FieldType::kBool: return "bool";
    case FieldType::kFixed32: return "fixed32";
    case FieldType::kSfixed32: return "sfixed32";
    case FieldType::kFloat: return "float";
    case FieldType::kFixed64: return "fixed64";
    case FieldType::kSfixed64: return "sfixed64";
    case FieldType::kDouble: return "double";
    case FieldType::kString: return "string";
    case FieldType::kBytes: return "bytes";
    case FieldType::kEnum: return std::string(field.enumeration->name);
    case FieldType::kRecords:
    case FieldType::kMessage:
      if (!field.is_map()) return std::string(field.message->name);
      return fmt::format("map<{}, {}>", type_name(field.message->fields[0]),
                         type_name(field.message->fields[1]));
    default: return to_string(field.format);
  }
}

std::string declared_type(const Field& field) {
  return (field.is_repeated() && !field.is_map() ? "repeated " : "") + type_name(field);
}

}  // namespace narrowcast
