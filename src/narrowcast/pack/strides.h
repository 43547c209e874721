// Strides: where the values of an array are, and how they get to a contiguous tile and back.
#pragma once

#include <cstddef>
#include <cstdint>

#include "narrowcast/number/dtype.h"
#include "narrowcast/pack/shape.h"

namespace narrowcast {

class Strides {
 public:
  // `stride_bytes` has an entry for each axis, or is null for a contiguous array.
  Strides(DType dtype, const Shape& shape, const ptrdiff_t* stride_bytes);

  DType dtype() const { return dtype_; }
  const Shape& shape() const { return shape_; }
  bool is_contiguous() const;

  // Where neighbours in memory lie along an outer axis, as in Fortran's order, the values of one
  // step of that axis; else 0. Ranges of many whole slabs are copied several times as fast.
  uint64_t slab() const { return slab_; }

  // Copy values [first, first + count) of `array`, which points to its first, to and from a tile.
  void gather(const void* array, uint64_t first, uint64_t count, std::byte* tile) const;
  void scatter(const std::byte* tile, uint64_t first, uint64_t count, void* array) const;

 private:
  struct Axis {
    uint64_t extent;
    ptrdiff_t stride_bytes;
  };
  enum class Way { kToTile, kToArray };

  ptrdiff_t locate(uint64_t index, uint64_t* position) const;
  template <Way kWay>
  void copy(std::byte* array, uint64_t first, uint64_t count, std::byte* tile) const;
  template <Way kWay, size_t kSize>
  void copy_runs(std::byte* array, uint64_t first, uint64_t count, std::byte* tile) const;

  DType dtype_;
  Shape shape_;
  size_t rank_ = 0;
  Axis axes_[kMaxRank];  // innermost first, and joined where one continues another
  uint64_t slab_ = 0;
  Axis across_ = {};  // the slabs
};

}  // namespace narrowcast
