#include "narrowcast/wire/file/ranges.h"

#include <algorithm>

#include "narrowcast/number/error.h"
#include "narrowcast/pack/varint.h"

namespace narrowcast {

PackedView RangeCursor::next(uint64_t most) {
  PackedView range = array_.encoding() == Encoding::kDense
                         ? array_.slice(position_, std::min(most, array_.count() - position_))
                         : next_varints(most);
  position_ += range.count();
  return range;
}

// PackedView::slice would count from the start each time.
PackedView RangeCursor::next_varints(uint64_t most) {
  const Bytes rest = array_.payload().subspan(payload_offset_);
  const uint64_t left = array_.count() - position_;
  if (rest.empty() && left == 0) return {};
  Bytes bytes = rest.first(std::min<uint64_t>(most, rest.size()));
  while (!bytes.empty() && bytes.back() >= std::byte{0x80}) bytes = bytes.first(bytes.size() - 1);
  const uint64_t count = count_varints(bytes);
  if (count == 0 || count > left) {
    array_.validate();
    throw Error("the varints do not fit the count").at_byte(payload_offset_);
  }
  payload_offset_ += bytes.size();
  return range_of(array_, position_, count, bytes);
}

PackedView range_of(const PackedView& array, uint64_t position, uint64_t count, Bytes payload) {
  const Format& format = array.format();
  const BlockGrid& grid = array.grid();
  const uint64_t first = array.origin() + position;
  const uint64_t block = grid.block_of(first) - grid.block_of(array.origin());
  const auto of_blocks = [&](Bytes all, size_t size) {
    return all.subspan(block * size, grid.blocks_in(first, count) * size);
  };
  return {format,
          grid,
          first,
          count,
          {array.encoding(), payload, of_blocks(array.scales(), format.scale_bytes()),
           of_blocks(array.offsets(), format.offset_bytes())}};
}

}  // namespace narrowcast
