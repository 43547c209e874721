// Scale feeds give the kernels a scale and an offset for each value of a tile, or for each few
// if the blocks allow, so that one loop serves every size of block.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "narrowcast/pack/cpu/dense.h"
#include "narrowcast/pack/lanes/scale.h"
#include "narrowcast/pack/pack.h"

namespace narrowcast::cpu {

// Neighbouring blocks of one length, or a part of one block.
struct BlockRun {
  uint64_t block;   // the first one's number
  uint64_t start;   // the index of its first value
  uint64_t length;  // of each
  size_t blocks;
  size_t at;    // where in the tile the run begins
  size_t used;  // how much of each block is in the tile
};

class ScaleFeed {
 public:
  virtual ~ScaleFeed() = default;

  // The ValueScales::shift that prepare() would give. It has room for a tile of scales.
  int shift_for(uint64_t first, size_t count) const;

  // Up to `most` values that end with a row or a block, and with a byte of codes that are `stride`
  // bits apart. The next ones then start where that shift is large, and no block is cut.
  size_t tidy_count(uint64_t first, size_t most, int stride) const;

  // For values from index `first` on, as the carriers of `way`, which when unpacking may be another
  // route than the feed's own. When packing, `carriers` are those values.
  simd::ValueScales prepare(const Route& way, uint64_t first, size_t count,
                            const std::byte* carriers);
  // What prepare() gave value i of the tile.
  BlockScale at(size_t i) const;
  // Where the scales of these values are to be stored, if simd::encode_mx can take them; else null.
  virtual std::byte* mx_scales(uint64_t /*first*/, size_t /*count*/) const { return nullptr; }

 protected:
  ScaleFeed(const Route& route, const BlockGrid& grid, uint64_t origin)
      : route_(route), grid_(grid), origin_(origin) {}

  virtual void feed(const BlockRun& run, const std::byte* carriers) = 0;
  void repeat(const BlockRun& run, const std::byte* scales, const std::byte* offsets,
              ScaleType type);

  const Route& route_;
  BlockGrid grid_;
  uint64_t origin_;
  int shift_ = 0;
  bool is_wide_ = false;
  Tile scales_;
  Tile offsets_;
};

// For unpacking.
class StoredScales final : public ScaleFeed {
 public:
  StoredScales(const Route& route, const PackedView& view)
      : ScaleFeed(route, view.grid(), view.origin()),
        view_(view),
        first_block_(view.origin() == 0 ? 0 : view.grid().block_of(view.origin())) {}

 private:
  void feed(const BlockRun& run, const std::byte* carriers) override;

  const PackedView& view_;
  uint64_t first_block_;
};

// Blocks longer than this get their scales before packing starts, since threads would share them.
inline constexpr uint64_t kLongBlock = 1 << 15;

inline constexpr simd::Extent kNoExtent = {INFINITY, -INFINITY, true};

inline simd::Extent join(const simd::Extent& a, const simd::Extent& b) {
  return {std::min(a.low, b.low), std::max(a.high, b.high), a.is_finite && b.is_finite};
}

// Chooses the scales of an array's blocks from the values themselves.
class BlockSurvey {
 public:
  // `values` may be a part of the array, from index `origin` on, except for choose_all.
  BlockSurvey(const Route& route, const ArrayRef& values, Overflow overflow, uint64_t origin = 0)
      : route_(route), values_(values), origin_(origin), chooser_(route.to, overflow) {}

  const ScaleChooser& chooser() const { return chooser_; }
  // Of any values, in any number.
  simd::Extent extent(uint64_t first, uint64_t count) const;
  // Throws the Error for a block that has no scale.
  BlockScale choose(const simd::Extent& extent, uint64_t first, uint64_t count) const {
    BlockScale chosen;
    const bool fits =
        extent.is_finite && chooser_.choose(extent.low, extent.high, chosen) == Fault::kNone;
    return fits ? chosen : choose_carefully(first, count);
  }
  std::vector<BlockScale> choose_all(const BlockGrid& grid, int threads) const;

 private:
  BlockScale choose_carefully(uint64_t first, uint64_t count) const;

  const Route& route_;
  const ArrayRef& values_;
  uint64_t origin_;
  ScaleChooser chooser_;
};

// For packing. Stores the scales of the blocks from `first_owned` on in `out`, which starts with
// block `first_block`; with empty buffers it stores none.
class ChosenScales final : public ScaleFeed {
 public:
  ChosenScales(const Route& route, const BlockGrid& grid, const BlockSurvey& survey,
               const std::vector<BlockScale>& long_blocks, const PackedBuffers& out,
               uint64_t first_block, uint64_t first_owned)
      : ScaleFeed(route, grid, 0),
        survey_(survey),
        long_blocks_(long_blocks),
        out_(out),
        first_block_(first_block),
        first_owned_(first_owned) {}

  std::byte* mx_scales(uint64_t first, size_t count) const override;

 private:
  void feed(const BlockRun& run, const std::byte* carriers) override;
  void keep(const BlockRun& run, size_t done, size_t blocks, const simd::BlockScales& chosen);
  BlockScale scale_of_part(const BlockRun& run);

  const BlockSurvey& survey_;
  const std::vector<BlockScale>& long_blocks_;
  PackedBuffers out_;
  uint64_t first_block_;
  uint64_t first_owned_;
  uint64_t open_block_ = ~uint64_t{0};  // the last one that a tile's end cut
  BlockScale open_scale_;
};

// Up to a tile of `in` as the carriers of a scaled route: in place if they are, else in `tile`.
const std::byte* load_carriers(const Route& route, const CodeSource& in, size_t count, Tile& tile,
                               simd::Traffic traffic);

}  // namespace narrowcast::cpu
