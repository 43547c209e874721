#include "narrowcast/pack/cpu/scale_feed.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

#include "narrowcast/number/text.h"
#include "narrowcast/pack/cpu/shares.h"
#include "narrowcast/pack/interrupt.h"

namespace narrowcast::cpu {
namespace {

ScaleType carrier_type(bool is_wide) { return is_wide ? ScaleType::kFloat64 : ScaleType::kFloat32; }

const Format& scaled_end(const Route& route) {
  return route.to.is_scaled() ? route.to : route.from;
}

const std::byte* as_bytes(const double* numbers) {
  return reinterpret_cast<const std::byte*>(numbers);
}

}  // namespace

int ScaleFeed::shift_for(uint64_t first, size_t count) const {
  // A power of two that divides the distance from `first` to each later start of a block.
  const uint64_t in_row = (origin_ + first) % grid_.row;
  uint64_t starts = 1U << simd::ValueScales::kMostShift;
  if (in_row + count > grid_.row) starts |= grid_.row | in_row | grid_.block;
  if (in_row % grid_.block + count > grid_.block) starts |= grid_.block | in_row;
  const int shift = std::countr_zero(starts);
  return shift >= simd::ValueScales::kLeastShift ? shift : 0;
}

size_t ScaleFeed::tidy_count(uint64_t first, size_t most, int stride) const {
  constexpr uint64_t kLongRow = 512;  // is worth a call of its own
  const auto ends_a_byte = [stride](uint64_t count) { return count * stride % 8 == 0; };
  const uint64_t in_row = (origin_ + first) % grid_.row, row_rest = grid_.row - in_row;
  const bool only_rows_are_ragged =
      grid_.row % kMxBlock != 0 && (grid_.block % kMxBlock == 0 || grid_.block == grid_.row);
  if (only_rows_are_ragged && grid_.row >= kLongRow && row_rest <= most && ends_a_byte(row_rest)) {
    return row_rest;
  }
  const uint64_t cut = (in_row + most) % grid_.row % grid_.block;
  return cut != 0 && 2 * cut <= most && ends_a_byte(most - cut) ? most - cut : most;
}

simd::ValueScales ScaleFeed::prepare(const Route& way, uint64_t first, size_t count,
                                     const std::byte* carriers) {
  is_wide_ = way.is_wide();
  shift_ = shift_for(first, count);
  first += origin_;
  const bool rows_cut_blocks = grid_.row % grid_.block != 0;
  uint64_t block = grid_.block_of(first);
  uint64_t in_row = first % grid_.row;
  uint64_t skipped = in_row % grid_.block;
  in_row -= skipped;
  for (size_t at = 0; at < count; skipped = 0) {
    const uint64_t row_rest = rows_cut_blocks ? grid_.row - in_row : ~uint64_t{0};
    const uint64_t length = std::min(grid_.block, row_rest);
    const size_t used = std::min<uint64_t>(length - skipped, count - at);
    const size_t blocks = used == length ? std::min<uint64_t>(row_rest, count - at) / length : 1;
    feed({block, first + at - skipped, length, blocks, at, used}, carriers);
    block += blocks;
    at += blocks * used;
    in_row = blocks * length == row_rest ? 0 : in_row + blocks * length;
  }
  const size_t covered = divide_up(count, size_t{1} << shift_) << shift_;
  if (covered % simd::kStep != 0) {
    constexpr BlockScale kHarmless;
    repeat({0, 0, 0, 1, covered, simd::kStep - covered % simd::kStep}, as_bytes(&kHarmless.scale),
           as_bytes(&kHarmless.offset), ScaleType::kFloat64);
  }
  return {scales_.bytes, scaled_end(route_).has_offset ? offsets_.bytes : nullptr, shift_};
}

BlockScale ScaleFeed::at(size_t i) const {
  const ScaleType type = carrier_type(is_wide_);
  i >>= shift_;
  return {load_scale(scales_.bytes, type, i),
          scaled_end(route_).has_offset ? load_scale(offsets_.bytes, type, i) : 0};
}

void ScaleFeed::repeat(const BlockRun& run, const std::byte* scales, const std::byte* offsets,
                       ScaleType type) {
  const size_t at = (run.at >> shift_) * (is_wide_ ? 8 : 4);
  const size_t each = ((run.used - 1) >> shift_) + 1;
  simd::repeat_scales(scales, type, run.blocks, each, is_wide_, scales_.bytes + at);
  if (!scaled_end(route_).has_offset) return;
  simd::repeat_scales(offsets, type, run.blocks, each, is_wide_, offsets_.bytes + at);
}

void StoredScales::feed(const BlockRun& run, const std::byte* /*carriers*/) {
  const Format& format = view_.format();
  const uint64_t block = run.block - first_block_;
  repeat(run, view_.scales().data() + block * format.scale_bytes(),
         view_.offsets().data() + block * format.offset_bytes(), format.scale_type);
}

simd::Extent BlockSurvey::extent(uint64_t first, uint64_t count) const {
  const size_t step = route_.decoder == Converter::kNone ? kUninterrupted : Tile::values(route_);
  simd::Extent extent = kNoExtent;
  for (uint64_t done = 0; done < count; done += step) {
    const size_t length = std::min<uint64_t>(step, count - done);
    check_interrupt_within(first + done, length);
    Tile tile;
    const std::byte* carriers =
        load_carriers(route_, CodeSource::of(values_, first - origin_ + done), length, tile,
                      {count > kLongBlock});
    extent = join(extent, simd::find_extent(carriers, length, route_.is_wide()));
  }
  return extent;
}

BlockScale BlockSurvey::choose_carefully(uint64_t first, uint64_t count) const {
  const simd::Extent extent = this->extent(first, count);
  BlockScale chosen;
  const Fault fault =
      extent.is_finite ? chooser_.choose(extent.low, extent.high, chosen) : Fault::kNotFinite;
  if (fault == Fault::kNone) return chosen;
  uint64_t index = first;
  for (; index + 1 < first + count; ++index) {
    const double value = to_double(values_.exact_at(index - origin_));
    if (extent.is_finite ? chooser_.is_to_blame(fault, value, std::max(-extent.low, extent.high))
                         : !std::isfinite(value)) {
      break;
    }
  }
  throw conversion_error(fault, route_.to, values_.exact_at(index - origin_)).at_index(index);
}

std::vector<BlockScale> BlockSurvey::choose_all(const BlockGrid& grid, int threads) const {
  // A share has a slot for each block that it touches; neighbours overlap by at most one block.
  const Shares shares(values_.count(), threads);
  const uint64_t blocks = grid.blocks_in(0, values_.count());
  std::vector<simd::Extent> parts(blocks + shares.size(), kNoExtent);
  const auto for_each_part = [&](size_t share, const auto& use) {
    const uint64_t end = shares.first(share + 1);
    for (uint64_t first = shares.first(share); first < end;) {
      const uint64_t block = grid.block_of(first);
      const uint64_t count = std::min(end, grid.start_of(block + 1)) - first;
      use(parts[block + share], block, first, count);
      first += count;
    }
  };
  shares.run([&](size_t share) {
    for_each_part(share, [&](simd::Extent& part, uint64_t, uint64_t first, uint64_t count) {
      part = extent(first, count);
    });
  });

  const FloatMode mode;
  std::vector<BlockScale> scales(blocks);
  simd::Extent whole = kNoExtent;
  for (size_t share = 0; share < shares.size(); ++share) {
    for_each_part(share, [&](simd::Extent& part, uint64_t block, uint64_t first, uint64_t count) {
      whole = join(whole, part);
      if (first + count != grid.start_of(block + 1)) return;
      scales[block] = choose(whole, grid.start_of(block), first + count - grid.start_of(block));
      whole = kNoExtent;
    });
  }
  return scales;
}

std::byte* ChosenScales::mx_scales(uint64_t first, size_t count) const {
  if (!route_.to.is_mx() || route_.is_wide() || grid_.block != kMxBlock) return nullptr;
  // Whole blocks, of which only the last may be short.
  const uint64_t start = first % grid_.row, end = start + count;
  if (start % kMxBlock != 0 || end % grid_.row % kMxBlock != 0 ||
      (end > grid_.row && grid_.row % kMxBlock != 0)) {
    return nullptr;
  }
  return out_.scales.data() + (grid_.block_of(first) - first_block_);
}

void ChosenScales::feed(const BlockRun& run, const std::byte* carriers) {
  simd::BlockScales chosen;
  const auto put = [&, type = carrier_type(is_wide_)](size_t i, const BlockScale& block) {
    store_scale(block.scale, chosen.scales, type, i);
    store_scale(block.scale != 0 ? block.scale : 1, chosen.divisors, type, i);
    store_scale(block.offset, chosen.offsets, type, i);
  };
  if (run.used != run.length) {
    put(0, scale_of_part(run));
    return keep(run, 0, 1, chosen);
  }
  const size_t block_bytes = run.length * size_of(route_.carrier);
  carriers += run.at * size_of(route_.carrier);
  for (size_t done = 0; done < run.blocks; done += chosen.kMost) {
    const size_t blocks = std::min(chosen.kMost, run.blocks - done);
    const std::byte* const in = carriers + done * block_bytes;
    constexpr size_t kFewBlocks = 2;  // are not worth a vector
    if (blocks <= kFewBlocks ||
        !simd::choose_scales(survey_.chooser(), in, blocks, run.length, route_.is_wide(), chosen)) {
      for (size_t i = 0; i < blocks; ++i) {
        put(i, survey_.choose(simd::find_extent(in + i * block_bytes, run.length, route_.is_wide()),
                              run.start + (done + i) * run.length, run.length));
      }
    }
    keep(run, done, blocks, chosen);
  }
}

void ChosenScales::keep(const BlockRun& run, size_t done, size_t blocks,
                        const simd::BlockScales& chosen) {
  const ScaleType type = carrier_type(is_wide_);
  repeat({0, 0, 0, blocks, run.at + done * run.used, run.used}, chosen.divisors, chosen.offsets,
         type);

  const uint64_t first = std::max(run.block + done, first_owned_);
  const uint64_t end = run.block + done + blocks;
  if (out_.scales.empty() || first >= end) return;
  const size_t skipped = first - run.block - done;
  if (route_.to.is_mx()) {
    for (size_t i = 0; i < end - first; ++i) {
      store_scale(load_scale(chosen.scales, type, skipped + i), out_.scales.data(),
                  ScaleType::kE8m0, first - first_block_ + i);
    }
    return;
  }
  // Other scales have the carrier's type.
  const size_t word = size_of(route_.carrier);
  const auto store = [&](const std::byte* numbers, MutableBytes out) {
    std::memcpy(&out[(first - first_block_) * word], numbers + skipped * word,
                (end - first) * word);
  };
  store(chosen.scales, out_.scales);
  if (route_.to.has_offset) store(chosen.offsets, out_.offsets);
}

BlockScale ChosenScales::scale_of_part(const BlockRun& run) {
  if (!long_blocks_.empty()) return long_blocks_[run.block];
  if (run.block != open_block_) {
    open_scale_ = survey_.choose(survey_.extent(run.start, run.length), run.start, run.length);
    open_block_ = run.block;
  }
  return open_scale_;
}

const std::byte* load_carriers(const Route& route, const CodeSource& in, size_t count, Tile& tile,
                               simd::Traffic traffic) {
  if (route.decoder == Converter::kNone) return in.data;
  decode_values(route, in, count, {}, tile.bytes, traffic);  // which may round, and so cannot fail
  return tile.bytes;
}

}  // namespace narrowcast::cpu
