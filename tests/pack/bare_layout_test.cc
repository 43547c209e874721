#include "narrowcast/pack/bare_layout.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "support/samples.h"

namespace narrowcast::test {
namespace {

using Buffer = std::vector<std::byte>;
using testing::HasSubstr;

Buffer packed(const ArrayRef& values, const Format& format, const BareLayout& layout) {
  Buffer bytes(bare_bytes(format, values.shape, layout), std::byte{0xa5});
  pack_bare(values, format, layout, bytes);
  return bytes;
}

// One bit at a time, as the header describes it, with `padding` for every bit that is no code's.
Buffer by_hand(const std::vector<int64_t>& values, uint64_t row, const Format& format,
               const BareLayout& layout, bool padding) {
  const int lane = layout.lane_bits != 0 ? layout.lane_bits : format.width;
  Buffer bytes((values.size() + 1) * 16 + values.size() / row * 128 + 128);
  std::byte* const out = bytes.data();
  size_t size = 0;
  const auto put = [&](bool bit) {
    out[size / 8] =
        static_cast<std::byte>(static_cast<int>(out[size / 8]) | (bit ? 1 : 0) << size % 8);
    ++size;
  };
  const auto pad_to = [&](size_t step) {
    while (step != 0 && size % step != 0) put(padding);
  };
  const size_t word = layout.word_bits;
  size_t done = 0;
  for (const int64_t value : values) {
    if (word != 0 && size % word + lane > word) pad_to(word);
    for (int bit = 0; bit < lane; ++bit)
      put((padding && bit >= format.width) || (value >> bit & 1) != 0);
    if (++done % row == 0) pad_to(layout.row_bits);
  }
  pad_to(word);
  pad_to(8);
  bytes.resize(size / 8);
  return bytes;
}

TEST(BareLayout, GivesWhatExistingCoresExpect) {
  const std::vector<int> rows = {1, 2, 3, 4, 5, 6};
  EXPECT_EQ(hex(packed({rows, {2, 3}}, Format::integer(5, true), {.row_bits = 8})), "41 0c a4 18");
  const std::vector<float> reals = {-0.25, 1};
  EXPECT_EQ(hex(packed(reals, Format::fixed(12, 4, true), {.lane_bits = 16})), "c0 ff 00 01");
  EXPECT_EQ(bare_bytes(Format::integer(12, false), 42, {.word_bits = 512}), 64U);
  EXPECT_EQ(bare_bytes(Format::integer(12, false), 43, {.word_bits = 512}), 128U);
  EXPECT_EQ(bare_bytes(Format::integer(12, false), {3, 11}, {16, 512, 8}), 128U);
}

TEST(BareLayout, AnyLayoutHasTheBitsOfItsDescriptionAndIgnoresItsPadding) {
  Random random(1);
  int accepted = 0;
  for (int trial = 0; trial < 300 && !HasFailure(); ++trial) {
    const Format format = Format::integer(
        static_cast<int>(pick(random, 1, trial % 4 == 0 ? 63 : 16)), random() % 2 == 0);
    const auto one_of = [&](std::vector<int> sizes) { return sizes[random() % sizes.size()]; };
    const BareLayout layout{one_of({0, 0, std::max<int>(16, format.width),
                                    static_cast<int>(pick(random, format.width, 64))}),
                            one_of({0, 0, 64, 72, 512}), one_of({0, 0, 8, 32, 64, 1024})};
    const uint64_t row = one_of({1, 3, 42, 100, 5000});
    // Most are short; some have several tiles, and a few several threads.
    const uint64_t count =
        trial % 100 == 1 ? 270'000 : pick(random, 0, trial % 5 == 0 ? 9000 : 300);
    const Shape shape = {row == 1 ? count % 5000 : count / row, row};
    SCOPED_TRACE(testing::Message()
                 << int{format.width} << ' ' << layout.lane_bits << ' ' << layout.word_bits << ' '
                 << layout.row_bits << ' ' << to_string(shape));
    if (error_of([&] { bare_bytes(format, shape, layout); }).find("uneven") != std::string::npos)
      continue;
    ++accepted;

    std::vector<int64_t> values(shape.count());
    for (int64_t& value : values)
      value =
          format.is_signed ? sign_extend(random(), format.width) : random() & format.code_mask();
    EXPECT_TRUE(packed({values, shape}, format, layout) ==
                by_hand(values, row, format, layout, false));

    const Buffer dirty = by_hand(values, row, format, layout, true);
    std::vector<int64_t> back(values.size());
    unpack_bare(dirty, format, shape, layout, back);
    EXPECT_TRUE(back == values);
    const PackedArray dense = from_bare(dirty, format, shape, layout);
    EXPECT_TRUE(dense.is_whole() && dense == pack({values, shape}, format));
  }
  EXPECT_GT(accepted, 180);
}

TEST(BareLayout, RefusesWhatItCannotLayOut) {
  const Format twelve = Format::integer(12, false);
  EXPECT_THAT(error_of([&] { bare_bytes(twelve, 1, {.lane_bits = 8}); }),
              HasSubstr("from 12 to 64"));
  EXPECT_THAT(error_of([&] { bare_bytes(twelve, 1, {.word_bits = 8}); }),
              HasSubstr("holds no lane"));
  EXPECT_THAT(error_of([&] { bare_bytes(twelve, 1, {.row_bits = 12}); }),
              HasSubstr("multiple of 8"));
  EXPECT_THAT(error_of([&] { bare_bytes(twelve.scaled(Scale::kRow), 1, {}); }),
              HasSubstr("scales"));
  EXPECT_THAT(error_of([&] { from_bare(Buffer(63), twelve, 1, {.word_bits = 512}); }),
              HasSubstr("needs 64 bytes"));

  std::vector<int> values(10'000);
  values[9000] = 4096;
  EXPECT_THAT(error_of([&] { packed(values, twelve, {.word_bits = 512}); }),
              HasSubstr("index 9000"));
}

}  // namespace
}  // namespace narrowcast::test
