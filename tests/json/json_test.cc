#include "narrowcast/schema/json/json.h"

#include <google/protobuf/dynamic_message.h>
#include <google/protobuf/util/json_util.h>
#include <google/protobuf/util/message_differencer.h>
#include <gtest/gtest.h>

#include <cmath>

namespace narrowcast {
namespace {

namespace protobuf = google::protobuf;

constexpr std::string_view kSchema = R"(
  syntax = "proto3";
  package t;
  import "google/protobuf/any.proto";
  import "google/protobuf/duration.proto";
  import "google/protobuf/field_mask.proto";
  import "google/protobuf/struct.proto";
  import "google/protobuf/timestamp.proto";
  import "google/protobuf/wrappers.proto";
  enum Colour { RED = 0; GREEN = 1; }
  message Plain {
    int32 small_int = 1;
    uint64 big = 2;
    sfixed64 signed_big = 3 [json_name = "other"];
    float single = 4;
    double real = 5;
    bool flag = 6;
    string text = 7;
    bytes data = 8;
    Colour colour = 9;
    Plain child = 10;
    optional sint32 maybe = 11;
    oneof choice { string word = 12; fixed32 number = 13; }
    repeated double reals = 14;
    repeated Colour colours = 15;
    repeated bytes blobs = 16;
    repeated Plain children = 17;
    repeated bool flags = 18;
    map<string, int64> by_name = 19;
    map<sint64, Plain> by_number = 20;
    map<bool, Colour> by_flag = 21;
    google.protobuf.Timestamp time = 22;
    google.protobuf.Duration span = 23;
    google.protobuf.FieldMask mask = 24;
    google.protobuf.Struct object = 25;
    google.protobuf.Value value = 26;
    google.protobuf.Int64Value boxed = 27;
    repeated google.protobuf.Any any = 28;
  }
  message Narrow {
    ap_int<64> wide = 1;
    float16 half = 2;
    repeated ap_uint<3> grid = 3;
    repeated ap_int<8> scaled = 4 [scale = ROW];
    repeated float8_e4m3fn clamped = 5 [encoding = VARINT, overflow = SATURATE];
    google.protobuf.Any any = 6;
    repeated mxfp4 mx = 7;
  })";

const Schema& schema() {
  static const Schema schema = Schema::parse(kSchema);
  return schema;
}

Message parse(std::string_view type, std::string_view text, const JsonReadOptions& options = {}) {
  return from_json(schema(), schema().layout(type), text, options);
}

std::string print(const Message& message) {
  return to_json(schema(), message, JsonStyle::kOneLine);
}

std::string refusal(std::string_view type, std::string_view text,
                    const JsonReadOptions& options = {}) {
  try {
    return "accepted: " + print(parse(type, text, options));
  } catch (const Error& error) {
    return error.what();
  }
}

TEST(Json, OrdinaryMessagesAgreeWithLibprotobufBothWays) {
  protobuf::DynamicMessageFactory factory;
  const auto* prototype = factory.GetPrototype(&schema().descriptor(schema().layout("Plain")));
  for (
      const std::string text : {
          R"({})",
          R"({"small_int": -5, "big": "18446744073709551615", "other": -9223372036854775808})",
          R"({"smallInt": "7", "big": 1e3, "single": 0.1, "real": "1.5e-320", "flag": true})",
          R"({"single": "-Infinity", "reals": [1, "Infinity", -2.5e300], "flags": [false, true]})",
          R"({"text": "a\"\\\n\u0000\u00e9\ud83c\udfd4", "data": "-_8", "blobs": ["", "AA==", "AAE=", "+/+/"]})",
          R"({"colour": "GREEN", "colours": [0, "GREEN", 77], "maybe": 0, "number": 0})",
          R"({"child": {"child": {}}, "children": [{}, {"word": ""}], "text": null, "reals": null})",
          R"({"byName": {"": "1", "b": 0}, "byNumber": {"-3": {"flag": true}}, "byFlag": {"true": "RED"}})",
          R"({"time": "2020-02-29T12:00:00.5+01:00", "span": "-1.000001s", "mask": "a.bC,d"})",
          R"({"object": {"a": [1, null, {"b": "c"}]}, "value": null, "boxed": "0"})",
          R"({"any": [{"flag": true, "@type": "type.googleapis.com/t.Plain"},
                       {"@type": "type.googleapis.com/google.protobuf.Duration", "value": "3s"}]})",
      }) {
    SCOPED_TRACE(text);
    const std::unique_ptr<protobuf::Message> theirs(prototype->New());
    const std::unique_ptr<protobuf::Message> through_us(prototype->New());
    ASSERT_TRUE(protobuf::util::JsonStringToMessage(text, theirs.get()).ok());
    const Message ours = parse("Plain", text);
    ASSERT_TRUE(through_us->ParseFromString(std::string(text_of(encode(ours)))));
    EXPECT_TRUE(protobuf::util::MessageDifferencer::Equals(*theirs, *through_us));

    through_us->Clear();
    ASSERT_TRUE(
        protobuf::util::JsonStringToMessage(to_json(schema(), ours), through_us.get()).ok());
    EXPECT_TRUE(protobuf::util::MessageDifferencer::Equals(*theirs, *through_us));
    std::string their_text;
    ASSERT_TRUE(protobuf::util::MessageToJsonString(*theirs, &their_text).ok());
    EXPECT_EQ(print(parse("Plain", their_text)), print(ours));
  }
}

TEST(Json, CanonicalTextComesBackUnchanged) {
  const std::string plain =
      R"({"smallInt": 1, "big": "2", "single": 0.1, "real": "NaN", "data": "+/8=", "colours": ["RED", 5]})";
  EXPECT_EQ(print(parse("Plain", plain)), plain);
  for (
      const std::string text : {
          R"({"wide": -9223372036854775807, "half": -0})",
          R"({"half": "Infinity", "grid": [[[1], [2]], [[3], [7]]], "clamped": ["NaN", 0.001953125]})",
          R"({"grid": 5, "scaled": [[127, -1], [0.25, 31.75]]})",
          R"({"grid": [[], []]})",
          R"({"any": {"@type": "x/t.Narrow", "grid": [1]}})",
      }) {
    EXPECT_EQ(print(parse("Narrow", text)), text);
  }
}

TEST(Json, MxBlocksOfAnyScaleComeBack) {
  for (int exponent = -120; exponent <= 129; ++exponent) {
    const double value = std::ldexp(1, exponent);
    Message message(schema().layout("Narrow"));
    message.set_values(message.field("mx"), std::vector{value, -value / 2});
    EXPECT_EQ(parse("Narrow", print(message)), message) << exponent;
  }
}

TEST(Json, WellKnownValuesThatWouldReadBackAsOthersAreNotPrinted) {
  const auto inside = [](Message& message, std::string_view name) -> Message& {
    return message.mutable_message(message.field(name));
  };
  Message plain = parse("Plain", R"({"span": "1s"})");
  Message& span = inside(plain, "span");
  span.set_number(span.field("nanos"), -1);
  EXPECT_THROW(print(plain), Error);

  for (const char* path : {"aB", "a_3", "a__b", "a_"}) {
    plain = parse("Plain", R"({"mask": "aB"})");
    Message& mask = inside(plain, "mask");
    mask.add_text(mask.field("paths"), path);
    EXPECT_THROW(print(plain), Error) << path;
  }
  for (const double number : {NAN, -INFINITY}) {
    plain = parse("Plain", R"({"value": [1]})");
    Message& list = inside(inside(plain, "value"), "list_value");
    Message& item = list.add_message(list.field("values"));
    item.set_number(item.field("number_value"), number);
    EXPECT_THROW(print(plain), Error) << number;
  }
}

TEST(Json, WellKnownValuesAreReadExactlyOrRefused) {
  for (const std::string text : {
           R"({"span": "-315576000000.000001s"})",
           R"({"time": "0001-01-01T00:00:00Z"})",
           R"({"time": "9999-12-31T23:59:59.999999999Z"})",
       }) {
    EXPECT_EQ(print(parse("Plain", text)), text);
  }
  EXPECT_EQ(print(parse("Plain", R"({"span": "00000000000001s"})")), R"({"span": "1s"})");
  EXPECT_EQ(print(parse("Plain", R"({"boxed": 9007199254740993.0})")),
            R"({"boxed": "9007199254740993"})");
  for (const char* text : {
           R"({"span": "18446744073709551615s"})",
           R"({"span": "-18446744073709551615.000001s"})",
           R"({"span": "315576000001s"})",
           R"({"time": "0001-01-01T00:00:00+00:01"})",
           R"({"time": "9999-12-31T23:59:59-00:01"})",
           R"({"boxed": 1.00000000000000000001})",
       }) {
    EXPECT_THROW(parse("Plain", text), Error) << text;
  }
}

TEST(Json, AnotherMessageUnderAWellKnownNameIsRefused) {
  const Schema other = Schema::parse(R"(
    syntax = "proto3";
    package google.protobuf;
    message Inner { int32 x = 1; }
    message Struct { repeated Inner a = 1; }
    message ListValue { repeated Value values = 1; }
    message Value { Inner a = 1; }
    message BoolValue { bool value = 1; })");
  for (const char* name : {"Struct", "ListValue"}) {
    const Layout& layout = other.layout(name);
    EXPECT_THROW(to_json(other, decode(layout, bytes_of("\x0a\x02\x08\x01"))), Error) << name;
    EXPECT_THROW(from_json(other, layout, "[]"), Error) << name;
  }
  EXPECT_EQ(to_json(other, from_json(other, other.layout("BoolValue"), "true")), "true");
}

TEST(Json, TheCallsOverflowGoesBeforeTheFields) {
  EXPECT_EQ(print(parse("Narrow", R"({"clamped": [1000]})")), R"({"clamped": [448]})");
  EXPECT_THROW(parse("Narrow", R"({"clamped": [1000]})", {{.overflow = Overflow::kError}}), Error);
  EXPECT_THROW(parse("Narrow", R"({"half": 0.1})", {{.max_error = 1e-6}}), Error);
}

TEST(Json, ErrorsNameTheFieldAndThePlace) {
  const std::string deep = std::string(100000, '[');
  const std::array<std::string_view, 3> cases[] = {
      {"Narrow", "{\"grid\": [[1, 2],\n [3, 8]]}", "field grid, index 3, byte 23: 8 is outside"},
      {"Narrow", "{\"grid\": [[1, 2],\n [3, 8]]}", "(line 2, column 6)"},
      {"Narrow", R"({"grid": [[1, 2], [3]]})", "byte 18: the rows differ in length"},
      {"Narrow", R"({"grid": [1, [2]]})", "index 1, byte 13: expected a number, not a list"},
      {"Narrow", R"({"wide": 1.3})", "1.3 is not a whole number"},
      {"Narrow", R"({"half": "inf"})", "expected a number"},
      {"Narrow", R"({"scaled": [1, "NaN"]})", "field scaled, index 1"},
      {"Plain", R"({"children": [{}, {"smallInt": 3e9}]})", "field children[1].small_int, byte 31"},
      {"Plain", R"({"byNumber": {"1": {"flag": 1}}})", "field by_number[\"1\"].flag"},
      {"Plain", R"({"byName": {"a": 1, "a": 2}})", "key is given twice"},
      {"Plain", R"({"smallInt": 1, "small_int": 2})", "given twice"},
      {"Plain", R"({"word": "", "number": 1})", "oneof choice"},
      {"Plain", R"({"colour": "BLUE"})", "RED, GREEN"},
      {"Plain", R"({"reals": [1, null]})", "field reals, index 1"},
      {"Plain", R"({"data": "A"})", "base64"},
      {"Plain", R"({"mask": "a,b_c"})", "field mask, byte 9: a FieldMask's paths are in camel"},
      {"Plain", R"({"time": "noon"})", "field time, byte 9"},
      {"Plain", R"({"any": [{"@type": "x/t.Gone"}]})", "t.Gone"},
      {"Plain", R"({"child": {"nope": 1}})", "field child.nope, byte 11"},
      {"Plain", R"({"flag": true,})", "byte 14: this is not JSON"},
      {"Plain", R"({"flag": true)", "this is not JSON"},
      {"Plain", "{} {}", "byte 3: more follows"},
      {"Plain", "", "no JSON"},
      {"Plain", deep, "too deep"},
  };
  for (const auto& [type, text, phrase] : cases) {
    const std::string message = refusal(type, text);
    EXPECT_NE(message.find(phrase), std::string::npos) << message;
  }
}

TEST(Json, MessagesNestAHundredDeep) {
  std::string text = "{}";
  for (int depth = 0; depth < kMaxNesting; ++depth) text.insert(0, R"({"child": )").append("}");
  EXPECT_EQ(print(parse("Plain", text)), text);
  EXPECT_THROW(parse("Plain", R"({"child": )" + text + "}"), Error);
}

TEST(Json, FieldsThatShareAJsonNameDoNotSwapValues) {
  const Schema old = Schema::parse(R"(message M {
    optional int32 aB = 1; optional int32 a_b = 2; optional int32 c_d = 3; optional int32 cD = 4; })");
  Message message(old.layout("M"));
  message.set_number(message.field("a_b"), 1);
  EXPECT_EQ(from_json(old, message.layout(), to_json(old, message)), message);
  message.set_number(message.field("cD"), 1);
  EXPECT_THROW(to_json(old, message), Error);
}

TEST(Json, AnErrorInWritingNamesTheElement) {
  const Schema old = Schema::parse("message M { repeated M all = 1; repeated string texts = 2; }");
  Message message(old.layout("M"));
  message.add_message(message.field("all"));
  message.add_message(message.field("all")).add_text(message.field("texts"), "\xff");
  try {
    ADD_FAILURE() << to_json(old, message);
  } catch (const Error& error) {
    EXPECT_EQ(error.field(), "all[1].texts[0]");
  }
}

TEST(Json, Proto2KeepsItsRules) {
  const Schema old = Schema::parse(
      "syntax = 'proto2'; enum E { A = 1; } message M { required int32 id = 1; optional E e = 2; "
      "}");
  const Layout& layout = old.layout("M");
  EXPECT_EQ(to_json(old, from_json(old, layout, "\xef\xbb\xbf{\"id\": 0}")), "{\n  \"id\": 0\n}");
  EXPECT_THROW(from_json(old, layout, "{}"), Error);
  EXPECT_THROW(from_json(old, layout, R"({"id": 1, "e": 2})"), Error);
}

}  // namespace
}  // namespace narrowcast
