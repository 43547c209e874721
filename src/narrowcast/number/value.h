// Narrow types as C++ values: narrowcast::ap_int<5>, narrowcast::float8_e4m3fn and the rest.
#pragma once

#include <cstdint>
#include <type_traits>

#include "narrowcast/number/convert.h"
#include "narrowcast/number/named_formats.h"
#include "narrowcast/number/text.h"

namespace narrowcast {

// One code, in the smallest unsigned integer that holds it. It converts to a built-in number for
// arithmetic, and back with a range check: a value that does not fit throws Error, fails to compile
// in a constant expression, and traps in a CUDA kernel.
template <Format kFormat>
class Narrow {
  static_assert(defect(kFormat) == nullptr, "the type's parameters are out of range");
  static_assert(!kFormat.is_scaled(), "only arrays are scaled");

 public:
  using Code = std::conditional_t<kFormat.width <= 16,
                                  std::conditional_t<kFormat.width <= 8, uint8_t, uint16_t>,
                                  std::conditional_t<kFormat.width <= 32, uint32_t, uint64_t>>;
  using Number = std::conditional_t<
      kFormat.family != Family::kInteger, double,
      std::conditional_t<kFormat.is_signed || kFormat.width != 64, int64_t, uint64_t>>;

  NARROWCAST_HD static constexpr Format format() { return kFormat; }

  constexpr Narrow() = default;

  template <Arithmetic T>
  NARROWCAST_HD constexpr Narrow(T value, Overflow overflow = Overflow::kError)
      : Narrow(narrowcast::exact(value), overflow) {}

  template <Format kOther>
  NARROWCAST_HD constexpr explicit Narrow(Narrow<kOther> other,
                                          Overflow overflow = Overflow::kError)
      : Narrow(other.exact(), overflow) {}

  NARROWCAST_HD constexpr explicit Narrow(const Exact& value,
                                          Overflow overflow = Overflow::kError) {
    const Encoded encoded = encode(format(), value, overflow);
    if (encoded.fault != Fault::kNone) {
#ifdef __CUDA_ARCH__
      __trap();
#else
      throw conversion_error(encoded.fault, format(), value);
#endif
    }
    code_ = static_cast<Code>(encoded.code);
  }

  NARROWCAST_HD static constexpr Narrow from_code(uint64_t code) {
    Narrow value;
    value.code_ = static_cast<Code>(code & format().code_mask());
    return value;
  }

  NARROWCAST_HD static constexpr Narrow max() { return from_code(format().max_code()); }
  NARROWCAST_HD static constexpr Narrow lowest() { return from_code(format().lowest_code()); }

  NARROWCAST_HD constexpr Code code() const { return code_; }
  NARROWCAST_HD constexpr Exact exact() const { return decode(format(), code_); }

  NARROWCAST_HD constexpr Number value() const {
    if constexpr (std::is_same_v<Number, double>) {
      return to_double(exact());
    } else if constexpr (format().is_signed) {
      return sign_extend(code_, format().width);
    } else {
      return code_;
    }
  }

  NARROWCAST_HD constexpr operator Number() const { return value(); }

 private:
  Code code_ = 0;
};

namespace detail {

// Not a constant expression if a parameter would be cut short by Format's small fields.
consteval int checked(int parameter, int most) {
  return parameter >= -most && parameter <= most ? parameter
                                                 : throw "a type's parameter is out of range";
}

}  // namespace detail

template <int W>
using ap_int = Narrow<Format::integer(detail::checked(W, 64), true)>;
template <int W>
using ap_uint = Narrow<Format::integer(detail::checked(W, 64), false)>;
template <int W, int I, Rounding Q = AP_TRN, OverflowMode O = AP_CHECKED>
using ap_fixed =
    Narrow<Format::fixed(detail::checked(W, 64), detail::checked(I, kMaxIntegerBits), true, Q, O)>;
template <int W, int I, Rounding Q = AP_TRN, OverflowMode O = AP_CHECKED>
using ap_ufixed =
    Narrow<Format::fixed(detail::checked(W, 64), detail::checked(I, kMaxIntegerBits), false, Q, O)>;
template <int E, int M>
using floatx = Narrow<Format::floating(detail::checked(E, 11), detail::checked(M, 52))>;
template <int N, int Es>
using posit = Narrow<Format::posit(detail::checked(N, 32), detail::checked(Es, 5))>;

using float64 = Narrow<kFloat64>;
using float32 = Narrow<kFloat32>;
using float16 = Narrow<kFloat16>;
using bfloat16 = Narrow<kBfloat16>;
using float8_e4m3fn = Narrow<kFloat8E4m3fn>;
using float8_e5m2 = Narrow<kFloat8E5m2>;
using float8_e4m3fnuz = Narrow<kFloat8E4m3fnuz>;
using float8_e5m2fnuz = Narrow<kFloat8E5m2fnuz>;
using float8_e8m0fnu = Narrow<Format::e8m0()>;
using float6_e2m3fn = Narrow<kFloat6E2m3fn>;
using float6_e3m2fn = Narrow<kFloat6E3m2fn>;
using float4_e2m1fn = Narrow<kFloat4E2m1fn>;

}  // namespace narrowcast
