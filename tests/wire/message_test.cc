// A Message as a program builds and reads it.
#include "narrowcast/wire/in_place.h"
#include "wire/message_support.h"
#include "wire/stock.h"

namespace narrowcast {
namespace {

TEST(Message, IsBuiltFromALayoutAlone) {
  Message all(loaded("three.All"));
  Message& scalars = all.mutable_message(all.field("scalars"));
  scalars.set_number(scalars.field("s64"), -5);
  scalars.set_number(scalars.field("real"), 0.5);
  scalars.set_number(scalars.field("u32"), 0);
  all.set_values(all.field("i32"), std::vector{-1.0, 2.0});
  all.set_values(all.field("flags"), std::vector{1, 0});
  all.add_text(all.field("texts"), "a");
  all.set_number(all.field("number"), 3);
  all.set_text(all.field("word"), "");
  EXPECT_FALSE(scalars.has(scalars.field("u32")));
  EXPECT_FALSE(all.has(all.field("number")));
  EXPECT_EQ(
      stock::to_text("three.All", encode(all)),
      R"(scalars { s64: -5 real: 0.5 } i32: [-1, 2] flags: [true, false] texts: "a" word: "")");
}

TEST(Message, RefusesValuesAndFieldsThatDoNotFit) {
  Message singles(loaded("survey.Singles"));
  EXPECT_TRUE(error_of([&] {
                singles.set_number(singles.field("small"), 16);
              }).starts_with("field small: 16 is outside"));
  singles.set_number(singles.field("clamped"), 16);
  EXPECT_EQ(singles.code(singles.field("clamped")), 7U);
  EXPECT_EQ(error_of([&] { singles.text(singles.field("small")); }),
            "field small: this field is ap_int<5>, not one string");
  EXPECT_EQ(error_of([&] { singles.has(loaded("survey.Tile").field("name")); }),
            "name is not a field of this survey.Singles");
  EXPECT_EQ(error_of([] { loaded("two.Part").field("ids"); }),
            "two.Part has no field \"ids\"; it has id, label, marks");

  Message old(loaded("two.Old"));
  EXPECT_EQ(error_of([&] { old.set_number(old.field("level"), 3); }),
            "field level: 3 is not a value of two.Level");
  EXPECT_EQ(error_of([&] { old.set_values(old.field("levels"), std::vector{7, 3}); }),
            "field levels, index 1: 3 is not a value of two.Level");
  EXPECT_TRUE(error_of([&] {
                old.set_values(old.field("longs"), std::vector{0.5});
              }).starts_with("field longs, index 0: 0.5"));
}

TEST(Message, FindsNamesAndNumbersInLongLists) {
  std::string values;
  std::string fields;
  for (int i = 0; i < 100; ++i) {
    const std::string number = std::to_string(i * 37 % 100);
    values += "V" + number + " = " + std::to_string(i / 2 * -3) + ";";
    fields += "E f_a" + number + " = " + std::to_string(2 * i + 1) + ";";
  }
  const Schema schema = Schema::parse("syntax = 'proto3'; enum E { option allow_alias = true;" +
                                      values + "} message M {" + fields + "}");
  const Layout& layout = schema.layout("M");
  const EnumLayout& type = *layout.fields[0].enumeration;
  for (size_t i = 0; i < 100; ++i) {
    EXPECT_EQ(layout.find(layout.fields[i].name), &layout.fields[i]);
    EXPECT_EQ(layout.find_json(layout.fields[i].json_name), &layout.fields[i]);
    EXPECT_EQ(type.find(type.values[i].name), &type.values[i]);
    EXPECT_EQ(type.find(type.values[i].number), &type.values[i / 2 * 2]);
  }
  EXPECT_EQ(layout.find("fA1"), nullptr);
  EXPECT_EQ(layout.find_json("z"), nullptr);
  EXPECT_EQ(type.find(-1), nullptr);
}

TEST(Message, AMapReadsByItsLastEntryOfEachKey) {
  const auto with = [](std::initializer_list<const char*> entries) {
    Buffer bytes;
    for (const std::string entry : entries) {
      bytes = bytes + stock::encode("three.All", "by_number {" + entry + "}");
    }
    return decode(loaded("three.All"), bytes);
  };
  const Message all = with({"key: 2 value { last: 1 }", "key: -1", "key: 2"});
  const Field& map = all.field("by_number");
  const std::vector<const Message*> expected = {&all.messages(map)[1], &all.messages(map)[2]};
  EXPECT_EQ(all.map_entries(map), expected);
  EXPECT_EQ(all, with({"key: -1", "key: 2"}));
  EXPECT_NE(all, with({"key: -1", "key: 2 value { last: 1 }"}));
}

TEST(Message, ArraysCanBeTakenOutAndPutBackAtAnyDepth) {
  Message tile(loaded("survey.Tile"));
  const Field& elevation = tile.field("elevation");
  tile.add_message(tile.field("children"));
  tile.add_message(tile.field("children"))
      .mutable_message(tile.field("parent"))
      .set_values(elevation, std::vector{1, 2});
  const Message original = tile;

  std::vector<std::string> paths;
  std::vector<PackedArray> arrays;
  tile.for_each_array([&](Message& owner, const Field& field, const std::string& path) {
    if (owner.has(field)) paths.push_back(path);
    arrays.push_back(owner.array(field));
    owner.clear(field);
  });
  EXPECT_EQ(paths, std::vector<std::string>{"children[1].parent.elevation"});

  Message restored = decode(tile.layout(), encode(tile));
  EXPECT_NE(restored, original);
  size_t next = 0;
  restored.for_each_array([&](Message& owner, const Field& field, const std::string&) {
    owner.set_array(field, arrays.at(next++));
  });
  EXPECT_EQ(restored, original);
}

TEST(InPlace, ALentArrayIsWrittenOrRefusedButNeverDropped) {
  Message all(loaded("three.All"));
  const Field copy = all.field("i32");
  const std::vector<int32_t> values = {1, -2};
  const auto bytes_with = [&](std::initializer_list<LentArray> lent) {
    Buffer bytes;
    encode_with(all, lent, {}, [&](size_t size) { return MutableBytes(bytes = Buffer(size)); });
    return bytes;
  };
  all.resize_numbers(copy, 0);
  EXPECT_EQ(bytes_with({{&all.field("s32"), values}, {&copy, values}}),
            stock::encode("three.All", "i32: [1, -2] s32: [1, -2]"));
  EXPECT_EQ(error_of([&] { bytes_with({{&loaded("two.Old").field("longs"), values}}); }),
            "longs is not a field of this three.All");
  const std::string twice = "field i32: the field is given twice";
  EXPECT_EQ(error_of([&] { bytes_with({{&copy, values}, {&copy, values}}); }), twice);
  all.resize_numbers(copy, 1);
  EXPECT_EQ(error_of([&] { bytes_with({{&copy, values}}); }), twice);
}

TEST(InPlace, AFoundArrayHoldsOnlyTheLastMessage) {
  const Field copy = loaded("three.All").field("i32");
  FoundArray found(copy);
  const Buffer first = stock::encode("three.All", "i32: [1, 2]");
  const Buffer second = stock::encode("three.All", "i32: 3");
  decode_around(loaded("three.All"), first, {&found, 1});
  EXPECT_FALSE(decode_around(loaded("three.All"), second, {&found, 1}).has(copy));
  std::vector<int32_t> values(1);
  found.unpack(values);
  EXPECT_EQ(values[0], 3);
  EXPECT_EQ(error_of([&] { decode_around(loaded("two.Old"), {}, {&found, 1}); }),
            "i32 is not a field of this two.Old");
}

}  // namespace
}  // namespace narrowcast
