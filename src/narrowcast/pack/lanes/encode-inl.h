// Encoders: the bits of a Route's carrier to codes of route.to, for a vector or for one lane.
//
// An encoder is exact or says that it failed(); then the values go through reference.h, which gives
// either their codes or the fault. Bits of a code above its width are arbitrary. Branches on a
// member go the same way for a whole array, and cost less than a template for each case.
//
// No include guard: this is included once for each namespace NARROWCAST_LANES, after decode-inl.h.

#include "narrowcast/number/convert.h"
#include "narrowcast/pack/lanes/route.h"
#include "narrowcast/pack/lanes/word.h"

namespace narrowcast::NARROWCAST_LANES {

template <class Word_>
class IntegerEncoder {
 public:
  using Word = Word_;
  using V = Bits<Word>;

  NARROWCAST_LANE_OP explicit IntegerEncoder(const Route& route)
      : IntegerEncoder(route.to, mode_in_effect(route.to, route.overflow),
                       format_of(route.carrier).is_signed) {}

  NARROWCAST_LANE_OP V operator()(V value) {
    if (__builtin_expect(clamps_, 0)) {
      const V limit = select(less(value & source_sign_, splat<Word>(0)), low_, high_);
      return greater(select(range_.is_inside(value), value, limit), floor_);
    }
    range_.see(value);
    return value;
  }

  // A shorter operator(), for when is_plain().
  NARROWCAST_LANE_OP bool is_plain() const { return is_plain_; }
  NARROWCAST_LANE_OP V plain(V value) {
    range_.see_plain(value);
    return value;
  }

  NARROWCAST_LANE_OP bool is_common() const { return !clamps_; }
  NARROWCAST_LANE_OP bool failed() const { return checks_ && range_.saw_outside(); }

 private:
  using T = WordTraits<Word>;

  NARROWCAST_LANE_OP IntegerEncoder(const Format& to, OverflowMode mode, bool from_signed)
      : range_(to.width - to.is_signed < T::kBits - from_signed ? to.width - to.is_signed
                                                                : T::kBits - from_signed,
               to.is_signed && from_signed),
        source_sign_(splat<Word>(from_signed ? T::kSign : 0)),
        low_(splat<Word>(mode == AP_SAT_ZERO ? 0 : 0 - to.lowest_code())),
        high_(splat<Word>(mode == AP_SAT_ZERO ? 0 : to.max_code())),
        floor_(splat<Word>(mode == AP_SAT_SYM ? 0 - to.max_code() : T::kSign)),
        checks_(mode == AP_CHECKED),
        clamps_(mode != AP_CHECKED && mode != AP_WRAP),
        is_plain_(mode == AP_WRAP || (checks_ && !(to.is_signed && from_signed))) {}

  RangeWatch<Word> range_;
  V source_sign_, low_, high_, floor_;
  bool checks_, clamps_, is_plain_;
};

// Floats to integers and fixed point.
template <class Word_>
class FixedEncoder {
 public:
  using Word = Word_;
  using V = Bits<Word>;

  NARROWCAST_LANE_OP explicit FixedEncoder(const Route& route)
      : scale_(splat_real<Word>(power_of_two(route.to.fraction_bits))),
        rounding_(rounding_in_effect(route.to, route.overflow)),
        refuses_fractions_(route.to.family == Family::kInteger &&
                           route.overflow == Overflow::kError),
        shrinks_(route.to.fraction_bits < 0) {
    const Format& to = route.to;
    const OverflowMode mode = mode_in_effect(to, route.overflow);
    const int digits = to.width - to.is_signed;
    fills_lane_ = T::kBits == 64 && digits == 64 && mode != AP_WRAP;
    // Wrapping is the low bits of any integer that a lane holds.
    const bool is_lane_wide =
        mode == AP_WRAP || (to.width == T::kBits && !to.is_signed && !fills_lane_);
    const double limit = power_of_two(is_lane_wide ? T::kBits - 1 : digits);
    const bool codes_are_reals = digits <= T::kMantissa + 1;
    double low = to.is_signed || mode == AP_WRAP ? -limit : 0;
    if (mode == AP_SAT_SYM) low += codes_are_reals ? 1 : limit * power_of_two(-T::kMantissa - 1);
    clamps_ = mode != AP_CHECKED && !is_lane_wide;
    saturates_ = clamps_ && codes_are_reals && mode != AP_SAT_ZERO;
    low_ = splat_real<Word>(low);
    limit_ = splat_real<Word>(saturates_ ? limit - 1 : limit);
    const uint64_t lowest = mode == AP_SAT_SYM ? to.max_code() : to.lowest_code();
    low_code_ = splat<Word>(mode == AP_SAT_ZERO ? 0 : 0 - lowest);
    high_code_ = splat<Word>(mode == AP_SAT_ZERO ? 0 : to.max_code());

    const bool ties_follow_sign = rounding_ == AP_RND_INF || rounding_ == AP_RND_ZERO;
    const bool ties_rise = rounding_ == AP_RND_INF || rounding_ == AP_RND;
    tie_sign_ = splat<Word>(ties_follow_sign ? T::kSign : 0);
    tie_step_ = as_bits(splat_real<Word>(ties_rise ? 0.5 : -0.5));
  }

  NARROWCAST_LANE_OP V operator()(V bits) {
    if (!clamps_) return to_code(checked(bits));
    const R whole = rounded(bits);
    require(equal(whole, whole));  // NOLINT(misc-redundant-expression): not NaN
    if (saturates_) return to_integers(lesser(greater(whole, low_), limit_));
    return select(less(whole, low_), low_code_,
                  select(at_least(whole, limit_), high_code_, to_code(whole)));
  }

  // The code as a real number, for a type that does not clamp. It may be wider than the lanes.
  NARROWCAST_LANE_OP Reals<Word> checked(V bits) {
    const R whole = rounded(bits);
    require(both(at_least(whole, low_), less(whole, limit_)));
    return whole;
  }

  // A shorter operator(), for a scaled value, which is not NaN, if has_element().
  NARROWCAST_LANE_OP V element(Reals<Word> value) const {
    return to_integers(round_to_even(lesser(greater(value * scale_, low_), limit_)));
  }
  NARROWCAST_LANE_OP bool has_element() const { return is_even_and_saturating(); }

  NARROWCAST_LANE_OP bool is_common() const {
    return (rounding_ == AP_TRN) & !shrinks_ & !refuses_fractions_ & !clamps_;
  }
  // The other common case, which has the least error.
  NARROWCAST_LANE_OP bool is_even_and_saturating() const {
    return (rounding_ == AP_RND_CONV) & !refuses_fractions_ & clamps_ & saturates_;
  }
  // And that of floats that hold integers.
  NARROWCAST_LANE_OP bool is_exact() const {
    return (rounding_ == AP_RND_CONV) & refuses_fractions_ & !clamps_;
  }
  NARROWCAST_LANE_OP bool failed() const { return !all(equal(wrong_, splat<Word>(0))); }

 private:
  using T = WordTraits<Word>;
  using R = Reals<Word>;

  // A mask that is carried from vector to vector would make each wait for the one before.
  NARROWCAST_LANE_OP void require(Mask<Word> fine) {
    wrong_ = select(fine, wrong_, splat<Word>(1));
  }

  NARROWCAST_LANE_OP R rounded(V bits) {
    const R steps = as_reals(bits) * scale_;
    const R whole = round(steps, as_reals(bits));
    if (refuses_fractions_) wrong_ = wrong_ | (as_bits(whole) ^ as_bits(steps));
    return whole;
  }

  NARROWCAST_LANE_OP V to_code(R whole) const {
    if constexpr (T::kBits == 64) {
      if (__builtin_expect(fills_lane_, 0)) {
        whole = select(at_least(whole, splat_real<Word>(0x1p63)), whole - limit_, whole);
      }
    }
    return to_integers(whole);
  }

  NARROWCAST_LANE_OP R round(R steps, R value) const {
    if (rounding_ == AP_RND_CONV) return round_to_even(steps);
    if (rounding_ == AP_TRN) {
      if (__builtin_expect(!shrinks_, 1)) return round_down(steps);
      // A tiny negative value may have shrunk to -0, and still rounds down to -1.
      const R sunk = lesser(steps, splat_real<Word>(-1));
      return round_down(select(less(value, splat_real<Word>(0)), sunk, steps));
    }
    if (rounding_ == AP_TRN_ZERO) return round_to_zero(steps);
    const R even = round_to_even(steps);
    const R distance = as_reals(as_bits(steps - even) & splat<Word>(T::kSign - 1));
    const R broken = steps + as_reals((as_bits(steps) & tie_sign_) ^ tie_step_);
    return select(equal(distance, splat_real<Word>(0.5)), broken, even);
  }

  R scale_, low_;
  R limit_;  // the least value that is too high, or if saturates_ the highest that is not
  V low_code_, high_code_, tie_sign_, tie_step_;
  V wrong_ = splat<Word>(0);
  Rounding rounding_;
  bool refuses_fractions_, shrinks_, clamps_, saturates_, fills_lane_;
};

template <class Word_>
class FloatEncoder {
 public:
  using Word = Word_;
  using V = Bits<Word>;

  NARROWCAST_LANE_OP explicit FloatEncoder(const Route& route) {
    const Format& to = route.to;
    const int drop = T::kMantissa - to.fraction_bits;
    const uint64_t rebias = static_cast<uint64_t>(T::kBias - to.bias()) << T::kMantissa;
    const uint64_t least_normal = rebias + (uint64_t{1} << T::kMantissa);
    drop_ = splat<Word>(drop);
    odd_ = splat<Word>(drop != 0 ? 1 : 0);
    round_ = splat<Word>((low_mask(drop) >> 1) - rebias);
    least_normal_ = splat<Word>(least_normal);
    aligner_ = splat<Word>(least_normal + (static_cast<uint64_t>(drop) << T::kMantissa));
    largest_ = splat<Word>((to.max_code() << drop) + rebias);
    sign_shift_ = splat<Word>(T::kBits - to.width);
    sign_ = splat<Word>(to.sign_bit());
    small_aligner_ =
        splat<Word>((static_cast<uint64_t>(drop) << T::kMantissa) - (least_normal >> drop));
    // Half a step past the largest value is a tie, which goes down only to an even code.
    last_in_range_ = largest_ + splat<Word>((low_mask(drop) + (~to.max_code() & 1)) >> 1);
    last_zero_ = least_normal - (static_cast<uint64_t>(to.fraction_bits + 1) << T::kMantissa);
    is_small_ = to.width <= T::kMantissa && to.exponent_bits < T::kExponent;
    has_own_subnormals_ = rebias != 0;
    has_one_zero_ = to.specials == Specials::kFnuz;
    is_scaled_ = to.is_scaled();

    const bool saturates = route.overflow == Overflow::kSaturate || !to.has_nan();
    const bool overflows_to_nan = !saturates && !to.has_infinity();
    overflow_code_ = saturates          ? to.max_code()
                     : overflows_to_nan ? to.nan_code()
                                        : to.max_code() + 1;
    infinity_code_ = to.has_infinity() ? to.infinity_code() : overflow_code_;
    overflow_sign_ = overflows_to_nan ? 0 : to.sign_bit();
    nan_code_ = to.nan_code();
    overflow_fails_ = route.overflow == Overflow::kError;
    infinity_fails_ = overflow_fails_ && !to.has_infinity();
    nan_fails_ = !to.has_nan();
  }

  NARROWCAST_LANE_OP V operator()(V bits) {
    V size = bits & splat<Word>(T::kSign - 1);
    if (is_scaled_) size = lesser(size, largest_);  // finite, and often just past the range
    const V code = is_small_ ? round_small(size) : round_any(size);
    V sign = bits >> sign_shift_;
    if (__builtin_expect(has_one_zero_, 0)) {
      sign = select(less(splat<Word>(last_zero_), size), sign, splat<Word>(0));
    }
    if (__builtin_expect(any(less(last_in_range_, size)), 0))
      return with_specials(size, code, sign & sign_);
    return or_masked(code, sign, sign_);
  }

  // A shorter operator(), for a scaled value, which is not NaN, if has_element().
  NARROWCAST_LANE_OP V element(Reals<Word> value) const {
    const V size = lesser(as_bits(value) & splat<Word>(T::kSign - 1), largest_);
    return or_masked(round_small(size), as_bits(value) >> sign_shift_, sign_);
  }
  NARROWCAST_LANE_OP bool has_element() const { return is_small_ & !has_one_zero_; }

  NARROWCAST_LANE_OP bool is_common() const { return is_small_ & !is_scaled_ & !has_one_zero_; }
  NARROWCAST_LANE_OP bool failed() const { return failed_; }

 private:
  using T = WordTraits<Word>;

  // Adding a number whose last place is the value's step lets the processor do the rounding. With
  // the code's exponent put in that number's low bits, those of the sum are the code.
  NARROWCAST_LANE_OP V round_small(V size) const {
    const V binade = greater(size & splat<Word>(T::kInfinity), least_normal_);
    return as_bits(as_reals(size) + as_reals(binade + (binade >> drop_) + small_aligner_));
  }

  // For codes that are too long for that, or whose range leaves no room for such a number.
  NARROWCAST_LANE_OP V round_any(V size) const {
    const V code = (size + round_ + ((size >> drop_) & odd_)) >> drop_;
    if (!has_own_subnormals_) return code;
    const V subnormal = as_bits(as_reals(size) + as_reals(aligner_)) - aligner_;
    return select(less(size, least_normal_), subnormal, code);
  }

  NARROWCAST_LANE_OP V with_specials(V size, V code, V sign) {
    const V infinity = splat<Word>(T::kInfinity);
    const Mask<Word> is_past = less(last_in_range_, size);
    const Mask<Word> is_infinite = equal(size, infinity);
    const Mask<Word> is_nan = less(infinity, size);
    failed_ = failed_ || (overflow_fails_ && any(both(is_past, less(size, infinity)))) ||
              (infinity_fails_ && any(is_infinite)) || (nan_fails_ && any(is_nan));
    const V past = select(is_infinite, splat<Word>(infinity_code_), splat<Word>(overflow_code_)) |
                   (sign & splat<Word>(overflow_sign_));
    return select(is_nan, splat<Word>(nan_code_), select(is_past, past, code | sign));
  }

  V drop_, odd_, round_, least_normal_, aligner_, small_aligner_;
  V largest_, last_in_range_, sign_shift_, sign_;
  Word last_zero_, overflow_code_, infinity_code_, overflow_sign_, nan_code_;
  bool is_small_, has_own_subnormals_, has_one_zero_, is_scaled_;
  bool overflow_fails_, infinity_fails_, nan_fails_;
  bool failed_ = false;
};

// Does the values that round to 2^-126 through 2^127.
template <class Word_>
class ExponentEncoder {
 public:
  using Word = Word_;
  using V = Bits<Word>;

  NARROWCAST_LANE_OP explicit ExponentEncoder(const Route& /*route*/) {}

  NARROWCAST_LANE_OP V operator()(V bits) {
    constexpr uint64_t kUnit = uint64_t{1} << T::kMantissa;
    constexpr uint64_t kRebias = (T::kBias - 127) * kUnit;
    fine_ = both(fine_, both(less(splat<Word>(kRebias + kUnit - 1), bits),
                             less(bits, splat<Word>(kRebias + 254 * kUnit + kUnit / 2))));
    return (bits + splat<Word>(kUnit / 2 - kRebias)) >> splat<Word>(T::kMantissa);
  }

  NARROWCAST_LANE_OP bool failed() const { return !all(fine_); }

 private:
  using T = WordTraits<Word>;

  Mask<Word> fine_ = equal(splat<Word>(0), splat<Word>(0));
};

template <class Word_>
class PositEncoder {
 public:
  using Word = Word_;
  using V = Bits<Word>;

  NARROWCAST_LANE_OP explicit PositEncoder(const Route& route)
      : minpos_(as_bits(splat_real<Word>(power_of_two(-route.to.posit_range())))),
        maxpos_(as_bits(splat_real<Word>(power_of_two(route.to.posit_range())))),
        regime_shift_(splat<Word>(T::kMantissa + route.to.exponent_bits)),
        tail_shift_(splat<Word>(T::kExponent - 1 - route.to.exponent_bits)),
        drop_(splat<Word>(T::kBits + 1 - route.to.width)),
        round_(splat<Word>(low_mask(T::kBits - route.to.width))),
        nar_(static_cast<Word>(route.to.nan_code())),
        overflow_(route.overflow) {}

  NARROWCAST_LANE_OP V operator()(V bits) {
    const V size = bits & splat<Word>(T::kSign - 1);
    // Without its bias, a float is the regime, the exponent and the fraction, side by side.
    const V unbiased = lesser(greater(size, minpos_), maxpos_) - splat<Word>(T::kOne);
    const V is_small = spread_sign(unbiased);
    const V run = shift_right_signed(unbiased, regime_shift_) ^ is_small;

    // The shortest regime is 10, or 01 below one; a signed shift repeats its first bit.
    constexpr Word kTopTwo = T::kSign | T::kSign >> 1;
    const V head = (is_small & splat<Word>(kTopTwo)) ^ splat<Word>(T::kSign);
    const V shortest = or_masked(head, unbiased << tail_shift_, splat<Word>(~kTopTwo));
    const V string = shift_right_signed(shortest, run);

    // A tie goes up if the code is odd, or if the shift lost bits and it is no tie at all.
    const V one = splat<Word>(1);
    const V tie = select(equal(string << run, shortest), (string >> drop_) & one, one);
    const V code = select(equal(size, splat<Word>(0)), size, (string + round_ + tie) >> drop_);
    const V negative = spread_sign(bits);
    const V result = (code ^ negative) - negative;
    return __builtin_expect(any(less(maxpos_, size)), 0) ? with_specials(size, result) : result;
  }

  NARROWCAST_LANE_OP bool failed() const { return failed_; }

 private:
  using T = WordTraits<Word>;

  NARROWCAST_LANE_OP V with_specials(V size, V code) {
    const V last_number = splat<Word>(T::kInfinity - (overflow_ == Overflow::kNative ? 1 : 0));
    const V numbers = select(less(last_number, size), maxpos_, size);
    failed_ = failed_ || (overflow_ == Overflow::kError && any(less(maxpos_, numbers)));
    return select(less(last_number, size), splat<Word>(nar_), code);
  }

  V minpos_, maxpos_, regime_shift_, tail_shift_, drop_, round_;
  Word nar_;
  Overflow overflow_;
  bool failed_ = false;
};

// Calls use(std::type_identity<Encoder>()) with the class that route.encoder names.
template <class Word, class Use>
auto with_encoder(const Route& route, const Use& use) {
  switch (route.encoder) {
    case Converter::kFixed: return use(std::type_identity<FixedEncoder<Word>>());
    case Converter::kFloat: return use(std::type_identity<FloatEncoder<Word>>());
    case Converter::kExponent: return use(std::type_identity<ExponentEncoder<Word>>());
    case Converter::kPosit: return use(std::type_identity<PositEncoder<Word>>());
    default: return use(std::type_identity<IntegerEncoder<Word>>());
  }
}

// A value as an element of its block. `divisor` is the scale, or 1 for a scale of 0.
template <class R>
NARROWCAST_LANE_OP R remove_scale(R value, R divisor, R offset) {
  return (value - offset) / divisor;
}

}  // namespace narrowcast::NARROWCAST_LANES
