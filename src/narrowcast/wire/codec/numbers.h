// Numbers on their way between a slot, a code of the field's Format, and the wire.
#pragma once

#include <cstdint>
#include <cstring>
#include <type_traits>

#include "narrowcast/pack/varint.h"
#include "narrowcast/wire/codec/traits.h"
#include "narrowcast/wire/record.h"

namespace narrowcast::detail {

template <class T>
using BitsOf = std::conditional_t<sizeof(T) == 1, uint8_t,
                                  std::conditional_t<sizeof(T) == 4, uint32_t, uint64_t>>;

template <NumberSlot T>
NARROWCAST_INLINE constexpr uint64_t to_code(T value) {
  if constexpr (NarrowSlot<T>) {
    return value.code();
  } else {
    return bits_as<BitsOf<T>>(value);
  }
}

template <NumberSlot T>
NARROWCAST_INLINE constexpr T from_code(uint64_t code) {
  if constexpr (NarrowSlot<T>) {
    return T::from_code(code);
  } else {
    return bits_as<T>(static_cast<BitsOf<T>>(code));
  }
}

NARROWCAST_INLINE constexpr bool is_zigzag(const Field& field) {
  return field.type == FieldType::kSint32 || field.type == FieldType::kSint64 ||
         (field.type == FieldType::kNarrow && field.format.is_signed_linear());
}

NARROWCAST_INLINE constexpr uint64_t to_wire(const Field& field, uint64_t code) {
  if (field.type == FieldType::kBool) return code != 0 ? 1 : 0;
  if (is_zigzag(field)) return zigzag(sign_extend(code, field.format.width));
  const bool is_int32 = field.type == FieldType::kInt32 || field.type == FieldType::kEnum;
  return is_int32 ? static_cast<uint64_t>(sign_extend(code, 32)) : code;
}

// As in protobuf, a varint that is too wide for the field is cut short.
NARROWCAST_INLINE constexpr uint64_t from_wire(const Field& field, uint64_t value) {
  if (field.type == FieldType::kBool) return value != 0 ? 1 : 0;
  const uint64_t mask = field.format.code_mask();
  return is_zigzag(field) ? static_cast<uint64_t>(unzigzag(value & mask)) & mask : value & mask;
}

// 0 for a varint.
NARROWCAST_INLINE constexpr size_t fixed_size(const Field& field) {
  return field.type <= FieldType::kNarrow ? 0 : field.format.width / 8U;
}

NARROWCAST_INLINE constexpr size_t tag_size(const Field& field) {
  return field.number < 16 ? 1 : varint_size(field.number << 3);
}

// Without its tag.
NARROWCAST_INLINE constexpr size_t number_size(const Field& field, uint64_t code) {
  return fixed_size(field) != 0 ? fixed_size(field) : varint_size(to_wire(field, code));
}

// A single number, and all that writing it needs to know of its field.
struct Number {
  uint64_t code = 0;
  uint64_t on_wire = 0;
  uint32_t tag = 0;  // this and the size are 0 for a number that is not written
  uint32_t record_size = 0;

  bool operator==(const Number& other) const { return code == other.code; }
};

// `kind` is `field`, or a constant that stands in for it; see kind.h.
NARROWCAST_INLINE constexpr Number number_of(const Field& field, const Field& kind, uint64_t code) {
  if (field.label == Label::kImplicit && code == 0) return {};
  return {code, to_wire(kind, code), make_tag(field.number, kind.wire_type()),
          static_cast<uint32_t>(tag_size(field) + number_size(kind, code))};
}
NARROWCAST_INLINE constexpr Number number_of(const Field& field, uint64_t code) {
  return number_of(field, field, code);
}

NARROWCAST_INLINE constexpr bool is_closed_enum(const Field& field) {
  return field.type == FieldType::kEnum && field.enumeration->is_closed;
}

// Whether protobuf would put this number among the unknown fields.
NARROWCAST_INLINE bool is_unnamed(const Field& field, uint64_t value) {
  return is_closed_enum(field) && !field.enumeration->names(static_cast<int32_t>(value));
}

template <class T>
NARROWCAST_INLINE T load(const void* from) {
  T value;
  std::memcpy(&value, from, sizeof(T));
  return value;
}

template <class T>
NARROWCAST_INLINE void store(T value, void* to) {
  std::memcpy(to, &value, sizeof(T));
}

}  // namespace narrowcast::detail
