// Lists of ordinary numbers, which are the same work whatever C++ type holds them.
#include <algorithm>

#include "narrowcast/wire/codec/kind.h"
#include "narrowcast/wire/codec/read.h"
#include "narrowcast/wire/codec/write.h"

namespace narrowcast::detail {
namespace {

// Below this many values, or bytes, a call into pack's SIMD code costs more than it saves.
constexpr size_t kLeastForSimd = 16;

template <class K>
uint64_t code_at(NumberList list, size_t index) {
  using T = typename K::Value;
  return to_code(load<T>(static_cast<const T*>(list.data) + index));
}

template <class K>
NARROWCAST_INLINE void emit_value(NumberList list, size_t index, Emitter& emitter) {
  emitter.value(K::kField.wire_type(), to_wire(K::kField, code_at<K>(list, index)));
}

// A tag's bytes, to be stored or compared at once.
struct TagWord {
  explicit TagWord(uint32_t tag) {
    std::byte bytes[8] = {};
    length = write_varint(tag, bytes) - bytes;
    word = load<uint64_t>(bytes);
  }

  uint64_t word;
  size_t length;
};

template <class K>
void emit_unpacked(const Field& field, NumberList list, Emitter& emitter) {
  const uint32_t tag = make_tag(field.number, K::kField.wire_type());
  const TagWord bytes(tag);
  // While four records remain, they cover whatever a store of eight bytes puts past the tag.
  size_t i = 0;
#pragma GCC unroll 4
  for (; i + 4 <= list.count; ++i) {
    store(bytes.word, emitter.out);
    emitter.out += bytes.length;
    emit_value<K>(list, i, emitter);
  }
  for (; i < list.count; ++i) {
    emitter.varint(tag);
    emit_value<K>(list, i, emitter);
  }
}

// Takes up to `room` records of a fixed size, and returns their count. It may leave some.
template <class T>
size_t take_fixed(Cursor& cursor, TagWord tag, T* out, size_t room) {
  const size_t stride = tag.length + sizeof(T);
  const uint64_t mask = low_mask(static_cast<int>(8 * tag.length));
  // Eight bytes from a record's start may reach into the next one.
  const size_t most = std::min(room, std::max<size_t>(cursor.left() / stride, 1) - 1);
  size_t count = 0;
#pragma GCC unroll 4
  for (; count < most; ++count, cursor.at += stride) {
    if ((load<uint64_t>(cursor.at) & mask) != tag.word) break;
    store(load<T>(cursor.at + tag.length), out + count);
  }
  return count;
}

template <class K>
std::span<const typename K::Value> values_of(NumberList list) {
  return {static_cast<const typename K::Value*>(list.data), list.count};
}

void copy_truths(const void* from, size_t count, void* to) {
  const auto* in = static_cast<const uint8_t*>(from);
  std::transform(in, in + count, static_cast<uint8_t*>(to), [](uint8_t byte) { return byte != 0; });
}

// The standard hides a std::vector<bool>'s bits, and one at a time they take 50 times as long.
// Null where the library does too.
std::byte* bits_of([[maybe_unused]] const std::vector<bool>& list) {
#if defined(__GLIBCXX__) && !defined(_GLIBCXX_DEBUG)
  if (list.size() >= 8 * kLeastForSimd) return reinterpret_cast<std::byte*>(list.begin()._M_p);
#endif
  return nullptr;
}

}  // namespace

uint64_t measure_numbers(const Field& field, NumberList list, Plan& plan) {
  const uint64_t size = with_kind(field, [list]<class K>(K) -> uint64_t {
    if constexpr (K::kHasLongVarints) {
      if (list.count >= kLeastForSimd)
        return varints_size(values_of<K>(list), is_zigzag(K::kField));
      uint64_t sum = 0;
      for (size_t i = 0; i < list.count; ++i) sum += number_size(K::kField, code_at<K>(list, i));
      return sum;
    }
    return list.count * sizeof(typename K::Value);
  });
  if (field.is_packed) return delimited_size(field, plan.push(size));
  return size + list.count * tag_size(field);
}

std::byte* emit_numbers(const Field& field, NumberList list, Plan& plan, std::byte* out) {
  return with_kind(field, [&, list, out]<class K>(K) {
    Emitter emitter{plan, out};
    if (!field.is_packed) {
      emit_unpacked<K>(field, list, emitter);
      return emitter.out;
    }
    const size_t length = plan.take();
    emitter.head(field, length);
    std::byte* const end = emitter.out + length;
    if constexpr (K::kField.type == FieldType::kBool) {
      copy_truths(list.data, length, emitter.out);
    } else if constexpr (!K::kHasLongVarints) {
      emitter.raw({static_cast<const char*>(list.data), length});
    } else if (list.count >= kLeastForSimd) {
      write_varints(values_of<K>(list), is_zigzag(K::kField), {emitter.out, end});
    } else {
      for (size_t i = 0; i < list.count; ++i) emit_value<K>(list, i, emitter);
    }
    return end;
  });
}

std::byte* emit_numbers(const Field& field, const std::vector<bool>& list, Plan& plan,
                        std::byte* out) {
  Emitter emitter{plan, out};
  if (!field.is_packed) {
    for (const bool value : list) emitter(field, value);
    return emitter.out;
  }
  emitter.head(field, plan.take());
  const std::span truths(reinterpret_cast<uint8_t*>(emitter.out), list.size());
  if (const std::byte* bits = bits_of(list)) {
    PackedView(field.format, list.size(), {.payload = {bits, dense_bytes(list.size(), 1)}})
        .unpack(truths, {.threads = 1});
  } else {
    std::ranges::copy(list, truths.begin());
  }
  return emitter.out + list.size();
}

size_t count_packed(const Field& field, Bytes payload, const std::byte* origin) {
  if (const size_t size = fixed_size(field)) {
    const std::byte* end = payload.data() + payload.size();
    const size_t rest = payload.size() % size;
    if (rest != 0) throw_cut_off(&field, size, end - rest, end, origin);
    return payload.size() / size;
  }
  const bool ends_whole = payload.empty() || payload.back() < std::byte{0x80};
  if (ends_whole && payload.size() >= kLeastForSimd && !is_closed_enum(field)) {
    return count_varints(payload);
  }
  size_t count = 0;
  for (Cursor cursor(payload, origin); cursor.left() != 0;) {
    count += is_unnamed(field, cursor.varint(&field)) ? 0 : 1;
  }
  return count;
}

void read_packed(const Field& field, Bytes payload, const std::byte* origin, void* out,
                 size_t count) {
  with_kind(field, [&, out, count]<class K>(K) {
    using T = typename K::Value;
    T* const values = static_cast<T*>(out);
    if constexpr (K::kHasLongVarints) {
      try {
        if (count >= kLeastForSimd) {
          return read_varints(payload, is_zigzag(K::kField), std::span(values, count));
        }
      } catch (Error& error) {
        error.shift(0, payload.data() - origin).in_field(field.name);
        throw;
      }
    } else if constexpr (K::kField.type != FieldType::kBool) {
      return copy_text(text_of(payload), out);
    } else if (count == payload.size()) {
      return copy_truths(payload.data(), count, out);
    }
    Cursor cursor(payload, origin);
    for (size_t i = 0; i < count; ++i) {
      store(from_code<T>(from_wire(K::kField, cursor.varint(&field))), values + i);
    }
  });
}

Parsed read_unpacked(const Field& field, Bytes rest, const std::byte* origin, void* out,
                     size_t room) {
  return with_kind(field, [&field, rest, origin, out, room]<class K>(K) {
    using T = typename K::Value;
    const uint32_t tag = make_tag(field.number, K::kField.wire_type());
    Cursor cursor(rest, origin);
    T* const values = static_cast<T*>(out);
    size_t count = 0;
    do {
      const uint64_t value = cursor.number(K::kField.wire_type(), &field);
      store(from_code<T>(from_wire(K::kField, value)), values + count++);
      if constexpr (fixed_size(K::kField) != 0) {
        count += take_fixed(cursor, TagWord(tag), values + count, room - count);
      }
    } while (count < room && cursor.take_short_tag(tag));
    return Parsed{cursor.at, count};
  });
}

void read_packed(const Field& field, Bytes payload, const std::byte* origin,
                 std::vector<bool>& list, size_t first) {
  std::byte* const bits = first == 0 && list.size() == payload.size() ? bits_of(list) : nullptr;
  if (bits != nullptr) {
    pack_into({payload.data(), DType::kUint8, payload.size()}, field.format,
              {.payload = {bits, dense_bytes(list.size(), 1)}},
              {.overflow = Overflow::kSaturate, .threads = 1});
    return;
  }
  Cursor cursor(payload, origin);
  std::generate(list.begin() + static_cast<ptrdiff_t>(first), list.end(),
                [&] { return cursor.varint(&field) != 0; });
}

}  // namespace narrowcast::detail
