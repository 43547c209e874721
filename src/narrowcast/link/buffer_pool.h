// BufferPool: reuses memory that is slow to allocate, such as pinned memory or a GPU's.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>

#include "narrowcast/pack/pack.h"

namespace narrowcast::link {

using Buffer = std::shared_ptr<std::byte[]>;

// Room for a packed array, with each part on a cache line.
struct ArrayBuffer {
  Buffer owner;
  PackedBuffers parts;
};

// A buffer returns to the pool when its last owner drops it, and may outlive the pool. Before the
// pool grows, it frees idle buffers beyond the most that was ever in use at once.
class BufferPool {
 public:
  explicit BufferPool(std::function<Buffer(size_t)> allocate);

  // These may be called from several threads at once. The memory is uninitialised.
  Buffer take(size_t size);
  ArrayBuffer take(const PackedSizes& sizes);

 private:
  struct Stock;

  std::function<Buffer(size_t)> allocate_;
  std::shared_ptr<Stock> stock_;
};

}  // namespace narrowcast::link
