#include <fmt/format.h>

#include <cstring>
#include <set>
#include <utility>

#include "narrowcast/schema/json/json.h"
#include "narrowcast/schema/json/numbers.h"
#include "narrowcast/schema/json/special.h"
#include "narrowcast/text/json.h"
#include "narrowcast/wire/codec/traits.h"

namespace narrowcast {

using namespace detail;

namespace {

// Gives an Error from `action` the name, and if it has no place yet, that of `value`.
template <class Name, class Action>
void within(JsonValue value, const Name& name, const Action& action) {
  try {
    action();
  } catch (Error& error) {
    if (!error.byte_offset()) error.at_byte(value.offset());
    error.in_field(name());
    throw;
  }
}

// To all but two types, null says that the field is absent.
bool is_absent(const Field& field, JsonValue value) {
  if (value.kind() != JsonKind::kNull) return false;
  if (field.is_repeated()) return true;
  if (field.type == FieldType::kEnum) return field.enumeration->name != kNullValueType;
  return field.type != FieldType::kMessage || field.message->name != kValueType;
}

std::string text_for(const Field& field, JsonValue value) {
  if (value.kind() != JsonKind::kString) value.refuse("a string");
  if (field.type == FieldType::kString) return std::string(value.text());
  std::optional<std::string> bytes = from_base64(value.text());
  if (!bytes) value.refuse("base64");
  return std::move(*bytes);
}

class MessageReader {
 public:
  MessageReader(const Schema& schema, const JsonReadOptions& options)
      : schema_(schema), options_(options) {}

  Message read(const Layout& layout, JsonValue value) {
    Message message(layout);
    read_message(message, value);
    return message;
  }

 private:
  void read_message(Message& message, JsonValue value, bool is_in_any = false) {
    const Layout& layout = message.layout();
    if (++depth_ > kMaxNesting + 1) throw_too_deep_at(value.offset());
    if (is_well_known(layout)) {
      read_well_known(message, value);
    } else if (layout.name == kAnyType) {
      read_any(message, value);
    } else {
      read_fields(message, value, is_in_any);
    }
    --depth_;
  }

  void read_well_known(Message& message, JsonValue value) {
    const Layout& layout = message.layout();
    const bool is_string = value.kind() == JsonKind::kString;
    message = well_known_from_json(
        schema_, layout, is_string ? json_string(value.text()) : std::string(value.text()));
    // libprotobuf takes a wrapped number through a double, which can change it.
    const Field* wrapped = layout.find("value");
    if (wrapped != nullptr && wrapped->is_number() && wrapped->type != FieldType::kBool &&
        value.kind() != JsonKind::kNull) {
      read_one(message, *wrapped, value);
    }
  }

  void read_fields(Message& message, JsonValue object, bool is_in_any) {
    const Layout& layout = message.layout();
    std::vector<bool> seen(layout.fields.size());
    std::vector<const Field*> chosen(layout.oneofs.size());
    object.for_each_member([&](JsonValue key, JsonValue value) {
      if (is_in_any && key.text() == "@type") return;
      const Field* field = nullptr;
      within(
          key, [&] { return key.text(); },
          [&] {
            field = &field_of_key(layout, key.text());
            if (seen[field - layout.fields.data()]) throw Error("the field is given twice");
            seen[field - layout.fields.data()] = true;
            if (field->oneof < 0 || is_absent(*field, value)) return;
            if (const Field* other = std::exchange(chosen[field->oneof], field)) {
              throw Error(fmt::format("{} is given too, and the oneof {} takes one", other->name,
                                      layout.oneofs[field->oneof]));
            }
          });
      if (!is_absent(*field, value)) read_field(message, *field, value);
    });
    for (const Field& field : layout.fields) {
      if (field.label != Label::kRequired || message.has(field)) continue;
      throw Error("the field is required").in_field(field.name).at_byte(object.offset());
    }
  }

  void read_any(Message& any, JsonValue object) {
    std::optional<JsonValue> url;
    std::optional<JsonValue> payload;
    size_t members = 0;
    object.for_each_member([&](JsonValue key, JsonValue value) {
      ++members;
      if (key.text() == "@type") url = value;
      if (key.text() == "value") payload = value;
    });
    if (members == 0) return;
    if (!url) throw Error("an Any needs a \"@type\"");
    Message inner(layout_of_url(schema_, url->text()));
    if (!has_special_form(inner.layout())) {
      read_message(inner, object, true);
    } else if (payload && members == 2) {
      read_message(inner, *payload);
    } else {
      throw Error(
          fmt::format("an Any of {} has just \"@type\" and \"value\"", inner.layout().name));
    }
    any.set_text(any.field("type_url"), std::string(url->text()));
    any.set_text(any.field("value"), std::string(text_of(encode(inner))));
  }

  void read_field(Message& message, const Field& field, JsonValue value) {
    std::string subscript;
    within(
        value, [&] { return std::string(field.name) + subscript; },
        [&] {
          if (field.is_map()) return read_map(message, field, value, subscript);
          if (field.is_records()) return read_records(message, field, value, subscript);
          if (!field.is_repeated() || field.is_array()) return read_one(message, field, value);
          if (field.is_number()) return read_numbers(message, field, value);
          value.for_each_item([&](JsonValue item) {
            subscript = fmt::format("[{}]", message.size(field));
            if (field.is_text()) return message.add_text(field, text_for(field, item));
            read_message(message.add_message(field), item);
          });
        });
  }

  void read_one(Message& message, const Field& field, JsonValue value) {
    if (field.is_text()) return message.set_text(field, text_for(field, value));
    if (field.type == FieldType::kMessage)
      return read_message(message.mutable_message(field), value);
    JsonNumbers numbers(field, options_.encode);
    if (field.is_array()) {
      message.set_array(field, numbers.array(value));
    } else {
      message.set_code(field, numbers.code(value));
    }
    report(message, field, numbers.loss());
  }

  void report(const Message& owner, const Field& field, const Loss& loss) const {
    if (options_.on_conversion && loss.count != 0)
      options_.on_conversion(owner.layout(), field, loss);
  }

  void read_numbers(Message& message, const Field& field, JsonValue list) const {
    const MutableArrayRef out = message.resize_numbers(field, list.length());
    JsonNumbers numbers(field, options_.encode);
    uint64_t index = 0;
    try {
      list.for_each_item([&](JsonValue item) {
        const uint64_t code = numbers.code(item);
        std::memcpy(out.bytes_at(index++), &code, size_of(out.dtype));
      });
    } catch (Error& error) {
      error.at_index(index);
      throw;
    }
    report(message, field, numbers.loss());
  }

  void read_records(Message& message, const Field& field, JsonValue lists, std::string& subscript) {
    if (lists.kind() != JsonKind::kList) lists.refuse("a list");
    const Shape shape = shape_of(lists);
    std::vector<Message> records;
    for_each_leaf(lists, shape.extents(), [&](JsonValue item) {
      subscript = fmt::format("[{}]", records.size());
      read_message(records.emplace_back(*field.message), item);
      subscript.clear();
    });
    message.set_records(field, pack_records(*field.message, records, shape));
  }

  void read_map(Message& message, const Field& field, JsonValue object, std::string& subscript) {
    const Field& key_field = field.message->fields[0];
    std::set<std::string> keys;
    object.for_each_member([&](JsonValue key, JsonValue value) {
      subscript = fmt::format("[{}]", json_string(key.text()));
      Message& entry = message.add_message(field);
      if (key_field.type != FieldType::kBool) {
        read_one(entry, key_field, key);
      } else if (key.text() == "true" || key.text() == "false") {
        entry.set_number(key_field, key.text() == "true");
      } else {
        key.refuse("true or false");
      }
      if (!keys.emplace(key_field.is_text() ? std::string(key.text())
                                            : std::to_string(entry.code(key_field)))
               .second) {
        throw Error("the key is given twice").at_byte(key.offset());
      }
      read_one(entry, field.message->fields[1], value);
    });
  }

  const Schema& schema_;
  const JsonReadOptions& options_;
  int depth_ = 0;
};

template <class Action>
auto placing_errors(std::string_view text, const Action& action) {
  try {
    return action();
  } catch (const Error& error) {
    throw with_line(error, text);
  }
}

JsonDocument only_document(std::string_view text) {
  JsonDocument document(text, 0);
  if (document.end() != text.size()) throw Error("more follows the JSON").at_byte(document.end());
  return document;
}

}  // namespace

Message from_json(const Schema& schema, const Layout& layout, std::string_view text,
                  const JsonReadOptions& options) {
  return placing_errors(text, [&] {
    return MessageReader(schema, options).read(layout, only_document(text).root());
  });
}

void for_each_json_message(const Schema& schema, const Layout& layout, std::string_view text,
                           const JsonReadOptions& options,
                           const std::function<void(const Message&)>& visit) {
  MessageReader reader(schema, options);
  const auto read = [&](JsonValue value) {
    visit(placing_errors(text, [&] { return reader.read(layout, value); }));
  };
  size_t start = 0;
  do {
    const JsonDocument document = placing_errors(text, [&] { return JsonDocument(text, start); });
    const JsonValue root = document.root();
    root.kind() == JsonKind::kList && !is_well_known(layout) ? root.for_each_item(read)
                                                             : read(root);
    start = document.end();
  } while (start != text.size());
}

std::vector<JsonArray> arrays_from_json(std::string_view text, const Format& format,
                                        const EncodeOptions& options,
                                        const std::function<bool(std::string_view name)>& wants) {
  const Field field{.type = FieldType::kArray, .label = Label::kRepeated, .format = format};
  std::vector<JsonArray> arrays;
  const auto read = [&](std::string_view name, JsonValue lists) {
    JsonNumbers numbers(field, options);
    within(
        lists, [&] { return name; },
        [&] { arrays.push_back({std::string(name), numbers.array(lists), numbers.loss()}); });
  };
  placing_errors(text, [&] {
    const JsonDocument document = only_document(text);
    if (document.root().kind() != JsonKind::kObject) return read("", document.root());
    document.root().for_each_member([&](JsonValue key, JsonValue value) {
      if (wants(key.text())) read(key.text(), value);
    });
  });
  return arrays;
}

}  // namespace narrowcast
