#include "narrowcast/pack/strided.h"

#include <algorithm>
#include <bit>
#include <mutex>

#include "narrowcast/pack/cpu/scale_feed.h"
#include "narrowcast/pack/cpu/share_reader.h"
#include "narrowcast/pack/cpu/shares.h"
#include "narrowcast/pack/cpu/transcode.h"
#include "narrowcast/pack/interrupt.h"
#include "narrowcast/pack/parts.h"

namespace narrowcast {
namespace {

constexpr size_t kStepBytes = 16 << 10;  // of values at a time
constexpr uint64_t kShortBlock = 512;    // so that a step and the blocks it cuts fit the stack
constexpr size_t kStackBytes = kStepBytes + 2 * kShortBlock * sizeof(uint64_t);

// A contiguous copy of a step's values.
class Window {
 public:
  std::byte* room(size_t size) {
    if (size <= kStackBytes) return stack_;
    if (size > heap_size_) heap_ = allocate_bytes(heap_size_ = size);
    return heap_.get();
  }

 private:
  alignas(simd::kLine) std::byte stack_[kStackBytes];
  std::shared_ptr<std::byte[]> heap_;
  size_t heap_size_ = 0;
};

// How an array is cut into windows. Each starts at a whole byte of the payload.
class Windows {
 public:
  Windows(const Strides& strides, int threads, Scratch scratch)
      : length_(kStepBytes / size_of(strides.dtype())), threads_(threads) {
    constexpr uint64_t kCachedBytes = 256 << 10, kMostBytes = 8 << 20;
    const size_t size = size_of(strides.dtype());
    const uint64_t slab_bytes = strides.slab() * size;
    if (slab_bytes == 0) return;
    // Enough slabs to use whole cache lines of the array, and more while they stay in the cache.
    const uint64_t wanted = std::max(kCachedBytes / slab_bytes, simd::kLine / size);
    const uint64_t room = (scratch == Scratch::kHeap ? kMostBytes : kStackBytes) / slab_bytes;
    const uint64_t slabs = std::bit_floor(std::min(wanted, room));
    has_whole_rows_ = slabs >= 8;
    if (has_whole_rows_) length_ = slabs * strides.slab();
  }

  bool has_whole_rows() const { return has_whole_rows_; }

  // Calls work(first, count, window) for each step of a range, on the threads.
  template <class Work>
  void for_each(uint64_t first, uint64_t count, const Work& work) const {
    const cpu::Shares shares(count, threads_);
    shares.run([&](size_t share) {
      Window window;
      const uint64_t end = shares.first(share + 1);
      for (uint64_t at = divide_up(shares.first(share), length_) * length_; at < end;
           at += length_) {
        check_interrupt_within(at, length_);
        work(first + at, std::min(length_, count - at), window);
      }
    });
  }

 private:
  uint64_t length_;
  bool has_whole_rows_ = false;
  int threads_;
};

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
                const PackedBuffers& buffers, Overflow overflow, const Windows& windows)
      : array_(array),
        strides_(strides),
        buffers_(buffers),
        route_(pack_route(strides.dtype(), format, overflow)),
        grid_(BlockGrid::of(format, strides.shape().count(), strides.shape().row_length())),
        overflow_(overflow),
        windows_(windows) {}

  void pack() const {
    const bool is_scaled = route_.to.is_scaled();
    const bool has_long_blocks =
        is_scaled &&
        (windows_.has_whole_rows() ? grid_.row > strides_.slab() : grid_.block > kShortBlock);
    if (has_long_blocks) survey_long_blocks();
    windows_.for_each(0, strides_.shape().count(),
                      [&](uint64_t first, uint64_t count, Window& window) {
                        if (is_scaled && !has_long_blocks)
                          return pack_short_blocks(first, count, window);
                        SurveyedScales scales(route_, grid_, buffers_);
                        encode(read(first, count, window), first, is_scaled ? &scales : nullptr);
                      });
  }

 private:
  ArrayRef read(uint64_t first, uint64_t count, Window& window) const {
    if (strides_.is_contiguous()) return ArrayRef(array_, strides_.dtype(), {}).slice(first, count);
    std::byte* const copy = window.room(count * size_of(strides_.dtype()));
    strides_.gather(array_, first, count, copy);
    return {copy, strides_.dtype(), count};
  }

  void encode(const ArrayRef& values, uint64_t first, cpu::ScaleFeed* scales) const {
    const int width = route_.to.width;
    std::byte* out = buffers_.payload.data() + dense_bytes(first, width);
    cpu::transcode(route_, scales, first, values.count(), cpu::CodeSource::of(values, 0),
                   {out, width, out + dense_bytes(values.count(), width)}, false);
  }

  // A block that two steps touch is read by both, and its scale stored by the first.
  void pack_short_blocks(uint64_t first, uint64_t count, Window& window) const {
    const uint64_t block = grid_.block_of(first);
    const uint64_t start = grid_.start_of(block);
    const uint64_t end = grid_.start_of(grid_.block_of(first + count - 1) + 1);
    const ArrayRef values = read(start, end - start, window);
    const cpu::BlockSurvey survey(route_, values, overflow_, start);
    const std::vector<BlockScale> no_long_blocks;
    cpu::ChosenScales scales(route_, grid_, survey, no_long_blocks, buffers_, 0,
                             start == first ? block : block + 1);
    encode(values.slice(first - start, count), first, &scales);
  }

  void survey_long_blocks() const {
    const Format& format = route_.to;
    windows_.for_each(0, strides_.shape().count(), [&](uint64_t first, uint64_t count, Window&) {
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
    windows_.for_each(start, length, [&](uint64_t first, uint64_t count, Window& window) {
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
  Windows windows_;
};

}  // namespace

PackedSizes dense_sizes(const Format& format, const Shape& shape) {
  return dense_sizes(format, BlockGrid::of(format, shape.count(), shape.row_length()), 0,
                     shape.count());
}

void pack_strided(const void* array, const Strides& strides, const Format& format,
                  const PackedBuffers& buffers, Overflow overflow, int threads, Scratch scratch) {
  const Shape& shape = strides.shape();
  if (shape.count() == 0) return;
  // A Packer allocates for the scales of long blocks.
  const uint64_t block = BlockGrid::of(format, shape.count(), shape.row_length()).block;
  if (strides.is_contiguous() && (!format.is_scaled() || block <= cpu::kLongBlock)) {
    pack_into({array, strides.dtype(), shape}, format, buffers,
              {.overflow = overflow, .threads = threads});
    return;
  }
  StridedPacker(array, strides, stored_format(format, strides.dtype()), buffers, overflow,
                {strides, threads, scratch})
      .pack();
}

void unpack_strided(const PackedView& packed, void* array, const Strides& strides,
                    const UnpackOptions& options, Scratch scratch) {
  const uint64_t total = strides.shape().count();
  if (strides.is_contiguous()) return packed.unpack({array, strides.dtype(), total}, options);
  if (total == 0) return;
  Windows(strides, options.threads, scratch)
      .for_each(0, total, [&](uint64_t first, uint64_t count, Window& window) {
        std::byte* const copy = window.room(count * size_of(strides.dtype()));
        cpu::ShareReader(packed, {0, first, count}, strides.dtype(), options.overflow)
            .read(count, copy);
        strides.scatter(copy, first, count, array);
      });
}

}  // namespace narrowcast
