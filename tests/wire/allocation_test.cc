// A program of its own, since it replaces operator new.
#include <gtest/gtest.h>

#include <array>

#include "support/allocations.h"
#include "survey.nc.h"

namespace narrowcast {
namespace {

using survey::nc::Singles;
using survey::nc::Tile;

TEST(Allocation, NoneToWriteOrReadSingleFields) {
  std::array<std::byte, 256> buffer;
  const Singles written{.small = -3, .fixed = 1.5, .word = "word"};
  Singles read;
  const auto both_ways = [&] {
    decode_into(Bytes(buffer).first(encode_into(written, buffer)), read);
  };
  EXPECT_EQ(allocations_of(both_ways), 0U);
  EXPECT_EQ(read, written);
}

TEST(Allocation, NoneToReadOverAMessageOfTheSameForm) {
  const Tile child{.name = "a name too long for a small string"};
  const std::vector<std::byte> bytes = encode(Tile{.children = {child, child}, .parent = child});
  auto tile = decode<Tile>(bytes);
  EXPECT_EQ(allocations_of([&] { decode_into(bytes, tile); }), 0U);
  EXPECT_EQ(encode(tile), bytes);
}

TEST(Allocation, NoneToPackIntoTheCallersBufferAndUnpackFromIt) {
  std::array<std::byte, 4096> buffer;
  std::array<float, 256> values;
  values.fill(7);
  std::array<float, 256> unpacked{};
  const auto both_ways = [&] {
    const Writer<Tile> children[] = {{.name = "a name too long for a small string"}};
    const Writer<Tile> tile{.elevation = {values, {16, 16}},
                            .gain = values,
                            .weights = {values, {16, 16}},
                            .children = children};
    view<Tile>(Bytes(buffer).first(encode_into(tile, buffer))).elevation.unpack(unpacked);
  };
  EXPECT_EQ(allocations_of(both_ways), 0U);
  EXPECT_EQ(unpacked, values);
}

}  // namespace
}  // namespace narrowcast
