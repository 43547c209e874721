// Encoding, in two passes: a Sizer checks and measures the fields, and an Emitter writes them with
// no check of its own. Every length is thus known before its bytes, and nothing is moved.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <variant>
#include <vector>

#include "narrowcast/wire/codec/text.h"
#include "narrowcast/wire/options.h"
#include "narrowcast/wire/record.h"
#include "narrowcast/wire/record_array.h"

namespace narrowcast::detail {

[[noreturn]] void throw_short_buffer(uint64_t needed, size_t room);
// Throws Error if two of `set` are members of one oneof.
void check_oneofs(const Layout& layout, std::span<const Field* const> set);

// The lengths that the Sizer found, in the order in which the Emitter wants them.
class Plan {
 public:
  NARROWCAST_INLINE explicit Plan(const EncodeOptions& options) : options_(options) {}
  Plan(const Plan&) = delete;

  const EncodeOptions& options() const { return options_; }

  NARROWCAST_INLINE size_t reserve() {
    if (count_ == room_) grow();
    return count_++;
  }
  NARROWCAST_INLINE uint64_t set(size_t index, uint64_t length) {
    if (length > kMaxMessageBytes) throw_too_large(length);
    return lengths_[index] = static_cast<uint32_t>(length);
  }
  uint64_t push(uint64_t length) { return set(reserve(), length); }
  NARROWCAST_INLINE uint32_t take() { return lengths_[taken_++]; }

 private:
  static constexpr size_t kInPlace = 256;

  void grow();

  const EncodeOptions& options_;
  size_t count_ = 0;
  size_t taken_ = 0;
  size_t room_ = kInPlace;
  uint32_t* lengths_ = in_place_;
  std::unique_ptr<uint32_t[]> on_heap_;
  uint32_t in_place_[kInPlace];
};

// Repeated ordinary numbers: a byte for each bool, and else as wide as the field's type.
struct NumberList {
  const void* data;  // not needed to measure bools
  size_t count;
};

uint64_t measure_numbers(const Field& field, NumberList list, Plan& plan);
std::byte* emit_numbers(const Field& field, NumberList list, Plan& plan, std::byte* out);
std::byte* emit_numbers(const Field& field, const std::vector<bool>& list, Plan& plan,
                        std::byte* out);
uint64_t measure_array(const Field& field, const PackedView& array);
uint64_t measure_array(const Field& field, const ArraySource& array, Plan& plan);
std::byte* emit_array(const Field& field, const PackedView& array, std::byte* out);
std::byte* emit_array(const Field& field, const ArraySource& array, Plan& plan, std::byte* out);
uint64_t measure_records(const Field& field, const RecordSource& records);
std::byte* emit_records(const Field& field, const RecordSource& records,
                        const EncodeOptions& options, std::byte* out);

NARROWCAST_INLINE constexpr uint64_t delimited_size(const Field& field, uint64_t length) {
  return tag_size(field) + varint_size(length) + length;
}

// An entry of a std::map, as a message that refers to its key and value.
template <class Pair>
NARROWCAST_INLINE auto entry_of(const Pair& pair) {
  return MapEntry<decltype((pair.first)), decltype((pair.second))>{pair.first, pair.second};
}

template <class M>
uint64_t measure_single(const Field& field, const M& message, Plan& plan, int depth);
template <class M>
std::byte* emit_single(const Field& field, const M& message, Plan& plan, std::byte* out);
template <class List>
uint64_t measure_list(const Field& field, const List& list, Plan& plan, int depth);
template <class List>
std::byte* emit_list(const Field& field, const List& list, Plan& plan, std::byte* out);

// Adds up generated code's single numbers, the most that they could take, and all else, each by
// itself. What a caller does not use is never computed.
struct Sizer {
  Plan& plan;
  int depth = 0;
  uint64_t numbers = 0;
  uint64_t most_numbers = 0;
  uint64_t others = 0;
  uint64_t oneofs_seen = 0;  // modulo 64
  bool may_clash = false;

  template <NumberSlot T>
  NARROWCAST_INLINE void operator()(const Field& field, T value) {
    most_numbers += tag_size(field) + kMaxVarintBytes;
    numbers += number_of(field, to_code(value)).record_size;
  }
  NARROWCAST_INLINE void operator()(const Field&, const Number& number) {
    others += number.record_size;
  }
  template <TextSlot T>
  NARROWCAST_INLINE void operator()(const Field& field, const T& text) {
    if (field.label == Label::kImplicit && text.empty()) return;
    check_text(field, text);
    others += delimited_size(field, text.size());
  }
  template <MessageSlot M>
  NARROWCAST_INLINE void operator()(const Field& field, const M& message) {
    others += measure_single(field, message, plan, depth + 1);
  }
  template <OptionalSlot T>
  NARROWCAST_INLINE void operator()(const Field& field, const T& slot) {
    if (!slot.has_value()) return (*this)(field, std::monostate());
    if (field.oneof >= 0) {
      const uint64_t bit = uint64_t{1} << (field.oneof % 64);
      may_clash |= (oneofs_seen & bit) != 0;
      oneofs_seen |= bit;
    }
    (*this)(field, *slot);
  }
  NARROWCAST_INLINE void operator()(const Field& field, std::monostate) {
    if (field.label == Label::kRequired) throw_missing(field);
  }
  template <RepeatedSlot T>
  NARROWCAST_INLINE void operator()(const Field& field, const T& list) {
    if (!list.empty()) others += measure_list(field, list, plan, depth);
  }
  NARROWCAST_INLINE void operator()(const Field& field, const PackedArray& array) {
    others += measure_array(field, array);
  }
  NARROWCAST_INLINE void operator()(const Field& field, const ArraySource& array) {
    others += measure_array(field, array, plan);
  }
  NARROWCAST_INLINE void operator()(const Field& field, const RecordSource& records) {
    others += measure_records(field, records);
  }
};

struct Emitter {
  Plan& plan;
  std::byte* out;

  NARROWCAST_INLINE void varint(uint64_t value) { out = write_varint(value, out); }
  // Two bytes a step, the last step without a branch: a number's length is hard to predict.
  NARROWCAST_INLINE void varint_of_any_length(uint64_t value) {
    for (; value >= 1 << 14; value >>= 14) {
      put(static_cast<uint16_t>((value + (value & ~uint64_t{0x7f})) | 0x8080));
    }
    const uint64_t second = (value + ((1 << 14) - 0x80)) >> 14;  // 1 from 0x80 on
    out[second] = static_cast<std::byte>(value >> 7);
    out[0] = static_cast<std::byte>(value | second << 7);
    out += 1 + second;
  }
  template <class T>
  NARROWCAST_INLINE void put(T bits) {
    store(bits, out);
    out += sizeof(T);
  }
  NARROWCAST_INLINE void head(const Field& field, uint64_t length) {
    varint(make_tag(field.number, WireType::kLength));
    varint(length);
  }
  NARROWCAST_INLINE void value(WireType type, uint64_t on_wire) {
    if (type == WireType::kVarint) return varint_of_any_length(on_wire);
    type == WireType::kFixed32 ? put(static_cast<uint32_t>(on_wire)) : put(on_wire);
  }
  NARROWCAST_INLINE void raw(std::string_view bytes) {
    copy_text(bytes, out);
    out += bytes.size();
  }

  template <NumberSlot T>
  NARROWCAST_INLINE void operator()(const Field& field, T slot) {
    (*this)(field, number_of(field, to_code(slot)));
  }
  NARROWCAST_INLINE void operator()(const Field&, Number number) {
    if (__builtin_expect_with_probability(number.tag == 0, 0, 0.8)) return;
    varint(number.tag);
    value(static_cast<WireType>(number.tag & 7), number.on_wire);
  }
  template <TextSlot T>
  NARROWCAST_INLINE void operator()(const Field& field, const T& slot) {
    const std::string_view text = slot;
    if (field.label == Label::kImplicit && text.empty()) return;
    head(field, text.size());
    raw(text);
  }
  template <MessageSlot M>
  NARROWCAST_INLINE void operator()(const Field& field, const M& message) {
    out = emit_single(field, message, plan, out);
  }
  template <OptionalSlot T>
  NARROWCAST_INLINE void operator()(const Field& field, const T& slot) {
    if (slot.has_value()) (*this)(field, *slot);
  }
  NARROWCAST_INLINE void operator()(const Field&, std::monostate) {}
  template <RepeatedSlot T>
  NARROWCAST_INLINE void operator()(const Field& field, const T& list) {
    if (!list.empty()) out = emit_list(field, list, plan, out);
  }
  NARROWCAST_INLINE void operator()(const Field& field, const PackedArray& array) {
    out = emit_array(field, array, out);
  }
  NARROWCAST_INLINE void operator()(const Field& field, const ArraySource& array) {
    out = emit_array(field, array, plan, out);
  }
  NARROWCAST_INLINE void operator()(const Field& field, const RecordSource& records) {
    out = emit_records(field, records, plan.options(), out);
  }
};

template <class M>
[[gnu::cold]] void check_oneofs_of(const Layout& layout, const M& message) {
  std::vector<const Field*> set;
  const auto note = [&]<class Slot>(const Field& field, const Slot& slot) {
    if constexpr (OptionalSlot<Slot>) {
      if (slot.has_value() && field.oneof >= 0) set.push_back(&field);
    }
  };
  Traits<M>::for_each(layout, note, message);
  check_oneofs(layout, set);
}

template <class M>
NARROWCAST_INLINE Sizer measure_fields(const Layout& layout, const M& message, Plan& plan,
                                       int depth) {
  Sizer sizer{plan, depth};
  Traits<M>::for_each(layout, sizer, message);
  if (sizer.may_clash) check_oneofs_of(layout, message);
  if constexpr (KeepsUnknown<M>) sizer.others += message.unknown_fields.size();
  return sizer;
}

template <class M>
NARROWCAST_INLINE std::byte* emit_fields(const Layout& layout, const M& message, Plan& plan,
                                         std::byte* out) {
  Emitter emitter{plan, out};
  Traits<M>::for_each(layout, emitter, message);
  if constexpr (KeepsUnknown<M>) {
    if (!message.unknown_fields.empty()) [[unlikely]]
      emitter.raw(message.unknown_fields);
  }
  return emitter.out;
}

// These two are inlined, so that the loop over a list makes no call for each message.
template <class M>
NARROWCAST_INLINE uint64_t measure_nested(const Field& field, const M& message, Plan& plan,
                                          int depth, std::optional<uint64_t> index) {
  try {
    if (depth > kMaxNesting) throw_too_deep();
    const size_t place = plan.reserve();
    const Sizer sizer = measure_fields(*field.message, message, plan, depth);
    return delimited_size(field, plan.set(place, sizer.numbers + sizer.others));
  } catch (Error& error) {
    name_element(error, field, index);
    throw;
  }
}

template <class M>
NARROWCAST_INLINE std::byte* emit_nested(const Field& field, const M& message, Plan& plan,
                                         std::byte* out, std::optional<uint64_t> index) {
  try {
    Emitter emitter{plan, out};
    emitter.head(field, plan.take());
    return emit_fields(*field.message, message, plan, emitter.out);
  } catch (Error& error) {
    name_element(error, field, index);
    throw;
  }
}

template <class M>
uint64_t measure_single(const Field& field, const M& message, Plan& plan, int depth) {
  return measure_nested(field, message, plan, depth, {});
}

template <class M>
std::byte* emit_single(const Field& field, const M& message, Plan& plan, std::byte* out) {
  return emit_nested(field, message, plan, out, {});
}

template <class List>
uint64_t measure_list(const Field& field, const List& list, Plan& plan, int depth) {
  using T = typename List::value_type;
  if constexpr (std::same_as<T, bool>) {
    return measure_numbers(field, {nullptr, list.size()}, plan);
  } else if constexpr (NumberSlot<T>) {
    return measure_numbers(field, {list.data(), list.size()}, plan);
  } else {
    Sizer sizer{plan, depth};
    [[maybe_unused]] uint64_t index = 0;
    for (const T& element : list) {
      if constexpr (MapSlot<List>) {
        sizer.others += measure_nested(field, entry_of(element), plan, depth + 1, index++);
      } else if constexpr (MessageSlot<T>) {
        sizer.others += measure_nested(field, element, plan, depth + 1, index++);
      } else {
        at_index(index++, [&] { sizer(field, element); });
      }
    }
    return sizer.others;
  }
}

template <class List>
std::byte* emit_list(const Field& field, const List& list, Plan& plan, std::byte* out) {
  using T = typename List::value_type;
  if constexpr (std::same_as<List, std::vector<bool>>) {
    return emit_numbers(field, list, plan, out);
  } else if constexpr (NumberSlot<T>) {
    return emit_numbers(field, NumberList{list.data(), list.size()}, plan, out);
  } else {
    Emitter emitter{plan, out};
    [[maybe_unused]] uint64_t index = 0;
    for (const T& element : list) {
      if constexpr (MapSlot<List>) {
        emitter.out = emit_nested(field, entry_of(element), plan, emitter.out, index++);
      } else if constexpr (MessageSlot<T>) {
        emitter.out = emit_nested(field, element, plan, emitter.out, index++);
      } else {
        emitter(field, element);
      }
    }
    return emitter.out;
  }
}

template <class M>
NARROWCAST_INLINE size_t measure(const Layout& layout, const M& message, Plan& plan) {
  const Sizer sizer = measure_fields(layout, message, plan, 0);
  const uint64_t size = sizer.numbers + sizer.others;
  if (size > kMaxMessageBytes) throw_too_large(size);
  return size;
}

// For a buffer so tight that the single numbers have to be measured too.
template <class M>
[[gnu::noinline]] void check_room(const Layout& layout, const M& message, uint64_t others,
                                  size_t room) {
  uint64_t size = others;
  const auto add = [&]<class Slot>(const Field& field, const Slot& slot) {
    if constexpr (NumberSlot<Slot>) {
      size += number_of(field, to_code(slot)).record_size;
    } else if constexpr (OptionalSlot<Slot>) {
      if constexpr (NumberSlot<typename Slot::value_type>) {
        if (slot.has_value()) size += number_of(field, to_code(*slot)).record_size;
      }
    }
  };
  Traits<M>::for_each(layout, add, message);
  if (size > kMaxMessageBytes) throw_too_large(size);
  if (size > room) throw_short_buffer(size, room);
}

template <class M>
NARROWCAST_INLINE size_t encode_into(const Layout& layout, const M& message, MutableBytes out,
                                     const EncodeOptions& options) {
  Plan plan(options);
  const Sizer sizer = measure_fields(layout, message, plan, 0);
  const uint64_t most = sizer.most_numbers + sizer.others;
  if (most > out.size() || most > kMaxMessageBytes) [[unlikely]] {
    check_room(layout, message, sizer.others, out.size());
  }
  return emit_fields(layout, message, plan, out.data()) - out.data();
}

template <class M>
NARROWCAST_INLINE std::vector<std::byte> encode(const Layout& layout, const M& message,
                                                const EncodeOptions& options) {
  Plan plan(options);
  std::vector<std::byte> bytes(measure(layout, message, plan));
  emit_fields(layout, message, plan, bytes.data());
  return bytes;
}

}  // namespace narrowcast::detail
