// DeviceArray: a packed array that owns its memory on the GPU.
#pragma once

#include <memory>

#include "narrowcast/pack/cuda/packed_view.h"
#include "narrowcast/pack/cuda/runtime.h"

namespace narrowcast::cuda {

// Copies share the memory.
class DeviceArray {
 public:
  DeviceArray() = default;

  // Allocates a dense array without scales, for a kernel to fill through mutable_view().
  DeviceArray(const Format& format, const Shape& shape);

  // Adopts a whole array in memory that `owner` keeps alive.
  DeviceArray(const PackedView& view, const Shape& shape, std::shared_ptr<const void> owner);

  // Allocates, and queues the copy. If `array` is pinned, it must last until the stream gets there.
  static DeviceArray upload(const narrowcast::PackedView& array, Stream stream = nullptr);

  // Copies into a new pinned array, and waits for the stream.
  PackedArray download(Stream stream = nullptr) const;

  const Format& format() const { return view_.format(); }
  const Shape& shape() const { return shape_; }
  uint64_t count() const { return view_.count(); }

  const PackedView& view() const { return view_; }
  MutablePackedView mutable_view(Status status = {}, Overflow overflow = Overflow::kError);

 private:
  PackedView view_;
  Shape shape_;
  std::shared_ptr<const void> owner_;
};

}  // namespace narrowcast::cuda
