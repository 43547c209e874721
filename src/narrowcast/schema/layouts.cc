#include "narrowcast/schema/layouts.h"

#include <fmt/format.h>
#include <google/protobuf/descriptor.pb.h>

#include <algorithm>
#include <numeric>

#include "narrowcast/number/error.h"
#include "narrowcast/schema/descriptors.h"
#include "narrowcast/schema/hints.h"
#include "narrowcast/schema/narrow_field.h"
#include "narrowcast/wire/dense_record.h"

namespace narrowcast::detail {
namespace {

using Descriptor = pb::FieldDescriptor;

FieldType type_of(const Descriptor& field) {
  switch (field.type()) {
    case Descriptor::TYPE_INT32: return FieldType::kInt32;
    case Descriptor::TYPE_INT64: return FieldType::kInt64;
    case Descriptor::TYPE_UINT32: return FieldType::kUint32;
    case Descriptor::TYPE_UINT64: return FieldType::kUint64;
    case Descriptor::TYPE_SINT32: return FieldType::kSint32;
    case Descriptor::TYPE_SINT64: return FieldType::kSint64;
    case Descriptor::TYPE_BOOL: return FieldType::kBool;
    case Descriptor::TYPE_ENUM: return FieldType::kEnum;
    case Descriptor::TYPE_FIXED32: return FieldType::kFixed32;
    case Descriptor::TYPE_SFIXED32: return FieldType::kSfixed32;
    case Descriptor::TYPE_FLOAT: return FieldType::kFloat;
    case Descriptor::TYPE_FIXED64: return FieldType::kFixed64;
    case Descriptor::TYPE_SFIXED64: return FieldType::kSfixed64;
    case Descriptor::TYPE_DOUBLE: return FieldType::kDouble;
    case Descriptor::TYPE_STRING: return FieldType::kString;
    case Descriptor::TYPE_BYTES: return FieldType::kBytes;
    default: return FieldType::kMessage;
  }
}

Label label_of(const Descriptor& field) {
  if (field.is_repeated()) return Label::kRepeated;
  if (field.is_required()) return Label::kRequired;
  // Protobuf writes an entry's key and value even when they are zero.
  const bool is_in_entry = is_map_entry(*field.containing_type());
  return field.has_presence() || is_in_entry ? Label::kOptional : Label::kImplicit;
}

uint64_t default_code_of(const Descriptor& field) {
  switch (field.cpp_type()) {
    case Descriptor::CPPTYPE_INT32: return static_cast<uint32_t>(field.default_value_int32());
    case Descriptor::CPPTYPE_INT64: return static_cast<uint64_t>(field.default_value_int64());
    case Descriptor::CPPTYPE_UINT32: return field.default_value_uint32();
    case Descriptor::CPPTYPE_UINT64: return field.default_value_uint64();
    case Descriptor::CPPTYPE_FLOAT: return bits_as<uint32_t>(field.default_value_float());
    case Descriptor::CPPTYPE_DOUBLE: return bits_as<uint64_t>(field.default_value_double());
    case Descriptor::CPPTYPE_BOOL: return field.default_value_bool() ? 1 : 0;
    case Descriptor::CPPTYPE_ENUM:
      return static_cast<uint32_t>(field.default_value_enum()->number());
    default: return 0;
  }
}

std::optional<NarrowOption> narrow_option_of(const Descriptor& field) {
  return find_narrow_option(field.options().SerializeAsString());
}

// By protobuf's rule: from the field's own message outwards, among the types that its file can see.
const pb::Descriptor& find_record(const std::string& name, const Descriptor& field) {
  const std::set<const pb::FileDescriptor*> files = with_imports(*field.file());
  const pb::DescriptorPool& pool = *field.file()->pool();
  const std::string_view own_name = text_view(field.full_name());
  for (const std::string& full : full_names_of(name, own_name.substr(0, own_name.rfind('.')))) {
    const pb::Descriptor* message = pool.FindMessageTypeByName(full);
    if (message != nullptr && files.contains(message->file())) return *message;
    if (pool.FindEnumTypeByName(full) != nullptr) {
      throw Error(
          fmt::format("{} is an enum, and a dense record is a message; leave encoding out", full));
    }
  }

  std::vector<std::string_view> declared;
  for (const pb::Descriptor* message : FileTypes(*field.file()).messages) {
    declared.push_back(text_view(message->name()));
  }
  throw Error(fmt::format("\"{}\" is not defined; {}", name, hint_for_type(name, declared)));
}

// Empty where a linear search is as quick.
template <class Entry, class Key>
std::vector<uint32_t> order_of(const std::vector<Entry>& entries, Key Entry::* member) {
  std::vector<uint32_t> order(entries.size() > 16 ? entries.size() : 0);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](uint32_t index) { return entries[index].*member; });
  return order;
}

template <class Stores, class Type>
const auto& layout_in(const Stores& stores, const Type& type) {
  const auto found = stores.find(&type);
  if (found == stores.end()) {
    throw Error(fmt::format("this descriptor of {} is not from the schema", type.full_name()));
  }
  return found->second.layout;
}

}  // namespace

const Layout& Layouts::of(const pb::Descriptor& message) const {
  return layout_in(messages_, message);
}

const EnumLayout& Layouts::of(const pb::EnumDescriptor& type) const {
  return layout_in(enums_, type);
}

void Layouts::build(std::span<const pb::FileDescriptor* const> files, const Report& report) {
  for (const pb::FileDescriptor* file : files) {
    const FileTypes types(*file);
    for (const pb::EnumDescriptor* type : types.enums) add_enum(*type);
    for (const pb::Descriptor* message : types.messages) {
      messages_[message].layout = {.name = text_view(message->full_name()),
                                   .is_map_entry = is_map_entry(*message)};
    }
    // Entries come after the message that has their map, and that needs their fields.
    for (const bool entries : {true, false}) {
      for (const pb::Descriptor* message : types.messages) {
        if (of(*message).is_map_entry == entries) add_fields(*message, report);
      }
    }
    for (const pb::Descriptor* message : types.messages) check_records(*message, report);
  }
  mark_those_that_need_finish();
}

void Layouts::add_enum(const pb::EnumDescriptor& type) {
  EnumStore& store = enums_[&type];
  for (int i = 0; i < type.value_count(); ++i) {
    store.values.push_back({text_view(type.value(i)->name()), type.value(i)->number()});
  }
  store.by_number = order_of(store.values, &EnumValue::number);
  store.by_name = order_of(store.values, &EnumValue::name);
  store.layout = {text_view(type.full_name()), store.values, is_closed(type), store.by_number,
                  store.by_name};
}

Field Layouts::make_field(const Descriptor& descriptor) const {
  Field field{text_view(descriptor.name()), text_view(descriptor.json_name()),
              static_cast<uint32_t>(descriptor.number()), type_of(descriptor),
              label_of(descriptor)};
  field.format = format_of(field.type);
  field.is_packed = descriptor.is_packed();
  field.checks_utf8 = checks_utf8(descriptor);
  if (const auto* oneof = descriptor.real_containing_oneof()) field.oneof = oneof->index();
  if (const auto* message = descriptor.message_type()) field.message = &of(*message);
  if (const auto* type = descriptor.enum_type()) field.enumeration = &of(*type);
  if (field.is_repeated()) return field;
  field.default_code = default_code_of(descriptor);
  if (field.is_text()) field.default_text = text_view(descriptor.default_value_string());
  return field;
}

void Layouts::add_fields(const pb::Descriptor& message, const Report& report) {
  MessageStore& store = messages_.at(&message);
  for (int i = 0; i < message.real_oneof_decl_count(); ++i) {
    store.oneofs.push_back(text_view(message.oneof_decl(i)->name()));
  }
  for (int i = 0; i < message.field_count(); ++i) {
    const Descriptor& descriptor = *message.field(i);
    if (descriptor.type() == Descriptor::TYPE_GROUP) continue;
    Field& field = store.fields.emplace_back(make_field(descriptor));
    try {
      apply_option(descriptor, field);
    } catch (const Error& error) {
      report(descriptor, error.cause());
    }
  }
  std::ranges::sort(store.fields, {}, &Field::number);
  store.layout.fields = store.fields;
  store.layout.oneofs = store.oneofs;
  store.layout.by_name = store.by_name = order_of(store.fields, &Field::name);
  store.layout.by_json_name = store.by_json_name = order_of(store.fields, &Field::json_name);
}

void Layouts::apply_option(const Descriptor& descriptor, Field& field) {
  const std::optional<NarrowOption> option = narrow_option_of(descriptor);
  if (!option) return;
  if (!option->record.empty()) {
    make_records(*option, of(find_record(option->record, descriptor)), field);
  } else if (!option->is_port_only()) {
    make_narrow(*option,
                field.is_map() ? messages_.at(descriptor.message_type()).fields.at(1) : field);
  }
  field.port = make_port(option->port, field);
}

void Layouts::check_records(const pb::Descriptor& message, const Report& report) const {
  for (const Field& field : of(message).fields) {
    try {
      if (field.is_records()) check_record(*field.message);
    } catch (const Error& error) {
      report(*message.FindFieldByNumber(static_cast<int>(field.number)), error.cause());
    }
  }
}

void Layouts::mark_those_that_need_finish() {
  std::unordered_multimap<const Layout*, Layout*> holders;
  std::vector<Layout*> pending;
  for (auto& [descriptor, store] : messages_) {
    for (const Field& field : store.fields) {
      if (field.message != nullptr) holders.emplace(field.message, &store.layout);
      if (field.has_pieces() || field.label == Label::kRequired) pending.push_back(&store.layout);
    }
  }
  while (!pending.empty()) {
    Layout* layout = pending.back();
    pending.pop_back();
    if (std::exchange(layout->needs_finish, true)) continue;
    const auto [first, last] = holders.equal_range(layout);
    for (auto holder = first; holder != last; ++holder) pending.push_back(holder->second);
  }
}

}  // namespace narrowcast::detail
