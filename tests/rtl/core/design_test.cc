// What hardware is planned for a schema, and what is refused.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "narrowcast/gen/generate.h"
#include "support/samples.h"

namespace narrowcast::test {
namespace {

using testing::HasSubstr;

Schema schema_of(const std::string& text) { return Schema::parse("syntax = 'proto3';" + text); }

std::string refusal(const std::string& text, int cluster = 1) {
  const Schema schema = schema_of(text);
  return error_of([&] { generate_rtl({&schema.layout("M"), &schema.layout("M"), 1024, cluster}); });
}

TEST(Design, RefusesWhatHardwareCannotTakeWithTheReason) {
  EXPECT_THAT(refusal("message M { N n = 1; } message N { repeated M m = 1; }"),
              HasSubstr("field n.m: M contains itself"));
  EXPECT_THAT(refusal("message M { N a = 1; int32 a_b = 2; } message N { bool b = 1; }"),
              HasSubstr("stream called a_b"));
  EXPECT_THAT(refusal("message M { repeated int32 a = 1 [lanes = 129]; }"),
              HasSubstr("at most 128 lanes"));
  EXPECT_THAT(refusal("message M { repeated ap_int<63> a = 1 [lanes = 17]; }"),
              HasSubstr("multiple of 8"));
  EXPECT_THAT(refusal("message M { N n = 1; } message N {}", 2), HasSubstr("no nested ones"));

  std::string doubling = "message L40 {}";
  for (int level = 39; level >= 0; --level) {
    const std::string inner = "L" + std::to_string(level + 1);
    doubling += "message " + (level == 0 ? "M" : "L" + std::to_string(level)) + "{" + inner +
                " a = 1;" + inner + " b = 2; }";
  }
  EXPECT_THAT(refusal(doubling), HasSubstr("at most 512 fields"));
}

TEST(Design, DefaultLanesAreTheFewestThatFillTheBusWithWholeBytes) {
  const Schema schema = schema_of(
      "message M { repeated ap_int<5> a = 1; repeated double b = 2; repeated sint64 c = 3; string "
      "d = 4; }");
  std::vector<int> lanes;
  for (const HardwareStream& stream : hardware_streams(hardware_fields(schema.layout("M"), {})))
    lanes.push_back(stream.lanes);
  EXPECT_THAT(lanes, testing::ElementsAre(208, 16, 128, 128));
}

TEST(Design, TheIdFollowsTypesAndNumbersButNotNames) {
  const auto id = [](const std::string& field) {
    const Schema schema = schema_of("message M {" + field + ";}");
    return hardware_id(schema.layout("M"), schema.layout("M"));
  };
  EXPECT_EQ(id("repeated int8 a = 1"), id("repeated int8 b = 1"));
  for (const char* other : {"repeated int8 a = 2", "repeated uint8 a = 1", "int8 a = 1",
                            "repeated int8 a = 1 [encoding = VARINT]"}) {
    EXPECT_NE(id("repeated int8 a = 1"), id(other)) << other;
  }
}

}  // namespace
}  // namespace narrowcast::test
