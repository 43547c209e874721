// A kernel reads a message's arrays where they lie in the GPU's copy of its bytes.
#include "gen/kernel.h"

#include <gtest/gtest.h>

#include <random>

#include "narrowcast/pack/cuda/codec.h"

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

using lab::nc::Hit;

// Into a buffer of ones, at an odd address. The result has a byte more at each end.
std::vector<std::byte> boosted(const std::vector<Hit>& hits, bool by_members) {
  using lab::nc::Signals;
  const std::vector<std::byte> bytes = encode(Writer<Signals>{.hits = hits});
  std::vector<std::byte> result(dense_bytes(hits.size(), 105) + 2, std::byte{0xff});
  const auto copy = cuda::allocate_device(bytes.size());
  const auto out = cuda::allocate_device(result.size());
  cuda::copy_async(copy.get(), bytes.data(), bytes.size());
  cuda::copy_async(out.get(), result.data(), result.size());

  cuda::Codec codec;
  boost(Arrays::hits::in_copy(view<Signals>(bytes).hits, bytes, copy.get()),
        Arrays::hits::MutableView({Arrays::hits::format(),
                                   hits.size(),
                                   {out.get() + 1, result.size() - 2},
                                   codec.status()}),
        by_members);
  cuda::copy_async(result.data(), out.get(), result.size());
  codec.check();
  return result;
}

TEST(GeneratedCuda, AKernelReadsAndWritesDenseRecordsInPlace) {
  if (cuda::device_count() == 0) GTEST_SKIP() << "needs a GPU";
  std::mt19937_64 random(3);
  std::vector<Hit> hits(333);
  std::vector<Hit> results;
  for (Hit& hit : hits) {
    hit = {.energy = random() % 1024,
           .place = {{.x = ap_fixed<12, 4>::from_code(random()), .y = random() % 999}},
           .time = static_cast<int64_t>(random()) / 2,
           .class_ = ap_int<2>::from_code(random())};
    results.push_back(
        {2 * hit.energy, {{2 * hit.place->x, hit.place->y}}, hit.time + hit.class_, hit.class_});
  }
  const Records<Hit> records(results);
  std::vector<std::byte> expected(records.payload().size() + 2, std::byte{0xff});
  std::ranges::copy(records.payload(), &expected[1]);

  for (const bool by_members : {false, true}) {
    EXPECT_EQ(boosted(hits, by_members), expected);
    std::vector<Hit> large = hits;
    large[200].energy = 1024;
    try {
      boosted(large, by_members);
      ADD_FAILURE() << "2048 was taken for an ap_uint<11>";
    } catch (const Error& error) {
      EXPECT_EQ(error.index(), 200);
    }
  }
}

}  // namespace
}  // namespace narrowcast::test
