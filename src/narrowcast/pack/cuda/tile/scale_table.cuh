// Finds the scale and offset of each value of a tile.
#pragma once

#include <algorithm>
#include <cstdint>

#include "narrowcast/pack/cuda/packed_view.h"
#include "narrowcast/pack/cuda/tile/bits.cuh"
#include "narrowcast/pack/cuda/tile/scaling.cuh"
#include "narrowcast/pack/lanes/scale.h"

namespace narrowcast::cuda::detail {

// Divides indices by multiplying, since a GPU has no instruction for it.
struct Divisor {
  uint64_t divisor = 1;
  uint64_t reciprocal = UINT64_MAX;

  Divisor() = default;
  explicit Divisor(uint64_t value) : divisor(value), reciprocal(UINT64_MAX / value) {}

  NARROWCAST_DEVICE uint64_t divide(uint64_t index) const {
    const uint64_t estimate = __umul64hi(index, reciprocal);  // at most one short
    return estimate + (index - estimate * divisor >= divisor ? 1 : 0);
  }
};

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

// Calls use(scales), with the compiler told of their alignment if it is that of a float32. Without,
// it reads and writes them a byte at a time.
template <class Byte, class Use>
NARROWCAST_DEVICE auto with_alignment(Byte* scales, const Use& use) {
  if (misalignment(scales, 4) != 0) return use(scales);
  return use(static_cast<Byte*>(__builtin_assume_aligned(scales, 4)));
}

class ScaleTable {
 public:
  ScaleTable() = default;

  explicit ScaleTable(const PackedView& view)
      : scales_(view.scales()),
        offsets_(view.format().has_offset ? view.offsets() : nullptr),
        grid_(view.grid()),
        origin_(view.origin()),
        first_block_(grid_.block_of(origin_)),
        blocks_per_row_(grid_.blocks_per_row()),
        by_row_(grid_.row),
        by_block_(grid_.block),
        type_(view.format().scale_type),
        scale_bytes_(view.format().scale_bytes()),
        is_flat_(grid_.row % grid_.block == 0),
        quads_agree_(grid_.row % 4 == 0 && grid_.block % 4 == 0) {
    if (origin_ + view.count() <= grid_.block) {
      grid_.block = kEndless;
      by_block_ = TileDivisor(grid_.block);
      is_flat_ = quads_agree_ = true;
    }
    if (is_flat_ && (grid_.block & (grid_.block - 1)) == 0) shift_ = bit_length(grid_.block) - 1;
    are_floats_ =
        type_ == ScaleType::kFloat32 &&
        (reinterpret_cast<uintptr_t>(scales_) | reinterpret_cast<uintptr_t>(offsets_)) % 4 == 0;
    rows_ = Divisor(grid_.row);
    blocks_ = Divisor(grid_.block);
  }

  // Whether no block ends inside a run of `length` values that starts at a multiple of `length`.
  bool has_one_scale_for_each(uint64_t length) const {
    return grid_.block == kEndless ||
           (origin_ % length == 0 && grid_.row % length == 0 && grid_.block % length == 0);
  }

  uint64_t shortest_block() const { return is_flat_ ? grid_.block : grid_.row % grid_.block; }

  NARROWCAST_DEVICE BlockScale at(uint64_t index) const { return stored(locate(index).block); }

  struct Two {
    BlockScale first;
    BlockScale second;  // of the values from `split` on
    int split;
  };

  // The scales of `count` values from `index`, which lie in at most two blocks.
  NARROWCAST_DEVICE Two two_at(uint64_t index, int count) const {
    const Place place = locate(index);
    const int split = min(by_block_.divisor - place.phase, place.left_in_row);
    return {stored(place.block), stored(place.block + (split < count ? 1 : 0)), split};
  }

  // Lets a tile's scales travel from memory while its codes do.
  NARROWCAST_DEVICE void prefetch(uint64_t first) const {
    // Many warps' prefetches of one address would queue up at the L2 cache, where loads hit in L1.
    if (grid_.block > 16 * TileDivisor::kMost) return;
    const uint64_t offset = locate(first).block * scale_bytes_;
    asm volatile("prefetch.global.L2 [%0];" ::"l"(scales_ + offset));
    if (offsets_ != nullptr) asm volatile("prefetch.global.L2 [%0];" ::"l"(offsets_ + offset));
  }

  // Runs `scaling` over a tile. Also returns false if the blocks are of one or two values, so that
  // the tile's scales do not fit in `scratch`.
  template <class Word>
  NARROWCAST_DEVICE bool run(const Scaling<Word>& scaling, uint64_t first, int count,
                             Lanes<Word>& lanes, TileScratch& scratch) const {
    using Pair = typename Scaling<Word>::Pair;
    const Place place = locate(first);
    const uint32_t last = block_at(place, count - 1);
    if (last >= sizeof(TileScratch) / sizeof(Pair)) return false;
    Pair* pairs = scratch.as<Pair>();
#pragma unroll 1
    for (uint32_t i = lane(); i <= last; i += kWarpSize) {
      pairs[i] = scaling.prepare(stored(place.block + i));
    }
    __syncwarp();
    const auto pair_of = [&](int k) { return pairs[min(block_at(place, tile_position(k)), last)]; };
    const bool fine = last == 0 || (quads_agree_ && (origin_ + first) % 4 == 0)
                          ? scaling.template run<4>(lanes, pair_of)
                          : scaling.template run<1>(lanes, pair_of);
    __syncwarp();
    return fine;
  }

 private:
  static constexpr uint64_t kEndless = uint64_t{1} << 62;  // the length of an only block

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
      row = rows_.divide(column);
      column -= row * grid_.row;
      left_in_row = min(left_in_row, grid_.row - column);
    }
    const uint64_t block = shift_ >= 0 ? column >> shift_ : blocks_.divide(column);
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
    if (are_floats_) {  // with no branch between the two loads
      const auto of = [&](const std::byte* scales) {
        return reinterpret_cast<const float*>(scales)[block];
      };
      return {of(scales_), offsets_ != nullptr ? of(offsets_) : 0.0F};
    }
    const auto load = [&](const std::byte* scales) { return load_scale(scales, type_, block); };
    return {with_alignment(scales_, load),
            offsets_ != nullptr ? with_alignment(offsets_, load) : 0.0};
  }

  const std::byte* scales_ = nullptr;
  const std::byte* offsets_ = nullptr;
  BlockGrid grid_;
  uint64_t origin_ = 0;
  uint64_t first_block_ = 0;
  uint64_t blocks_per_row_ = 0;
  Divisor rows_;
  Divisor blocks_;
  TileDivisor by_row_;
  TileDivisor by_block_;
  int shift_ = -1;  // divides by the block's length, if that is a power of two in a flat grid
  ScaleType type_ = ScaleType::kFloat32;
  uint8_t scale_bytes_ = 0;
  bool is_flat_ = false;  // no block is cut short, so rows do not matter
  bool quads_agree_ = false;
  bool are_floats_ = false;  // and aligned
};

}  // namespace narrowcast::cuda::detail
