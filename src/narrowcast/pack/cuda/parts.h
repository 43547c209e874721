// Helpers for the three parts of a packed array: payload, scales and offsets.
#pragma once

#include "narrowcast/pack/cuda/runtime.h"
#include "narrowcast/pack/parts.h"

namespace narrowcast::cuda::detail {

inline void copy_scales(const PackedBuffers& to, const PackedParts& from, Stream stream) {
  copy_async(to.scales.data(), from.scales.data(), from.scales.size(), stream);
  copy_async(to.offsets.data(), from.offsets.data(), from.offsets.size(), stream);
}

inline void copy_parts(const PackedBuffers& to, const PackedParts& from, Stream stream) {
  copy_async(to.payload.data(), from.payload.data(), from.payload.size(), stream);
  copy_scales(to, from, stream);
}

// New memory that holds the parts side by side.
struct PartsMemory {
  PartsMemory(const PackedSizes& sizes, std::shared_ptr<std::byte[]> (*allocate)(size_t))
      : owner(allocate(sizes.total())), buffers(sizes.within({owner.get(), sizes.total()})) {}

  std::shared_ptr<std::byte[]> owner;
  PackedBuffers buffers;
};

}  // namespace narrowcast::cuda::detail
