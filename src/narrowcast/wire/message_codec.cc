// Runs the codec over a Message.
#include "narrowcast/wire/codec/read.h"
#include "narrowcast/wire/codec/slot.h"
#include "narrowcast/wire/codec/write.h"

namespace narrowcast {

template <>
struct Traits<Message> {
  template <class Visit, class M>
  static void for_each(const Layout&, Visit&& visit, M& message) {
    detail::DynamicAccess::for_each(visit, message);
  }
};

namespace detail {

// A Message looks each record's field up, since a sweep over all would not be unrolled.
void read_fields(const Layout& layout, Message& message, Bytes body, const Input& input,
                 int depth) {
  Reader<Message> reader(layout, message, body, input, depth);
  while (!reader.is_done()) {
    const Field* found = layout.find(reader.field_number());
    if (found == nullptr || !reader.is_at(*found)) {
      reader.skip();
      continue;
    }
    const Field& field = *found;
    const auto read_into = [&]<class T>(const T&) {
      reader(field, DynamicAccess::engage<T>(message, field));
    };
    if (field.has_pieces()) {
      Box<PackedArray>& box = DynamicAccess::engage<Box<PackedArray>>(message, field);
      reader(field, box ? *box : box.emplace());
    } else if (field.is_repeated() && field.is_number()) {
      with_number_type(field, [&]<class T>(T) { read_into(std::vector<T>()); });
    } else if (field.is_repeated()) {
      field.is_text() ? read_into(std::vector<std::string>()) : read_into(std::vector<Message>());
    } else if (field.is_number()) {
      // A number that a closed enum does not name must leave the field as it was.
      std::optional<uint64_t> code;
      reader(field, code);
      if (code) DynamicAccess::engage<uint64_t>(message, field) = *code;
    } else if (field.is_text()) {
      read_into(std::string());
    } else {
      reader(field, message.mutable_message(field));
    }
  }
  // An entry without a value stands for an empty message, which may lack a required field.
  if (layout.is_map_entry && layout.fields[1].type == FieldType::kMessage) {
    message.mutable_message(layout.fields[1]);
  }
}

}  // namespace detail

size_t encoded_size(const Message& message) {
  const EncodeOptions options;
  detail::Plan plan(options);
  return detail::measure(message.layout(), message, plan);
}

std::vector<std::byte> encode(const Message& message) {
  return detail::encode(message.layout(), message, {});
}

size_t encode_into(const Message& message, MutableBytes out) {
  return detail::encode_into(message.layout(), message, out, {});
}

Message decode(const Layout& layout, Bytes bytes, const DecodeOptions& options) {
  Message message(layout);
  detail::decode(layout, message, bytes, options);
  return message;
}

}  // namespace narrowcast
