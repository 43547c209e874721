// Runs the codec over a Message.
#include <algorithm>

#include "narrowcast/wire/codec/read.h"
#include "narrowcast/wire/codec/slot.h"
#include "narrowcast/wire/codec/write.h"
#include "narrowcast/wire/in_place.h"

namespace narrowcast {
namespace {

struct WithLent {
  const Message& message;
  std::span<const LentArray> arrays;
  const std::string& unknown_fields = message.unknown_fields;
};

template <class Visit>
void visit_lent(Visit& visit, const Field& field, const ArrayRef& values) {
  if (field.is_array()) return visit(field, ArraySource(values));
  detail::with_number_type(field, [&]<class T>(T) {
    if (!can_stay_in_place(field) || values.dtype != dtype_of<T>()) {
      throw Error("these values cannot stay in place").in_field(field.name);
    }
    if constexpr (sizeof(T) > 1) {
      visit(field, std::span(static_cast<const T*>(values.data), values.count()));
    }
  });
}

}  // namespace

template <>
struct Traits<WithLent> {
  template <class Visit>
  static void for_each(const Layout&, Visit& visit, const WithLent& whole) {
    const auto choose = [&]<class Slot>(const Field& field, const Slot& slot) {
      if constexpr (std::same_as<Slot, std::monostate>) {
        const auto lent = std::ranges::find(whole.arrays, &field, &LentArray::field);
        if (lent != whole.arrays.end()) return visit_lent(visit, field, lent->values);
      }
      visit(field, slot);
    };
    detail::DynamicAccess::for_each(choose, whole.message);
  }
};

template <>
struct Traits<Message> {
  template <class Visit, class M>
  static void for_each(const Layout&, Visit&& visit, M& message) {
    detail::DynamicAccess::for_each(visit, message);
  }
};

namespace detail {
namespace {

// A Message looks each record's field up, since a sweep over all would not be unrolled.
void read_around(const Layout& layout, Message& message, Bytes body, const Input& input, int depth,
                 std::span<FoundArray> arrays) {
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
    const auto apart =
        std::ranges::find(arrays, found, [](const FoundArray& array) { return &array.field(); });
    if (apart != arrays.end()) {
      std::visit([&](auto& view) { reader(field, view); }, apart->view());
    } else if (field.has_pieces()) {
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

}  // namespace

void read_fields(const Layout& layout, Message& message, Bytes body, const Input& input,
                 int depth) {
  read_around(layout, message, body, input, depth, {});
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

size_t encoded_size(const Message& message, std::span<const LentArray> arrays,
                    const EncodeOptions& options) {
  detail::Plan plan(options);
  return detail::measure(message.layout(), WithLent{message, arrays}, plan);
}

size_t encode_with(const Message& message, std::span<const LentArray> arrays,
                   const EncodeOptions& options, const std::function<MutableBytes(size_t)>& room) {
  const WithLent whole{message, arrays};
  detail::Plan plan(options);
  const size_t size = detail::measure(message.layout(), whole, plan);
  const MutableBytes out = room(size);
  if (out.size() < size) detail::throw_short_buffer(size, out.size());
  detail::emit_fields(message.layout(), whole, plan, out.data());
  return size;
}

Message decode(const Layout& layout, Bytes bytes, const DecodeOptions& options) {
  return decode_around(layout, bytes, {}, options);
}

Message decode_around(const Layout& layout, Bytes bytes, std::span<FoundArray> arrays,
                      const DecodeOptions& options) {
  if (bytes.size() > kMaxMessageBytes) detail::throw_too_large(bytes.size());
  Message message(layout);
  detail::read_around(layout, message, bytes, {bytes.data(), options}, 0, arrays);
  detail::Finisher finisher{options};
  finisher.finish(layout, message);
  for (FoundArray& array : arrays) {
    if (auto* pieces = std::get_if<ArrayView>(&array.view())) finisher(array.field(), *pieces);
  }
  return message;
}

}  // namespace narrowcast
