// Decoding. A message's fields are tried in order of their numbers, which is how nearly all writers
// put them, so that one sweep with a well-predicted comparison each reads the whole message.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "narrowcast/wire/array_view.h"
#include "narrowcast/wire/codec/cursor.h"
#include "narrowcast/wire/codec/text.h"
#include "narrowcast/wire/options.h"
#include "narrowcast/wire/record_array.h"

namespace narrowcast {

template <class T>
class Repeated;

namespace detail {

struct Input {
  const std::byte* origin;
  const DecodeOptions& options;
  bool is_checked = false;  // a view's element is read again, so what lies within it is sound
};

[[noreturn]] void throw_wrong_room(const Field* field, uint64_t count, uint64_t room);
[[noreturn]] void throw_outside_type(const Field& field, uint64_t varint, uint64_t offset);

// Adds the first record of `rest` to `unknown`, if that is not null, and returns its end.
const std::byte* skip_record(Bytes rest, const std::byte* origin, int depth, std::string* unknown);
void keep_varint(const Field& field, uint64_t value, std::string* unknown);
// Whether `entry` is of a map whose values are a closed enum, and has one without a name.
bool has_unnamed_value(const Field& field, Bytes entry, const std::byte* origin, int depth);
// How many numbers a packed record holds. Its varints are not yet known to be short enough.
size_t count_packed(const Field& field, Bytes payload, const std::byte* origin);
// Reads that many, as a NumberList has them; or into the end of a list, from `first` on.
void read_packed(const Field& field, Bytes payload, const std::byte* origin, void* out,
                 size_t count);
void read_packed(const Field& field, Bytes payload, const std::byte* origin,
                 std::vector<bool>& list, size_t first);
// Reads the value at the start of `rest`, and those of the records of `field` that follow it, up to
// `room` in all. Returns their end and their count.
Parsed read_unpacked(const Field& field, Bytes rest, const std::byte* origin, void* out,
                     size_t room);

// An owning message collects the pieces of an array in an ArrayView, which its slot keeps as its
// owner until finish_array joins them.
ArrayView& pieces_of(PackedArray& slot);
inline ArrayView& pieces_of(ArrayView& slot) { return slot; }
void finish_array(const Field& field, PackedArray& slot, const DecodeOptions& options);

// Puts a packed record's numbers after the first `kept` of `list`, in place of any others.
template <class T>
void append_packed(const Field& field, Bytes payload, const std::byte* origin, std::vector<T>& list,
                   size_t kept, std::string* unknown) {
  if (!is_closed_enum(field)) {
    list.resize(kept + count_packed(field, payload, origin));
    if constexpr (std::same_as<T, bool>) {
      return read_packed(field, payload, origin, list, kept);
    } else {
      return read_packed(field, payload, origin, list.data() + kept, list.size() - kept);
    }
  }
  list.resize(kept);
  for (Cursor cursor(payload, origin); cursor.left() != 0;) {
    const uint64_t value = cursor.varint(&field);
    if (is_unnamed(field, value)) {
      keep_varint(field, value, unknown);
    } else {
      list.push_back(from_code<T>(from_wire(field, value)));
    }
  }
}

// The same for unpacked records, of which it takes a batch. Returns their end.
template <class T>
[[gnu::noinline]] const std::byte* append_unpacked(const Field& field, Bytes rest,
                                                   const std::byte* origin, std::vector<T>& list) {
  T batch[256];
  const auto [next, count] = read_unpacked(field, rest, origin, batch, std::size(batch));
  list.insert(list.end(), batch, batch + count);
  return next;
}

// A message that is decoded again keeps its lists and the messages within it, and reads over them.
// They are stale until the reader comes to their fields.
enum class Reuse : bool { kMerge, kReplace };

template <class Slot>
concept ReusedSlot = kIsInstance<Slot, std::vector> ||
                     (OptionalSlot<Slot> && KeepsUnknown<typename Slot::value_type>);

// Keeps the memory of a string or a vector.
template <class Slot>
NARROWCAST_INLINE void clear_slot(Slot& slot) {
  if constexpr (requires { slot.clear(); }) {
    slot.clear();
  } else if constexpr (OptionalSlot<Slot>) {
    slot.reset();
  } else if constexpr (NumberSlot<Slot>) {
    slot = Slot();
  } else {
    Slot empty;  // Slot() would also zero all the room for a shape
    slot = std::move(empty);
  }
}

struct Clearer {
  template <class Slot>
  NARROWCAST_INLINE void operator()(const Field&, Slot& slot) const {
    if constexpr (!ReusedSlot<Slot>) clear_slot(slot);
  }
};

template <class M>
void add_message(std::vector<M>& list, const Layout& layout) {
  if constexpr (std::same_as<M, Message>) {
    list.emplace_back(layout);
  } else {
    list.emplace_back();
  }
}

template <class M>
void clear_oneof(const Layout& layout, M& message, int oneof) {
  const auto clear = [oneof]<class Slot>(const Field& field, Slot& slot) {
    if constexpr (OptionalSlot<Slot>) {
      if (field.oneof == oneof) slot.reset();
    }
  };
  Traits<M>::for_each(layout, clear, message);
}

template <class M>
void read_nested(const Field& field, M& message, Bytes body, const Input& input, int depth,
                 const std::optional<uint64_t>& index = {}, Reuse reuse = Reuse::kMerge);

// Reads the records of one message body into the slots of `message`.
template <class M>
class Reader {
 public:
  NARROWCAST_INLINE Reader(const Layout& layout, M& message, Bytes body, const Input& input,
                           int depth)
      : layout_(layout),
        message_(message),
        input_(input),
        depth_(depth),
        cursor_(body, input.origin) {
    advance();
  }

  NARROWCAST_INLINE bool is_done() const { return tag_ == Cursor::kEnd; }
  NARROWCAST_INLINE uint32_t field_number() const { return static_cast<uint32_t>(tag_ >> 3); }
  NARROWCAST_INLINE const std::byte* position() const { return record_; }

  NARROWCAST_INLINE bool is_at(const Field& field) const {
    return tag_ == make_tag(field.number, field.wire_type()) ||
           (field.is_repeated() && tag_ == make_tag(field.number, WireType::kLength));
  }

  // Of the slots that are visited from now on.
  NARROWCAST_INLINE void set_reuse(Reuse reuse) { reuse_ = reuse; }

  // Reads the next records, if they are of `field`.
  template <class Slot>
  NARROWCAST_INLINE void operator()(const Field& field, Slot& slot) {
    if (!__builtin_expect_with_probability(is_at(field), 1, 0.9)) {
      if constexpr (ReusedSlot<Slot>) {
        if (reuse_ == Reuse::kReplace) clear_slot(slot);
      }
    } else if constexpr (kIsInstance<Slot, std::vector>) {
      read_run(field, slot, reuse_ == Reuse::kReplace ? 0 : slot.size());
    } else {
      do {
        read(field, slot);
        advance();
      } while (field.is_repeated() && is_at(field));
    }
  }

  // The value of the record at hand; false for a number that a closed enum does not name. `kind` is
  // as in number_of.
  NARROWCAST_INLINE bool read_code(const Field& field, const Field& kind, uint64_t& code) {
    const std::byte* start = cursor_.at;
    const uint64_t value = cursor_.number(kind.wire_type(), &field);
    if (kind.type == FieldType::kNarrow && value > kind.format.code_mask()) {
      throw_outside_type(field, value, start - input_.origin);
    }
    code = from_wire(kind, value);
    if (!is_unnamed(kind, value)) return true;
    keep_varint(field, value, unknown());
    return false;
  }

  NARROWCAST_INLINE void advance() {
    record_ = cursor_.at;
    tag_ = cursor_.tag();
  }
  NARROWCAST_INLINE void go_to(const std::byte* record) {
    cursor_.at = record;
    advance();
  }
  NARROWCAST_INLINE void skip() {
    go_to(skip_record({record_, cursor_.end}, input_.origin, depth_, unknown()));
  }

 private:
  static constexpr size_t kLeastForBatches = 16;

  NARROWCAST_INLINE std::string* unknown() {
    if constexpr (KeepsUnknown<M>) return &message_.unknown_fields;
    return nullptr;
  }

  NARROWCAST_INLINE Bytes record() const { return {record_, cursor_.at}; }
  NARROWCAST_INLINE bool is_packed() const {
    return static_cast<WireType>(tag_ & 7) == WireType::kLength;
  }

  // The value in `slot`, which is made present if it can be absent.
  template <class Slot>
  NARROWCAST_INLINE auto& engage(const Field& field, Slot& slot) {
    if constexpr (OptionalSlot<Slot>) {
      if (!slot.has_value()) {
        // A Message sees to its oneofs itself.
        if constexpr (!std::same_as<M, Message>) {
          if (field.oneof >= 0) clear_oneof(layout_, message_, field.oneof);
        }
        slot.emplace();
      }
      return *slot;
    } else {
      return slot;
    }
  }

  NARROWCAST_INLINE std::string_view read_text(const Field& field) {
    const std::string_view text = text_of(cursor_.delimited(&field));
    check_text(field, text, input_.origin);
    return text;
  }

  // False for a map's entry that belongs among the unknown fields.
  NARROWCAST_INLINE bool read_body(const Field& field, Bytes& body) {
    body = cursor_.delimited(&field);
    if (!field.is_map() || !has_unnamed_value(field, body, input_.origin, depth_ + 1)) return true;
    skip_record(record(), input_.origin, depth_, unknown());
    return false;
  }

  // A single field, with or without presence.
  template <class Slot>
  NARROWCAST_INLINE void read(const Field& field, Slot& slot) {
    using T = std::remove_reference_t<decltype(engage(field, slot))>;
    if constexpr (NumberSlot<T>) {
      uint64_t code = 0;
      if (read_code(field, field, code)) engage(field, slot) = from_code<T>(code);
    } else if constexpr (TextSlot<T>) {
      const std::string_view text = read_text(field);
      assign_text(text, engage(field, slot));
    } else {
      const Bytes body = cursor_.delimited(&field);
      read_nested(field, engage(field, slot), body, input_, depth_ + 1, {}, reuse_);
    }
  }

  // These two read one or more records, after the first `count` elements of `list`.
  template <NumberSlot T>
  NARROWCAST_INLINE void read_run(const Field& field, std::vector<T>& list, size_t count) {
    do {
      if (is_packed()) {
        append_packed(field, cursor_.delimited(&field), input_.origin, list, count, unknown());
      } else {
        list.resize(count);
        do {
          if (list.size() >= kLeastForBatches && !is_closed_enum(field)) {
            cursor_.at = append_unpacked(field, {cursor_.at, cursor_.end}, input_.origin, list);
          } else if (uint64_t code = 0; read_code(field, field, code)) {
            list.push_back(from_code<T>(code));
          }
        } while (cursor_.take_short_tag(make_tag(field.number, field.wire_type())));
      }
      count = list.size();
      advance();
    } while (is_at(field));
  }

  template <class T>
  NARROWCAST_INLINE void read_run(const Field& field, std::vector<T>& list, size_t count) {
    const size_t stale_end = list.size();
    do {
      if constexpr (TextSlot<T>) {
        const std::string_view text = read_text(field);
        count < stale_end ? assign_text(text, list[count]) : void(list.emplace_back(text));
        ++count;
      } else if (Bytes body; read_body(field, body)) {
        const Reuse reuse = count < stale_end ? Reuse::kReplace : Reuse::kMerge;
        if (reuse == Reuse::kMerge) add_message(list, *field.message);
        read_nested(field, list[count], body, input_, depth_ + 1, count, reuse);
        ++count;
      }
      advance();
    } while (is_at(field));
    for (; count < stale_end; ++count) list.pop_back();
  }

  template <MapSlot Map>
  NARROWCAST_INLINE void read(const Field& field, Map& map) {
    if (Bytes body; read_body(field, body)) {
      MapEntry<typename Map::key_type, typename Map::mapped_type> entry;
      read_nested(field, entry, body, input_, depth_ + 1, map.size());
      map.insert_or_assign(map.end(), std::move(entry.key), std::move(entry.value));
    }
  }

  // A view only counts the elements, and checks those that could be unsound.
  template <class T>
  NARROWCAST_INLINE void read(const Field& field, Repeated<T>& list) {
    size_t count = 1;
    if constexpr (NumberSlot<T>) {
      uint64_t code = 0;
      count = is_packed() ? count_packed(field, cursor_.delimited(&field), input_.origin)
                          : read_code(field, field, code);
    } else if constexpr (TextSlot<T>) {
      read_text(field);
    } else if (Bytes body; !read_body(field, body)) {
      count = 0;
    } else if (!input_.is_checked) {
      T element{};
      read_nested(field, element, body, input_, depth_ + 1, list.size());
    }
    list.records_.add(field, record(), cursor_.end, input_.origin);
    list.size_ += count;
  }

  template <class Array>
    requires std::same_as<Array, PackedArray> || std::same_as<Array, ArrayView>
  NARROWCAST_INLINE void read(const Field& field, Array& array) {
    const Bytes body = cursor_.delimited(&field);
    pieces_of(array).add(field, {field.number, WireType::kLength, 0, body, record()}, cursor_.end,
                         input_.origin, depth_);
  }

  template <RecordsSlot Slot>
  NARROWCAST_INLINE void read(const Field& field, Slot& records) {
    read(field, RecordAccess::pieces(records));
  }

  const Layout& layout_;
  M& message_;
  const Input& input_;
  int depth_;
  Cursor cursor_;
  const std::byte* record_ = nullptr;
  uint64_t tag_ = 0;
  Reuse reuse_ = Reuse::kMerge;
};

template <class M>
NARROWCAST_INLINE void read_fields(const Layout& layout, M& message, Bytes body, const Input& input,
                                   int depth, Reuse reuse) {
  if (reuse == Reuse::kReplace) {
    Traits<M>::for_each(layout, Clearer(), message);
    if constexpr (KeepsUnknown<M>) message.unknown_fields.clear();
  }
  Reader<M> reader(layout, message, body, input, depth);
  reader.set_reuse(reuse);
  do {
    const std::byte* before = reader.position();
    Traits<M>::for_each(layout, reader, message);
    reader.set_reuse(Reuse::kMerge);
    if (!reader.is_done() && reader.position() == before) reader.skip();
  } while (!reader.is_done());
}

void read_fields(const Layout& layout, Message& message, Bytes body, const Input& input, int depth,
                 Reuse reuse);

// Any later record may merge into a single message, so its arrays and required fields are judged
// only when the outermost message, or the element of a repeated field, has been read.
struct Finisher {
  const DecodeOptions& options;

  template <class M>
  NARROWCAST_INLINE void finish(const Layout& layout, M& message) {
    if (layout.needs_finish) Traits<M>::for_each(layout, *this, message);
  }

  template <class Slot>
  void operator()(const Field& field, Slot& slot) {
    if constexpr (std::same_as<Slot, PackedArray>) {
      finish_array(field, slot, options);
    } else if constexpr (std::same_as<Slot, ArrayView>) {
      slot.finish(field);
    } else if constexpr (RecordsSlot<Slot>) {
      RecordAccess::finish(field, slot, options);
    } else if constexpr (OptionalSlot<Slot>) {
      if (slot.has_value()) return (*this)(field, *slot);
      if (field.label == Label::kRequired) throw_missing(field);
    } else if constexpr (std::same_as<Slot, std::monostate>) {
      if (field.label == Label::kRequired) throw_missing(field);
    } else if constexpr (MessageSlot<Slot>) {
      try {
        finish(*field.message, slot);
      } catch (Error& error) {
        name_element(error, field, {});
        throw;
      }
    }
  }
};

template <class M>
void read_nested(const Field& field, M& message, Bytes body, const Input& input, int depth,
                 const std::optional<uint64_t>& index, Reuse reuse) {
  try {
    if (depth > kMaxNesting) throw_too_deep_at(body.data() - input.origin);
    read_fields(*field.message, message, body, input, depth, reuse);
    if (field.is_repeated()) Finisher{input.options}.finish(*field.message, message);
  } catch (Error& error) {
    name_element(error, field, index);
    throw;
  }
}

// In place of what `message` holds.
template <class M>
NARROWCAST_INLINE void decode(const Layout& layout, M& message, Bytes bytes,
                              const DecodeOptions& options) {
  if (bytes.size() > kMaxMessageBytes) throw_too_large(bytes.size());
  read_fields(layout, message, bytes, Input{bytes.data(), options}, 0, Reuse::kReplace);
  Finisher{options}.finish(layout, message);
}

}  // namespace detail
}  // namespace narrowcast
