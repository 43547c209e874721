// Source: one array of a job's input, which is sent in slices.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "narrowcast/link/fields.h"
#include "narrowcast/link/parts.h"
#include "narrowcast/link/run.h"

namespace narrowcast::link {

class Source {
 public:
  // Every array of the input, sorted by path.
  static std::vector<Source> all_of(Run& run);

  const std::string& path() const { return path_; }
  const Format& format() const { return format_; }  // as stored
  const Shape& shape() const { return shape_; }
  // Values, or dense records; shape() is of their bits.
  uint64_t item_count() const { return shape_.count() / values_per_item(); }
  uint64_t values_in(uint64_t items) const {
    return std::min(items, item_count()) * values_per_item();
  }
  bool is_flat() const { return shape_.rank() <= (record_width_ != 0 ? 2 : 1); }
  const BlockGrid& grid() const { return grid_; }
  Encoding encoding() const { return options_.encoding; }

  // The array, if the caller's memory already holds it as it is sent; else null.
  const PackedArray* packed() const { return packed_ ? &*packed_ : nullptr; }
  // Whether that memory may be gone after a timeout.
  bool is_borrowed() const { return is_borrowed_; }

  // Makes slices of `values` values each, which must fill whole bytes. Call it once, before these:
  void divide(uint64_t values);
  uint64_t slice_count() const;
  Range range(uint64_t slice) const;
  PackedSizes max_sizes(uint64_t slice) const;

  // Each of these counts the slice as sent. It is where packed() has it, or is packed or copied
  // into `staging`.
  PackedParts send_in_place(uint64_t slice) const;
  PackedParts send_through(uint64_t slice, const PackedBuffers& staging) const;

  // Calls `work` on a slice, and gives any Error its place in the array and in the payload.
  void decoding(uint64_t slice, const std::function<void()>& work) const;

 private:
  Source(Run& run, std::string path, const PackedArray& array, int record_width = 0);
  Source(Run& run, std::string path, const ArrayType& type, const ArrayRef& values,
         bool is_borrowed);

  int values_per_item() const { return std::max(record_width_, 1); }
  void find_varint_slices();
  PackedParts stored(uint64_t slice) const;
  PackedParts counted(uint64_t slice, const PackedParts& parts) const;

  Run* run_;
  std::string path_;
  Format format_;
  Shape shape_;
  BlockGrid grid_;
  PackOptions options_;
  bool is_borrowed_;
  int record_width_ = 0;

  std::optional<PackedArray> packed_;
  ArrayRef values_;
  std::optional<Packer> packer_;

  uint64_t slice_values_ = 1;
  std::vector<size_t> varint_starts_;  // of each slice in packed_, and then its end
};

}  // namespace narrowcast::link
