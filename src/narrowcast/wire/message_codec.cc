// Runs the codec over a Message.
#include <algorithm>

#include "narrowcast/wire/codec/read.h"
#include "narrowcast/wire/codec/slot.h"
#include "narrowcast/wire/codec/write.h"
#include "narrowcast/wire/in_place.h"

namespace narrowcast {
namespace {

struct WithLent {
  WithLent(const Message& whole, std::span<const LentArray> lent) : message(whole), arrays(lent) {
    if (std::ranges::is_sorted(arrays, {}, &LentArray::field)) return;
    sorted.assign(lent.begin(), lent.end());
    std::ranges::stable_sort(sorted, {}, &LentArray::field);
    arrays = sorted;
  }

  const Message& message;
  std::span<const LentArray> arrays;  // in the fields' order
  std::vector<LentArray> sorted;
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
    auto lent = whole.arrays.begin();
    const auto choose = [&]<class Slot>(const Field& field, const Slot& slot) {
      if constexpr (std::same_as<Slot, std::monostate>) {
        while (lent != whole.arrays.end() && std::less()(lent->field, &field)) ++lent;
        if (lent != whole.arrays.end() && lent->field == &field) {
          return visit_lent(visit, field, lent->values);
        }
      }
      visit(field, slot);
    };
    detail::DynamicAccess::for_each(choose, whole.message);
  }
};

template <>
struct Traits<Message> {
  template <class Visit, class M>
  NARROWCAST_INLINE static void for_each(const Layout&, Visit&& visit, M& message) {
    detail::DynamicAccess::for_each(visit, message);
  }
};

namespace detail {
namespace {

// Null if `field` is none of them. Records mostly come in the arrays' order, so it starts at
// `next`.
FoundArray* find_apart(std::span<FoundArray> arrays, const Field& field, size_t& next) {
  if (arrays.empty() || !can_stay_in_place(field)) return nullptr;
  for (size_t tries = 0; tries < arrays.size(); ++tries, ++next) {
    if (next == arrays.size()) next = 0;
    if (&arrays[next].field() == &field) return &arrays[next];
  }
  return nullptr;
}

// A Message looks each record's field up, since a sweep over all would not be unrolled.
void read_around(const Layout& layout, Message& message, Bytes body, const Input& input, int depth,
                 Reuse reuse, std::span<FoundArray> arrays) {
  size_t stale = layout.fields.size();  // the fields from this index on are an earlier message's
  if (reuse == Reuse::kReplace) {
    if (&message.layout() != &layout) message = Message(layout);
    message.unknown_fields.clear();
    stale = 0;
  }
  size_t next_array = 0;
  Reader<Message> reader(layout, message, body, input, depth);
  while (!reader.is_done()) {
    const Field* found = layout.find(reader.field_number());
    if (found == nullptr || !reader.is_at(*found)) {
      reader.skip();
      continue;
    }
    const Field& field = *found;
    const size_t index = found - layout.fields.data();
    const bool replaces = index >= stale;
    if (replaces) DynamicAccess::clear(message, std::exchange(stale, index + 1), index);
    reader.set_reuse(replaces ? Reuse::kReplace : Reuse::kMerge);

    if (field.is_number() && !field.is_repeated()) {
      // A number that a closed enum does not name must leave the field as it was.
      std::optional<uint64_t> code;
      const size_t unknown_bytes = message.unknown_fields.size();
      reader(field, code);
      // In an entry, a named one follows. Kept, this one would be written last and hide the entry.
      if (!code && layout.is_map_entry) message.unknown_fields.resize(unknown_bytes);
      if (code) {
        DynamicAccess::engage<uint64_t>(message, field) = *code;
      } else if (replaces) {
        message.clear(field);
      }
    } else if (!field.is_repeated()) {
      if (field.is_text()) {
        reader(field, DynamicAccess::engage<std::string>(message, field));
      } else {
        reader(field, message.mutable_message(field));
      }
    } else if (FoundArray* apart = find_apart(arrays, field, next_array)) {
      std::visit([&](auto& view) { reader(field, view); }, apart->view());
    } else if (field.has_pieces()) {
      Box<PackedArray>& box = DynamicAccess::engage<Box<PackedArray>>(message, field);
      if (box && replaces) *box = PackedArray();
      reader(field, box ? *box : box.emplace());
    } else if (field.is_number()) {
      with_number_type(field, [&]<class T>(T) {
        reader(field, DynamicAccess::engage<std::vector<T>>(message, field));
      });
    } else if (field.is_text()) {
      reader(field, DynamicAccess::engage<std::vector<std::string>>(message, field));
    } else {
      reader(field, DynamicAccess::engage<std::vector<Message>>(message, field));
    }
  }
  DynamicAccess::clear(message, stale, layout.fields.size());
  // An entry without a value stands for an empty message, which may lack a required field.
  if (layout.is_map_entry && layout.fields[1].type == FieldType::kMessage) {
    message.mutable_message(layout.fields[1]);
  }
}

}  // namespace

void read_fields(const Layout& layout, Message& message, Bytes body, const Input& input, int depth,
                 Reuse reuse) {
  read_around(layout, message, body, input, depth, reuse, {});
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
  return detail::measure(message.layout(), WithLent(message, arrays), plan);
}

size_t encode_with(const Message& message, std::span<const LentArray> arrays,
                   const EncodeOptions& options, const std::function<MutableBytes(size_t)>& room) {
  const WithLent whole(message, arrays);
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

void decode_into(Bytes bytes, Message& message, const DecodeOptions& options) {
  detail::decode(message.layout(), message, bytes, options);
}

Message decode_around(const Layout& layout, Bytes bytes, std::span<FoundArray> arrays,
                      const DecodeOptions& options) {
  if (bytes.size() > kMaxMessageBytes) detail::throw_too_large(bytes.size());
  Message message(layout);
  detail::read_around(layout, message, bytes, {bytes.data(), options}, 0, detail::Reuse::kMerge,
                      arrays);
  detail::Finisher finisher{options};
  finisher.finish(layout, message);
  for (FoundArray& array : arrays) {
    if (auto* pieces = std::get_if<ArrayView>(&array.view())) finisher(array.field(), *pieces);
  }
  return message;
}

}  // namespace narrowcast
