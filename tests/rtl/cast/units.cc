#include "rtl/cast/units.h"

#include <fmt/format.h>

#include "narrowcast/number/named_formats.h"
#include "narrowcast/number/text.h"

namespace narrowcast::test {
namespace {

using enum Overflow;
using Units = std::vector<CastUnit>;

constexpr Overflow kOverflows[] = {kError, kSaturate, kNative};
constexpr int kRoundings = AP_RND_CONV + 1;
constexpr int kModes = AP_SAT_SYM + 1;

struct Row {
  const char* from;
  const char* to;
  Overflow overflow = kError;
  size_t lanes = 1;
};

// Between them they take each encoder through each Overflow, and each decoder to each encoder.
constexpr Row kRows[] = {
    {"float32", "float16", kError, 3},
    {"float32", "bfloat16", kNative},
    {"float32", "float8_e4m3fn", kNative},
    {"float32", "float8_e4m3fn", kSaturate},
    {"float32", "float8_e5m2", kSaturate},
    {"float32", "float8_e4m3fnuz", kNative},
    {"float32", "float8_e5m2fnuz", kError},
    {"float32", "float6_e3m2fn", kNative},
    {"float32", "float4_e2m1fn", kError},
    {"float32", "float8_e8m0fnu", kNative},
    {"float32", "posit<8,2>", kNative},
    {"float32", "posit<16,1>", kError},
    {"float32", "posit<32,2>", kSaturate},
    {"float32", "ap_int<32>", kNative},
    {"float32", "ap_int<5>", kError},
    {"float32", "ap_uint<8>", kSaturate},
    {"float64", "floatx<5,6>", kNative},
    {"float64", "ap_fixed<64,32,AP_RND,AP_WRAP>"},
    {"float16", "float32"},
    {"bfloat16", "float32"},
    {"float8_e4m3fn", "float32"},
    {"float8_e5m2fnuz", "float32"},
    {"float8_e8m0fnu", "float32"},
    {"float6_e2m3fn", "float32"},
    {"posit<16,1>", "float32"},
    {"posit<32,2>", "float32"},
    {"posit<2,0>", "float32"},
    {"ap_fixed<12,4>", "float32"},
    {"ap_int<32>", "float32"},
    {"ap_uint<64>", "float64"},
    {"ap_int<5>", "ap_int<32>"},
    {"ap_fixed<6,10>", "ap_int<8>", kNative},
    {"ap_int<32>", "ap_uint<7>", kError, 2},
    {"ap_int<32>", "ap_fixed<1,1,AP_TRN,AP_SAT_SYM>"},
    {"ap_int<1>", "posit<2,1>"},
    {"ap_int<9>", "float8_e8m0fnu", kSaturate},
    {"posit<12,5>", "float8_e8m0fnu", kError},
    {"posit<8,0>", "ap_int<32>", kSaturate},
    {"posit<8,2>", "posit<5,1>", kError},
    {"float8_e8m0fnu", "posit<8,5>", kSaturate},
    {"float8_e8m0fnu", "ap_fixed<8,-3>", kSaturate},
    {"float16", "ap_ufixed<4,-18>", kSaturate},
    {"mxfp8_e4m3", "float32", kError, 2},
    {"mxfp8_e5m2", "float32", kNative},
    {"mxint8", "float32"},
    {"float32", "mxfp8_e5m2"},
    {"float32", "mxfp4", kError, 4},
    {"float32", "mxint8", kError, 2},
    {"float32", "mxfp6_e2m3", kError, 64},
#ifdef NARROWCAST_SWEEPS
    {"mxfp4", "float32", kError, 64},
    {"mxfp6_e2m3", "float32", kSaturate, 32},
    {"mxfp6_e3m2", "float32", kError, 16},
    {"float32", "mxfp8_e4m3", kError, 96},
    {"float32", "mxint8", kError, 32},
    {"float32", "mxfp6_e3m2", kError, 16},
#endif
};

Format with_rules(const char* type, int rounding, int mode) {
  Format format = parse_format(type);
  format.rounding = static_cast<Rounding>(rounding % kRoundings);
  format.overflow_mode = static_cast<OverflowMode>(mode % kModes);
  return format;
}

#ifdef NARROWCAST_SWEEPS
void add_sweeps(Units& units) {
  for (int rounding = 0; rounding < kRoundings; ++rounding) {
    for (int mode = AP_WRAP; mode < kModes; ++mode) {
      for (const char* type : {"ap_fixed<12,4>", "ap_ufixed<8,3>"}) {
        units.push_back({kFloat64, with_rules(type, rounding, mode), kNative});
      }
    }
  }
  std::vector<Format> formats;
  for (const char* type :
       {"ap_uint<1>", "ap_int<64>", "ap_fixed<6,10>", "ap_ufixed<16,-140>", "ap_fixed<33,12>",
        "float64", "float32", "float16", "floatx<2,1>", "float8_e4m3fn", "float8_e4m3fnuz",
        "float6_e2m3fn", "float8_e8m0fnu", "posit<3,0>", "posit<16,2>", "posit<32,5>"}) {
    formats.push_back(parse_format(type));
  }
  int turn = 0;  // the rules' counts share no factor with each other or with that of the formats
  for (const Format& from : formats) {
    for (Format to : formats) {
      if (to.family == Family::kFixed) to = with_rules(to_string(to).c_str(), turn, turn);
      units.push_back({from, to, kOverflows[turn++ % 3]});
    }
  }
}
#endif

Units make_units() {
  Units units;
  for (const Row& row : kRows) {
    units.push_back({parse_format(row.from), parse_format(row.to), row.overflow, row.lanes});
  }
  // Every rounding and overflow mode, from a magnitude and from two's complement.
  for (int turn = 0; turn < kRoundings; ++turn) {
    units.push_back({kFloat32, with_rules("ap_fixed<12,4>", turn, turn), kOverflows[turn % 3]});
    units.push_back({parse_format("ap_fixed<10,5>"),
                     with_rules(turn % 2 == 0 ? "ap_fixed<5,3>" : "ap_ufixed<5,3>", turn, turn + 2),
                     kOverflows[turn % 3]});
  }
#ifdef NARROWCAST_SWEEPS
  add_sweeps(units);
#endif
  return units;
}

}  // namespace

std::string CastUnit::name() const {
  return fmt::format("{} to {}, Overflow {}, {} lanes", to_string(from), to_string(to),
                     static_cast<int>(overflow), lanes);
}

const std::vector<CastUnit>& cast_units() {
  static const Units units = make_units();
  return units;
}

}  // namespace narrowcast::test
