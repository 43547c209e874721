// Ordinary arrays as users' files hold them.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "narrowcast/pack/array_ref.h"
#include "narrowcast/wire/file/file_array.h"
#include "narrowcast/wire/file/mapping.h"

namespace narrowcast::io {

// One item of a file's array. An item of several numbers is a last axis of the array's values.
struct ItemType {
  enum class Kind : uint8_t {
    kNumber,
    kBool,        // a uint8 of 0 or 1
    kComplex,     // the real and the imaginary part
    kText,        // characters, padded with zeros: code points as uint32, or bytes as uint8
    kStructured,  // the bytes of a NumPy record, as uint8; see structured.h
  };

  DType dtype = DType::kFloat32;
  Kind kind = Kind::kNumber;
  std::optional<Format> narrow;  // if set, each item is a code of this, such as float8_e5m2

  bool has_own_axis() const { return kind >= Kind::kComplex; }
  bool is_beyond_numpy() const { return narrow || dtype == DType::kBfloat16; }
  bool operator==(const ItemType&) const = default;
};

// NumPy's names: those of DType, "bool", "complex64" and "complex128". Text is "str". Narrow
// types of up to 8 bits, one to a byte, have ml_dtypes' names.
std::string to_string(const ItemType& type);
ItemType parse_item_type(std::string_view name);

// Whether values of this shape can be complex numbers.
inline bool has_pairs(const Shape& shape) { return shape.rank() != 0 && shape.row_length() == 2; }

// What a stored array was packed from. A name from a later version, or one that the shape belies,
// counts as none.
std::optional<ItemType> noted_type(const FileArray& array);

// Into items of a byte that each hold a code of `narrow`.
void unpack_as_codes(const PackedView& packed, const Format& narrow, const MutableArrayRef& out,
                     const UnpackOptions& options);

// One field of a structured item.
struct ItemField {
  std::string name;  // "place.x" if it is nested
  ItemType type;
  uint64_t length = 1;  // in numbers
  uint64_t offset = 0;  // in bytes
  bool big_endian = false;

  uint64_t size_bytes() const { return length * size_of(type.dtype); }
};

class UnorderedValues;

// An array that was read. Whatever the file's order, its values are row-major and little-endian.
struct Array {
  ArrayRef values;
  ItemType::Kind kind = ItemType::Kind::kNumber;
  Mapping storage;
  std::vector<ItemField> fields;       // if it is structured
  std::optional<Format> widened_from;  // the file's type, if it is none of DType
  // Set only by ArrayEntry::open. `values` then has no data yet: see stored_array.h.
  std::shared_ptr<const UnorderedValues> unordered;

  ItemType type() const { return {values.dtype, kind}; }
  bool has_integers() const { return format_of(values.dtype).is_linear(); }
};

// The index of the first byte that is neither 0 nor 1, or else the size.
size_t first_odd_truth(Bytes bools);

// Told of each further part of an array's bytes that has been inflated or rearranged.
using ReadProgress = std::function<void(uint64_t bytes)>;

// An array to write, which need never be in memory as a whole.
struct ArrayStream {
  std::string name;
  ItemType type;
  Shape shape;
  // The next values, which last until the call after; nothing at the end.
  std::function<Bytes()> next;
  std::vector<ItemField> fields;  // if it is structured: little-endian, with no gaps

  uint64_t size_bytes() const { return shape.count() * size_of(type.dtype); }
  std::span<const uint64_t> item_extents() const {
    return shape.extents().first(shape.rank() - (type.has_own_axis() ? 1 : 0));
  }
};

}  // namespace narrowcast::io
