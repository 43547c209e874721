// Between the ways of naming an array's memory.
#pragma once

#include "narrowcast/pack/pack.h"

namespace narrowcast {

inline PackedSizes sizes_of(const PackedParts& parts) {
  return {parts.payload.size(), parts.scales.size(), parts.offsets.size()};
}

// Of values [first, first + count) as dense codes, with the scale of every block that they touch.
inline PackedSizes dense_sizes(const Format& format, const BlockGrid& grid, uint64_t first,
                               uint64_t count) {
  const uint64_t blocks = format.is_scaled() ? grid.blocks_in(first, count) : 0;
  return {dense_bytes(count, format.width), blocks * format.scale_bytes(),
          blocks * format.offset_bytes()};
}

inline PackedParts parts_of(const PackedBuffers& buffers, Encoding encoding = Encoding::kDense) {
  return {encoding, buffers.payload, buffers.scales, buffers.offsets};
}

// An ordinary array is a dense array of its own type.
inline PackedView as_packed(const ArrayRef& values) {
  const Bytes payload(values.bytes_at(0), values.bytes_at(values.count()));
  return {format_of(values.dtype), values.shape, {.payload = payload}};
}

}  // namespace narrowcast
