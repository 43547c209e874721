// Generated messages as a program uses them.
#include <cmath>

#include "survey.nc.h"
#include "three.nc.h"
#include "two.nc.h"
#include "wire/message_support.h"
#include "wire/stock.h"

namespace narrowcast {
namespace {

using survey::nc::Singles;
using survey::nc::Tile;
using three::nc::All;
using three::nc::Scalars;

TEST(Generated, ASingleNarrowValueIsAVarintOfItsCode) {
  const Singles singles{.small = -16,
                        .fixed = -0.25,
                        .wide = uint64_t{1} << 39,
                        .brain = 1.0,
                        .clamped = 9,
                        .odd = -1,
                        .levels = {{"a", -64}}};
  const std::string text =
      "small: -16 fixed: -64 wide: 549755813888 brain: 16256 clamped: 7 "
      R"(odd: 192 levels { key: "a" value: -64 })";
  const Buffer bytes = stock::encode("survey.Singles", text);
  EXPECT_EQ(encode(singles), bytes);
  EXPECT_EQ(decode<Singles>(bytes), singles);
  EXPECT_EQ(*view<Singles>(bytes).fixed, -0.25);
  EXPECT_EQ(encode(Singles{.fixed = 0}), from_hex("10 00"));
}

TEST(Generated, ACodeOutsideItsTypeIsRefused) {
  const auto refusal = [](const std::string& text) {
    return error_of([&] { decode<Singles>(stock::encode("survey.Singles", text)); });
  };
  EXPECT_EQ(refusal("small: 16"),
            "field small, byte 1: the code 16 does not fit the 5 bits of ap_int<5>");
  EXPECT_EQ(refusal(R"(levels { key: "a" value: -65 })"),
            "field levels[0].value, byte 6: the code -65 does not fit the 7 bits of ap_int<7>");
}

TEST(Generated, MalformedBytesNameTheirFieldAndOffset) {
  const auto refusal = [](const char* hex) {
    return error_of([&] { decode<All>(from_hex(hex)); });
  };
  EXPECT_TRUE(refusal("0a 02 10 80").starts_with("field scalars.i64, byte 3: "));
  EXPECT_TRUE(refusal("62 00 62 0c 08 ff ff ff ff ff ff ff ff ff ff 01")
                  .starts_with("field list[1].i32, byte 5: "));
  EXPECT_EQ(refusal("5a 05 61"),
            "field texts, byte 2: the value needs 5 bytes, but the message has only 1 more");
  EXPECT_TRUE(refusal("5a 02 61 ff").starts_with("field texts, byte 3: the string is not UTF-8"));
}

TEST(Generated, DefaultsAreConstants) {
  EXPECT_EQ(two::nc::Part::default_label, "none");
  EXPECT_EQ(two::nc::Old::default_level, two::nc::Level::HIGH);
  EXPECT_EQ(two::nc::Old::default_ratio, -INFINITY);
  EXPECT_EQ(two::nc::Defaults::default_bias, -0.25);
  EXPECT_EQ(two::nc::Defaults::default_limit, INFINITY);
  EXPECT_EQ(two::nc::Defaults::default_big, ~uint64_t{0});
}

TEST(Generated, RefusesToWriteWhatNoReaderWouldTake) {
  EXPECT_EQ(error_of([] { encode(two::nc::Old{.parts = {{.id = 1}, {}}}); }),
            "field parts[1].id: this required field is missing");
  EXPECT_EQ(error_of([] { encode(All{.number = 1, .word = "a"}); }),
            "field word: number is set too, and the oneof choice can hold only one of them");
  EXPECT_TRUE(error_of([] {
                encode(Scalars{.text = "\xff"});
              }).starts_with("field text: the string is not UTF-8"));
  EXPECT_TRUE(
      error_of([] { encode(All{.texts = {"", "\xff"}}); }).starts_with("field texts, index 1: "));
  const std::vector<int> values = {1};
  EXPECT_EQ(error_of([&] { encode(Tile{.elevation = pack(values, Format::integer(5, true))}); }),
            "field elevation: the array is ap_int<5>, but the schema says ap_uint<11>");

  All deep;
  All* innermost = &deep;
  for (int i = 0; i <= kMaxNesting; ++i) innermost = &innermost->inner.emplace();
  EXPECT_TRUE(error_of([&] { encode(deep); }).ends_with("nested more than 100 deep"));
  EXPECT_EQ(error_of([&] { encode(*deep.inner); }), "");
}

TEST(Generated, AMessagePast2GiBIsRefusedBeforeAValueIsRead) {
  const Writer<survey::nc::Arrays> writer{.octets =
                                              ArrayRef(nullptr, DType::kUint8, uint64_t{3} << 30)};
  EXPECT_NE(error_of([&] { encoded_size(writer); }).find("past the limit of 2 GiB"),
            std::string::npos);
}

TEST(Generated, FillsTheCallersBufferExactly) {
  for (const size_t length : {0, 1, 63, 64, 65, 127, 128, 129}) {
    const std::vector<uint8_t> values(length, 0xa5);
    const std::vector<uint32_t> plain(length, 300);
    const Writer<survey::nc::Arrays> part{.octets = values, .plain = plain};
    const MapEntry<int32_t, Writer<survey::nc::Arrays>> parts[] = {{-1, part}};
    const Writer<Singles> writer{.small = 3, .word = "word", .parts = parts};
    const Buffer expected = encode(writer);
    ASSERT_EQ(encoded_size(writer), expected.size());
    EXPECT_EQ(decode<Singles>(expected).parts.at(-1).octets.unpack<uint8_t>(), values);

    const Buffer untouched(200, std::byte{0xee});
    Buffer room = Buffer(expected.size(), std::byte{0xee}) + untouched;
    const Buffer before = room;
    EXPECT_TRUE(error_of([&] {
                  encode_into(writer, MutableBytes(room).first(expected.size() - 1));
                }).starts_with(std::to_string(expected.size()) + " bytes are needed"));
    EXPECT_EQ(room, before);
    for (const size_t size : {expected.size(), room.size()}) {
      EXPECT_EQ(encode_into(writer, MutableBytes(room).first(size)), expected.size());
      EXPECT_EQ(room, expected + untouched);
    }
  }
}

TEST(Generated, WritesMoreNestedMessagesThanAPlanHoldsInPlace) {
  All all;
  for (uint32_t i = 0; i < 1100; ++i) all.list.push_back({.u32 = i * i});
  const Buffer bytes = encode(all);
  EXPECT_EQ(stock::first_misread(decode(loaded("three.All"), bytes), bytes), "");
  EXPECT_EQ(decode<All>(bytes), all);
}

TEST(Generated, AViewPointsIntoTheBytes) {
  const Buffer bytes = encode(All{.precise = {1.5, 2.5}, .note = "note"});
  const View<All> all = view<All>(bytes);
  EXPECT_EQ(bytes_of(*all.note).data(), &bytes.back() - 3);
  std::vector<const std::byte*> payloads;
  all.precise.for_each_payload([&](Bytes payload) { payloads.push_back(payload.data()); });
  EXPECT_EQ(payloads, std::vector{bytes.data() + 2});
  double one[1];
  EXPECT_EQ(error_of([&] { all.precise.unpack(one); }),
            "field precise: there are 2 values, but room for 1");
}

TEST(Generated, EqualityGoesByBits) {
  EXPECT_EQ(Scalars{.real = NAN}, Scalars{.real = NAN});
  EXPECT_NE(Scalars{.real = -0.0F}, Scalars{});
  EXPECT_NE(All{.last = 0}, All{});
  EXPECT_NE(All{.unknown_fields = "a"}, All{});
  EXPECT_EQ(decode<Tile>({}), Tile{});
}

}  // namespace
}  // namespace narrowcast
