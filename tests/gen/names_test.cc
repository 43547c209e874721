// That this compiles is most of the test.
#include <gtest/gtest.h>

#include <cerrno>
#include <csignal>
#include <cstdio>

#define DEBUG 1
#define linux 1  // as the GNU dialects have it
#include "awkward.nc.h"

namespace narrowcast {
namespace {

namespace awkward = signal_::linux_::nc;

TEST(GeneratedNames, ReservedOnesGetAnUnderscoreAndKeepTheirSchemaNames) {
  const std::vector<int> values = {1, 2};
  awkward::std_ message{.class__ = awkward::int_::delete__, .class_ = 5, .errno_ = 6};
  message.linux_ = pack(values, Fields<awkward::std_>::linux_);
  message.unknown_fields_ = "known";
  message.View_ = 8;
  message.has_value = 17;
  const std::vector<std::byte> bytes = encode(message);
  EXPECT_EQ(decode<awkward::std_>(bytes), message);
  EXPECT_EQ(view<awkward::std_>(bytes).errno_, 6);
  EXPECT_EQ(encode(Writer<awkward::std_>{.errno_ = 1}).size(), 2U);
  EXPECT_EQ(Fields<awkward::std_>::class__.name, "class");
  EXPECT_EQ(static_cast<int>(awkward::int_::delete__), 2);
  EXPECT_EQ(static_cast<int>(awkward::int_::EOF_), 0);
  EXPECT_EQ(DEBUG, 1);
}

TEST(GeneratedNames, DefaultsAndJsonNamesStayText) {
  using namespace std::string_view_literals;
  EXPECT_EQ(awkward::std_::default_unknown_fields, "\"; }; \\ ?\?/\n\0 é"sv);
  EXPECT_EQ(Fields<awkward::std_>::unknown_fields_.json_name, "\"\\");
  EXPECT_EQ(awkward::std_::default_layout_, -1);
}

TEST(GeneratedNames, TypesThatFlattenAlikeOrContainEachOtherStayApart) {
  static_assert(std::is_same_v<awkward::Outer::Inner, awkward::Outer_Inner_>);
  static_assert(std::is_same_v<awkward::Outer::Taken, awkward::Outer_Taken_>);
  awkward::Outer outer;
  outer.inner.emplace().back.emplace().clash = {.flag = true};
  outer.imported = {.from_import = 200};
  outer.again["key"].nested.emplace_back().inners.emplace_back();
  outer.front.emplace().has_value = 1;
  const std::vector<std::byte> bytes = encode(outer);
  EXPECT_EQ(decode<awkward::Outer>(bytes), outer);
  EXPECT_EQ(view<awkward::Outer>(bytes).inner->back->clash->flag, true);
  EXPECT_EQ(view<awkward::Outer>(bytes).again.begin()->value.nested.size(), 1U);
}

}  // namespace
}  // namespace narrowcast
