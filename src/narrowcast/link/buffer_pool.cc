#include "narrowcast/link/buffer_pool.h"

#include <algorithm>
#include <map>
#include <mutex>
#include <utility>
#include <vector>

namespace narrowcast::link {
namespace {

constexpr size_t kLeastCapacity = 4096;
constexpr size_t kCacheLine = 64;
// So much may always lie idle, since freeing a GPU's memory waits for its kernels.
constexpr size_t kIdleAllowance = size_t{64} << 20;

size_t round_up(size_t size, size_t step) { return divide_up(size, step) * step; }

// Eight capacities for each power of two, so that jobs of similar sizes share buffers.
size_t capacity_for(size_t size) {
  return round_up(std::max(size, kLeastCapacity),
                  std::max(kLeastCapacity, (size_t{1} << bit_length(size / 2)) / 8));
}

}  // namespace

struct BufferPool::Stock {
  // The smallest that fits, unless it would be half empty; of those the latest, which is likeliest
  // to be in the cache. Sets `capacity` to what was found.
  Buffer reuse(size_t& capacity) {
    const std::lock_guard lock(mutex);
    auto found = idle.lower_bound(capacity);
    if (found == idle.end() || found->first / 2 >= capacity) return nullptr;
    found = std::prev(idle.upper_bound(found->first));
    capacity = found->first;
    Buffer buffer = std::move(idle.extract(found).mapped());
    idle_bytes -= capacity;
    return buffer;
  }

  // The caller frees them, outside the lock.
  std::vector<Buffer> shed(bool all) {
    const std::lock_guard lock(mutex);
    std::vector<Buffer> shed;
    while (idle_bytes > (all ? 0 : std::max(most_in_use, kIdleAllowance))) {
      auto largest = idle.extract(std::prev(idle.end()));
      idle_bytes -= largest.key();
      shed.push_back(std::move(largest.mapped()));
    }
    return shed;
  }

  void lend(size_t capacity) {
    const std::lock_guard lock(mutex);
    in_use += capacity;
    most_in_use = std::max(most_in_use, in_use);
  }

  void take_back(Buffer buffer, size_t capacity) {
    const std::lock_guard lock(mutex);
    idle.emplace(capacity, std::move(buffer));
    idle_bytes += capacity;
    in_use -= capacity;
  }

  std::mutex mutex;
  std::multimap<size_t, Buffer> idle;
  size_t idle_bytes = 0;
  size_t in_use = 0;
  size_t most_in_use = 0;
};

BufferPool::BufferPool(std::function<Buffer(size_t)> allocate)
    : allocate_(std::move(allocate)), stock_(std::make_shared<Stock>()) {}

Buffer BufferPool::take(size_t size) {
  size_t capacity = capacity_for(size);
  Buffer buffer = stock_->reuse(capacity);
  if (!buffer) {
    stock_->shed(false);
    try {
      buffer = allocate_(capacity);
    } catch (const std::exception&) {
      if (stock_->shed(true).empty()) throw;
      buffer = allocate_(capacity);
    }
  }
  stock_->lend(capacity);
  std::byte* const memory = buffer.get();
  return {memory,
          [home = std::weak_ptr(stock_), buffer = std::move(buffer), capacity](std::byte*) mutable {
            if (const auto stock = home.lock()) stock->take_back(std::move(buffer), capacity);
          }};
}

ArrayBuffer BufferPool::take(const PackedSizes& sizes) {
  const size_t scales_at = round_up(sizes.payload, kCacheLine);
  const size_t offsets_at = scales_at + round_up(sizes.scales, kCacheLine);
  Buffer owner = take(offsets_at + sizes.offsets);
  std::byte* const memory = owner.get();
  return {std::move(owner),
          {{memory, sizes.payload},
           {memory + scales_at, sizes.scales},
           {memory + offsets_at, sizes.offsets}}};
}

}  // namespace narrowcast::link
