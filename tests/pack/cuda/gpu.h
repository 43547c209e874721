// What the tests of the GPU share.
#pragma once

#include <cuda_runtime_api.h>

#include <memory>
#include <vector>

#include "narrowcast/number/text.h"
#include "narrowcast/pack/cuda/codec.h"
#include "support/each_backend.h"

namespace narrowcast::test {

class Gpu : public testing::Test {
 protected:
  void SetUp() override {
    if (cuda::device_count() == 0) GTEST_SKIP() << "no GPU";
  }
};

// Of the exact size, so that compute-sanitizer sees any access past the end.
template <class T>
class OnGpu {
 public:
  explicit OnGpu(size_t count) : OnGpu(std::vector<T>(count, T(0x5a))) {}

  explicit OnGpu(const std::vector<T>& values) : count_(values.size()) {
    void* memory = nullptr;
    cuda::check(cudaMalloc(&memory, count_ * sizeof(T)), "allocating");
    memory_.reset(static_cast<T*>(memory), cudaFree);
    cuda::copy_async(memory, values.data(), count_ * sizeof(T));
    cuda::synchronize();
  }

  T* data() const { return memory_.get(); }
  size_t size() const { return count_; }
  std::span<T> span() const { return {data(), count_}; }

  std::vector<T> read() const {
    std::vector<T> values(count_);
    cuda::check(cudaDeviceSynchronize(), "waiting");
    cuda::copy_async(values.data(), data(), count_ * sizeof(T));
    cuda::synchronize();
    return values;
  }

 private:
  size_t count_;
  std::shared_ptr<T> memory_;
};

// From `low` to `high`, both included, in steps of `step`.
template <class T>
std::vector<T> random_values(size_t count, int low, int high, T step = 1) {
  Random random(count);
  std::vector<T> values(count);
  for (T& value : values) value = static_cast<T>(pick(random, low, high)) * step;
  return values;
}

inline testing::AssertionResult same_array(const PackedView& found, const PackedView& expected) {
  testing::AssertionResult result = same_bytes(found.scales(), expected.scales());
  if (!result) return result << " of the scales";
  result = same_bytes(found.offsets(), expected.offsets());
  if (!result) return result << " of the offsets";
  if (found.format() != expected.format() || found.shape() != expected.shape()) {
    return testing::AssertionFailure() << "another format or shape";
  }
  return same_bytes(found.payload(), expected.payload());
}

}  // namespace narrowcast::test
