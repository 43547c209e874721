// Converts, range-checks and packs arrays in one pass.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "narrowcast/pack/array_ref.h"
#include "narrowcast/pack/lanes/route.h"
#include "narrowcast/pack/lanes/scale.h"
#include "narrowcast/pack/packed_array.h"
#include "narrowcast/pack/packed_view.h"

namespace narrowcast {

struct PackOptions {
  Encoding encoding = Encoding::kDense;
  Overflow overflow = Overflow::kError;
  std::optional<double> max_error;  // fail if any value would move by more than this
  int threads = 0;                  // 0: as many as the array is worth
  bool for_dma = false;             // a device reads it next, so write it past the caches
};

// The caller's memory, at any alignment. Nothing is written past the packed size.
struct PackedBuffers {
  MutableBytes payload;
  MutableBytes scales;
  MutableBytes offsets;
};

struct PackedSizes {
  size_t payload = 0;
  size_t scales = 0;
  size_t offsets = 0;

  size_t total() const { return payload + scales + offsets; }
  // The three parts side by side at the start of `memory`.
  PackedBuffers within(MutableBytes memory) const {
    return {memory.first(payload), memory.subspan(payload, scales),
            memory.subspan(payload + scales, offsets)};
  }
};

// A value that does not fit throws an Error that names the lowest such index.
PackedArray pack(const ArrayRef& values, const Format& format, const PackOptions& options = {});

// Packs into `buffers`, and throws Error if one is too short.
PackedView pack_into(const ArrayRef& values, const Format& format, const PackedBuffers& buffers,
                     const PackOptions& options = {});

// `format` as it is stored for a source of `dtype`: with float32 scales if the source and the codes
// are all float32 values, else with float64 ones.
Format stored_format(const Format& format, DType dtype);

// Packs one array whole, or range by range to bound memory or to overlap with a transfer. The
// values must outlive it. Its methods may be called from several threads at once.
class Packer {
 public:
  // Reads the values now if they have very long blocks, whose scales no range could choose alone.
  Packer(const ArrayRef& values, const Format& format, const PackOptions& options = {});

  const Format& format() const { return format_; }  // as stored
  const BlockGrid& grid() const { return grid_; }
  uint64_t count() const { return values_.count(); }

  // What a range needs, exactly and at most. They differ only for varints, where the exact size
  // costs a pass over the values.
  PackedSizes sizes(uint64_t first, uint64_t count) const;
  PackedSizes max_sizes(uint64_t first, uint64_t count) const;
  PackedSizes sizes() const { return sizes(0, count()); }
  PackedSizes max_sizes() const { return max_sizes(0, count()); }

  PackedView pack(const PackedBuffers& buffers) const;
  // The same into the memory that `find_room` gives for sizes().total(), measuring only once.
  PackedView pack_exactly(const std::function<MutableBytes(size_t)>& find_room) const;

  // Packs values [first, first + count) from bit 0 of the payload, with the scales of every block
  // that they touch. Dense ranges cut at multiples of 8 join into the payload of the whole array.
  PackedView pack_range(uint64_t first, uint64_t count, const PackedBuffers& buffers) const;

 private:
  class Share;

  // Where each thread's varints start, and the last ones end. Empty: not known, or not needed.
  using Starts = std::vector<size_t>;

  Starts find_starts(uint64_t first, uint64_t count) const;
  size_t write_payload(uint64_t first, uint64_t count, const PackedBuffers& buffers,
                       Starts starts) const;
  PackedParts write(uint64_t first, uint64_t count, const PackedBuffers& buffers,
                    Starts starts = {}) const;
  PackedView pack_whole(const PackedBuffers& buffers, Starts starts) const;
  void check_error(uint64_t first, const PackedView& packed) const;

  ArrayRef values_;
  Format format_;
  PackOptions options_;
  BlockGrid grid_;
  Route route_;
  std::vector<BlockScale> long_blocks_;
};

}  // namespace narrowcast
