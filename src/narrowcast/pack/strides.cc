#include "narrowcast/pack/strides.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "narrowcast/pack/simd/rearrange.h"

namespace narrowcast {
namespace {

constexpr uint64_t kFewSlabs = 8;     // are not worth transposing,
constexpr uint64_t kSmallPlane = 64;  // nor are so few values at a time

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
  const auto size = static_cast<ptrdiff_t>(size_of(dtype));
  if (rank_ == 0) axes_[rank_++] = {shape.count(), size};

  uint64_t inner = 1;
  for (size_t axis = 0; axis < rank_; inner *= axes_[axis++].extent) {
    const auto [extent, stride] = axes_[axis];
    if (stride != size && stride != -size) continue;
    if (axis != 0 && extent >= kFewSlabs && extent * axes_[0].extent >= kSmallPlane) {
      slab_ = inner;
      across_ = axes_[axis];
    }
    break;
  }
}

bool Strides::is_contiguous() const {
  return rank_ == 1 && axes_[0].stride_bytes == static_cast<ptrdiff_t>(size_of(dtype_));
}

// Returns a value's offset in bytes, and gives its place on each axis.
ptrdiff_t Strides::locate(uint64_t index, uint64_t* position) const {
  ptrdiff_t offset = 0;
  for (size_t axis = 0; axis < rank_; index /= axes_[axis++].extent) {
    position[axis] = index % axes_[axis].extent;
    offset += static_cast<ptrdiff_t>(position[axis]) * axes_[axis].stride_bytes;
  }
  return offset;
}

// Along the innermost axis.
template <Strides::Way kWay, size_t kSize>
void Strides::copy_runs(std::byte* array, uint64_t first, uint64_t count, std::byte* tile) const {
  constexpr uint64_t kLongRun = 16;  // values that are worth a call,
  constexpr uint64_t kMany = 512;    // and that are worth a plan
  const auto move = [](std::byte* in_array, std::byte* in_tile, size_t size) {
    kWay == Way::kToTile ? std::memcpy(in_tile, in_array, size)
                         : std::memcpy(in_array, in_tile, size);
  };
  uint64_t position[kMaxRank] = {};
  ptrdiff_t offset = locate(first, position);
  const auto [extent, stride] = axes_[0];
  simd::NearValues near;
  if (stride != kSize && extent >= kLongRun && count >= kMany)
    near = simd::plan_near(kSize, stride);
  for (uint64_t skipped = position[0]; count != 0; skipped = 0) {
    const uint64_t run = std::min(extent - skipped, count);
    std::byte* const start = array + offset;
    if (stride == kSize && run >= kLongRun) {
      move(start, tile, run * kSize);
    } else {
      size_t done = 0;
      if (near.count != 0) {
        done = kWay == Way::kToTile ? simd::gather_near(near, start, run, tile)
                                    : simd::scatter_near(near, tile, run, start);
      }
#pragma GCC unroll 4
      for (; done < run; ++done) {
        move(start + static_cast<ptrdiff_t>(done) * stride, tile + done * kSize, kSize);
      }
    }
    count -= run;
    tile += run * kSize;
    offset -= static_cast<ptrdiff_t>(skipped) * stride;
    for (size_t axis = 1; axis < rank_; position[axis++] = 0) {
      offset += axes_[axis].stride_bytes;
      if (++position[axis] < axes_[axis].extent) break;
      offset -= static_cast<ptrdiff_t>(axes_[axis].extent) * axes_[axis].stride_bytes;
    }
  }
}

template <Strides::Way kWay>
void Strides::copy(std::byte* array, uint64_t first, uint64_t count, std::byte* tile) const {
  const size_t size = size_of(dtype_);
  const auto by_runs = [&](uint64_t from, uint64_t end) {
    if (from == end) return;
    const auto loop = size == 1   ? &Strides::copy_runs<kWay, 1>
                      : size == 2 ? &Strides::copy_runs<kWay, 2>
                      : size == 4 ? &Strides::copy_runs<kWay, 4>
                                  : &Strides::copy_runs<kWay, 8>;
    (this->*loop)(array, from, end - from, tile + (from - first) * size);
  };
  if (slab_ == 0 || count < kFewSlabs * slab_) return by_runs(first, first + count);

  const uint64_t begin = divide_up(first, slab_), end = (first + count) / slab_;
  by_runs(first, begin * slab_);
  const auto [length, stride] = axes_[0];
  for (uint64_t at = begin, slabs = 0; at < end; at += slabs) {
    slabs = std::min(end - at, across_.extent - at % across_.extent);
    // The slab that comes first in memory.
    const bool is_reversed = across_.stride_bytes < 0;
    const uint64_t lowest = (is_reversed ? at + slabs - 1 : at) * slab_;
    const ptrdiff_t pitch = static_cast<ptrdiff_t>(slab_ * size) * (is_reversed ? -1 : 1);
    for (uint64_t index = lowest; index < lowest + slab_; index += length) {
      uint64_t position[kMaxRank];
      const simd::Plane in_array = {array + locate(index, position), stride};
      const simd::Plane in_tile = {tile + (index - first) * size, pitch};
      kWay == Way::kToTile ? simd::transpose(in_array, length, slabs, size, in_tile)
                           : simd::transpose(in_tile, slabs, length, size, in_array);
    }
  }
  by_runs(end * slab_, first + count);
}

void Strides::gather(const void* array, uint64_t first, uint64_t count, std::byte* tile) const {
  copy<Way::kToTile>(static_cast<std::byte*>(const_cast<void*>(array)), first, count, tile);
}

void Strides::scatter(const std::byte* tile, uint64_t first, uint64_t count, void* array) const {
  copy<Way::kToArray>(static_cast<std::byte*>(array), first, count, const_cast<std::byte*>(tile));
}

}  // namespace narrowcast
