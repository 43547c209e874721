// Layout: a resolved message type as plain data. Generated code holds Layouts as constants, and a
// Schema builds them at run time. A Layout owns nothing that it points to.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "narrowcast/number/format.h"
#include "narrowcast/pack/packed_view.h"

namespace narrowcast {

inline constexpr uint64_t kMaxMessageBytes = 0x7fffffff;
inline constexpr int kMaxNesting = 100;

enum class WireType : uint8_t { kVarint, kFixed64, kLength, kStartGroup, kEndGroup, kFixed32 };

enum class FieldType : uint8_t {
  kInt32,
  kInt64,
  kUint32,
  kUint64,
  kSint32,
  kSint64,
  kBool,
  kEnum,
  kNarrow,  // one narrow value
  kFixed32,
  kSfixed32,
  kFloat,
  kFixed64,
  kSfixed64,
  kDouble,
  kString,
  kBytes,
  kMessage,
  kArray,    // a repeated narrow type
  kRecords,  // a repeated message, dense; see dense_record.h
};

enum class Label : uint8_t {
  kImplicit,  // proto3's plain field: zero is not written
  kOptional,  // it is known whether it was set; so it is for messages and members of a oneof
  kRequired,
  kRepeated,  // also maps and arrays
};

// The indices of a long list's entries, in a stable order of one key. Without them a search is
// linear.
using Order = std::span<const uint32_t>;

struct EnumValue {
  std::string_view name;
  int32_t number = 0;
};

struct EnumLayout {
  std::string_view name;              // with its package
  std::span<const EnumValue> values;  // as declared
  bool is_closed = false;             // proto2: a number without a name is an unknown field
  Order by_number{};
  Order by_name{};

  // Null if there is none. Of aliases, it is the first.
  const EnumValue* find(int32_t number) const;
  const EnumValue* find(std::string_view value_name) const;

  bool names(int32_t number) const {
    const auto index = static_cast<uint32_t>(number);
    return (index < values.size() && values[index].number == number) || find(number) != nullptr;
  }
};

enum class Cast : uint8_t { kNone, kFloat32, kInt32 };

// How hardware presents a field. Nothing on the wire depends on it.
struct Port {
  uint32_t lanes = 0;               // 0: enough for the bus
  std::optional<uint32_t> depth{};  // of its FIFO, in bus words
  bool has_shape = false;
  bool is_ram = false;
  Cast cast = Cast::kNone;

  friend constexpr bool operator==(const Port&, const Port&) = default;
};

struct Layout;

struct Field {
  std::string_view name;
  std::string_view json_name;
  uint32_t number = 0;
  FieldType type = FieldType::kInt32;
  Label label = Label::kImplicit;
  // Of every number, ordinary ones too: a bool is ap_uint<1> and an enum is ap_int<32>.
  Format format{};
  bool is_packed = false;    // how repeated ordinary numbers are written; both forms are read
  bool checks_utf8 = false;  // proto3's strings
  int oneof = -1;            // an index into Layout::oneofs
  const Layout* message = nullptr;  // also of dense records
  const EnumLayout* enumeration = nullptr;

  // What an absent field reads as: a code of `format`, or a string's bytes.
  uint64_t default_code = 0;
  std::string_view default_text{};

  // The schema's choices for narrow types.
  Encoding encoding = Encoding::kDense;
  Overflow overflow = Overflow::kError;
  std::optional<double> max_error{};

  Port port{};

  constexpr bool is_repeated() const { return label == Label::kRepeated; }
  constexpr bool is_number() const { return type <= FieldType::kDouble; }
  constexpr bool is_text() const { return type == FieldType::kString || type == FieldType::kBytes; }
  constexpr bool is_array() const { return type == FieldType::kArray; }
  constexpr bool is_records() const { return type == FieldType::kRecords; }
  constexpr bool has_pieces() const { return is_array() || is_records(); }
  constexpr bool is_map() const;

  // Of one element.
  constexpr WireType wire_type() const {
    if (type <= FieldType::kNarrow) return WireType::kVarint;
    if (type <= FieldType::kFloat) return WireType::kFixed32;
    return type <= FieldType::kDouble ? WireType::kFixed64 : WireType::kLength;
  }
};

// Groups and extensions are not among the fields: they pass through as unknown ones.
struct Layout {
  std::string_view name;          // with its package: "survey.Tile"
  std::span<const Field> fields;  // by rising number
  std::span<const std::string_view> oneofs;
  bool is_map_entry = false;  // fields[0] is the key and fields[1] the value
  // Whether it or any message below it has an array or a required field, which can be judged only
  // when the whole message has been read.
  bool needs_finish = false;
  Order by_name{};
  Order by_json_name{};

  // Null if there is none.
  const Field* find(uint32_t number) const {
    const bool is_in_turn = number - 1 < fields.size() && fields[number - 1].number == number;
    return is_in_turn ? &fields[number - 1] : search(number);
  }
  const Field* find(std::string_view field_name) const;
  const Field* find_json(std::string_view json_name) const;
  // Throws an Error that lists the fields.
  const Field& field(std::string_view field_name) const;

 private:
  const Field* search(uint32_t number) const;
};

constexpr bool Field::is_map() const {
  return type == FieldType::kMessage && message->is_map_entry;
}

// The Format of an ordinary number.
constexpr Format format_of(FieldType type) {
  switch (type) {
    case FieldType::kBool: return Format::integer(1, false);
    case FieldType::kFloat: return format_of(DType::kFloat32);
    case FieldType::kDouble: return format_of(DType::kFloat64);
    case FieldType::kUint32:
    case FieldType::kFixed32: return Format::integer(32, false);
    case FieldType::kUint64:
    case FieldType::kFixed64: return Format::integer(64, false);
    case FieldType::kInt64:
    case FieldType::kSint64:
    case FieldType::kSfixed64: return Format::integer(64, true);
    default: return Format::integer(32, true);
  }
}

// As a schema spells it, without "repeated": "sint32", "ap_int<5>", "map<string, survey.Hit>".
std::string type_name(const Field& field);
// The same with "repeated" where a schema has it.
std::string declared_type(const Field& field);

}  // namespace narrowcast
