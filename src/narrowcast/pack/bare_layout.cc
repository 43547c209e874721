// A tile at a time, the SIMD codecs convert and change the lanes' width, and runs of lanes are then
// copied to or from their places.
#include "narrowcast/pack/bare_layout.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "narrowcast/number/text.h"
#include "narrowcast/pack/bits.h"
#include "narrowcast/pack/cpu/shares.h"

namespace narrowcast {
namespace {

constexpr uint64_t kTileValues = 4096;
constexpr int kMaxPaddedBits = 1 << 20;

uint64_t round_up(uint64_t bits, uint64_t step) {
  return step == 0 ? bits : divide_up(bits, step) * step;
}

void check(const Format& format, const BareLayout& layout) {
  validate(format);
  if (format.is_scaled()) {
    throw Error(fmt::format("a bare payload has no place for the scales of {}", describe(format)));
  }
  if (layout.lane_bits != 0 && (layout.lane_bits < format.width || layout.lane_bits > 64)) {
    throw Error(fmt::format("a lane of {} has from {} to 64 bits, not {}", to_string(format),
                            format.width, layout.lane_bits));
  }
  for (const auto& [name, bits] :
       {std::pair("word_bits", layout.word_bits), {"row_bits", layout.row_bits}}) {
    if (bits < 0 || bits > kMaxPaddedBits || bits % 8 != 0) {
      throw Error(
          fmt::format("{} must be a multiple of 8 up to {}, not {}", name, kMaxPaddedBits, bits));
    }
  }
}

// Where the lanes lie. A run is lanes that lie side by side; each starts on a byte.
class Grid {
 public:
  Grid(const Format& format, const Shape& shape, const BareLayout& layout)
      : lane_(layout.lane_bits != 0 ? layout.lane_bits : format.width), count_(shape.count()) {
    check(format, layout);
    const uint64_t word = layout.word_bits, row = layout.row_bits;
    if (word != 0 && word < lane_)
      throw Error(fmt::format("a word of {} bits holds no lane of {}", word, lane_));
    const bool pads_words = word % lane_ != 0;
    const bool pads_rows = row != 0 && (lane_ % row != 0 || word % row != 0 || word == row);
    if (pads_rows && word != 0 && row % word != 0 && (pads_words || row % lane_ != 0)) {
      throw Error(
          fmt::format("rows of {}-bit units would start at uneven places in words of {} bits; make "
                      "row_bits a multiple of word_bits, or leave one out",
                      row, word));
    }
    row_ = std::max<uint64_t>(pads_rows ? shape.row_length() : count_, 1);
    run_ = pads_words ? word / lane_ : row_;
    run_bits_ = pads_words ? word : 0;
    row_bits_ = round_up(bit_in_row(row_ - 1) + lane_, pads_rows ? row : 8);
    if (__builtin_mul_overflow(count_ / row_, row_bits_ / 8, &bytes_) || bytes_ > uint64_t{1}
                                                                                      << 60) {
      throw Error("the payload would have over 2^60 bytes");
    }
    bytes_ = round_up(8 * bytes_, word) / 8;
  }

  int lane() const { return static_cast<int>(lane_); }
  uint64_t bytes() const { return bytes_; }
  bool has_gaps() const { return run_ < count_ && (run_bits_ != 0 || row_bits_ != row_ * lane_); }
  uint64_t bit_of(uint64_t index) const {
    return index / row_ * row_bits_ + bit_in_row(index % row_);
  }

  // The last index up to `index` that starts a byte for sure, or the count.
  uint64_t cut_at(uint64_t index) const {
    return index >= count_ ? count_ : index - index % row_ % run_ % 8;
  }

  // Calls visit(lanes before it, lanes in it, its bit, the next one's) for each part of a run.
  template <class Visit>
  void for_each_run(uint64_t first, uint64_t count, const Visit& visit) const {
    uint64_t bit = bit_of(first), in_row = first % row_, in_run = in_row % run_;
    uint64_t row_start = first / row_ * row_bits_;
    for (uint64_t done = 0; done < count;) {
      const uint64_t length = std::min({count - done, row_ - in_row, run_ - in_run});
      uint64_t next = bit + length * lane_;
      in_row += length;
      if (in_row == row_) {
        next = row_start += row_bits_;
        in_row = 0;
      } else if (in_run + length == run_) {
        next += run_bits_ - run_ * lane_;
      }
      visit(done, length, bit, next);
      done += length;
      bit = next;
      in_run = 0;
    }
  }

  void require(size_t size) const {
    if (size < bytes_)
      throw Error(fmt::format("this layout needs {} bytes for {} values, but there are {}", bytes_,
                              count_, size));
  }

 private:
  uint64_t bit_in_row(uint64_t index) const {
    return index / run_ * run_bits_ + index % run_ * lane_;
  }

  uint64_t lane_;
  uint64_t count_;
  uint64_t row_ = 1;  // lanes; without padded rows, all of them
  uint64_t run_ = 1;
  uint64_t row_bits_ = 0;
  uint64_t run_bits_ = 0;
  uint64_t bytes_ = 0;
};

struct Tile {
  alignas(64) std::byte bytes[(kTileValues + 8) * sizeof(uint64_t)];
};

// The same integers in another width, cut off or extended.
PackedView rewiden(const PackedView& codes, int width, MutableBytes out) {
  const bool is_signed = codes.format().is_signed;
  const DType dtype = integer_dtype(std::max({32, width, int{codes.format().width}}), is_signed);
  Tile integers;
  codes.unpack({integers.bytes, dtype, codes.count()}, {.threads = 1});
  return pack_into({integers.bytes, dtype, codes.count()}, Format::integer(width, is_signed), {out},
                   {.overflow = Overflow::kNative, .threads = 1});
}

// Calls use(first, values) for each tile, on threads.
template <class Use>
void for_each_tile(Bytes payload, const Format& format, const Grid& grid, uint64_t count,
                   int threads, const Use& use) {
  grid.require(payload.size());
  const cpu::Shares shares(count, threads);
  shares.run([&](size_t share) {
    for (uint64_t first = shares.first(share); first < shares.first(share + 1);
         first += kTileValues) {
      const uint64_t length = std::min(kTileValues, shares.first(share + 1) - first);
      Tile lanes, dense;
      Bytes bits(lanes.bytes, dense_bytes(length, grid.lane()));
      if (grid.has_gaps()) {
        BitWriter writer(lanes.bytes);
        grid.for_each_run(first, length, [&](uint64_t, uint64_t run, uint64_t bit, uint64_t) {
          writer.copy(payload.data(), bit, run * grid.lane());
        });
        writer.finish();
      } else {
        bits = payload.subspan(grid.bit_of(first) / 8, bits.size());
      }
      if (grid.lane() != format.width) {
        bits = rewiden({Format::integer(grid.lane(), false), length, {.payload = bits}},
                       format.width, dense.bytes)
                   .payload();
      }
      use(first, PackedView(format, length, {.payload = bits}));
    }
  });
}

}  // namespace

uint64_t bare_bytes(const Format& format, const Shape& shape, const BareLayout& layout) {
  return Grid(format, shape, layout).bytes();
}

void pack_bare(const ArrayRef& values, const Format& format, const BareLayout& layout,
               MutableBytes out, const PackOptions& options) {
  const Grid grid(format, values.shape, layout);
  grid.require(out.size());
  if (options.encoding != Encoding::kDense) throw Error("a bare payload is dense, not varints");
  PackOptions each = options;
  each.threads = 1;
  const Packer packer(values, format, each);

  const auto write = [&](uint64_t first, uint64_t count) {
    Tile dense, lanes;
    const MutableBytes place =
        grid.has_gaps() ? lanes.bytes
                        : out.subspan(grid.bit_of(first) / 8, dense_bytes(count, grid.lane()));
    if (grid.lane() == format.width) {
      packer.pack_range(first, count, {place});
    } else {
      rewiden(packer.pack_range(first, count, {dense.bytes}).as_integers(), grid.lane(), place);
    }
    if (!grid.has_gaps()) return;
    grid.for_each_run(first, count,
                      [&](uint64_t before, uint64_t run, uint64_t bit, uint64_t next) {
                        BitWriter writer(&out[bit / 8]);
                        writer.copy(lanes.bytes, before * grid.lane(), run * grid.lane());
                        writer.finish();
                        const uint64_t end = divide_up(bit + run * grid.lane(), 8);
                        if (end < next / 8) std::memset(&out[end], 0, next / 8 - end);
                      });
  };
  const cpu::Shares shares(values.count(), options.threads);
  const auto cut_at = [&](uint64_t index) { return grid.has_gaps() ? grid.cut_at(index) : index; };
  shares.run([&](size_t share) {
    const uint64_t end = shares.first(share + 1);
    for (uint64_t first = shares.first(share); first < end; first += kTileValues) {
      write(cut_at(first), cut_at(std::min(first + kTileValues, end)) - cut_at(first));
    }
  });
  const uint64_t used =
      values.count() == 0 ? 0 : divide_up(grid.bit_of(values.count() - 1) + grid.lane(), 8);
  std::ranges::fill(out.subspan(used, grid.bytes() - used), std::byte{0});
}

void unpack_bare(Bytes payload, const Format& format, const Shape& shape, const BareLayout& layout,
                 const MutableArrayRef& out, const UnpackOptions& options) {
  if (out.count != shape.count()) {
    throw Error(fmt::format("the array has {} values, but the output has room for {}",
                            shape.count(), out.count));
  }
  for_each_tile(payload, format, Grid(format, shape, layout), shape.count(), options.threads,
                [&](uint64_t first, const PackedView& tile) {
                  try {
                    tile.unpack(out.slice(first, tile.count()), {options.overflow, 1});
                  } catch (Error& error) {
                    error.shift(first, 0);
                    throw;
                  }
                });
}

PackedArray from_bare(Bytes payload, const Format& format, const Shape& shape,
                      const BareLayout& layout) {
  const Grid grid(format, shape, layout);
  grid.require(payload.size());
  const size_t size = dense_bytes(shape.count(), format.width);
  const std::shared_ptr<std::byte[]> memory = allocate_bytes(size);
  for_each_tile(
      payload, format, grid, shape.count(), 0, [&](uint64_t first, const PackedView& tile) {
        std::ranges::copy(tile.payload(), memory.get() + dense_bytes(first, format.width));
      });
  if (const int last_bits = static_cast<int>(shape.count() * format.width % 8); last_bits != 0) {
    memory[size - 1] &= static_cast<std::byte>(low_mask(last_bits));
  }
  return {PackedView(format, shape, {.payload = {memory.get(), size}}), memory};
}

}  // namespace narrowcast
