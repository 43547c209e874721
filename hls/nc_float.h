// The types that HLS lacks, as their bits. Floats widen exactly, with no floating-point unit.
#ifndef NC_HLS_FLOAT_H
#define NC_HLS_FLOAT_H

#include "nc_code.h"

namespace nc_hls {

// Which codes are not numbers.
enum class Specials {
  kIeee,  // the top exponent holds infinities and NaNs
  kFn,    // the top code is NaN
  kFnuz,  // the code of -0 is NaN, and the bias is one higher
  kNone,
};

// A sign, E exponent bits and M mantissa bits.
template <int E, int M, Specials S = Specials::kIeee>
struct Float {
  ap_uint<1 + E + M> bits;

  float to_float() const {
#pragma HLS INLINE
    static_assert(E <= 8 && M <= 23, "a float cannot hold this type; use to_double()");
    return Code<float>::decode(widened<8, 23>());
  }

  double to_double() const {
#pragma HLS INLINE
    return Code<double>::decode(widened<11, 52>());
  }

 private:
  template <int WideE, int WideM>
  ap_uint<1 + WideE + WideM> widened() const {
#pragma HLS INLINE
    constexpr int kBias = (1 << (E - 1)) - (S == Specials::kFnuz ? 0 : 1);
    constexpr int kGain = (1 << (WideE - 1)) - 1 - kBias;
    constexpr int kTop = (1 << WideE) - 1;
    const bool sign = bits[E + M];
    const ap_uint<E + M> magnitude = bits;
    const ap_uint<E> exponent = magnitude >> M;
    ap_uint<M> mantissa = magnitude;
    ap_uint<WideE> wide_exponent = exponent + kGain;

    if (S == Specials::kFn ? magnitude.and_reduce()
                           : S == Specials::kFnuz && sign && magnitude == 0) {
      wide_exponent = kTop;
      mantissa = -1;
    } else if (S == Specials::kIeee && exponent.and_reduce()) {
      wide_exponent = kTop;
    } else if (magnitude == 0) {
      wide_exponent = 0;
    } else if (exponent == 0 && E < WideE) {  // a subnormal, which the wider type has as normal
      int zeros = 0;
      for (int i = 0; i < M; ++i) {
#pragma HLS UNROLL
        if (mantissa[i]) zeros = M - 1 - i;
      }
      mantissa <<= zeros + 1;
      wide_exponent = kGain - zeros;
    }

    ap_uint<1 + WideE + WideM> wide = 0;
    wide[WideE + WideM] = sign;
    set_value_at(wide, WideM, wide_exponent);
    set_value_at(wide, WideM - M, mantissa);
    return wide;
  }
};

// float8_e8m0fnu, the scale of an MX block: 2^(bits - 127), or NaN for 255.
struct PowerOfTwo {
  ap_uint<8> bits;

  float to_float() const {
#pragma HLS INLINE
    // The top mantissa bit makes the subnormal 2^-127, and tells NaN from infinity.
    const bool is_extreme = bits == 0 || bits == 255;
    return Code<float>::decode(bits.to_uint() << 23 | (is_extreme ? 1U << 22 : 0));
  }
};

template <int Width, int ExponentBits>
struct Posit {
  ap_uint<Width> bits;
};

namespace detail {

template <class Value>
struct RawCode : RecordCode<Value, decltype(Value::bits)::width> {
  template <class Record, class Visit>
  static void members(Record& record, Visit visit) {
#pragma HLS INLINE
    visit(record.bits, 0);
  }
};

}  // namespace detail

template <int E, int M, Specials S>
struct Code<Float<E, M, S>> : detail::RawCode<Float<E, M, S>> {};
template <>
struct Code<PowerOfTwo> : detail::RawCode<PowerOfTwo> {};
template <int Width, int ExponentBits>
struct Code<Posit<Width, ExponentBits>> : detail::RawCode<Posit<Width, ExponentBits>> {};

}  // namespace nc_hls

#endif
