// Runs the codec over a Message.
#include <algorithm>
#include <utility>

#include "narrowcast/wire/codec/kind.h"
#include "narrowcast/wire/codec/read.h"
#include "narrowcast/wire/codec/slot.h"
#include "narrowcast/wire/codec/write.h"
#include "narrowcast/wire/in_place.h"

namespace narrowcast {
namespace {

struct WithLent {
  WithLent(const Message& whole, std::span<const LentArray> lent) : message(whole), arrays(lent) {
    const auto number = [](const LentArray& array) { return array.field->number; };
    if (!std::ranges::is_sorted(arrays, {}, number)) {
      sorted.assign(lent.begin(), lent.end());
      std::ranges::sort(sorted, {}, number);
      arrays = sorted;
    }
    for (uint32_t previous = 0; const LentArray& array : arrays) {
      if (message.has(*array.field) || std::exchange(previous, number(array)) == number(array)) {
        throw Error("the field is given twice").in_field(array.field->name);
      }
    }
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
      const bool is_lent = lent != whole.arrays.end() && lent->field->number == field.number;
      is_lent ? visit_lent(visit, field, lent++->values) : visit(field, slot);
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
    if (arrays[next].field().number == field.number) return &arrays[next];
  }
  return nullptr;
}

NARROWCAST_INLINE void empty_slots(Slot* first, Slot* end) {
  for (; first < end; ++first) {
    if (first->value.index() != 0) first->value = std::monostate();
  }
}

// Reads a single number into its slot.
struct NumberReader {
  Reader<Message>& reader;
  Message& message;
  const Field& field;
  Slot& slot;

  NARROWCAST_INLINE void read(Reuse reuse) const {
    const size_t unknown_bytes = message.unknown_fields.size();
    if (field.type != FieldType::kNarrow && !is_closed_enum(field)) {
      with_kind(field, *this);
    } else if (!read_as(field)) {
      // In an entry, a named one follows. Kept, this one would be written last and hide the entry.
      if (message.layout().is_map_entry) message.unknown_fields.resize(unknown_bytes);
      if (reuse == Reuse::kReplace) empty_slots(&slot, &slot + 1);
    }
    reader.advance();
  }

  template <class K>
  NARROWCAST_INLINE void operator()(K) const {
    read_as(K::kField);
  }

  // False for a number that a closed enum does not name, which leaves the slot as it was.
  NARROWCAST_INLINE bool read_as(const Field& kind) const {
    uint64_t code = 0;
    if (!reader.read_code(field, kind, code)) return false;
    Number& number = DynamicAccess::engage<Number>(message, field, slot);
    number = number_of(field, kind, code);
    return true;
  }
};

// Repeated numbers, an array or dense records. Returns where it stopped. It works on a copy of the
// reader, so that the caller's can stay in registers.
[[gnu::noinline]] const std::byte* read_values(Reader<Message> reader, Message& message,
                                               const Field& field, Reuse reuse, FoundArray* apart) {
  if (apart != nullptr) {
    std::visit([&](auto& view) { reader(field, view); }, apart->view());
  } else if (field.has_pieces()) {
    Box<PackedArray>& box = DynamicAccess::engage<Box<PackedArray>>(message, field);
    if (box && reuse == Reuse::kReplace) clear_slot(*box);
    reader(field, box ? *box : box.emplace());
  } else {
    with_number_type(field, [&]<class T>(T) {
      reader(field, DynamicAccess::engage<std::vector<T>>(message, field));
    });
  }
  return reader.position();
}

// A Message looks each record's field up, since a sweep over all would not be unrolled.
void read_around(const Layout& layout, Message& message, Bytes body, const Input& input, int depth,
                 Reuse reuse, std::span<FoundArray> arrays) {
  if (reuse == Reuse::kReplace) {
    if (&message.layout() != &layout) message = Message(layout);
    message.unknown_fields.clear();
  }
  const bool is_bare = body.empty() && !DynamicAccess::has_slots(message);
  Slot* const slots = is_bare ? nullptr : DynamicAccess::slots_of(message);
  Slot* const end = is_bare ? nullptr : slots + layout.fields.size();
  Slot* stale = reuse == Reuse::kReplace ? slots : end;  // from here on, an earlier message's
  size_t next_array = 0;
  Reader<Message> reader(layout, message, body, input, depth);
  while (!reader.is_done()) {
    const Field* found = layout.find(reader.field_number());
    if (found == nullptr || !reader.is_at(*found)) {
      reader.skip();
      continue;
    }
    const Field& field = *found;
    Slot& slot = slots[found - layout.fields.data()];
    reuse = &slot >= stale ? Reuse::kReplace : Reuse::kMerge;
    if (reuse == Reuse::kReplace) empty_slots(std::exchange(stale, &slot + 1), &slot);
    reader.set_reuse(reuse);

    if (field.is_number() && !field.is_repeated()) {
      NumberReader{reader, message, field, slot}.read(reuse);
    } else if (!field.is_repeated()) {
      if (field.is_text()) {
        reader(field, DynamicAccess::engage<std::string>(message, field, slot));
      } else {
        Box<Message>& box = DynamicAccess::engage<Box<Message>>(message, field, slot);
        reader(field, box ? *box : box.emplace(*field.message));
      }
    } else if (field.is_text()) {
      reader(field, DynamicAccess::engage<std::vector<std::string>>(message, field, slot));
    } else if (field.type == FieldType::kMessage) {
      reader(field, DynamicAccess::engage<std::vector<Message>>(message, field, slot));
    } else {
      FoundArray* apart = find_apart(arrays, field, next_array);
      reader.go_to(read_values(reader, message, field, reuse, apart));
    }
  }
  empty_slots(stale, end);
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
  for (FoundArray& array : arrays) {
    detail::DynamicAccess::index_of(message, array.field());  // refuses another Layout's field
    std::visit([](auto& view) { detail::clear_slot(view); }, array.view());
  }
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
