// What the writers and the readers of array fields agree on.
#pragma once

#include <cstdint>

#include "narrowcast/number/error.h"
#include "narrowcast/pack/packed_array.h"
#include "narrowcast/wire/layout.h"

namespace narrowcast::detail {

// The field numbers of narrowcast.pb.Array.
enum PieceField : uint32_t {
  kPieceFormat = 1,
  kPieceCount,
  kPieceShape,
  kPieceBlock,
  kPieceScales,
  kPieceOffsets,
  kPieceBits,
  kPieceVarints,
  kPieceScalar,
};

// An array that is flat and empty has no piece.
inline bool is_absent(const Shape& shape) { return shape.rank() == 1 && shape.count() == 0; }

// Dense records are held as an array of their bits; see RecordArray::bits().
inline constexpr Format kRecordBit = Format::integer(1, false);
Shape bits_shape(const Shape& records, int width);
Shape records_shape(const Shape& bits);

// In the field's own values, given the shape of the array that holds them.
inline Shape field_shape(const Field& field, const Shape& held) {
  return field.is_records() ? records_shape(held) : held;
}

// What an absent field reads as.
inline PackedArray empty_array(const Field& field) {
  return {PackedView(field.is_records() ? kRecordBit : field.format, Shape(0),
                     {field.encoding, {}, {}, {}}),
          nullptr};
}

// Throws Error unless `field` can hold an array of `format`.
void check_format(const Field& field, const Format& format);

// Calls `work`, and names `field` in any Error from it.
template <class Work>
auto in_field(const Field& field, const Work& work) {
  try {
    return work();
  } catch (Error& error) {
    error.in_field(field.name);
    throw;
  }
}

}  // namespace narrowcast::detail
