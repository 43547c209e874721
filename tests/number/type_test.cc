#include <gtest/gtest.h>

#include <map>

#include "narrowcast/number/dtype.h"
#include "narrowcast/number/format_id.h"
#include "narrowcast/number/named_formats.h"
#include "narrowcast/number/text.h"
#include "support/samples.h"

namespace narrowcast::test {
namespace {

TEST(TypeName, ReadsBackWhatItPrints) {
  Random random(2);
  for (int trial = 0; trial < 2000; ++trial) {
    const Format format = random_format(random);
    ASSERT_EQ(parse_format(to_string(format)), format) << to_string(format);
  }
  for (const auto& [name, format] : kNamedFormats) EXPECT_EQ(to_string(parse_format(name)), name);
  EXPECT_EQ(to_string(parse_format(" ap_fixed < 12 , -4 , AP_RND > ")), "ap_fixed<12,-4,AP_RND>");
  EXPECT_EQ(to_string(parse_format("floatX<8,7>")), "bfloat16");
}

TEST(TypeName, SaysWhatIsWrong) {
  const std::map<std::string, std::string> reasons = {
      {"ap_int<0>", "the width must be from 1 to 64"},
      {"ap_int<261>", "the width must be from 1 to 64"},
      {"ap_int<-3>", "the width must be from 1 to 64"},
      {"ap_int<5", "write it as ap_int<W>"},
      {"ap_int<>", "\"\" is not a number of bits"},
      {"ap_fixed<12>", "write it as ap_fixed<W,I[,Q[,O]]>"},
      {"ap_fixed<12,65540>", "the integer bits must be from -512 to 512"},
      {"ap_fixed<12,4,AP_SAT>", "\"AP_SAT\" is not one of AP_TRN,"},
      {"floatx<12,3>", "the exponent must have from 2 to 11 bits"},
      {"floatx<5,0>", "the mantissa must have from 1 to 52 bits"},
      {"posit<33,2>", "the width must be from 2 to 32"},
      {"half", "the types are ap_int<W>,"}};
  for (const auto& entry : reasons) {
    const std::string error = error_of([&] { parse_format(entry.first); });
    EXPECT_TRUE(error.starts_with('"' + entry.first + "\" is not a narrow type: " + entry.second))
        << error;
  }
}

// Stored files depend on these numbers.
TEST(FormatId, NeverChanges) {
  const std::map<std::string, uint32_t> ids = {
      {"ap_uint<11>", 0x51},        {"ap_int<5>", 0x22},
      {"ap_fixed<12,4>", 0x4005a},  {"ap_ufixed<6,10>", 0x1c029},
      {"float16", 0x1407b},         {"float8_e4m3fn", 0x5003b},
      {"float8_e5m2fnuz", 0x9403b}, {"float8_e8m0fnu", 0x3c},
      {"posit<16,2>", 0x807d},      {"mxfp4", 0xca61b}};
  for (const auto& [type, id] : ids) EXPECT_EQ(format_id(parse_format(type)), id) << type;
  EXPECT_EQ(format_id(Format::integer(4, true).scaled(Scale::kRow, 0, true)), 0xc1aU);
}

TEST(FormatId, IsSharedByTypesWhoseCodesMeanTheSame) {
  const auto id = [](const char* type) { return format_id(parse_format(type)); };
  EXPECT_EQ(id("float16"), id("floatx<5,10>"));
  EXPECT_EQ(id("int8"), id("ap_fixed<8,8,AP_RND,AP_SAT>"));
  EXPECT_NE(id("float8_e4m3fn"), id("floatx<4,3>"));
}

TEST(FormatId, GivesBackItsTypeAndNothingElse) {
  Random random(3);
  for (int trial = 0; trial < 2000; ++trial) {
    Format format = random_format(random);
    if (trial % 2 == 0 && format.family != Family::kExponent)
      format = format.scaled(Scale::kBlock, 7);
    const std::optional<Format> found = format_from_id(format_id(format), format.block);
    ASSERT_TRUE(found) << describe(format);
    EXPECT_EQ(describe_range(*found), describe_range(format));
    EXPECT_EQ(found->block, format.block);
  }
  for (const auto& [name, format] : kNamedFormats)
    EXPECT_EQ(format_from_id(format_id(format)), format);
  for (int trial = 0; trial < 100000; ++trial) {
    const auto id = static_cast<uint32_t>(random() >> pick(random, 32, 63));
    const std::optional<Format> found = format_from_id(id, 1);
    ASSERT_TRUE(!found || (defect(*found) == nullptr && format_id(*found) == id)) << id;
  }
}

TEST(DType, HoldsExactlyIsTrueJustWhenNoCodeChanges) {
  for (const Format& format : all_formats_up_to(10)) {
    for (const DType dtype : {DType::kFloat16, DType::kBfloat16, DType::kFloat32}) {
      bool is_exact = true;
      for (uint64_t code = 0; is_exact && code <= format.code_mask(); ++code) {
        const Exact value = decode(format, code);
        const Exact held = decode(format_of(dtype), encode(format_of(dtype), value).code);
        is_exact = value.is_nan() || to_double(held) == to_double(value);
      }
      EXPECT_EQ(holds_exactly(dtype, format), is_exact)
          << to_string(format) << " in " << to_string(dtype);
    }
  }
}

TEST(Error, GathersItsPlace) {
  Error error("bad");
  error.at_index(3).in_field("energy").shift(10, 100).in_field("hits").in_file("a.pb");
  EXPECT_STREQ(error.what(), "a.pb: field hits.energy, index 13: bad");
}

}  // namespace
}  // namespace narrowcast::test
