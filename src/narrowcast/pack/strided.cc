#include "narrowcast/pack/strided.h"

#include <algorithm>
#include <cstring>
#include <mutex>
#include <type_traits>

#include "narrowcast/pack/cpu/scale_feed.h"
#include "narrowcast/pack/cpu/shares.h"
#include "narrowcast/pack/cpu/transcode.h"
#include "narrowcast/pack/interrupt.h"

namespace narrowcast {
namespace {

constexpr uint64_t kStep = 2048;       // values at a time
constexpr uint64_t kShortBlock = 512;  // so that a step and the blocks it cuts fit a Window

struct alignas(64) Window {
  std::byte bytes[(kStep + 2 * kShortBlock) * sizeof(uint64_t)];
};

// Calls work(first, count) for each step of a range, on up to `threads` threads.
template <class Work>
void for_each_step(uint64_t first, uint64_t count, int threads, const Work& work) {
  const cpu::Shares shares(count, threads);
  shares.run([&](size_t share) {
    const uint64_t end = shares.first(share + 1);
    for (uint64_t at = shares.first(share); at < end; at += kStep) {
      check_interrupt_within(at, kStep);
      work(first + at, std::min(kStep, end - at));
    }
  });
}

// Feeds the scales that an earlier pass has stored.
class SurveyedScales final : public cpu::ScaleFeed {
 public:
  SurveyedScales(const Route& route, const BlockGrid& grid, const PackedBuffers& buffers)
      : ScaleFeed(route, grid, 0), buffers_(buffers) {}

 private:
  void feed(const cpu::BlockRun& run, const std::byte* /*carriers*/) override {
    const Format& format = route_.to;
    for (size_t i = 0; i < run.blocks; ++i) {
      const auto load = [&](MutableBytes part) {
        return load_scale(part.data(), format.scale_type, run.block + i);
      };
      const double scale = load(buffers_.scales);
      const double divisor = scale != 0 ? scale : 1;
      const double offset = format.has_offset ? load(buffers_.offsets) : 0;
      repeat({0, 0, 0, 1, run.at + i * run.used, run.used},
             reinterpret_cast<const std::byte*>(&divisor),
             reinterpret_cast<const std::byte*>(&offset), ScaleType::kFloat64);
    }
  }

  const PackedBuffers& buffers_;
};

class StridedPacker {
 public:
  StridedPacker(const void* array, const Strides& strides, const Format& format,
                const PackedBuffers& buffers, Overflow overflow, int threads)
      : array_(array),
        strides_(strides),
        buffers_(buffers),
        route_(pack_route(strides.dtype(), format, overflow)),
        grid_(BlockGrid::of(format, strides.shape().count(), strides.shape().row_length())),
        overflow_(overflow),
        threads_(threads) {}

  void pack() const {
    const bool is_scaled = route_.to.is_scaled();
    const bool has_long_blocks = is_scaled && grid_.block > kShortBlock;
    if (has_long_blocks) survey_long_blocks();
    for_each_step(0, strides_.shape().count(), threads_, [&](uint64_t first, uint64_t count) {
      if (is_scaled && !has_long_blocks) return pack_short_blocks(first, count);
      Window window;
      SurveyedScales scales(route_, grid_, buffers_);
      encode(read(first, count, window), first, is_scaled ? &scales : nullptr);
    });
  }

 private:
  ArrayRef read(uint64_t first, uint64_t count, Window& window) const {
    if (strides_.is_contiguous()) return ArrayRef(array_, strides_.dtype(), {}).slice(first, count);
    strides_.gather(array_, first, count, window.bytes);
    return {window.bytes, strides_.dtype(), count};
  }

  void encode(const ArrayRef& values, uint64_t first, cpu::ScaleFeed* scales) const {
    const int width = route_.to.width;
    std::byte* out = buffers_.payload.data() + dense_bytes(first, width);
    cpu::transcode(route_, scales, first, values.count(), cpu::CodeSource::of(values, 0),
                   {out, width, out + dense_bytes(values.count(), width)}, false);
  }

  // A block that two steps touch is read by both, and its scale stored by the first.
  void pack_short_blocks(uint64_t first, uint64_t count) const {
    const uint64_t block = grid_.block_of(first);
    const uint64_t start = grid_.start_of(block);
    const uint64_t end = grid_.start_of(grid_.block_of(first + count - 1) + 1);
    Window window;
    const ArrayRef values = read(start, end - start, window);
    const cpu::BlockSurvey survey(route_, values, overflow_, start);
    const std::vector<BlockScale> no_long_blocks;
    cpu::ChosenScales scales(route_, grid_, survey, no_long_blocks, buffers_, 0,
                             start == first ? block : block + 1);
    encode(values.slice(first - start, count), first, &scales);
  }

  void survey_long_blocks() const {
    const Format& format = route_.to;
    for_each_step(0, strides_.shape().count(), threads_, [&](uint64_t first, uint64_t count) {
      uint64_t block = first == 0 ? 0 : grid_.block_of(first - 1) + 1;
      for (; grid_.start_of(block) < first + count; ++block) {
        const uint64_t start = grid_.start_of(block);
        const BlockScale chosen = choose_scale(start, grid_.start_of(block + 1) - start);
        store_scale(chosen.scale, buffers_.scales.data(), format.scale_type, block);
        if (!format.has_offset) continue;
        store_scale(chosen.offset, buffers_.offsets.data(), format.scale_type, block);
      }
    });
  }

  BlockScale choose_scale(uint64_t start, uint64_t length) const {
    simd::Extent whole = cpu::kNoExtent;
    std::mutex mutex;
    for_each_step(start, length, threads_, [&](uint64_t first, uint64_t count) {
      Window window;
      const ArrayRef values = read(first, count, window);
      const simd::Extent part = cpu::BlockSurvey(route_, values, overflow_).extent(0, count);
      const std::lock_guard lock(mutex);
      whole = cpu::join(whole, part);
    });
    BlockScale chosen;
    if (whole.is_finite &&
        ScaleChooser(route_.to, overflow_).choose(whole.low, whole.high, chosen) == Fault::kNone) {
      return chosen;
    }
    // Finding the value to blame needs the whole block.
    std::vector<std::byte> copy(length * size_of(strides_.dtype()));
    strides_.gather(array_, start, length, copy.data());
    const ArrayRef values(copy.data(), strides_.dtype(), length);
    return cpu::BlockSurvey(route_, values, overflow_, start).choose(whole, start, length);
  }

  const void* array_;
  const Strides& strides_;
  const PackedBuffers& buffers_;
  Route route_;
  BlockGrid grid_;
  Overflow overflow_;
  int threads_;
};

}  // namespace

Strides::Strides(DType dtype, const Shape& shape, const ptrdiff_t* stride_bytes)
    : dtype_(dtype), shape_(shape) {
  for (size_t axis = stride_bytes ? shape.rank() : 0; axis-- > 0;) {
    if (shape[axis] <= 1) continue;
    Axis& inner = axes_[rank_ == 0 ? 0 : rank_ - 1];
    if (rank_ > 0 &&
        static_cast<uint64_t>(stride_bytes[axis]) == inner.extent * inner.stride_bytes) {
      inner.extent *= shape[axis];
    } else {
      axes_[rank_++] = {shape[axis], stride_bytes[axis]};
    }
  }
  if (rank_ == 0) axes_[rank_++] = {shape.count(), static_cast<ptrdiff_t>(size_of(dtype))};
}

bool Strides::is_contiguous() const {
  return rank_ == 1 && axes_[0].stride_bytes == static_cast<ptrdiff_t>(size_of(dtype_));
}

// Calls copy(offset in the array, offset in the tile, bytes), with a constant for one value's size.
template <class Copy>
void Strides::for_each_value(uint64_t first, uint64_t count, const Copy& copy) const {
  const auto walk = [&](auto size) {
    constexpr uint64_t kLongRun = 16;  // values that are worth a call of memcpy
    uint64_t position[kMaxRank] = {};
    ptrdiff_t offset = 0;
    for (size_t axis = 0; axis < rank_; first /= axes_[axis++].extent) {
      position[axis] = first % axes_[axis].extent;
      offset += static_cast<ptrdiff_t>(position[axis]) * axes_[axis].stride_bytes;
    }
    const auto [extent, stride] = axes_[0];
    const Copy local = copy;  // which its own stores cannot alias
    uint64_t skipped = position[0];
    for (uint64_t done = 0, total = count; done < total; skipped = 0) {
      const uint64_t run = std::min(extent - skipped, total - done);
      if (stride == size && run >= kLongRun) {
        local(offset, done * size, run * size);
      } else {
#pragma GCC unroll 4
        for (ptrdiff_t i = 0; i < static_cast<ptrdiff_t>(run); ++i) {
          local(offset + i * stride, (done + i) * size, size);
        }
      }
      done += run;
      offset -= static_cast<ptrdiff_t>(skipped) * stride;
      for (size_t axis = 1; axis < rank_; position[axis++] = 0) {
        offset += axes_[axis].stride_bytes;
        if (++position[axis] < axes_[axis].extent) break;
        offset -= static_cast<ptrdiff_t>(axes_[axis].extent) * axes_[axis].stride_bytes;
      }
    }
  };
  switch (size_of(dtype_)) {
    case 1: return walk(std::integral_constant<int, 1>());
    case 2: return walk(std::integral_constant<int, 2>());
    case 4: return walk(std::integral_constant<int, 4>());
    default: return walk(std::integral_constant<int, 8>());
  }
}

void Strides::gather(const void* array, uint64_t first, uint64_t count, std::byte* tile) const {
  for_each_value(first, count, [=](ptrdiff_t from, size_t to, size_t size) {
    std::memcpy(tile + to, static_cast<const std::byte*>(array) + from, size);
  });
}

void Strides::scatter(const std::byte* tile, uint64_t first, uint64_t count, void* array) const {
  for_each_value(first, count, [=](ptrdiff_t to, size_t from, size_t size) {
    std::memcpy(static_cast<std::byte*>(array) + to, tile + from, size);
  });
}

PackedSizes dense_sizes(const Format& format, const Shape& shape) {
  const uint64_t count = shape.count();
  const uint64_t blocks = BlockGrid::of(format, count, shape.row_length()).blocks_in(0, count);
  return {dense_bytes(count, format.width), blocks * format.scale_bytes(),
          blocks * format.offset_bytes()};
}

void pack_strided(const void* array, const Strides& strides, const Format& format,
                  const PackedBuffers& buffers, Overflow overflow, int threads) {
  const Shape& shape = strides.shape();
  if (shape.count() == 0) return;
  // A Packer allocates for the scales of long blocks.
  const uint64_t block = BlockGrid::of(format, shape.count(), shape.row_length()).block;
  if (strides.is_contiguous() && (!format.is_scaled() || block <= cpu::kLongBlock)) {
    pack_into({array, strides.dtype(), shape}, format, buffers,
              {.overflow = overflow, .threads = threads});
    return;
  }
  StridedPacker(array, strides, stored_format(format, strides.dtype()), buffers, overflow, threads)
      .pack();
}

void unpack_strided(const PackedView& packed, void* array, const Strides& strides,
                    const UnpackOptions& options) {
  const uint64_t total = strides.shape().count();
  if (strides.is_contiguous()) return packed.unpack({array, strides.dtype(), total}, options);
  if (total == 0) return;
  for_each_step(0, total, options.threads, [&](uint64_t first, uint64_t count) {
    Window window;
    packed.unpack_range(first, {window.bytes, strides.dtype(), count}, {options.overflow, 1});
    strides.scatter(window.bytes, first, count, array);
  });
}

}  // namespace narrowcast
