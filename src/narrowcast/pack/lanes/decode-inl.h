// Decoders: codes of route.from to the bits of the Route's carrier, for a vector or for one lane.
//
// A code arrives at the top of its lane, with arbitrary bits below it. Like an encoder, a decoder
// is exact or says that it failed(), and is_common() if its branches go their usual way.
//
// No include guard: this is included once for each namespace NARROWCAST_LANES, after its
// vocabulary.

#include <type_traits>

#include "narrowcast/number/convert.h"
#include "narrowcast/pack/lanes/route.h"
#include "narrowcast/pack/lanes/word.h"

namespace narrowcast::NARROWCAST_LANES {

// Finds integers outside [0, 2^digits), or [-2^digits, 2^digits), at two operations a vector.
template <class Word>
class RangeWatch {
  using V = Bits<Word>;

 public:
  NARROWCAST_LANE_OP RangeWatch(int digits, bool with_negatives)
      : bias_(splat<Word>(with_negatives ? uint64_t{1} << digits : 0)),
        outside_(splat<Word>(~low_mask(digits + (with_negatives ? 1 : 0)))) {}

  NARROWCAST_LANE_OP void see(V value) { seen_ = seen_ | (value + bias_); }
  // The same, for a range without negatives.
  NARROWCAST_LANE_OP void see_plain(V value) { seen_ = seen_ | value; }
  NARROWCAST_LANE_OP Mask<Word> is_inside(V value) const {
    return equal((value + bias_) & outside_, splat<Word>(0));
  }
  NARROWCAST_LANE_OP bool saw_outside() const {
    return !all(equal(seen_ & outside_, splat<Word>(0)));
  }

 private:
  V bias_;
  V outside_;
  V seen_ = splat<Word>(0);
};

// nearest + lost, or if that is no Real its odd neighbour. That leaves a trace of what was lost, so
// that a second rounding, by two digits or more, gives what a single one would.
template <class Word>
NARROWCAST_LANE_OP Reals<Word> round_to_odd(Reals<Word> nearest, Reals<Word> lost) {
  const Bits<Word> truncated = as_bits(nearest) + spread_sign(as_bits(nearest) ^ as_bits(lost));
  return select(equal(lost, splat_real<Word>(0)), nearest, as_reals(truncated | splat<Word>(1)));
}

template <class Word_>
class IntegerDecoder {
 public:
  using Word = Word_;
  using V = Bits<Word>;

  NARROWCAST_LANE_OP explicit IntegerDecoder(const Route& route)
      : spare_(splat<Word>(WordTraits<Word>::kBits - route.from.width)),
        keep_(splat<Word>(route.from.is_signed ? ~uint64_t{0} : route.from.code_mask())) {}

  NARROWCAST_LANE_OP V operator()(V top) const { return shift_right_signed(top, spare_) & keep_; }
  NARROWCAST_LANE_OP bool is_common() const { return true; }
  NARROWCAST_LANE_OP bool failed() const { return false; }

 private:
  V spare_, keep_;
};

// Integers and fixed point to floats.
template <class Word_>
class FixedDecoder {
 public:
  using Word = Word_;
  using V = Bits<Word>;

  NARROWCAST_LANE_OP explicit FixedDecoder(const Route& route)
      : integers_(route),
        range_(range_digits(route), route.from.is_signed),
        step_(splat_real<Word>(power_of_two(-route.from.fraction_bits))),
        upper_mask_(static_cast<Word>(route.from.is_signed ? ~uint64_t{0} : low_mask(53))),
        rounds_to_odd_(!may_round(route)),
        may_be_odd_(rounds_further(route)),
        is_long_(T::kBits == 64 && route.from.width - route.from.is_signed > range_digits(route)) {}

  NARROWCAST_LANE_OP V operator()(V top) {
    const V steps = integers_(top);
    // A route takes 32-bit lanes only if they do for every code.
    if constexpr (T::kBits == 64) {
      if (is_long_ && !all(range_.is_inside(steps))) return as_bits(round_long(steps) * step_);
    }
    return as_bits(to_reals(steps) * step_);
  }

  NARROWCAST_LANE_OP bool is_common() const { return !is_long_; }
  NARROWCAST_LANE_OP bool failed() const { return failed_; }

 private:
  using T = WordTraits<Word>;
  using R = Reals<Word>;

  NARROWCAST_LANE_OP static bool may_round(const Route& route) {
    return route.encoder == Converter::kNone || route.is_scaled() ||
           (route.to.family == Family::kFloat && route.to.fraction_bits == 52);
  }

  // Of the steps that to_reals() can take.
  NARROWCAST_LANE_OP static int range_digits(const Route& route) {
    return may_round(route) ? T::kBits - 1 : T::kMantissa + 1;
  }

  // Whether the encoder keeps at least two digits fewer than a double has.
  NARROWCAST_LANE_OP static bool rounds_further(const Route& route) {
    const Format &from = route.from, &to = route.to;
    if (!to.is_linear()) return to.fraction_bits <= 50;
    return from.width - from.fraction_bits + to.fraction_bits <= 50 ||
           (to.width <= 50 && mode_in_effect(to, route.overflow) != AP_WRAP);
  }

  // For more digits than a double has.
  NARROWCAST_LANE_OP R round_long(V steps) {
    const V upper = shift_right_signed(steps, splat<Word>(11)) & splat<Word>(upper_mask_);
    const R high = to_reals(upper) * splat_real<Word>(2048);
    const R low = to_reals(steps & splat<Word>(2047));
    const R sum = high + low;
    if (!rounds_to_odd_) return sum;
    const R lost = low - (sum - high);
    failed_ = failed_ || (!may_be_odd_ && !all(equal(lost, splat_real<Word>(0))));
    return round_to_odd<Word>(sum, lost);
  }

  IntegerDecoder<Word> integers_;
  RangeWatch<Word> range_;
  R step_;
  Word upper_mask_;
  bool rounds_to_odd_, may_be_odd_, is_long_;
  bool failed_ = false;
};

template <class Word_>
class FloatDecoder {
 public:
  using Word = Word_;
  using V = Bits<Word>;

  NARROWCAST_LANE_OP explicit FloatDecoder(const Route& route) {
    const Format& from = route.from;
    const int spare = T::kBits - from.width;
    const uint64_t rebias = static_cast<uint64_t>(T::kBias - from.bias()) << T::kMantissa;
    size_mask_ = splat<Word>(low_mask(from.width - 1) << spare);
    exponent_shift_ = splat<Word>(T::kExponent - from.exponent_bits);
    rebias_ = splat<Word>(rebias);
    minus_least_normal_ =
        as_reals(splat<Word>((rebias + (uint64_t{1} << T::kMantissa)) | T::kSign));
    largest_ = splat<Word>(from.max_code() << spare);
    infinity_ = static_cast<Word>(from.has_infinity() ? from.infinity_code() << spare : T::kSign);
    has_own_subnormals_ = rebias != 0;
    has_one_zero_ = from.specials == Specials::kFnuz;
  }

  NARROWCAST_LANE_OP V operator()(V top) const {
    const V size = top & size_mask_;
    const V sign = splat<Word>(T::kSign);
    V value = size;
    if (has_own_subnormals_) {
      // Read as a normal number, a subnormal s comes out as (s + least) / 2. The expression that
      // undoes this is the smaller of the two for just those codes.
      const Reals<Word> normal = as_reals((size >> exponent_shift_) + rebias_);
      value = as_bits(
          lesser(normal, exact_product_plus(normal, splat_real<Word>(2), minus_least_normal_)));
    }
    value = or_masked(value, top, sign);
    if (__builtin_expect(has_one_zero_, 0)) {
      return select(equal(value, splat<Word>(T::kSign)), splat<Word>(T::kNan), value);
    }
    if (__builtin_expect(!any(less(largest_, size)), 1)) return value;
    const V special = select(equal(size, splat<Word>(infinity_)),
                             or_masked(splat<Word>(T::kInfinity), top, sign), splat<Word>(T::kNan));
    return select(less(largest_, size), special, value);
  }

  NARROWCAST_LANE_OP bool is_common() const { return has_own_subnormals_ & !has_one_zero_; }
  NARROWCAST_LANE_OP bool failed() const { return false; }

 private:
  using T = WordTraits<Word>;

  V size_mask_, exponent_shift_, rebias_, largest_;
  Reals<Word> minus_least_normal_;
  Word infinity_;
  bool has_own_subnormals_, has_one_zero_;
};

template <class Word_>
class ExponentDecoder {
 public:
  using Word = Word_;
  using V = Bits<Word>;

  NARROWCAST_LANE_OP explicit ExponentDecoder(const Route& /*route*/) {}

  NARROWCAST_LANE_OP V operator()(V top) const {
    const V code = top >> splat<Word>(T::kBits - 8);
    const V normal = (code + splat<Word>(T::kBias - 127)) << splat<Word>(T::kMantissa);
    const V value = greater(normal, as_bits(splat_real<Word>(0x1p-127)));
    return select(equal(code, splat<Word>(0xff)), splat<Word>(T::kNan), value);
  }

  NARROWCAST_LANE_OP bool is_common() const { return true; }
  NARROWCAST_LANE_OP bool failed() const { return false; }

 private:
  using T = WordTraits<Word>;
};

template <class Word_>
class PositDecoder {
 public:
  using Word = Word_;
  using V = Bits<Word>;

  NARROWCAST_LANE_OP explicit PositDecoder(const Route& route)
      : code_mask_(splat<Word>(route.from.code_mask() << (T::kBits - route.from.width))),
        regime_shift_(splat<Word>(T::kMantissa + route.from.exponent_bits)),
        tail_shift_(splat<Word>(T::kExponent + 1 - route.from.exponent_bits)) {}

  NARROWCAST_LANE_OP V operator()(V top) const {
    const V one = splat<Word>(1);
    const V negative = spread_sign(top);
    const V size = ((top & code_mask_) ^ negative) - negative;
    const V string = size + size;
    const V is_large = spread_sign(string);
    const V run = leading_zeros((string ^ is_large) | one);
    const V regime = (splat<Word>(0) - run) ^ is_large;  // -run, or run - 1
    const V tail = ((string + string) << run) >> tail_shift_;
    const V value = or_masked((regime << regime_shift_) + tail + splat<Word>(T::kOne), top,
                              splat<Word>(T::kSign));
    return select(equal(string, splat<Word>(0)), negative & splat<Word>(T::kNan), value);
  }

  NARROWCAST_LANE_OP bool is_common() const { return true; }
  NARROWCAST_LANE_OP bool failed() const { return false; }

 private:
  using T = WordTraits<Word>;

  V code_mask_, regime_shift_, tail_shift_;
};

// Calls use(std::type_identity<Decoder>()) with the class that route.decoder names.
template <class Word, class Use>
auto with_decoder(const Route& route, const Use& use) {
  switch (route.decoder) {
    case Converter::kFixed: return use(std::type_identity<FixedDecoder<Word>>());
    case Converter::kFloat: return use(std::type_identity<FloatDecoder<Word>>());
    case Converter::kExponent: return use(std::type_identity<ExponentDecoder<Word>>());
    case Converter::kPosit: return use(std::type_identity<PositDecoder<Word>>());
    default: return use(std::type_identity<IntegerDecoder<Word>>());
  }
}

// An element as the value that it stands for; without offsets, pass -0. The result is right only if
// it is finite: otherwise ask reference.h.
template <class R>
NARROWCAST_LANE_OP R apply_scale(R element, R scale, R offset) {
  return fused(element, scale, offset);
}

}  // namespace narrowcast::NARROWCAST_LANES
