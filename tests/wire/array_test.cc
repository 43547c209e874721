// Array fields: their bytes, their pieces, protobuf's merge, and what a reader refuses.
#include <fmt/format.h>

#include <random>

#include "narrowcast/number/format_id.h"
#include "narrowcast/wire/piece.h"
#include "survey.nc.h"
#include "wire/message_support.h"
#include "wire/stock.h"

namespace narrowcast {
namespace {

using survey::nc::Arrays;
using survey::nc::Tile;
using In = Fields<Arrays>;

std::vector<float> noise(size_t count, uint64_t seed, float spread = 1) {
  std::mt19937_64 random(seed);
  std::vector<float> values(count);
  for (float& value : values) value = std::normal_distribution<float>(0, spread)(random);
  return values;
}

Buffer encode_one(const Field& field, const ArrayRef& values) {
  Message message(layout_of<Arrays>());
  message.set_values(field, values);
  return encode(message);
}

PackedArray decode_one(const Field& field, const Buffer& bytes) {
  return decode(layout_of<Arrays>(), bytes).array(field);
}

// Stock protobuf's bytes for pieces of `field`, in which "@" stands for its format.
Buffer pieces(const Field& field, std::initializer_list<std::string> bodies) {
  std::string text;
  for (std::string body : bodies) {
    if (body.starts_with('@'))
      body.replace(0, 1, fmt::format("format: {}", format_id(field.format)));
    text += fmt::format("{} {{{}}}", field.name, body);
  }
  return stock::encode("survey.Arrays", text);
}

// All three readers must refuse alike.
std::string refusal(const Field& field, const Buffer& bytes) {
  std::string dynamic = error_of([&] { decode(loaded("survey.Arrays"), bytes); });
  EXPECT_EQ(error_of([&] { decode<Arrays>(bytes); }), dynamic);
  EXPECT_EQ(error_of([&] { find_array(bytes, field).unpack<double>(); }), dynamic);
  return dynamic;
}

TEST(Arrays, TwoHundredOnesTake203BytesAsUint32And25AsOneBit) {
  const std::vector<uint32_t> ones(200, 1);
  EXPECT_EQ(encode(Writer<Arrays>{.plain = ones}).size(), 203U);
  const Buffer bytes = encode(Writer<Arrays>{.ones = ones});
  EXPECT_EQ(decode<Arrays>(bytes).ones.payload().size(), 25U);
  EXPECT_EQ(bytes, from_hex("1a 20 08 01 10 c8 01 3a 19") + Buffer(25, std::byte{0xff}));
}

TEST(Arrays, SmallTypesTakeOnlyTheirBits) {
  const std::vector<int> minus_threes(1000, -3);
  const std::vector<int> two_hundreds(1000, 200);
  const auto arrays =
      decode<Arrays>(encode(Writer<Arrays>{.nibbles = minus_threes, .octets = two_hundreds}));
  EXPECT_EQ(arrays.nibbles.payload().size(), 500U);
  EXPECT_EQ(arrays.octets.payload().size(), 1000U);
  EXPECT_EQ(arrays.nibbles.unpack<int>(), minus_threes);
}

TEST(Arrays, StockProtobufReadsOurPiecesAndWeReadItsOwn) {
  const std::vector<double> halves = {1.0, -2.0};
  const std::vector<int> sparse = {0, -1, 300, 2};
  const Buffer bytes = encode(Writer<Arrays>{.halves = halves, .sparse = {sparse, {2, 2}}});
  const std::string text =
      R"(halves { format: 82043 count: 2 bits: "\000<\000\300" } )"
      R"(sparse { format: 90 count: 4 shape: [2, 2] varints: [0, 1, 600, 4] })";
  EXPECT_EQ(stock::to_text("survey.Arrays", bytes), text);
  EXPECT_EQ(stock::encode("survey.Arrays", text), bytes);
}

TEST(Arrays, TheCountTellsEqualPayloadsApart) {
  for (const std::vector<int>& values : {std::vector{3}, std::vector{3, 0, 0, 0}}) {
    const PackedArray pairs = decode_one(In::pairs, encode_one(In::pairs, values));
    EXPECT_EQ(text_of(pairs.payload()), "\x03");
    EXPECT_EQ(pairs.unpack<int>(), values);
  }
}

TEST(Arrays, EveryShapeSurvives) {
  for (const Field& field : {In::small, In::whole, In::blocks, In::mx, In::halves}) {
    for (const Shape& shape : {Shape(std::span<const uint64_t>()), Shape(0), Shape(1), Shape{0, 5},
                               Shape{5, 0}, Shape{1, 1}, Shape{3, 2, 37}}) {
      SCOPED_TRACE(fmt::format("{} {}", field.name, to_string(shape)));
      const std::vector<float> values = noise(shape.count(), 1);
      const Buffer bytes = encode_one(field, {values, shape});
      EXPECT_EQ(decode_one(field, bytes), pack({values, shape}, field));
      EXPECT_EQ(find_array(bytes, field).shape(), shape);
    }
  }
}

TEST(Arrays, AWriterGivesTheBytesOfAnOwningMessage) {
  const std::vector<double> values = {0.5, -7, 1e39, 3, 0.25, 100};
  const ArrayRef grid(values, {2, 3});
  const Tile owning{.slope = pack(grid, Fields<Tile>::slope),
                    .gain = pack(grid, Fields<Tile>::gain),
                    .weights = pack(grid, Fields<Tile>::weights)};
  const Buffer bytes = encode(Writer<Tile>{.slope = grid, .gain = grid, .weights = grid});
  EXPECT_EQ(encode(owning), bytes);
  EXPECT_EQ(decode<Tile>(bytes), owning);
  EXPECT_EQ(owning.gain.encoding(), Encoding::kVarint);

  const Buffer last_row = encode(Writer<Tile>{.weights = owning.weights.rows(1, 1)});
  EXPECT_EQ(view<Tile>(last_row).weights.unpack<double>(),
            owning.weights.slice(3, 3).unpack<double>());
}

TEST(Arrays, TheCallsOptionsWinOverTheFields) {
  const std::vector<float> values = {464, 465, 1000};
  const Writer<Arrays> writer{.small = values};
  EXPECT_TRUE(
      error_of([&] { encode(writer); }).starts_with("field small, index 1: 465 is outside"));
  const Buffer bytes =
      encode(writer, {.encoding = Encoding::kVarint, .overflow = Overflow::kSaturate});
  EXPECT_EQ(decode<Arrays>(bytes).small.encoding(), Encoding::kVarint);
  EXPECT_EQ(decode<Arrays>(bytes).small.unpack<float>(), (std::vector<float>{448, 448, 448}));

  const std::vector<float> rough = {0.5, 0.53};
  EXPECT_TRUE(error_of([&] {
                encode(Writer<Arrays>{.close = rough});
              }).starts_with("field close, index 1"));
  EXPECT_EQ(error_of([&] { encode(Writer<Arrays>{.close = rough}, {.max_error = 0.1}); }), "");
}

TEST(Arrays, AViewOrAnOwnerSparesTheCopy) {
  const std::vector<float> values = noise(100, 2);
  const auto bytes = std::make_shared<Buffer>(encode_one(In::mx, values));
  const std::byte* payload = bytes->data() + bytes->size() - 50;
  EXPECT_EQ(view<Arrays>(*bytes).mx.packed().payload().data(), payload);
  EXPECT_EQ(decode<Arrays>(*bytes, {.owner = bytes}).mx.payload().data(), payload);
  EXPECT_NE(decode<Arrays>(*bytes).mx.payload().data(), payload);
}

TEST(Pieces, MayBeCutAnywhereAndInterleaved) {
  const std::vector<float> values = noise(6 * 37, 3, 300);
  std::mt19937_64 random(4);
  for (const Field& field : {In::whole, In::blocks, In::mx, In::sparse}) {
    for (const Shape& shape : {Shape{6, 37}, Shape(6 * 37)}) {
      const PackOptions options = pack_options(field, {.overflow = Overflow::kSaturate});
      const Packer packer({values, shape}, field.format, options);
      Buffer bytes;
      for (uint64_t first = 0, count = 0; first < values.size(); first += count) {
        count = std::min(random() % 50, values.size() - first);
        PieceHeader header{field.number,
                           packer.format(),
                           shape,
                           first,
                           count,
                           options.encoding,
                           packer.max_sizes(first, count),
                           true};
        Buffer piece(piece_size(header));
        header.sizes.payload =
            packer.pack_range(first, count, frame_piece(header, piece)).payload().size();
        frame_piece(header, piece);
        piece.resize(piece_size(header));
        bytes = bytes + piece + pieces(In::pairs, {R"(@ count: 1 bits: "\1")"});
      }
      const PackedArray whole = pack({values, shape}, field.format, options);
      EXPECT_TRUE(stock::accepts("survey.Arrays", bytes));
      EXPECT_EQ(decode_one(field, bytes), whole) << field.name;
      EXPECT_EQ(find_array(bytes, field).unpack<double>(), whole.unpack<double>());
    }
  }
}

TEST(Pieces, MergedMessagesLoseNoValue) {
  const Shape scalar{std::span<const uint64_t>()};
  const Shape cases[][3] = {
      {{2, 7}, {3, 7}, {5, 7}}, {{2, 7}, {7, 3}, 35}, {{2, 7}, 5, 19},
      {5, {2, 7}, 19},          {33, 70, 103},        {{0, 9}, {2, 7}, {2, 7}},
      {scalar, scalar, 2}};
  for (const Field& field : {In::halves, In::whole, In::blocks, In::mx}) {
    for (const auto& [first_shape, second_shape, merged_shape] : cases) {
      SCOPED_TRACE(fmt::format("{} {}", field.name, to_string(merged_shape)));
      // Doubles get float64 scales, and floats float32 ones.
      const std::vector<float> floats = noise(first_shape.count(), 5);
      const std::vector<float> wide = noise(second_shape.count(), 6, 1000);
      const std::vector<double> doubles(wide.begin(), wide.end());
      const Buffer first = encode_one(field, {floats, first_shape});
      const Buffer second = encode_one(field, {doubles, second_shape});
      std::vector<double> expected = decode_one(field, first).unpack<double>();
      for (const double value : decode_one(field, second).unpack<double>())
        expected.push_back(value);

      const Buffer both = first + second;
      const Message merged = decode(layout_of<Arrays>(), both);
      EXPECT_EQ(merged.array(field).shape(), merged_shape);
      EXPECT_EQ(merged.array(field).unpack<double>(), expected);
      EXPECT_EQ(find_array(both, field).unpack<double>(), expected);
      EXPECT_EQ(decode_one(field, encode(merged)).unpack<double>(), expected);
    }
  }
}

TEST(Pieces, AShapeMayGoOnInALaterRecordOfItsMessage) {
  const Buffer bytes =
      stock::encode("survey.Tile",
                    R"(parent { elevation { format: 81 count: 1 shape: [2, 1] bits: "\1\0" } })") +
      stock::encode("survey.Tile", R"(zoom: 3 elevation { format: 81 count: 1 bits: "\7\0" })") +
      stock::encode("survey.Tile", R"(parent { elevation { format: 81 count: 1 varints: 2047 } })");
  const std::vector<int> expected = {1, 2047};
  EXPECT_EQ(decode<Tile>(bytes).parent->elevation,
            pack({expected, {2, 1}}, Fields<Tile>::elevation));
  EXPECT_EQ(view<Tile>(bytes).parent->elevation.unpack<int>(), expected);
}

TEST(Pieces, AreReadInAnyOrderPaddedUnpackedAndWithUnknownFields) {
  const Buffer bytes = from_hex(
      "3a 9e 80 80 80 00"                 // the record's length, padded
      "40 01  42 03 04 d8 04  40 00"      // varints: unpacked, packed, unpacked
      "18 01  18 04  78 05"               // the shape, unpacked, and field 15
      "10 84 80 80 80 80 80 80 80 80 00"  // the count, padded
      "08 5a  3a 00");
  const std::vector<int> expected = {-1, 2, 300, 0};
  EXPECT_TRUE(stock::accepts("survey.Arrays", bytes));
  EXPECT_EQ(decode_one(In::sparse, bytes), pack({expected, {1, 4}}, In::sparse));
  EXPECT_EQ(view<Arrays>(bytes).sparse.packed().unpack<int>(), expected);
}

TEST(Pieces, AreRefusedWithTheFieldAndTheOffset) {
  const auto nibbles = [](std::initializer_list<std::string> bodies) {
    return refusal(In::nibbles, pieces(In::nibbles, bodies));
  };
  EXPECT_EQ(nibbles({R"(@ count: 9 bits: "abcd")"}),
            "field nibbles, byte 0: 9 values of ap_int<4> need 5 bytes, but there are 4");
  EXPECT_EQ(nibbles({R"(@ count: 2 bits: "a")", R"(@ count: 2 bits: "ab")"}),
            "field nibbles, byte 9: 2 values of ap_int<4> need 1 bytes, but there are 2");
  EXPECT_EQ(nibbles({R"(@ count: 3 bits: "ab")"}),
            "field nibbles, byte 9: the bits after the last of 3 values are not zero");
  EXPECT_EQ(nibbles({R"(format: 25 count: 2 bits: "a")"}),
            "field nibbles, byte 0: the data is ap_uint<4>, but the schema says ap_int<4>");
  EXPECT_EQ(
      nibbles({""}),
      "field nibbles, byte 0: the data is of the unknown format 0, but the schema says ap_int<4>");
  EXPECT_EQ(nibbles({R"(@ count: 4 shape: [1, 3] bits: "ab")"}),
            "field nibbles, byte 0: the shape calls for 3 values, but its pieces have 4");
  EXPECT_EQ(nibbles({R"(@ count: 2 shape: [2, 3] bits: "a")", R"(@ count: 2 bits: "a")"}),
            "field nibbles, byte 0: the shape calls for 6 values, but its pieces have 4");
  EXPECT_EQ(nibbles({R"(@ count: 2 shape: 4 bits: "a")", R"(@ count: 2 shape: 2 bits: "a")"}),
            "field nibbles, byte 12: the shape calls for 4 values, but its pieces have 2");
  EXPECT_EQ(nibbles({R"(@ count: 2 bits: "a" varints: [1, 2])"}),
            "field nibbles, byte 0: a piece has both bits and varints");
  EXPECT_EQ(nibbles({R"(@ count: 2 bits: "a" scales: "abcd")"}),
            "field nibbles, byte 0: 2 values of ap_int<4> need 0 bytes of scales, but there are 4");
  for (const char* absurd :
       {"@ count: 18446744073709551615", "@ count: 70000000000000000 varints: 1",
        "@ shape: [4294967296, 4294967296]", "@ count: 1 shape: 1 scalar: true"}) {
    EXPECT_TRUE(nibbles({absurd}).starts_with("field nibbles")) << absurd;
  }
}

TEST(Pieces, BadVarintsAreRefusedWithTheirIndexAndOffset) {
  const Buffer sound = pieces(In::sparse, {"@ count: 2 varints: [1, 2]"});
  const auto place = [&](const char* hex) {
    const std::string text = refusal(In::sparse, sound + from_hex(hex));
    return text.substr(0, text.find(':'));
  };
  EXPECT_EQ(place("3a 09 08 5a 10 02 42 03 01 80 20"), "field sparse, index 3, byte 19");
  EXPECT_EQ(place("3a 08 08 5a 10 02 42 02 01 80"), "field sparse, index 3, byte 19");
  EXPECT_EQ(place("3a 12 08 5a 10 02 42 0c 01 80 80 80 80 80 80 80 80 80 80 00"),
            "field sparse, index 3, byte 19");
  EXPECT_TRUE(place("3a 09 08 5a 10 02 42 03 01 02 03").starts_with("field sparse"));
}

TEST(Pieces, ErrorsGiveThePathThroughNestedMessages) {
  const Buffer bytes = stock::encode(
      "survey.Tile",
      R"(children {} children { parent { elevation { format: 81 count: 2 bits: "a" } } })");
  const std::string expected =
      "field children[1].parent.elevation, byte 6: 2 values of ap_uint<11> need 3 bytes, but there "
      "are 1";
  EXPECT_EQ(error_of([&] { decode<Tile>(bytes); }), expected);
  EXPECT_EQ(error_of([&] { view<Tile>(bytes); }), expected);
  EXPECT_EQ(error_of([&] { decode(loaded("survey.Tile"), bytes); }), expected);
}

TEST(Pieces, DamagedBytesAreRefusedOrReadAlikeByAllReaders) {
  const std::vector<float> values = noise(24, 7, 3);
  const ArrayRef grid(values, {4, 6});
  const Buffer sound =
      encode(Writer<Arrays>{.sparse = grid, .whole = grid, .blocks = grid, .mx = values},
             {.overflow = Overflow::kSaturate});
  std::mt19937_64 random(8);
  for (int trial = 0; trial < 3000; ++trial) {
    Buffer bytes = sound + sound;
    bytes[random() % bytes.size()] ^= std::byte(1 << random() % 8);
    std::optional<Arrays> arrays;
    const std::string error = error_of([&] { arrays = decode<Arrays>(bytes); });
    ASSERT_EQ(error_of([&] { decode(loaded("survey.Arrays"), bytes); }), error);
    if (!arrays) continue;
    ASSERT_TRUE(stock::accepts("survey.Arrays", bytes));
    ASSERT_EQ(view<Arrays>(bytes).blocks.packed(), arrays->blocks);
    ASSERT_EQ(decode<Arrays>(encode(*arrays)), *arrays);
  }
}

}  // namespace
}  // namespace narrowcast
