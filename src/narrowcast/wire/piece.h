// Writes one piece of an array field: the record of a narrowcast.pb.Array. The rules for pieces
// are in docs/wire-format.md, and ArrayView reads them.
#pragma once

#include <cstddef>
#include <cstdint>

#include "narrowcast/pack/pack.h"

namespace narrowcast {

// Values [first, first + count) of an array. An array may be cut anywhere, even within a block, as
// Packer::pack_range cuts it; its pieces must be written in order.
struct PieceHeader {
  uint32_t field_number = 0;
  Format format;  // as stored: Packer::format()
  Shape shape;    // of the whole array
  uint64_t first = 0;
  uint64_t count = 0;
  Encoding encoding = Encoding::kDense;
  PackedSizes sizes;
  // Lengths take 5 bytes, so nothing moves when sizes.payload changes. A writer of varints can then
  // frame with Packer::max_sizes, pack, and frame again with the size that it got.
  bool padded = false;
  // Of dense records, their record_format_id(). It then stands in for `format`.
  uint32_t record_id = 0;
};

// The whole record. Its payload comes last, so all else takes piece_size - sizes.payload.
size_t piece_size(const PieceHeader& header);

// Writes the record around its scales, offsets and payload, leaves their bytes alone and returns
// their places. For a payload that travels apart `out` may end where it would begin; if `out` is
// shorter still, this throws Error.
PackedBuffers frame_piece(const PieceHeader& header, MutableBytes out);

}  // namespace narrowcast
