// A kernel reads a message's arrays where they lie in the GPU's copy of its bytes.
#include "gen/kernel.h"

#include <gtest/gtest.h>

#include "narrowcast/pack/cuda/device_array.h"

namespace narrowcast::test {
namespace {

TEST(GeneratedCuda, AKernelReadsAndWritesFieldsByTheirTypes) {
  if (cuda::device_count() == 0) GTEST_SKIP() << "needs a GPU";
  using lab::nc::Signals;
  const std::vector<int> samples = {1, 2, 3, 2047};
  const std::vector<float> weights = {7, -3, 0.5, 3.5};
  const std::vector<std::byte> bytes = encode(Writer<Signals>{samples, {weights, {2, 2}}});
  const auto copy = cuda::allocate_device(bytes.size());
  cuda::copy_async(copy.get(), bytes.data(), bytes.size());

  const View<Signals> signals = view<Signals>(bytes);
  cuda::DeviceArray products(Arrays::products::format(), 4);
  multiply(Arrays::samples::in_copy(signals.samples, bytes, copy.get()),
           Arrays::weights::in_copy(signals.weights, bytes, copy.get()),
           Arrays::products::MutableView(products.mutable_view()));
  EXPECT_EQ(products.download().unpack<double>(), (std::vector<double>{7, -6, 1.5, 7164.5}));
}

}  // namespace
}  // namespace narrowcast::test
