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

  const Format& format = array_.format();
  const BlockGrid& grid = array_.grid();
  const uint64_t first = array_.origin() + position_;
  const uint64_t block = grid.block_of(first) - grid.block_of(array_.origin());
  const auto of_blocks = [&](Bytes all, size_t size) {
    return all.subspan(block * size, grid.blocks_in(first, count) * size);
  };
  return {format,
          grid,
          first,
          count,
          {Encoding::kVarint, bytes, of_blocks(array_.scales(), format.scale_bytes()),
           of_blocks(array_.offsets(), format.offset_bytes())}};
}

}  // namespace narrowcast
