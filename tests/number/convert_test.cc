#include "narrowcast/number/convert.h"

#include <gtest/gtest.h>

#include <cmath>

#include "narrowcast/number/text.h"
#include "number/mpfr_oracle.h"
#include "support/golden.h"
#include "support/samples.h"

namespace narrowcast::test {
namespace {

bool same_bits(double a, double b) {
  return bits_as<uint64_t>(a) == bits_as<uint64_t>(b) || (std::isnan(a) && std::isnan(b));
}

TEST(Convert, MatchesEachFormatsOwnReference) {
  for (const char* file : {"fixed", "floatx", "minifloat", "posit"}) {
    const std::vector<GoldenType> types = load_golden(file);
    if (types.empty()) GTEST_SKIP() << kNoReference;
    for (const GoldenType& golden : types) {
      const Format format = parse_format(golden.type);
      for (size_t i = 0; i < golden.inputs.size(); ++i) {
        const Encoded encoded = encode(format, exact(golden.inputs[i]), Overflow::kNative);
        ASSERT_EQ(encoded.fault, Fault::kNone) << golden.type << " of " << golden.inputs[i];
        ASSERT_EQ(encoded.code, golden.codes[i].value_or(format.nan_code()))
            << golden.type << " of " << golden.inputs[i];
        ASSERT_PRED2(same_bits, to_double(decode(format, encoded.code)), golden.decoded[i]);
      }
    }
  }
}

TEST(Convert, MatchesMpfrOverRandomTypes) {
  Random random(1);
  for (int trial = 0; trial < 3000; ++trial) {
    Format from = random_format(random);
    Format to = format_of(static_cast<DType>(random() % kDTypeCount));
    if (trial % 3 != 0) std::swap(from, to);
    const auto overflow = static_cast<Overflow>(random() % 3);
    for (const uint64_t code : telling_codes(random, from, to, 24)) {
      const Encoded encoded = encode(to, decode(from, code), overflow);
      const auto found = encoded.fault == Fault::kNone ? std::optional(encoded.code) : std::nullopt;
      ASSERT_EQ(found, oracle_convert(from, code, to, overflow))
          << to_string(from) << " " << to_string(decode(from, code)) << " to " << to_string(to)
          << ", overflow " << static_cast<int>(overflow);
    }
  }
}

TEST(Convert, DecodesEveryCodeUpTo16BitsAndEncodesItBack) {
  for (const Format& format : all_formats_up_to(16)) {
    for (uint64_t code = 0; code <= format.code_mask(); ++code) {
      const Exact value = decode(format, code);
      const uint64_t canonical = value.is_nan() ? format.nan_code() : code;
      if (!same_bits(to_double(value), oracle_decode(format, code)) ||
          encode(format, value).code != canonical) {
        FAIL() << to_string(format) << ", code " << code;
      }
    }
  }
}

TEST(Convert, RoundsADoubleOnceNotThroughFloat) {
  // As a float this is the tie 1.0625, which would go down to even.
  EXPECT_EQ(float8_e4m3fn(1.0625 + 1e-12).value(), 1.125);
  // And as a double, this is the tie 2^60 + 2^52.
  EXPECT_EQ(bfloat16((int64_t{1} << 60) + (int64_t{1} << 52) + 1).value(), 0x1.02p60);
}

TEST(Convert, TheTypesOverflowModeWinsOverTheCalls) {
  using Wrapping = ap_fixed<4, 4, AP_TRN, AP_WRAP>;
  EXPECT_EQ(Wrapping(9, Overflow::kSaturate).value(), -7);
  EXPECT_EQ((ap_fixed<4, 4>(9, Overflow::kSaturate).value()), 7);
}

TEST(Value, WorksInConstantExpressionsAndInArithmetic) {
  static_assert(ap_fixed<16, 1>(0.5).code() == 0x4000);
  static_assert(ap_fixed<12, 4>::from_code(0xfc0) == -0.25);
  static_assert(ap_int<5>(-16) + ap_int<5>::max() == -1);
  static_assert(posit<8, 2>(1).code() == 0x40);
  static_assert(float16(bfloat16(-2)).code() == 0xc000);
  static_assert(sizeof(ap_int<5>) == 1 && sizeof(floatx<5, 6>) == 2 && sizeof(ap_uint<33>) == 8);
  EXPECT_EQ(ap_uint<64>(UINT64_MAX).value(), UINT64_MAX);
}

TEST(Value, SaysWhyAValueDoesNotFit) {
  EXPECT_EQ(error_of([] { ap_int<5>(16); }),
            "16 is outside the range of ap_int<5>, -16 to 15; use a wider type, or clamp with "
            "overflow = saturate");
  EXPECT_EQ(error_of([] { float4_e2m1fn(NAN, Overflow::kNative); }), "float4_e2m1fn has no NaN");
  EXPECT_TRUE(error_of([] { ap_int<5>(1.5); }).starts_with("1.5 is not a whole number"));
}

}  // namespace
}  // namespace narrowcast::test
