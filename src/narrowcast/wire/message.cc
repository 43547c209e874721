#include "narrowcast/wire/message.h"

#include <fmt/format.h>

#include <algorithm>

#include "narrowcast/wire/codec/compare.h"
#include "narrowcast/wire/codec/slot.h"

namespace narrowcast {
namespace {

using Access = detail::DynamicAccess;
using detail::Number;
using ArrayVisit = std::function<void(Message&, const Field&, const std::string&)>;

[[noreturn, gnu::cold]] void throw_wrong_kind(const Field& field, std::string_view kind) {
  const std::string type =
      field.is_records() ? "dense records of " + type_name(field) : declared_type(field);
  throw Error(Error(fmt::format("this field is {}, not {}", type, kind)).in_field(field.name));
}

void expect(bool is_right_kind, const Field& field, std::string_view kind) {
  if (!is_right_kind) throw_wrong_kind(field, kind);
}

void expect_number(const Field& field) {
  expect(field.is_number() && !field.is_repeated(), field, "one number");
}
void expect_text(const Field& field) {
  expect(field.is_text() && !field.is_repeated(), field, "one string");
}
void expect_message(const Field& field) {
  expect(field.type == FieldType::kMessage && !field.is_repeated(), field, "one message");
}
void expect_numbers(const Field& field) {
  expect(field.is_number() && field.is_repeated(), field, "a list of ordinary numbers");
}
void expect_texts(const Field& field) {
  expect(field.is_text() && field.is_repeated(), field, "a list of strings");
}
void expect_messages(const Field& field) {
  expect(field.type == FieldType::kMessage && field.is_repeated(), field, "a list of messages");
}
void expect_array(const Field& field) { expect(field.is_array(), field, "a narrow array"); }
void expect_records(const Field& field) { expect(field.is_records(), field, "dense records"); }

void check_named(const Field& field, uint64_t code) {
  if (!detail::is_unnamed(field, code)) return;
  throw Error(
      Error(fmt::format("{} is not a value of {}", sign_extend(code, 32), field.enumeration->name))
          .in_field(field.name));
}

template <class T>
std::span<const T> list_of(const Message& message, const Field& field) {
  const auto* list = Access::find<std::vector<T>>(message, field);
  return list != nullptr ? std::span<const T>(*list) : std::span<const T>();
}

bool key_is_less(const Message* a, const Message* b) {
  const Field& key = a->layout().fields[0];
  if (key.is_text()) return a->text(key) < b->text(key);
  const uint64_t bias = key.format.is_signed ? key.format.sign_bit() : 0;
  return (a->code(key) ^ bias) < (b->code(key) ^ bias);
}

// An absent key or value is the same as its default.
bool same_entry(const Message* a, const Message* b) {
  if (key_is_less(a, b) || key_is_less(b, a)) return false;
  const Field& value = a->layout().fields[1];
  if (value.is_number()) return a->code(value) == b->code(value);
  if (value.is_text()) return a->text(value) == b->text(value);
  const Message empty(*value.message);
  return (a->has(value) ? *a->message(value) : empty) ==
         (b->has(value) ? *b->message(value) : empty);
}

bool same_field(const Message& a, const Message& b, const Field& field) {
  if (!a.has(field) || !b.has(field)) return a.has(field) == b.has(field);
  if (field.is_map()) {
    return std::ranges::equal(a.map_entries(field), b.map_entries(field), same_entry);
  }
  const auto same_as_b = [&]<class T>(const T& held) {
    return detail::same(held, *Access::find<T>(b, field));
  };
  return std::visit(same_as_b, Access::slot_of(a, field).value);
}

void visit_arrays(Message& message, const std::string& prefix, const ArrayVisit& visit) {
  for (const Field& field : message.layout().fields) {
    const std::string_view name = field.name;
    if (field.is_array()) visit(message, field, prefix + std::string(name));
    if (field.type != FieldType::kMessage || !field.message->needs_finish) continue;
    if (field.is_repeated()) {
      size_t index = 0;
      for (Message& element : message.mutable_messages(field)) {
        visit_arrays(element, fmt::format("{}{}[{}].", prefix, name, index++), visit);
      }
    } else if (message.has(field) || message.layout().is_map_entry) {
      visit_arrays(message.mutable_message(field), fmt::format("{}{}.", prefix, name), visit);
    }
  }
}

}  // namespace

size_t Access::index_of_copy(const Message& message, const Field& field) {
  // Generated code holds copies of a Layout's Fields, so the address alone does not tell.
  const Layout& layout = message.layout();
  const Field* own = layout.find(field.number);
  if (own == nullptr || own->name != field.name || own->type != field.type ||
      own->label != field.label || own->format != field.format || own->message != field.message) {
    throw Error(fmt::format("{} is not a field of this {}", field.name, layout.name));
  }
  return own - layout.fields.data();
}

const detail::Slot& Access::slot_of(const Message& message, const Field& field) {
  static const Slot kAbsent;
  const size_t index = index_of(message, field);
  return message.slots_.empty() ? kAbsent : message.slots_[index];
}

void Access::add_slots(Message& message) {
  message.slots_ =
      std::vector<Slot>(message.layout().fields.size() + message.layout().oneofs.size());
}

const Field* Access::chosen(const Message& message, int oneof) {
  if (message.slots_.empty()) return nullptr;
  const std::span<const Field> fields = message.layout().fields;
  const auto* index = std::get_if<Number>(&message.slots_[fields.size() + oneof].value);
  const bool is_set = index != nullptr && message.slots_[index->code].value.index() != 0;
  return is_set ? &fields[index->code] : nullptr;
}

void Access::choose(Message& message, const Field& member) {
  if (const Field* other = chosen(message, member.oneof)) message.clear(*other);
  message.slots_[message.layout().fields.size() + member.oneof].value =
      Number{index_of(message, member)};
}

Message::Message(const Layout& layout) : layout_(&layout) {}
Message::Message(const Message& other) = default;
Message::Message(Message&& other) noexcept = default;
Message& Message::operator=(const Message& other) { return *this = Message(other); }
Message& Message::operator=(Message&& other) noexcept = default;
Message::~Message() = default;

bool Message::has(const Field& field) const {
  const auto& held = Access::slot_of(*this, field).value;
  if (held.index() == 0) return false;
  if (const auto* array = std::get_if<Box<PackedArray>>(&held)) {
    return !detail::is_absent(detail::field_shape(field, (*array)->shape()));
  }
  return size(field) != 0;
}

uint64_t Message::size(const Field& field) const {
  const bool has_presence = field.label != Label::kImplicit;
  const auto size_of = [&]<class T>(const T& held) -> uint64_t {
    if constexpr (std::same_as<T, Number> || std::same_as<T, std::string>) {
      return has_presence || held != T() ? 1 : 0;
    } else if constexpr (std::same_as<T, Box<PackedArray>>) {
      return detail::field_shape(field, held->shape()).count();
    } else if constexpr (detail::ListSlot<T>) {
      return held.size();
    } else {
      return std::same_as<T, std::monostate> ? 0 : 1;
    }
  };
  return std::visit(size_of, Access::slot_of(*this, field).value);
}

const Field* Message::rival(const Field& field) const {
  const Field* own = &layout_->fields[Access::index_of(*this, field)];
  const Field* chosen = own->oneof >= 0 ? Access::chosen(*this, own->oneof) : nullptr;
  return chosen != own ? chosen : nullptr;
}

void Message::clear(const Field& field) { Access::slot_of(*this, field).value = std::monostate(); }

uint64_t Message::code(const Field& field) const {
  expect_number(field);
  const Number* number = Access::find<Number>(*this, field);
  return number != nullptr ? number->code : field.default_code;
}

void Message::set_code(const Field& field, uint64_t code) {
  expect_number(field);
  code &= field.format.code_mask();
  check_named(field, code);
  Access::engage<Number>(*this, field) = detail::number_of(field, code);
}

void Message::set_number(const Field& field, const Exact& value, std::optional<Overflow> overflow) {
  expect_number(field);
  const Encoded encoded = encode(field.format, value, overflow.value_or(field.overflow));
  if (encoded.fault != Fault::kNone) {
    throw Error(conversion_error(encoded.fault, field.format, value).in_field(field.name));
  }
  set_code(field, encoded.code);
}

std::string_view Message::text(const Field& field) const {
  expect_text(field);
  const std::string* text = Access::find<std::string>(*this, field);
  return text != nullptr ? *text : field.default_text;
}

void Message::set_text(const Field& field, std::string text) {
  expect_text(field);
  Access::engage<std::string>(*this, field) = std::move(text);
}

const Message* Message::message(const Field& field) const {
  expect_message(field);
  const auto* box = Access::find<Box<Message>>(*this, field);
  return box != nullptr ? &**box : nullptr;
}

Message& Message::mutable_message(const Field& field) {
  expect_message(field);
  Box<Message>& box = Access::engage<Box<Message>>(*this, field);
  return box ? *box : box.emplace(*field.message);
}

ArrayRef Message::numbers(const Field& field) const {
  expect_numbers(field);
  return detail::with_number_type(field,
                                  [&]<class T>(T) { return ArrayRef(list_of<T>(*this, field)); });
}

MutableArrayRef Message::resize_numbers(const Field& field, uint64_t count) {
  expect_numbers(field);
  return detail::with_number_type(field, [&]<class T>(T) {
    std::vector<T>& list = Access::engage<std::vector<T>>(*this, field);
    list.resize(count);
    return MutableArrayRef(list);
  });
}

std::span<const std::string> Message::texts(const Field& field) const {
  expect_texts(field);
  return list_of<std::string>(*this, field);
}

void Message::add_text(const Field& field, std::string text) {
  expect_texts(field);
  Access::engage<std::vector<std::string>>(*this, field).push_back(std::move(text));
}

std::span<const Message> Message::messages(const Field& field) const {
  expect_messages(field);
  return list_of<Message>(*this, field);
}

std::span<Message> Message::mutable_messages(const Field& field) {
  expect_messages(field);
  return Access::engage<std::vector<Message>>(*this, field);
}

Message& Message::add_message(const Field& field) {
  expect_messages(field);
  return Access::engage<std::vector<Message>>(*this, field).emplace_back(*field.message);
}

std::vector<const Message*> Message::map_entries(const Field& field) const {
  expect(field.is_map(), field, "a map");
  std::vector<const Message*> entries;
  for (const Message& entry : messages(field)) entries.push_back(&entry);
  const auto is_not_rising = [](const Message* a, const Message* b) { return !key_is_less(a, b); };
  if (std::ranges::adjacent_find(entries, is_not_rising) == entries.end()) return entries;
  std::ranges::reverse(entries);
  std::ranges::stable_sort(entries, key_is_less);
  entries.erase(std::unique(entries.begin(), entries.end(), is_not_rising), entries.end());
  return entries;
}

PackedArray Message::array(const Field& field) const {
  expect_array(field);
  const auto* box = Access::find<Box<PackedArray>>(*this, field);
  return box != nullptr ? **box : detail::empty_array(field);
}

void Message::set_array(const Field& field, const PackedArray& array) {
  expect_array(field);
  if (detail::is_absent(array.shape())) return clear(field);
  detail::check_format(field, array.format());
  Access::engage<Box<PackedArray>>(*this, field) = array;
}

RecordArray Message::records(const Field& field) const {
  expect_records(field);
  const auto* box = Access::find<Box<PackedArray>>(*this, field);
  return {*field.message, box != nullptr ? **box : detail::empty_array(field)};
}

void Message::set_records(const Field& field, const RecordSource& records,
                          const EncodeOptions& options) {
  expect_records(field);
  const RecordArray packed =
      detail::in_field(field, [&] { return pack_records(*field.message, records, options); });
  Access::engage<Box<PackedArray>>(*this, field) = packed.bits();
}

void Message::set_values(const Field& field, const ArrayRef& values, const EncodeOptions& options) {
  if (field.is_array()) return set_array(field, pack(values, field, options));
  expect_numbers(field);
  // Packing into the field's own Format checks the range; then the codes are the numbers.
  const PackedArray packed = detail::in_field(field, [&] {
    PackOptions dense = pack_options(field, options);
    dense.encoding = Encoding::kDense;
    return pack(values, field.format, dense);
  });
  for (uint64_t i = 0; detail::is_closed_enum(field) && i < packed.count(); ++i) {
    detail::at_index(i, [&] { check_named(field, packed.code(i)); });
  }
  packed.unpack(resize_numbers(field, values.count()), {.threads = options.threads});
}

void Message::for_each_array(const ArrayVisit& visit) { visit_arrays(*this, "", visit); }

bool operator==(const Message& a, const Message& b) {
  if (&a.layout() != &b.layout()) {
    // One type may have several Layouts: a generated one, and one from each Schema.
    return a.layout().name == b.layout().name && a == decode(a.layout(), encode(b));
  }
  return a.unknown_fields == b.unknown_fields &&
         std::ranges::all_of(a.layout().fields,
                             [&](const Field& field) { return same_field(a, b, field); });
}

}  // namespace narrowcast
