#include "number/mpfr_oracle.h"

#include <mpfr.h>

#include <algorithm>

namespace narrowcast::test {
namespace {

// Enough bits to add a half to any value, at any fixed point, exactly.
class Real {
 public:
  explicit Real(long value = 0, long exponent = 0) {
    mpfr_init2(real_, 2400);
    mpfr_set_si_2exp(real_, value, exponent, MPFR_RNDN);
  }
  Real(const Real& other) : Real() { mpfr_set(real_, other.real_, MPFR_RNDN); }
  Real& operator=(const Real&) = delete;
  ~Real() { mpfr_clear(real_); }

  mpfr_ptr get() const { return real_; }
  Real& times_two_to(long exponent) {
    mpfr_mul_2si(real_, real_, exponent, MPFR_RNDN);
    return *this;
  }
  Real& add(const Real& other) {
    mpfr_add(real_, real_, other.real_, MPFR_RNDN);
    return *this;
  }
  Real& set_sign(bool negative) {
    mpfr_setsign(real_, real_, negative, MPFR_RNDN);
    return *this;
  }
  bool is_negative() const { return (mpfr_signbit)(real_) != 0; }
  bool is_zero() const { return (mpfr_zero_p)(real_) != 0; }
  bool is_infinite() const { return (mpfr_inf_p)(real_) != 0; }
  bool is_nan() const { return (mpfr_nan_p)(real_) != 0; }
  bool operator<(const Real& other) const { return mpfr_less_p(real_, other.real_) != 0; }

  static Real of(uint64_t value) {
    Real real;
    mpfr_set_ui(real.real_, value, MPFR_RNDN);
    return real;
  }
  static Real special(double value) {
    Real real;
    mpfr_set_d(real.real_, value, MPFR_RNDN);
    return real;
  }

 private:
  mutable mpfr_t real_;
};

uint64_t ones(int count) { return count == 64 ? UINT64_MAX : (uint64_t{1} << count) - 1; }
bool bit(uint64_t code, int index) { return index >= 0 && (code >> index & 1) != 0; }

Real posit_value(int width, int es, uint64_t code) {
  if (code == 0) return Real();
  if (code == uint64_t{1} << (width - 1)) return Real::special(__builtin_nan(""));
  const bool negative = bit(code, width - 1);
  if (negative) code = (0 - code) & ones(width);
  int at = width - 2;
  const bool first = bit(code, at);
  long run = 0;
  for (; at >= 0 && bit(code, at) == first; --at) ++run;
  long exponent = first ? run - 1 : -run;
  for (int i = 0; i < es; ++i) exponent = 2 * exponent + (bit(code, --at) ? 1 : 0);
  const int digits = std::max(at, 0);
  return Real::of((uint64_t{1} << digits) + (code & ones(digits)))
      .times_two_to(exponent - digits)
      .set_sign(negative);
}

// Read as if no code were special, so that the code after the largest has a value too.
Real float_magnitude(const Format& format, uint64_t code) {
  const int m = format.fraction_bits;
  const long bias =
      (1L << (format.exponent_bits - 1)) - (format.specials == Specials::kFnuz ? 0 : 1);
  const auto field = static_cast<long>(code >> m);
  return Real::of((code & ones(m)) + (field != 0 ? uint64_t{1} << m : 0))
      .times_two_to(std::max(field, 1L) - bias - m);
}

uint64_t largest_float_code(const Format& format) {
  const uint64_t all = ones(format.width - 1);
  if (format.specials == Specials::kIeee) return all - (uint64_t{1} << format.fraction_bits);
  return format.specials == Specials::kFn ? all - 1 : all;
}

Real value_of(const Format& format, uint64_t code) {
  const bool top = bit(code, format.width - 1);
  switch (format.family) {
    case Family::kPosit: return posit_value(format.width, format.exponent_bits, code);
    case Family::kExponent:
      return code == 255 ? Real::special(__builtin_nan(""))
                         : Real(1, static_cast<long>(code) - 127);
    case Family::kFloat: {
      const uint64_t rest = code & ones(format.width - 1);
      const uint64_t largest = largest_float_code(format);
      if (format.specials == Specials::kIeee && rest == largest + 1) {
        return Real::special(__builtin_inf()).set_sign(top);
      }
      if (rest > largest || (format.specials == Specials::kFnuz && top && rest == 0)) {
        return Real::special(__builtin_nan(""));
      }
      return float_magnitude(format, rest).set_sign(top);
    }
    default:
      return Real::of(code)
          .add(Real(format.is_signed && top ? -1 : 0, format.width))
          .times_two_to(-format.fraction_bits);
  }
}

// The last code up to `most` whose value is at most `size`; `least` if there is none.
template <class Value>
uint64_t floor_code(const Real& size, uint64_t least, uint64_t most, const Value& value) {
  while (least < most) {
    const uint64_t middle = least + (most - least + 1) / 2;
    if (size < value(middle)) {
      most = middle - 1;
    } else {
      least = middle;
    }
  }
  return least;
}

uint64_t nearest_even(const Real& size, uint64_t below, const Real& boundary) {
  return below + (boundary < size || (!(size < boundary) && below % 2 == 1) ? 1 : 0);
}

void round_to_integer(Real& steps, Rounding rounding) {
  const bool negative = steps.is_negative();
  const bool ties_up = rounding == AP_RND || (rounding == AP_RND_ZERO && negative);
  mpfr_ptr real = steps.get();
  if (rounding == AP_TRN) {
    (mpfr_floor)(real, real);
  } else if (rounding == AP_TRN_ZERO) {
    (mpfr_trunc)(real, real);
  } else if (rounding == AP_RND_CONV) {
    mpfr_roundeven(real, real);
  } else if (rounding == AP_RND_INF) {
    (mpfr_round)(real, real);
  } else if (ties_up) {
    (mpfr_floor)(real, steps.add(Real(1, -1)).get());
  } else {
    (mpfr_ceil)(real, steps.add(Real(-1, -1)).get());
  }
}

uint64_t wrapped(Real whole, int width) {
  if (whole.is_infinite()) return 0;
  const bool negative = whole.is_negative();
  mpfr_fmod(whole.get(), whole.set_sign(false).get(), Real(1, width).get(), MPFR_RNDN);
  const uint64_t size = mpfr_get_ui(whole.get(), MPFR_RNDN);
  return (negative ? 0 - size : size) & ones(width);
}

std::optional<uint64_t> to_linear(const Real& value, const Format& format, Overflow overflow) {
  Real steps = Real(value).times_two_to(format.fraction_bits);
  Rounding rounding = format.rounding;
  if (format.family == Family::kInteger) {
    if (overflow == Overflow::kError && mpfr_integer_p(steps.get()) == 0) return std::nullopt;
    rounding = overflow == Overflow::kNative ? AP_TRN_ZERO : AP_RND_CONV;
  }
  round_to_integer(steps, rounding);

  OverflowMode mode = format.overflow_mode;
  if (mode == AP_CHECKED && overflow != Overflow::kError) {
    mode = overflow == Overflow::kNative ? AP_WRAP : AP_SAT;
  }
  const Real high = Real::of(ones(format.width - (format.is_signed ? 1 : 0)));
  Real low(format.is_signed ? -1 : 0, format.width - 1);
  if (mode == AP_SAT_SYM && format.is_signed && format.width > 1) low.add(Real(1));
  if (mode == AP_WRAP || !(steps < low || high < steps)) return wrapped(steps, format.width);
  if (mode == AP_CHECKED) return std::nullopt;
  return mode == AP_SAT_ZERO ? 0 : wrapped(steps < low ? low : high, format.width);
}

std::optional<uint64_t> to_float(const Real& value, const Format& format, Overflow overflow) {
  const Real size = Real(value).set_sign(false);
  const uint64_t sign = value.is_negative() ? uint64_t{1} << (format.width - 1) : 0;
  const uint64_t largest = largest_float_code(format);
  const bool has_infinity = format.specials == Specials::kIeee;
  if (value.is_infinite() && has_infinity) return sign | (largest + 1);
  const auto magnitude = [&](uint64_t code) { return float_magnitude(format, code); };
  const uint64_t below = floor_code(size, 0, largest, magnitude);
  const uint64_t code =
      nearest_even(size, below, magnitude(below).add(magnitude(below + 1)).times_two_to(-1));
  if (code <= largest) return code == 0 && format.specials == Specials::kFnuz ? 0 : sign | code;
  if (overflow == Overflow::kError) return std::nullopt;
  if (overflow == Overflow::kSaturate || format.specials == Specials::kNone) return sign | largest;
  return has_infinity ? sign | (largest + 1) : format.nan_code();
}

std::optional<uint64_t> to_exponent(const Real& value, Overflow overflow) {
  const bool is_positive = Real() < value;
  const auto power = [](uint64_t code) { return Real(1, static_cast<long>(code) - 127); };
  const uint64_t below = floor_code(value, 0, 254, power);
  const uint64_t code = below + (value < Real(3, static_cast<long>(below) - 128) ? 0 : 1);
  if (is_positive && code < 255) return code;
  if (overflow == Overflow::kError) return std::nullopt;
  return overflow == Overflow::kNative ? 255 : is_positive ? 254 : 0;
}

// The boundary between two posits is the posit between them that has one bit more.
std::optional<uint64_t> to_posit(const Real& value, const Format& format, Overflow overflow) {
  if (value.is_zero()) return 0;
  const Real size = Real(value).set_sign(false);
  const uint64_t maxpos = ones(format.width - 1);
  const auto posit = [&](uint64_t code) { return value_of(format, code); };
  if (posit(maxpos) < size && overflow == Overflow::kError) return std::nullopt;
  if (value.is_infinite() && overflow == Overflow::kNative) return maxpos + 1;
  uint64_t code = floor_code(size, 1, maxpos, posit);
  if (code != maxpos) {
    code =
        nearest_even(size, code, posit_value(format.width + 1, format.exponent_bits, 2 * code + 1));
  }
  return (value.is_negative() ? 0 - code : code) & ones(format.width);
}

}  // namespace

double oracle_decode(const Format& format, uint64_t code) {
  return mpfr_get_d(value_of(format, code).get(), MPFR_RNDN);
}

std::optional<uint64_t> oracle_convert(const Format& from, uint64_t code, const Format& to,
                                       Overflow overflow) {
  const Real value = value_of(from, code);
  if (value.is_nan()) {
    const bool has_nan = to.family == Family::kPosit || to.specials != Specials::kNone;
    return has_nan ? std::optional(to.nan_code()) : std::nullopt;
  }
  switch (to.family) {
    case Family::kFloat: return to_float(value, to, overflow);
    case Family::kExponent: return to_exponent(value, overflow);
    case Family::kPosit: return to_posit(value, to, overflow);
    default: return to_linear(value, to, overflow);
  }
}

}  // namespace narrowcast::test
