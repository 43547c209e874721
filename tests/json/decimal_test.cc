#include "narrowcast/schema/json/decimal.h"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <cmath>
#include <cstdlib>
#include <random>

#include "narrowcast/number/named_formats.h"
#include "narrowcast/number/text.h"

namespace narrowcast {
namespace {

Encoded convert(std::string_view text, const Format& format, Overflow overflow = Overflow::kError) {
  return encode(format, parse_decimal(text, format, overflow).value(), overflow);
}

uint64_t code_of(std::string_view text, std::string_view type) {
  const Encoded encoded = convert(text, parse_format(type));
  EXPECT_EQ(encoded.fault, Fault::kNone) << text;
  return encoded.code;
}

TEST(Decimal, RoundsOnceAsStrtofDoes) {
  std::mt19937 random(1);
  for (int i = 0; i < 2000; ++i) {
    const auto low = bits_as<float>(static_cast<uint32_t>(random() % 0x7f000000));
    const double tie = (double{low} + std::nextafter(low, INFINITY)) / 2;
    // The tie itself, and numbers so near to it that they have the same double.
    for (const int digits : {150, 17, 19, 25}) {
      const std::string text = fmt::format("{:.{}e}", tie, digits);
      ASSERT_EQ(convert(text, kFloat32).code, bits_as<uint32_t>(std::strtof(text.c_str(), nullptr)))
          << text;
    }
  }
}

TEST(Decimal, ADigitFarDownBreaksATie) {
  EXPECT_EQ(code_of("1.00048828125", "float16"), 0x3c00U);
  EXPECT_EQ(code_of("1.00048828125" + std::string(2000, '0') + "1", "float16"), 0x3c01U);
  EXPECT_EQ(code_of("0.49999999999999999999", "ap_fixed<4,4,AP_RND>"), 0U);
}

TEST(Decimal, WideTypesGetAllTheirBits) {
  EXPECT_EQ(code_of("9007199254740993.0", "ap_int<64>"), 9007199254740993U);
  EXPECT_EQ(code_of("1.8446744073709551615e19", "ap_uint<64>"), UINT64_MAX);
  EXPECT_EQ(code_of("0.1", "ap_ufixed<64,0>"), 0x1999999999999999U);
  EXPECT_EQ(code_of("0.9", "ap_ufixed<64,0>"), 0xe666666666666666U);
  EXPECT_EQ(code_of("0.6", "ap_ufixed<64,0,AP_RND>"), 0x999999999999999aU);
  EXPECT_EQ(code_of("-0.3", "ap_fixed<64,0>"), 0xb333333333333333U);
  const Format uint64 = parse_format("ap_uint<64>");
  EXPECT_EQ(convert("18446744073709551616", uint64).fault, Fault::kOutOfRange);
  EXPECT_EQ(convert("18446744073709551621", uint64, Overflow::kNative).code, 5U);
  EXPECT_THROW(convert("18446744073709551614.5", uint64), Error);
}

TEST(Decimal, NumbersPastADoubleAreJustLargeOrSmall) {
  EXPECT_EQ(convert("1e99999999999", kFloat64).fault, Fault::kOutOfRange);
  EXPECT_EQ(code_of("1e-999", "float64"), 0U);
  EXPECT_EQ(code_of("-1e-999", "ap_fixed<4,2>"), 0xfU);
}

TEST(Decimal, EveryCodeComesBackFromItsText) {
  std::mt19937_64 random(2);
  for (const char* type :
       {"ap_fixed<40,4>", "ap_fixed<53,-9>", "ap_fixed<54,70>", "ap_ufixed<64,3>",
        "ap_fixed<64,-400,AP_TRN_ZERO>", "ap_fixed<20,100>", "ap_int<64>", "float32", "float64",
        "floatx<9,52>", "posit<32,2>", "float8_e8m0fnu"}) {
    const Format format = parse_format(type);
    for (int i = 0; i < 300; ++i) {
      const uint64_t code = (random() >> random() % 64) & format.code_mask();
      const Exact value = decode(format, code);
      if (value.kind != Exact::Kind::kFinite) continue;
      ASSERT_EQ(code_of(to_decimal(value, format), type), code) << type;
    }
  }
}

}  // namespace
}  // namespace narrowcast
