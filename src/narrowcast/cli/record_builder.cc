#include "narrowcast/cli/record_builder.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "narrowcast/io/text_array.h"

namespace narrowcast::cli {
namespace {

using Kind = io::ItemType::Kind;

// Setting `field` would silently clear another member of its oneof.
void require_oneof_free(const Message& owner, const Field& field) {
  if (field.oneof < 0) return;
  for (const Field& other : owner.layout().fields) {
    if (other.oneof != field.oneof || &other == &field || !owner.has(other)) continue;
    throw Error(fmt::format("{} is given too, and the oneof {} takes one", other.name,
                            owner.layout().oneofs[field.oneof]));
  }
}

void require_one(uint64_t count) {
  if (count != 1) throw Error(fmt::format("the field takes one value, not {}", count));
}

void set_text(Message& owner, const Field& field, const io::Array& array) {
  std::vector<std::string> strings;
  if (array.kind == Kind::kText) {
    strings = io::strings_of(array);
  } else if (field.type == FieldType::kBytes && array.type() == io::ItemType{DType::kUint8}) {
    strings.emplace_back(text_of({array.values.bytes_at(0), array.values.count()}));
  } else {
    throw Error(fmt::format("the field is {}, and the array {}", type_name(field),
                            to_string(array.type())));
  }
  if (!field.is_repeated()) require_one(strings.size());
  for (std::string& text : strings) {
    field.is_repeated() ? owner.add_text(field, std::move(text))
                        : owner.set_text(field, std::move(text));
  }
}

void set_numbers(Message& owner, const Field& field, const ArrayRef& values,
                 const EncodeOptions& options) {
  const uint64_t least_bytes = field.wire_type() == WireType::kVarint ? 1 : field.format.width / 8;
  if (values.count() * least_bytes > kMaxMessageBytes) {
    throw Error(
        fmt::format("a message has at most 2 GiB; a narrow type such as float32 or "
                    "ap_int<32> in place of {} has no limit in a .ncast file",
                    type_name(field)));
  }
  if (values.shape.rank() > 1) {
    warn(fmt::format("{}: repeated {} is flat, so the shape {} is not kept", field.name,
                     type_name(field), to_string(values.shape)));
  }
  owner.set_values(field, values, options);
}

}  // namespace

std::string field_for_unnamed(const Layout& layout, const std::string& stem) {
  std::vector<std::string_view> names;
  for (const Field& field : layout.fields) {
    if (field.is_array() || (field.is_repeated() && field.is_number())) names.push_back(field.name);
  }
  if (layout.find(stem) != nullptr) return stem;
  if (names.size() == 1) return std::string(names[0]);
  throw UsageError(
      fmt::format("name the array's field with --field; {} has {} that take arrays: {}",
                  layout.name, names.size(), fmt::join(names, ", ")));
}

std::optional<Cost> RecordBuilder::add(const std::string& name, const io::Array& array,
                                       Progress& progress) try {
  ArrayHeader header{.name = name};
  Message* owner = &record_;
  const Field* field = nullptr;
  for (size_t start = 0; start <= name.size();) {
    const size_t end = std::min(name.find('.', start), name.size());
    if (field != nullptr) owner = &owner->mutable_message(*field);
    field = &owner->field(std::string_view(name).substr(start, end - start));
    require_oneof_free(*owner, *field);
    header.field_path.push_back(field->number);
    start = end + 1;
  }

  if (field->is_text()) {
    set_text(*owner, *field, array);
    return std::nullopt;
  }
  if (field->type == FieldType::kMessage || array.kind == Kind::kText) {
    throw Error(fmt::format("the field is {}, and the array {}", type_name(*field),
                            to_string(array.type())));
  }
  const PackOptions options = pack_options(*field, options_);
  Cost cost{name, field->format, {}, array.values.shape};
  if (field->is_array()) {
    header.format = field->format;
    std::optional<PackedArray> for_record;
    cost.loss = output_.convert(array, header, options, progress, for_record);
    if (for_record) owner->set_array(*field, *for_record);
    return cost;
  }
  if (field->is_repeated()) {
    set_numbers(*owner, *field, array.values, options_);
    return std::nullopt;
  }
  require_one(array.values.count());
  const PackedArray one = pack(array.values, field->format, options);
  owner->set_code(*field, one.code(0));
  cost.loss = measure_loss(array.values, one);
  return field->type == FieldType::kNarrow ? std::optional(cost) : std::nullopt;
} catch (Error& error) {
  if (error.field().empty() && error.file().empty()) error.in_field(name);
  throw;
}

}  // namespace narrowcast::cli
