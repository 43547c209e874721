// What a PackedArray offers besides the codecs, and the host's side of packing.
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cfenv>
#include <cmath>
#include <numeric>

#include "narrowcast/number/text.h"
#include "narrowcast/pack/loss.h"
#include "narrowcast/pack/threads.h"
#include "support/each_backend.h"

namespace narrowcast::test {
namespace {

constexpr Format kInt5 = Format::integer(5, true);

std::vector<float> wave(size_t count) {
  std::vector<float> values(count);
  for (size_t i = 0; i < count; ++i) {
    values[i] = std::sin(static_cast<float>(i)) * static_cast<float>(1 + i % 97);
  }
  return values;
}

template <class T>
std::vector<T> part_of(const std::vector<T>& values, size_t first, size_t count) {
  return {values.data() + first, values.data() + first + count};
}

TEST(PackedArray, HasRandomAccessAndSlicesInBothEncodings) {
  std::vector<int> values(600);
  for (int i = 0; i < 600; ++i) values[i] = i * 7 % 32 - 16;
  for (const Encoding encoding : {Encoding::kDense, Encoding::kVarint}) {
    const PackedArray packed = pack({values, {20, 10, 3}}, kInt5, {encoding});
    for (size_t i = 0; i < values.size(); ++i) {
      ASSERT_EQ(packed[i], values[i]);
      ASSERT_EQ(packed.code(i), values[i] & 31U);
    }
    const PackedView rows = packed.rows(3, 2);
    EXPECT_EQ(rows.shape(), Shape({2, 10, 3}));
    EXPECT_EQ(rows.unpack<int>(), part_of(values, 90, 60));
    EXPECT_EQ(rows.slice(7, 9).unpack<int>(), part_of(values, 97, 9));
    EXPECT_TRUE(same_bytes(PackedArray(rows.slice(7, 9)).payload(),
                           pack(part_of(values, 97, 9), kInt5, {encoding}).payload()));

    std::vector<uint8_t> codes(values.size());
    packed.unpack_codes(codes);
    EXPECT_TRUE(PackedArray::from_codes({codes, packed.shape()}, kInt5, encoding) == packed);
    EXPECT_EQ(error_of([&] { packed.at<int>(600); }), "index 600: the array has only 600 values");
    EXPECT_TRUE(error_of([&] { packed.at<uint8_t>(5); }).starts_with("index 5: -13 is outside"));
  }
}

TEST(PackedArray, KeepsEmptyAndScalarShapes) {
  const std::vector<float> none;
  for (const Format& format : {kInt5, kInt5.scaled(Scale::kRow), parse_format("mxfp4")}) {
    const PackedArray empty = pack({none, {4, 0}}, format);
    EXPECT_EQ(empty.size_bytes(), 0U);
    EXPECT_EQ(PackedArray(empty.rows(1, 2)).shape(), Shape({2, 0}));
    EXPECT_EQ(empty.unpack<float>(), none);
    const PackedArray scalar =
        pack({std::vector{-4.F}, Shape(std::span<const uint64_t>())}, format);
    EXPECT_EQ(scalar.shape().rank(), 0U);
    EXPECT_EQ(scalar[0], -4);
  }
}

TEST(PackedArray, RefusesPartsOfTheWrongSize) {
  const std::vector<std::byte> four(4);
  EXPECT_EQ(error_of([&] { PackedView(Format::integer(4, true), 9, {Encoding::kDense, four}); }),
            "9 values of ap_int<4> need 5 bytes, but there are 4");
  EXPECT_EQ(error_of([&] { PackedView(parse_format("mxfp4"), 8, {Encoding::kDense, four}); }),
            "8 values of mxfp4 need 1 bytes of scales, but there are 0");
  EXPECT_EQ(error_of([] { Shape({1ULL << 32, 0, 1ULL << 32}); }),
            "the shape 4294967296 x 0 x 4294967296 has more than 2^56 values");
  EXPECT_EQ(error_of([] { Shape(std::vector<uint64_t>(33, 1)); }),
            "an array has at most 32 axes, not 33");
}

TEST(Concatenate, LosesNothingWhenBlocksDoNotLineUp) {
  const std::vector<float> singles = wave(70);
  const std::vector<double> doubles(45, 1e-3);
  for (const Format& format : {kInt5.scaled(Scale::kArray, 0, true), kInt5.scaled(Scale::kRow),
                               kInt5.scaled(Scale::kBlock, 16), parse_format("mxfp6_e2m3")}) {
    const PackedArray a = pack(singles, format);
    const PackedArray b =
        pack(doubles, format, {format.is_mx() ? Encoding::kDense : Encoding::kVarint});
    const std::vector<PackedView> pieces = {a, b, a.slice(5, 20)};
    std::vector<double> expected;
    for (const PackedView& piece : pieces) {
      for (const double value : piece.unpack<double>()) expected.push_back(value);
    }
    for (const Encoding encoding : {Encoding::kDense, Encoding::kVarint}) {
      EXPECT_EQ(concatenate(pieces, 135, encoding).unpack<double>(), expected) << describe(format);
    }
  }
}

TEST(Packer, RangesJoinIntoTheWholeArray) {
  const std::vector<float> values = wave(3 * 40'001);
  for (const Format& format : {kInt5.scaled(Scale::kArray), kInt5.scaled(Scale::kBlock, 100, true),
                               parse_format("mxfp4"), parse_format("posit<11,1>")}) {
    const Packer packer({values, {3, 40'001}}, format);
    std::vector<std::vector<std::byte>> memory;
    std::vector<PackedView> pieces;
    for (uint64_t first = 0; first < values.size(); first += 7001) {
      const uint64_t count = std::min<uint64_t>(7001, values.size() - first);
      const PackedSizes sizes = packer.sizes(first, count);
      pieces.push_back(
          packer.pack_range(first, count, sizes.within(memory.emplace_back(sizes.total()))));
    }
    EXPECT_TRUE(concatenate(pieces, {3, 40'001}, Encoding::kDense) ==
                pack({values, {3, 40'001}}, format))
        << describe(format);
  }
}

TEST(Packer, IgnoresTheCallersRoundingMode) {
  const std::vector<float> values = wave(500);
  const Format format = kFloat8E4m3fn.scaled(Scale::kRow);
  const PackedArray expected = pack(values, format);
  std::fesetround(FE_UPWARD);
  const PackedArray found = pack(values, format);
  EXPECT_EQ(std::fegetround(), FE_UPWARD);
  std::fesetround(FE_TONEAREST);
  EXPECT_TRUE(found == expected);
}

TEST(Loss, MatchesAPlainSum) {
  std::vector<float> values = wave(300'000);
  values[1234] = NAN;
  values[2345] = INFINITY;
  values[3456] = 1e-9F;
  const PackedArray packed = pack(values, kFloat8E5m2, {Encoding::kVarint});
  const std::vector<double> back = packed.unpack<double>();
  Loss expected;
  for (size_t i = 0; i < values.size(); ++i) {
    if (!std::isfinite(values[i])) continue;
    const double error = std::abs(back[i] - values[i]);
    if (error > expected.max_error) expected.max_error = error, expected.worst_index = i;
    expected.signal += static_cast<double>(values[i]) * values[i];
    expected.noise += error * error;
    expected.flushed += values[i] != 0 && back[i] == 0 ? 1 : 0;
  }
  const Loss loss = measure_loss(values, packed, 2);
  EXPECT_EQ(loss.max_error, expected.max_error);
  EXPECT_EQ(loss.worst_index, expected.worst_index);
  EXPECT_EQ(loss.flushed, expected.flushed);
  EXPECT_EQ(loss.nonzero, values.size() - 1);
  EXPECT_NEAR(loss.signal_to_noise_db(), 10 * std::log10(expected.signal / expected.noise), 1e-9);
}

TEST(Loss, MaxErrorRefusesAnyExcess) {
  const std::vector<double> values = {0.5, 0.3, 0.25};
  const Format format = parse_format("ap_fixed<4,1>");
  EXPECT_EQ(pack(values, format, {.max_error = 0.05}).count(), 3U);
  EXPECT_EQ(error_of([&] { pack(values, format, {.max_error = 0.01}); }),
            "index 1: 0.3 becomes 0.25 in ap_fixed<4,1>, an error of 0.05, but max_error is 0.01");

  // Doubles cannot tell these two apart.
  const std::vector<int64_t> large = {(int64_t{1} << 60) + 1};
  EXPECT_EQ(measure_loss(large, pack(large, kFloat64)).max_error, 1);
  EXPECT_EQ(measure_loss(large, pack(large, parse_format("ap_int<62>"))).max_error, 0);
}

TEST(Threads, RunEveryTaskOnceEvenWhenNested) {
  std::vector<std::atomic<int>> runs(400);
  parallel_for(20, 4, [&](size_t outer) {
    parallel_for(20, 3, [&](size_t inner) { ++runs[20 * outer + inner]; });
  });
  EXPECT_TRUE(std::ranges::all_of(runs, [](const std::atomic<int>& count) { return count == 1; }));
}

TEST(Threads, SurviveFork) {
  const auto sum = [] {
    std::atomic<size_t> total = 0;
    parallel_for(100, 4, [&](size_t task) { total += task; });
    return total.load();
  };
  ASSERT_EQ(sum(), 4950U);
  const pid_t child = fork();
  if (child == 0) _exit(sum() == 4950 ? 0 : 1);
  int status = -1;
  ASSERT_EQ(waitpid(child, &status, 0), child);
  EXPECT_EQ(status, 0);
}

}  // namespace
}  // namespace narrowcast::test
