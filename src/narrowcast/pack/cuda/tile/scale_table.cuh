// Finds the scale and offset of each value of a tile.
#pragma once

#include <algorithm>
#include <cstdint>

#include "narrowcast/pack/cuda/packed_view.h"
#include "narrowcast/pack/cuda/tile/bits.cuh"
#include "narrowcast/pack/lanes/scale.h"
#include "narrowcast/pack/lanes/word.h"

namespace narrowcast::cuda::detail {

// Divides positions in or just after a tile with one multiplication. Any divisor past a tile's
// length acts like that length.
struct TileDivisor {
  static constexpr uint32_t kMost = kTileValues<uint32_t>;

  uint32_t divisor = 1;
  uint32_t reciprocal = 0;

  TileDivisor() = default;
  explicit TileDivisor(uint64_t value)
      : divisor(std::min<uint64_t>(value, kMost)), reciprocal((1U << 20) / divisor + 1) {}

  NARROWCAST_DEVICE uint32_t divide(uint32_t position) const { return position * reciprocal >> 20; }
};

template <class Word>
class ScaleTable {
 public:
  using Real = typename WordTraits<Word>::Real;

  ScaleTable() = default;

  // To `divide` by the scales, they are prepared as divisors or, being MX's, as exact reciprocals.
  ScaleTable(const PackedView& view, bool divide)
      : scales_(view.scales()),
        offsets_(view.format().has_offset ? view.offsets() : nullptr),
        grid_(view.grid()),
        origin_(view.origin()),
        first_block_(grid_.block_of(origin_)),
        blocks_per_row_(grid_.blocks_per_row()),
        by_row_(grid_.row),
        by_block_(grid_.block),
        type_(view.format().scale_type),
        divides_(divide),
        is_flat_(grid_.row % grid_.block == 0),
        quads_agree_(grid_.row % 4 == 0 && grid_.block % 4 == 0) {
    if (origin_ + view.count() <= grid_.block) {
      grid_.block = uint64_t{1} << 62;
      by_block_ = TileDivisor(grid_.block);
      is_flat_ = quads_agree_ = true;
    }
    if (is_flat_ && (grid_.block & (grid_.block - 1)) == 0) shift_ = bit_length(grid_.block) - 1;
  }

  NARROWCAST_DEVICE BlockScale at(uint64_t index) const { return stored(locate(index).block); }

  // Sets each lane to apply(lane, scale, offset). Returns false, having done nothing, if the blocks
  // are so short that the tile's scales do not fit in `scratch`.
  template <class Apply>
  NARROWCAST_DEVICE bool transform(uint64_t first, int count, Lanes<Word>& lanes,
                                   TileScratch& scratch, const Apply& apply) const {
    const Place place = locate(first);
    const uint32_t last = block_at(place, count - 1);
    if (last >= sizeof(TileScratch) / sizeof(Pair)) return false;
    Pair* pairs = scratch.as<Pair>();
#pragma unroll 1
    for (uint32_t i = lane(); i <= last; i += kWarpSize)
      pairs[i] = prepare(stored(place.block + i));
    __syncwarp();
    if (last == 0 || (quads_agree_ && (origin_ + first) % 4 == 0)) {
      transform_runs<4>(place, last, pairs, lanes, apply);
    } else {
      transform_runs<1>(place, last, pairs, lanes, apply);
    }
    __syncwarp();
    return true;
  }

 private:
  struct alignas(2 * sizeof(Real)) Pair {
    Real scale;
    Real offset;
  };

  // Where a tile starts.
  struct Place {
    uint64_t block;        // among the stored scales
    uint32_t phase;        // by_block_.divisor, less the values left in that block
    uint32_t left_in_row;  // at most a tile
    uint32_t next_row;     // its first block, counted from `block`
  };

  NARROWCAST_DEVICE Place locate(uint64_t index) const {
    uint64_t column = origin_ + index;
    uint64_t row = 0;
    uint64_t left_in_row = TileDivisor::kMost;
    if (!is_flat_) {
      row = column / grid_.row;
      column -= row * grid_.row;
      left_in_row = min(left_in_row, grid_.row - column);
    }
    const uint64_t block = shift_ >= 0 ? column >> shift_ : column / grid_.block;
    const uint64_t left_in_block =
        min((block + 1) * grid_.block - column, uint64_t{by_block_.divisor});
    return {row * blocks_per_row_ + block - first_block_,
            by_block_.divisor - static_cast<uint32_t>(left_in_block),
            static_cast<uint32_t>(left_in_row), static_cast<uint32_t>(blocks_per_row_ - block)};
  }

  // The block of a position in the tile, counted from the tile's first.
  NARROWCAST_DEVICE uint32_t block_at(const Place& place, uint32_t position) const {
    if (position < place.left_in_row) return by_block_.divide(position + place.phase);
    position -= place.left_in_row;
    const uint32_t rows = by_row_.divide(position);
    return place.next_row + rows * static_cast<uint32_t>(blocks_per_row_) +
           by_block_.divide(position - rows * by_row_.divisor);
  }

  NARROWCAST_DEVICE BlockScale stored(uint64_t block) const {
    return {load_scale(scales_, type_, block),
            offsets_ != nullptr ? load_scale(offsets_, type_, block) : 0.0};
  }

  NARROWCAST_DEVICE Pair prepare(const BlockScale& block) const {
    if (!divides_)
      return {Real(block.scale), offsets_ != nullptr ? Real(block.offset) : Real(-0.0)};
    if (type_ == ScaleType::kE8m0) {
      return {Real(bits_as<double>((uint64_t{2 * 1023} << 52) - bits_as<uint64_t>(block.scale))),
              0};
    }
    return {block.scale != 0 ? Real(block.scale) : 1, Real(block.offset)};
  }

  template <int kRun, class Apply>
  NARROWCAST_DEVICE void transform_runs(const Place& place, uint32_t last, const Pair* pairs,
                                        Lanes<Word>& lanes, const Apply& apply) const {
#pragma unroll
    for (int k = 0; k < kThreadValues<Word>; k += kRun) {
      const Pair pair = pairs[min(block_at(place, tile_position(k)), last)];
#pragma unroll
      for (int j = k; j < k + kRun; ++j) {
        lanes[j] = bits_as<Word>(apply(bits_as<Real>(lanes[j]), pair.scale, pair.offset));
      }
    }
  }

  const std::byte* scales_ = nullptr;
  const std::byte* offsets_ = nullptr;
  BlockGrid grid_;
  uint64_t origin_ = 0;
  uint64_t first_block_ = 0;
  uint64_t blocks_per_row_ = 0;
  TileDivisor by_row_;
  TileDivisor by_block_;
  int shift_ = -1;  // divides by the block's length, if that is a power of two in a flat grid
  ScaleType type_ = ScaleType::kFloat32;
  bool divides_ = false;
  bool is_flat_ = false;  // no block is cut short, so rows do not matter
  bool quads_agree_ = false;
};

}  // namespace narrowcast::cuda::detail
