// BlockGrid: which values of an array share a scale.
#pragma once

#include <cstdint>

#include "narrowcast/number/format.h"

namespace narrowcast {

// Blocks of `block` values that restart with each row, so a row's last block may be short.
struct BlockGrid {
  uint64_t row = 1;
  uint64_t block = 1;

  // The grid of a whole array. To a scale per array, all of it is one row.
  NARROWCAST_HD static constexpr BlockGrid of(const Format& format, uint64_t count,
                                              uint64_t row_length) {
    const uint64_t length = format.scale == Scale::kArray ? count : row_length;
    const uint64_t row = length != 0 ? length : 1;
    return {row, format.block != 0 && format.block < row ? format.block : row};
  }

  NARROWCAST_HD constexpr uint64_t blocks_per_row() const { return divide_up(row, block); }

  NARROWCAST_HD constexpr uint64_t block_of(uint64_t index) const {
    return index / row * blocks_per_row() + index % row / block;
  }

  // The index of a block's first value; for the block after the last, the array's count.
  NARROWCAST_HD constexpr uint64_t start_of(uint64_t block_index) const {
    return block_index / blocks_per_row() * row + block_index % blocks_per_row() * block;
  }

  // How many blocks hold values of [first, first + count).
  NARROWCAST_HD constexpr uint64_t blocks_in(uint64_t first, uint64_t count) const {
    return count == 0 ? 0 : block_of(first + count - 1) - block_of(first) + 1;
  }

  bool operator==(const BlockGrid&) const = default;
};

}  // namespace narrowcast
