// DType: the element type of an ordinary, unpacked array.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <type_traits>

#include "narrowcast/number/format.h"
#include "narrowcast/number/value.h"

namespace narrowcast {

enum class DType : uint8_t {
  kInt8,
  kUint8,
  kInt16,
  kUint16,
  kInt32,
  kUint32,
  kInt64,
  kUint64,
  kFloat16,
  kBfloat16,
  kFloat32,
  kFloat64,
};

inline constexpr int kDTypeCount = 12;

// An ordinary array is a dense array of this format, which is how one codec serves both directions.
NARROWCAST_HD constexpr Format format_of(DType dtype) {
  const int index = static_cast<int>(dtype);
  switch (dtype) {
    case DType::kFloat16: return Format::floating(5, 10);
    case DType::kBfloat16: return Format::floating(8, 7);
    case DType::kFloat32: return Format::floating(8, 23);
    case DType::kFloat64: return Format::floating(11, 52);
    default: return Format::integer(8 << (index / 2), index % 2 == 0);
  }
}

NARROWCAST_HD constexpr size_t size_of(DType dtype) { return format_of(dtype).width / 8U; }

// The smallest integer type of at least `width` bits.
NARROWCAST_HD constexpr DType integer_dtype(int width, bool is_signed) {
  return static_cast<DType>(2 * bit_length((width - 1) / 8) + (is_signed ? 0 : 1));
}

template <class T>
concept Element = Arithmetic<T> || std::is_same_v<T, float16> || std::is_same_v<T, bfloat16>;

template <Element T>
NARROWCAST_HD constexpr DType dtype_of() {
  if constexpr (std::is_integral_v<T>) {
    return integer_dtype(8 * sizeof(T), std::is_signed_v<T>);
  } else if constexpr (std::is_floating_point_v<T>) {
    return sizeof(T) == 4 ? DType::kFloat32 : DType::kFloat64;
  } else {
    return std::is_same_v<T, float16> ? DType::kFloat16 : DType::kBfloat16;
  }
}

// NumPy's names: "int16", "float32".
std::string_view to_string(DType dtype);
DType parse_dtype(std::string_view name);

// Whether every value of `format`'s element, -0 aside, is a value of `dtype`.
bool holds_exactly(DType dtype, const Format& format);

// What to unpack into when the caller has no wish: the smallest integer type for an integer, else
// float32 if that loses nothing, else float64.
DType natural_dtype(const Format& format);

}  // namespace narrowcast
