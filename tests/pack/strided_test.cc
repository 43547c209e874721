// Strided arrays against copies that are made one value at a time.
#include "narrowcast/pack/strided.h"

#include <gtest/gtest.h>

#include <cstring>
#include <numeric>

#include "narrowcast/number/text.h"
#include "narrowcast/pack/simd_target.h"
#include "support/each_backend.h"

namespace narrowcast::test {
namespace {

using Buffer = std::vector<std::byte>;

// Axes in any order in memory, some reversed and some with gaps.
struct Arrangement {
  Arrangement(Random& random, DType dtype, int64_t most_values) : size(size_of(dtype)) {
    extents.resize(pick(random, 1, 4));
    for (uint64_t& extent : extents) {
      extent = pick(random, 1, std::min<int64_t>(most_values, random() % 3 == 0 ? 9 : 300));
      most_values /= static_cast<int64_t>(extent);
    }
    std::ranges::shuffle(extents, random);
    std::vector<size_t> order(extents.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::shuffle(order, random);
    strides.resize(extents.size());
    span = size;
    for (const size_t axis : order) {
      const size_t stride = random() % 3 == 0 ? span * pick(random, 2, 3) + random() % 2 : span;
      const bool is_reversed = random() % 4 == 0;
      strides[axis] = static_cast<ptrdiff_t>(stride) * (is_reversed ? -1 : 1);
      span += stride * (extents[axis] - 1);
      if (is_reversed) lead += stride * (extents[axis] - 1);
    }
  }

  Shape shape() const { return Shape(std::span<const uint64_t>(extents)); }

  // From the lowest byte.
  size_t offset_of(uint64_t index) const {
    size_t offset = lead;
    for (size_t axis = extents.size(); axis-- > 0; index /= extents[axis]) {
      offset += index % extents[axis] * strides[axis];
    }
    return offset;
  }

  // With 0xa5 in the gaps.
  Buffer spread(Bytes values, uint64_t first = 0) const {
    Buffer array(span, std::byte{0xa5});
    for (uint64_t i = 0; i < values.size() / size; ++i) {
      std::memcpy(&array[offset_of(first + i)], &values[i * size], size);
    }
    return array;
  }

  size_t size, span, lead = 0;
  std::vector<uint64_t> extents;
  std::vector<ptrdiff_t> strides;
};

TEST(Strides, CopyAnyRangeAndTouchNothingElse) {
  Random random(1);
  constexpr size_t kMost = 1 << 21;
  const FencedBuffer arrays(kMost), tiles(kMost);
  for (size_t trial = 0; trial < 1500 && !HasFailure(); ++trial) {
    SCOPED_TRACE(trial);
    use_simd_target(simd_targets()[trial % simd_targets().size()]);
    const DType dtype = integer_dtype(8 << random() % 4, false);
    const Arrangement layout(random, dtype, 20'000);
    if (layout.span > kMost) continue;
    const Strides strides(dtype, layout.shape(), layout.strides.data());
    const auto total = static_cast<int64_t>(layout.shape().count());
    const int64_t first = random() % 2 == 0 ? 0 : pick(random, 0, total - 1);
    const int64_t count = random() % 2 == 0 ? total - first : pick(random, 1, total - first);
    Buffer values(count * layout.size);
    for (std::byte& byte : values) byte = static_cast<std::byte>(random());

    const bool at_end = random() % 2 == 0;
    std::byte* const array = at_end ? arrays.last(layout.span) : arrays.first();
    std::byte* const tile = at_end ? tiles.last(values.size()) : tiles.first();
    std::ranges::copy(values, tile);
    std::fill_n(array, layout.span, std::byte{0xa5});
    strides.scatter(tile, first, count, array + layout.lead);
    ASSERT_TRUE(same_bytes({array, layout.span}, layout.spread(values, first)));
    std::fill_n(tile, values.size(), std::byte{0});
    strides.gather(array + layout.lead, first, count, tile);
    ASSERT_TRUE(same_bytes({tile, values.size()}, values));
  }
  use_simd_target(simd_targets().front());
}

TEST(Strided, GivesTheBitsOfAContiguousCopy) {
  Random random(2);
  const Format small = parse_format("ap_int<5>");
  const Format formats[] = {parse_format("ap_fixed<13,8>"), parse_format("mxfp6_e2m3"),
                            small.scaled(Scale::kArray), small.scaled(Scale::kRow, 0, true),
                            small.scaled(Scale::kBlock, 100)};
  for (size_t trial = 0; trial < 200 && !HasFailure(); ++trial) {
    SCOPED_TRACE(trial);
    const Arrangement layout(random, DType::kFloat32, trial % 7 == 0 ? 400'000 : 30'000);
    std::vector<float> values(layout.shape().count());
    for (float& value : values) value = static_cast<float>(pick(random, -9999, 9999)) / 100;
    const Format& format = formats[trial % std::size(formats)];
    const PackedArray expected = pack({values, layout.shape()}, format);

    const Strides strides(DType::kFloat32, layout.shape(), layout.strides.data());
    const Scratch scratch = trial % 3 == 0 ? Scratch::kStack : Scratch::kHeap;
    Buffer array = layout.spread(bytes_of(values)), memory(expected.size_bytes());
    const PackedBuffers parts = dense_sizes(expected.format(), layout.shape()).within(memory);
    pack_strided(&array[layout.lead], strides, format, parts, Overflow::kError, 2, scratch);
    ASSERT_TRUE(same_bytes(parts.payload, expected.payload()));
    ASSERT_TRUE(same_bytes(parts.scales, expected.scales()));
    ASSERT_TRUE(same_bytes(parts.offsets, expected.offsets()));

    expected.unpack(values);
    unpack_strided(expected, &array[layout.lead], strides, {.threads = 2}, scratch);
    ASSERT_TRUE(same_bytes(array, layout.spread(bytes_of(values))));
  }
}

}  // namespace
}  // namespace narrowcast::test
