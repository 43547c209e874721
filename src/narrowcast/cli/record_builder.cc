#include "narrowcast/cli/record_builder.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "narrowcast/io/text_array.h"
#include "narrowcast/pack/parts.h"
#include "narrowcast/wire/array_name.h"

namespace narrowcast::cli {
namespace {

using Kind = io::ItemType::Kind;

void require_one(uint64_t count) {
  if (count != 1) throw Error(fmt::format("the field takes one value, not {}", count));
}

Error mismatch(const Field& field, const io::Array& array) {
  return Error(
      fmt::format("the field is {}, and the array {}", type_name(field), to_string(array.type())));
}

void warn_if_flattened(const Field& field, std::span<const uint64_t> extents) {
  if (extents.size() <= 1 || !field.is_repeated()) return;
  warn(fmt::format("{}: repeated {} is flat, so the shape {} is not kept", field.name,
                   type_name(field), to_string(Shape(extents))));
}

void set_text(Message& owner, const Field& field, const io::Array& array) {
  const Shape& shape = array.values.shape;
  std::vector<std::string> strings;
  if (array.kind == Kind::kText) {
    strings = io::strings_of(array);
    warn_if_flattened(field, shape.extents().first(shape.rank() - 1));
  } else if (field.type == FieldType::kBytes && array.type() == io::ItemType{DType::kUint8}) {
    strings.emplace_back(text_of({array.values.bytes_at(0), shape.count()}));
  } else {
    throw mismatch(field, array);
  }
  if (!field.is_repeated()) require_one(strings.size());
  for (std::string& text : strings) {
    field.is_repeated() ? owner.add_text(field, std::move(text))
                        : owner.set_text(field, std::move(text));
  }
}

Loss set_numbers(Message& owner, const Field& field, const ArrayRef& values,
                 const EncodeOptions& options) {
  const uint64_t least_bytes = field.wire_type() == WireType::kVarint ? 1 : field.format.width / 8;
  if (values.count() * least_bytes > kMaxMessageBytes) {
    throw Error(
        fmt::format("a message has at most 2 GiB; a narrow type such as float32 or "
                    "ap_int<32> in place of {} has no limit in a .ncast file",
                    type_name(field)));
  }
  warn_if_flattened(field, values.shape.extents());
  owner.set_values(field, values, options);
  return measure_loss(values, as_packed(owner.numbers(field)).reshaped(values.shape),
                      options.threads);
}

}  // namespace

void require_oneof_free(const Message& owner, const Field& field) {
  if (const Field* other = owner.rival(field)) {
    throw Error(fmt::format("{} is given too, and the oneof {} takes one", other->name,
                            owner.layout().oneofs[field.oneof]));
  }
}

std::string field_for_unnamed(const Layout& layout, const std::string& stem) {
  std::vector<std::string_view> names;
  for (const Field& field : layout.fields) {
    if (field.has_pieces() || (field.is_repeated() && field.is_number()))
      names.push_back(field.name);
  }
  // A structured array's columns may be fields by themselves.
  const auto is_column = [&](const Field& field) {
    return array_name(field).starts_with(stem + ".");
  };
  if (field_for_array(layout, stem) != nullptr || std::ranges::any_of(layout.fields, is_column))
    return stem;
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
    if (field != nullptr) owner = &owner->mutable_message(*field);
    const std::string_view rest = std::string_view(name).substr(start);
    const std::string_view part =
        field_for_array(owner->layout(), rest) != nullptr ? rest : rest.substr(0, rest.find('.'));
    const size_t end = start + part.size();
    field = field_for_array(owner->layout(), part);
    if (field == nullptr) field = &owner->field(part);  // which throws, listing the fields
    require_oneof_free(*owner, *field);
    if (field->is_records()) {
      add_column(*owner, *field, name, end, array);
      return std::nullopt;
    }
    header.field_path.push_back(field->number);
    start = end + 1;
  }

  if (field->is_text()) {
    set_text(*owner, *field, array);
    return std::nullopt;
  }
  if (field->type == FieldType::kMessage || array.kind == Kind::kText)
    throw mismatch(*field, array);
  const PackOptions options = pack_options(*field, options_);
  Cost cost = Cost::of(name, *field);
  cost.shape = array.values.shape;
  if (field->is_array()) {
    header.format = field->format;
    std::optional<PackedArray> for_record;
    cost.loss = output_.convert(array, header, options, progress, for_record);
    if (for_record) owner->set_array(*field, *for_record);
    return cost;
  }
  if (field->is_repeated()) {
    cost.loss = set_numbers(*owner, *field, array.values, options_);
    return cost;
  }
  require_one(array.values.count());
  const PackedArray one = pack(array.values, field->format, options);
  owner->set_code(*field, one.code(0));
  cost.loss = measure_loss(array.values, one);
  return cost;
} catch (Error& error) {
  if (error.field().empty() && error.file().empty()) error.in_field(name);
  throw;
}

void RecordBuilder::add_column(Message& owner, const Field& field, const std::string& name,
                               size_t dot, const io::Array& array) {
  if (dot == name.size()) {
    throw Error(
        fmt::format("dense records take a structured array, or one array for each member, "
                    "such as {}.{}",
                    name, record_members(*field.message)[0].path));
  }
  if (array.type().has_own_axis()) {
    throw Error(
        fmt::format("a member of dense records is a number, not {}", to_string(array.type())));
  }
  DenseRecords& records = dense_[name.substr(0, dot)];
  records.owner = &owner;
  records.field = &field;
  records.columns.emplace_back(name.substr(dot + 1), array);
}

std::vector<Cost> RecordBuilder::finish(Progress& progress) {
  std::vector<Cost> costs;
  for (const auto& [path, dense] : dense_) {
    const Layout& type = *dense.field->message;
    std::vector<Column> columns;
    for (const auto& [name, array] : dense.columns) columns.push_back({name, array.values});
    RecordArray records;
    try {
      records = pack_records(type, columns, options_);
    } catch (Error& error) {
      error.in_field(path);
      throw;
    }
    dense.owner->set_records(*dense.field, records);
    for (const RecordMember& member : record_members(type)) {
      const ArrayRef& values = std::ranges::find(columns, member.path, &Column::name)->values;
      Cost& cost = costs.emplace_back(Cost::of(path + "." + member.path, *member.field));
      cost.shape = records.shape();
      cost.loss =
          measure_loss(values, records.column(member.path, options_.threads), options_.threads);
      progress.advance(values.count() * size_of(values.dtype));
    }
  }
  return costs;
}

}  // namespace narrowcast::cli
