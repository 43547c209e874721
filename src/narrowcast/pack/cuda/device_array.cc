#include "narrowcast/pack/cuda/device_array.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "narrowcast/pack/cuda/parts.h"

namespace narrowcast::cuda {

using detail::PartsMemory;

PackedArray pin(const narrowcast::PackedView& array) {
  if (!array.is_whole()) return pin(PackedArray(array));
  const PartsMemory memory(sizes_of(array.parts()), allocate_pinned);
  std::ranges::copy(array.payload(), memory.buffers.payload.begin());
  std::ranges::copy(array.scales(), memory.buffers.scales.begin());
  std::ranges::copy(array.offsets(), memory.buffers.offsets.begin());
  return {{array.format(), array.shape(), parts_of(memory.buffers, array.encoding())},
          memory.owner};
}

DeviceArray::DeviceArray(const Format& format, const Shape& shape) : shape_(shape) {
  const PartsMemory memory({dense_bytes(shape.count(), format.width)}, allocate_device);
  view_ = MutablePackedView(format, shape.count(), memory.buffers.payload);
  owner_ = memory.owner;
}

DeviceArray::DeviceArray(const PackedView& view, const Shape& shape,
                         std::shared_ptr<const void> owner)
    : view_(view), shape_(shape), owner_(std::move(owner)) {
  const bool has_own_grid =
      view.origin() == 0 &&
      view.grid() == BlockGrid::of(view.format(), shape.count(), shape.row_length());
  if (view.count() != shape.count() || view.first_bit() != 0 ||
      (view.format().is_scaled() && !has_own_grid)) {
    throw Error(fmt::format("the view is not a whole array of shape {}", to_string(shape)));
  }
}

DeviceArray DeviceArray::upload(const narrowcast::PackedView& array, Stream stream) {
  // A copy from pageable memory has read its source when it returns.
  if (!array.is_whole()) return upload(PackedArray(array), stream);
  const PartsMemory memory(sizes_of(array.parts()), allocate_device);
  detail::copy_parts(memory.buffers, array.parts(), stream);
  return {{array, memory.buffers}, array.shape(), memory.owner};
}

PackedArray DeviceArray::download(Stream stream) const {
  const PartsMemory memory(sizes_of(view_.parts()), allocate_pinned);
  detail::copy_parts(memory.buffers, view_.parts(), stream);
  synchronize(stream);
  return {{format(), shape_, parts_of(memory.buffers, view_.encoding())}, memory.owner};
}

MutablePackedView DeviceArray::mutable_view(Status status, Overflow overflow) {
  require_dense(view_, format());
  return {format(),
          count(),
          {const_cast<std::byte*>(view_.payload()), view_.payload_size()},
          status,
          overflow};
}

}  // namespace narrowcast::cuda
