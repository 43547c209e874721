#include "narrowcast/link/buffer_pool.h"

#include <gtest/gtest.h>

#include <new>

namespace narrowcast::link {
namespace {

constexpr size_t kMiB = size_t{1} << 20;

// A pool over a memory of 1000 MiB that is only counted.
class Pool : public ::testing::Test {
 protected:
  int allocations = 0;
  size_t allocated = 0;
  BufferPool pool{[this](size_t size) {
    if (allocated + size > 1000 * kMiB) throw std::bad_alloc();
    ++allocations;
    allocated += size;
    return Buffer(new std::byte[1], [this, size](std::byte* memory) {
      allocated -= size;
      delete[] memory;
    });
  }};
};

TEST_F(Pool, ReusesOnlyBuffersThatNobodyHolds) {
  const Buffer held = pool.take(100000);
  const std::byte* const dropped = pool.take(100000).get();
  EXPECT_NE(dropped, held.get());
  EXPECT_EQ(pool.take(99000).get(), dropped);
  EXPECT_EQ(allocations, 2);
}

TEST_F(Pool, StaysNearItsGreatestNeedAsSizesGrow) {
  for (size_t size = 10; size <= 200; size += 10) pool.take(size * kMiB);
  EXPECT_LE(allocated, 2 * 208 * kMiB);
}

TEST_F(Pool, FreesIdleBuffersBeforeItGivesUp) {
  pool.take(400 * kMiB);
  const Buffer large = pool.take(800 * kMiB);
  EXPECT_THROW(pool.take(400 * kMiB), std::bad_alloc);
}

}  // namespace
}  // namespace narrowcast::link
