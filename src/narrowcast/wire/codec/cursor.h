// Cursor: reads tags and values from the body of one message, and refuses what protobuf refuses.
#pragma once

#include <cstddef>
#include <cstdint>

#include "narrowcast/wire/codec/numbers.h"
#include "narrowcast/wire/record.h"

namespace narrowcast::detail {

// A value and the byte after it. The cursor's slow paths return these, and take no reference to it,
// so that it can stay in registers.
struct Parsed {
  const std::byte* next;
  uint64_t value;
};

// Each throws an Error that names `field`, if it is not null.
Parsed parse_long_tag(const std::byte* at, const std::byte* end, const std::byte* origin);
Parsed parse_length(const Field* field, const std::byte* at, const std::byte* end,
                    const std::byte* origin);
[[noreturn]] void throw_varint(const Field* field, const std::byte* at, const std::byte* end,
                               const std::byte* origin);
[[noreturn]] void throw_cut_off(const Field* field, uint64_t needed, const std::byte* at,
                                const std::byte* end, const std::byte* origin);

struct Cursor {
  static constexpr uint64_t kEnd = ~uint64_t{0};

  const std::byte* at;
  const std::byte* end;
  const std::byte* origin;  // of the outermost message

  NARROWCAST_INLINE Cursor(Bytes bytes, const std::byte* origin)
      : at(bytes.data()), end(bytes.data() + bytes.size()), origin(origin) {}

  NARROWCAST_INLINE size_t left() const { return end - at; }

  // kEnd after the last record.
  NARROWCAST_INLINE uint64_t tag() {
    if (at == end) return kEnd;
    const auto first = static_cast<uint64_t>(*at);
    if (__builtin_expect(first < 0x80, 1)) return take({at + 1, first});
    return take(parse_long_tag(at, end, origin));
  }

  // Takes `tag` if that comes next, written in one byte or two.
  NARROWCAST_INLINE bool take_short_tag(uint64_t tag) {
    if (left() < 2) return false;
    const bool is_next =
        tag < 0x80 ? static_cast<uint64_t>(*at) == tag
                   : load<uint16_t>(at) == (tag >> 7 << 8 | (tag & 0x7f) | 0x80) && tag < 1 << 14;
    if (is_next) at += tag < 0x80 ? 1 : 2;
    return is_next;
  }

  NARROWCAST_INLINE uint64_t varint(const Field* field) {
    uint64_t value = 0;
    const std::byte* next = read_varint(at, end, value);
    if (next == nullptr) throw_varint(field, at, end, origin);
    at = next;
    return value;
  }

  template <class T>
  NARROWCAST_INLINE T fixed(const Field* field) {
    if (left() < sizeof(T)) throw_cut_off(field, sizeof(T), at, end, origin);
    at += sizeof(T);
    return load<T>(at - sizeof(T));
  }

  // As it stands on the wire.
  NARROWCAST_INLINE uint64_t number(WireType type, const Field* field) {
    if (type == WireType::kVarint) return varint(field);
    return type == WireType::kFixed32 ? fixed<uint32_t>(field) : fixed<uint64_t>(field);
  }

  NARROWCAST_INLINE Bytes delimited(const Field* field) {
    const uint64_t first = at != end ? static_cast<uint64_t>(*at) : kEnd;
    const size_t length = take(__builtin_expect(first < 0x80 && first < left(), 1)
                                   ? Parsed{at + 1, first}
                                   : parse_length(field, at, end, origin));
    at += length;
    return {at - length, length};
  }

 private:
  NARROWCAST_INLINE uint64_t take(Parsed parsed) {
    at = parsed.next;
    return parsed.value;
  }
};

}  // namespace narrowcast::detail
