// PackedArray: an array that owns its data and keeps it packed.
#pragma once

#include <cstddef>
#include <memory>
#include <span>

#include "narrowcast/pack/packed_view.h"

namespace narrowcast {

// A PackedView that keeps its memory alive. The data never changes, so copies share it.
class PackedArray : public PackedView {
 public:
  PackedArray() = default;

  // Copies `view` into a whole array. A slice that cuts through blocks gets shorter ones.
  explicit PackedArray(const PackedView& view);

  // Adopts memory that `owner` keeps alive, such as a mapped file or a pinned buffer.
  PackedArray(const PackedView& view, std::shared_ptr<const void> owner)
      : PackedView(view), owner_(std::move(owner)) {}

  // Packs codes as they are. `codes` has an unsigned integer type, and `format` no scale.
  static PackedArray from_codes(const ArrayRef& codes, const Format& format,
                                Encoding encoding = Encoding::kDense);

  const PackedView& view() const { return *this; }
  const std::shared_ptr<const void>& owner() const { return owner_; }

 private:
  std::shared_ptr<const void> owner_;
};

// The values of `pieces` in turn, as one array of `shape`, with nothing lost. Pieces share one
// type, but may differ in encoding, scale type and blocks; blocks that do not line up are cut to
// their greatest common length.
PackedArray concatenate(std::span<const PackedView> pieces, const Shape& shape, Encoding encoding);

// Uninitialised memory on a cache line; large blocks ask the kernel for huge pages.
std::shared_ptr<std::byte[]> allocate_bytes(size_t size);

}  // namespace narrowcast
