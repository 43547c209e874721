// The types that have a name of their own.
#pragma once

#include <string_view>

#include "narrowcast/number/format.h"

namespace narrowcast {

inline constexpr Format kFloat64 = Format::floating(11, 52);
inline constexpr Format kFloat32 = Format::floating(8, 23);
inline constexpr Format kFloat16 = Format::floating(5, 10);
inline constexpr Format kBfloat16 = Format::floating(8, 7);
inline constexpr Format kFloat8E4m3fn = Format::floating(4, 3, Specials::kFn);
inline constexpr Format kFloat8E5m2 = Format::floating(5, 2);
inline constexpr Format kFloat8E4m3fnuz = Format::floating(4, 3, Specials::kFnuz);
inline constexpr Format kFloat8E5m2fnuz = Format::floating(5, 2, Specials::kFnuz);
inline constexpr Format kFloat6E2m3fn = Format::floating(2, 3, Specials::kNone);
inline constexpr Format kFloat6E3m2fn = Format::floating(3, 2, Specials::kNone);
inline constexpr Format kFloat4E2m1fn = Format::floating(2, 1, Specials::kNone);

struct NamedFormat {
  std::string_view name;
  Format format;
};

inline constexpr NamedFormat kNamedFormats[] = {
    {"int8", Format::integer(8, true)},
    {"uint8", Format::integer(8, false)},
    {"int16", Format::integer(16, true)},
    {"uint16", Format::integer(16, false)},
    {"float64", kFloat64},
    {"float32", kFloat32},
    {"float16", kFloat16},
    {"bfloat16", kBfloat16},
    {"float8_e4m3fn", kFloat8E4m3fn},
    {"float8_e5m2", kFloat8E5m2},
    {"float8_e4m3fnuz", kFloat8E4m3fnuz},
    {"float8_e5m2fnuz", kFloat8E5m2fnuz},
    {"float8_e8m0fnu", Format::e8m0()},
    {"float6_e2m3fn", kFloat6E2m3fn},
    {"float6_e3m2fn", kFloat6E3m2fn},
    {"float4_e2m1fn", kFloat4E2m1fn},
    {"mxfp8_e4m3", kFloat8E4m3fn.mx()},
    {"mxfp8_e5m2", kFloat8E5m2.mx()},
    {"mxfp6_e2m3", kFloat6E2m3fn.mx()},
    {"mxfp6_e3m2", kFloat6E3m2fn.mx()},
    {"mxfp4", kFloat4E2m1fn.mx()},
    {"mxint8", Format::fixed(8, 2, true, AP_RND_CONV).mx()},
};

}  // namespace narrowcast
