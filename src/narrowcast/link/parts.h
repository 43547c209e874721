// Where the payload, scales and offsets of a packed array lie, in the host's memory or a device's.
#pragma once

#include <algorithm>
#include <cstdint>

#include "narrowcast/pack/pack.h"
#include "narrowcast/pack/parts.h"
#include "narrowcast/pack/strided.h"

namespace narrowcast::link {

inline BlockGrid grid_of(const Format& format, const Shape& shape) {
  return BlockGrid::of(format, shape.count(), shape.row_length());
}

// The length of the first axis, and the values that each index of it holds.
inline uint64_t rows_of(const Shape& shape) { return shape.rank() == 0 ? 1 : shape[0]; }
inline uint64_t row_values(const Shape& shape) {
  return shape.count() / std::max<uint64_t>(rows_of(shape), 1);
}

inline Shape with_rows(const Shape& shape, uint64_t rows) {
  if (rows == rows_of(shape)) return shape;
  if (shape.rank() <= 1) return rows;
  uint64_t extents[kMaxRank];
  std::ranges::copy(shape.extents(), extents);
  extents[0] = rows;
  return Shape(std::span(extents, shape.rank()));
}

// Whether a cut of the first axis can fall within a block.
inline bool scales_span_rows(const Format& format, const Shape& shape) {
  return format.is_scaled() && (format.scale == Scale::kArray || shape.rank() <= 1);
}

// Values [first, first + count) of an array. They begin on a byte.
struct Range {
  uint64_t first = 0;
  uint64_t count = 0;
};

// Narrows the PackedParts or PackedBuffers of a whole array to a range. Varints are left whole.
template <class Parts>
Parts window(Parts parts, const Format& format, const BlockGrid& grid, Range range,
             Encoding encoding = Encoding::kDense) {
  const PackedSizes sizes = dense_sizes(format, grid, range.first, range.count);
  if (encoding == Encoding::kDense) {
    parts.payload = parts.payload.subspan(dense_bytes(range.first, format.width), sizes.payload);
  }
  const uint64_t block = grid.block_of(range.first);
  parts.scales = parts.scales.subspan(block * format.scale_bytes(), sizes.scales);
  parts.offsets = parts.offsets.subspan(block * format.offset_bytes(), sizes.offsets);
  return parts;
}

// On the host. Returns the copy.
inline PackedParts copy_parts(const PackedParts& from, const PackedBuffers& to) {
  const auto copy = [](Bytes part, MutableBytes room) {
    std::copy(part.begin(), part.end(), room.begin());
    return room.first(part.size());
  };
  return {from.encoding, copy(from.payload, to.payload), copy(from.scales, to.scales),
          copy(from.offsets, to.offsets)};
}

// The integer type that has the payloads of `format`, dense and varint: through it, codes change
// their encoding with no conversion.
inline Format code_format(const Format& format) {
  return Format::integer(format.width, format.is_signed_linear());
}
inline DType code_dtype(const Format& format) {
  return integer_dtype(format.width, format.is_signed_linear());
}

}  // namespace narrowcast::link
