#include "narrowcast/link/fields.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <optional>

#include "narrowcast/number/format_id.h"
#include "narrowcast/wire/codec/arrays.h"

namespace narrowcast::link {
namespace {

// One message on the way to a field: "layers[3]" or "header".
struct Step {
  const Field* field;
  std::optional<uint32_t> index;
};

// Takes the first step off `path`, which has a dot.
Step take_step(const Layout& layout, std::string_view& path) {
  const std::string_view text = path.substr(0, path.find('.'));
  path.remove_prefix(text.size() + 1);
  const size_t bracket = text.find('[');
  Step step{&layout.field(text.substr(0, bracket))};
  if (step.field->type != FieldType::kMessage) {
    throw Error(fmt::format("{} has no fields, since it is no message", step.field->name));
  }
  if (bracket != std::string_view::npos) {
    std::from_chars(text.data() + bracket + 1, text.data() + text.size(), step.index.emplace());
  }
  // Only one spelling is taken, since paths are compared as text.
  const std::string spelling = step.field->is_repeated()
                                   ? fmt::format("{}[{}]", step.field->name, step.index.value_or(0))
                                   : std::string(step.field->name);
  if (text != spelling)
    throw Error(fmt::format("expected a path through {}, not {}", spelling, text));
  return step;
}

bool has_step(std::string_view path) { return path.find('.') != std::string_view::npos; }

bool is_bulk(const Field& field) {
  if (field.type == FieldType::kBytes) return !field.is_repeated();
  return field.has_pieces() || (field.is_number() && field.is_repeated());
}

// Whether it neither is an array nor can hold one.
bool is_plain(const Field& field) { return !is_bulk(field) && field.type != FieldType::kMessage; }

using Visitor = std::function<void(const std::string&, const Message&, const Field&)>;

void visit_arrays(const Message& message, const std::string& prefix, const Visitor& visit) {
  for (const Field& field : message.layout().fields) {
    if (is_plain(field) || !message.has(field)) continue;
    const std::string path = prefix + std::string(field.name);
    if (is_bulk(field)) {
      visit(path, message, field);
    } else if (!field.is_repeated()) {
      visit_arrays(*message.message(field), path + ".", visit);
    } else if (!std::ranges::all_of(field.message->fields, is_plain)) {
      size_t index = 0;
      for (const Message& element : message.messages(field)) {
        visit_arrays(element, fmt::format("{}[{}].", path, index++), visit);
      }
    }
  }
}

}  // namespace

const Field& find_field(const Layout& layout, std::string_view path) {
  const Layout* owner = &layout;
  while (has_step(path)) owner = take_step(*owner, path).field->message;
  return owner->field(path);
}

const Field& find_array_field(const Layout& layout, std::string_view path) {
  const Field& field = find_field(layout, path);
  if (is_bulk(field)) return field;
  throw Error("it is no array: only repeated numbers, dense records and bytes are").in_field(path);
}

const Layout& find_record_type(const Layout& layout, std::string_view path) {
  const Field& field = find_field(layout, path);
  if (field.is_records()) return *field.message;
  throw Error("this field is not dense records").in_field(path);
}

Message& owner_of(Message& root, std::string_view path) {
  Message* owner = &root;
  while (has_step(path)) {
    const Step step = take_step(owner->layout(), path);
    if (step.index) {
      while (owner->size(*step.field) <= *step.index) owner->add_message(*step.field);
      owner = &owner->mutable_messages(*step.field)[*step.index];
    } else {
      owner = &owner->mutable_message(*step.field);
    }
  }
  return *owner;
}

void for_each_array(const Message& root, const Visitor& visit) { visit_arrays(root, "", visit); }

ArrayRef ordinary_values(const Message& owner, const Field& field) {
  if (field.type != FieldType::kBytes) return owner.numbers(field);
  const std::string_view text = owner.text(field);
  return {text.data(), DType::kUint8, text.size()};
}

void store_array(Message& root, std::string_view path, const PackedArray& array) {
  const Field& field = find_field(root.layout(), path);
  Message& owner = owner_of(root, path);
  if (field.is_array()) return owner.set_array(field, array);
  if (field.is_records()) {
    return owner.set_records(field,
                             naming(path, 0, [&] { return RecordArray(*field.message, array); }));
  }
  if (field.type == FieldType::kBytes) {
    return owner.set_text(field, std::string(text_of(array.payload())));
  }
  if (field.type == FieldType::kEnum) {  // a closed enum takes only the numbers that it names
    return owner.set_values(field, {array.payload().data(), DType::kInt32, array.count()});
  }
  const MutableArrayRef numbers = owner.resize_numbers(field, array.count());
  if (!ArrayType(field).is_verbatim(numbers.dtype)) return array.unpack(numbers);
  std::ranges::copy(array.payload(), numbers.bytes_at(0));
}

ArrayType::ArrayType(const Field& field, const EncodeOptions& choices)
    : format(field.type == FieldType::kBytes ? format_of(DType::kUint8) : field.format),
      options(pack_options(field, choices)),
      is_narrow(field.is_array()) {
  if (!is_narrow) options.encoding = Encoding::kDense;
  if (!field.is_records()) return;
  format = detail::kRecordBit;
  values_per_item = record_width(*field.message);
}

bool ArrayType::is_verbatim(DType dtype) const {
  // A narrow float writes one NaN code, where protobuf's float keeps whichever it is given.
  return options.encoding == Encoding::kDense && format_id(format) == format_id(format_of(dtype)) &&
         (!is_narrow || format.is_linear());
}

}  // namespace narrowcast::link
