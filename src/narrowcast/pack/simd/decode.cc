// Unpacks and converts in one loop.
#include "narrowcast/pack/simd/targets.h"
// Compiles this file once for each target.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "narrowcast/pack/simd/decode.cc"
#include <hwy/foreach_target.h>

#include "narrowcast/pack/bits.h"
#include "narrowcast/pack/simd/bytes-inl.h"
#include "narrowcast/pack/simd/tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace narrowcast::simd::HWY_NAMESPACE {
namespace {

#if NARROWCAST_VECTORS

// Fetches a vector of codes, each to the top of its lane: a permute brings in the bytes that end
// with a code's last one, and a shift removes what follows the code.
template <class Word>
class Window {
 public:
  using V = Bits<Word>;

  Window() = default;

  HWY_INLINE Window(int first_bit, int stride, int width) {
    // The most bits that follow a code in its last byte.
    const int period = (stride | 8) & -(stride | 8);
    overhangs_ = width + (-(first_bit + width) & (period - 1)) + 8 - period > kBits;
    // Each lane's last bit, worked out in every 16 bits of the lane, and then its byte in every
    // byte.
    const Bits<uint16_t> last_bit =
        hn::Mul(load<uint16_t>(kLaneNumbers.data()), splat<uint16_t>(stride)) +
        splat<uint16_t>(first_bit + width - 1);
    const ByteVector last =
        as<uint8_t>(hn::Mul(hn::ShiftRight<3>(last_bit), splat<uint16_t>(0x0101))) -
        splat<uint8_t>(overhangs_ ? 1 : 0);
    bytes_ = BytePermute(last - as<uint8_t>(splat<Word>(0x0001020304050607 >> (64 - kBits))));
    overhang_ = BytePermute(last + splat<uint8_t>(kOverhangShift ^ 1));
    spare_ = hn::AndNot(as<Word>(last_bit), splat<Word>(7));
  }

  HWY_INLINE bool overhangs() const { return overhangs_; }

  HWY_INLINE V operator()(const std::byte* in) const {
    const V lanes = bytes_(load<Word>(in));
    if (!overhangs_) return lanes << spare_;
    // The code may touch one byte more than a lane has, so its last byte is fetched by itself.
    const V last = overhang_(load<Word>(in + kOverhangShift));
    const V drop = splat<Word>(8) - spare_;
#if NARROWCAST_VBMI2
    return V{kBits == 32 ? _mm512_shrdv_epi32(lanes.raw, last.raw, drop.raw)
                         : _mm512_shrdv_epi64(lanes.raw, last.raw, drop.raw)};
#else
    return lanes >> drop | last << (splat<Word>(kBits) - drop);
#endif
  }

 private:
  static constexpr int kBits = 8 * sizeof(Word);
  // Fewer than 8 codes, from a late bit on, can end just past their vector.
  static constexpr int kOverhangShift = kLanes<Word> < 8 ? 1 : 0;
  static constexpr ByteTable kLaneNumbers =
      make_table([](size_t byte) { return byte % 2 == 0 ? byte / sizeof(Word) : 0; });

  BytePermute bytes_, overhang_;
  V spare_;
  bool overhangs_;
};

// Eight codes fill whole bytes, so shorter vectors take turns at their bit positions.
template <class Word>
class Unpacker {
 public:
  HWY_INLINE Unpacker(const std::byte* in, int first_bit, int stride, int width)
      : in_(in), step_bytes_(4 * kLanes<Word> * stride / 8) {
#pragma GCC unroll 4
    for (size_t i = 0; i < 4; ++i) {
      const size_t start = first_bit + i * kLanes<Word> * stride;
      offsets_[i] = start / 8;
      if (i < kTurns) windows_[i] = Window<Word>(static_cast<int>(start % 8), stride, width);
    }
  }

  HWY_INLINE bool is_common() const { return !windows_[0].overhangs(); }

  HWY_INLINE Bits<Word> get(size_t i) const { return windows_[i % kTurns](in_ + offsets_[i]); }
  HWY_INLINE void advance(bool far) {
    if (step_bytes_ > 2 * kVectorBytes)
      prefetch_input<2 * kVectorBytes>(in_ + 2 * kVectorBytes, far);
    prefetch_input<2 * kVectorBytes>(in_, far);
    in_ += step_bytes_;
  }

 private:
  static constexpr size_t kTurns = kLanes<Word> >= 8 ? 1 : 8 / kLanes<Word>;

  Window<Word> windows_[kTurns];
  size_t offsets_[4];
  const std::byte* in_;
  size_t step_bytes_;
};

#else

template <class Word>
class Unpacker {
 public:
  Unpacker(const std::byte* in, int first_bit, int stride, int width)
      : in_(in), position_(first_bit), stride_(stride), width_(width) {}

  bool is_common() const { return true; }

  Word get(size_t i) const {
    const uint64_t code = read_bits(in_, position_ + i * stride_, width_);
    return static_cast<Word>(code << (8 * sizeof(Word) - width_));
  }
  void advance(bool /*far*/) { position_ += 4 * stride_; }

 private:
  const std::byte* in_;
  size_t position_, stride_;
  int width_;
};

#endif

// Integers and fixed point to whole steps of route.to, which has another point. Fails where that
// would round, or leave its range or the carrier's.
template <class Word_>
class ShiftingDecoder {
 public:
  using Word = Word_;
  using V = Bits<Word>;

  HWY_INLINE explicit ShiftingDecoder(const Route& route)
      : ShiftingDecoder(route.from, route.to,
                        std::max(route.to.fraction_bits - route.from.fraction_bits, 0),
                        std::max(route.from.fraction_bits - route.to.fraction_bits, 0)) {}

  HWY_INLINE V operator()(V top) {
    dropped_ = or_masked(dropped_, top, fraction_);
    const V whole = shift_right_signed(top, spare_) & keep_;
    range_.see(whole);
    return whole << left_;
  }
  HWY_INLINE bool is_common() const { return true; }
  HWY_INLINE bool failed() const {
    return range_.saw_outside() || !all(equal(dropped_, splat<Word>(0)));
  }

 private:
  static constexpr int kBits = 8 * sizeof(Word);

  HWY_INLINE ShiftingDecoder(const Format& from, const Format& to, int left, int right)
      : range_(std::min(kBits - from.is_signed, to.width - to.is_signed) - left,
               from.is_signed && to.is_signed),
        spare_(splat<Word>(kBits - from.width + right)),
        keep_(splat<Word>(from.is_signed ? ~uint64_t{0} : low_mask(from.width - right))),
        fraction_(splat<Word>(low_mask(right) << (kBits - from.width))),
        left_(splat<Word>(left)),
        dropped_(splat<Word>(0)) {}

  RangeWatch<Word> range_;
  V spare_, keep_, fraction_, left_, dropped_;
};

// Integers and fixed point to floats, for a route that folds_digits().
template <class Word_>
class FoldingDecoder {
 public:
  using Word = Word_;
  using V = Bits<Word>;

  HWY_INLINE explicit FoldingDecoder(const Route& route)
      : integers_(route),
        exact_(kDigits, route.from.is_signed),
        step_(splat_real<Word>(power_of_two(-route.from.fraction_bits))) {}

  HWY_INLINE V operator()(V top) const {
    const V steps = integers_(top), low = splat<Word>(kLow);
    const V odd = (steps | ((steps & low) + low)) & splat<Word>(~kLow);
    return as_bits(to_reals(select(exact_.is_inside(steps), steps, odd)) * step_);
  }
  HWY_INLINE bool is_common() const { return true; }
  HWY_INLINE bool failed() const { return false; }

 private:
  static constexpr int kDigits = WordTraits<Word>::kMantissa + 1;
  static constexpr uint64_t kLow = low_mask(WordTraits<Word>::kBits - kDigits);

  IntegerDecoder<Word> integers_;
  RangeWatch<Word> exact_;
  Reals<Word> step_;
};

#if NARROWCAST_AVX512
// Floats and posits of up to 5 bits, whose values all fit two vectors.
class ListingDecoder {
 public:
  using Word = uint32_t;
  using V = Bits<Word>;
  static constexpr int kWidest = 5;

  HWY_INLINE explicit ListingDecoder(const Route& route) {
    const V low = hn::ShiftLeft<32 - kWidest>(hn::Iota(Tag<Word>(), 0));
    const auto list = [&](const auto& decoder) NARROWCAST_INLINE_LAMBDA {
      low_ = decoder(low);
      high_ = decoder(low | splat<Word>(WordTraits<Word>::kSign));
    };
    route.decoder == Converter::kFloat ? list(FloatDecoder<Word>(route))
                                       : list(PositDecoder<Word>(route));
  }

  HWY_INLINE V operator()(V top) const {
    return {_mm512_permutex2var_epi32(low_.raw, hn::ShiftRight<32 - kWidest>(top).raw, high_.raw)};
  }
  HWY_INLINE bool is_common() const { return true; }
  HWY_INLINE bool failed() const { return false; }

 private:
  V low_, high_;
};
#endif

// An element as its value, rounded to odd.
template <class Word>
HWY_INLINE Reals<Word> apply_scale_to_odd(Reals<Word> element, Reals<Word> scale,
                                          Reals<Word> offset) {
#if NARROWCAST_AVX512
  if constexpr (sizeof(Word) == 4) {
    const Reals<Word> below = {_mm512_fmadd_round_ps(element.raw, scale.raw, offset.raw,
                                                     _MM_FROUND_TO_NEG_INF | _MM_FROUND_NO_EXC)};
    const Reals<Word> above = {_mm512_fmadd_round_ps(element.raw, scale.raw, offset.raw,
                                                     _MM_FROUND_TO_POS_INF | _MM_FROUND_NO_EXC)};
    return select(hn::TestBit(as_bits(below), splat<Word>(1)), below, above);
  }
#endif
  const Reals<Word> value = apply_scale(element, scale, offset);
  const Reals<Word> negated = as_reals(as_bits(value) ^ splat<Word>(WordTraits<Word>::kSign));
  return round_to_odd<Word>(value, fused(element, scale, negated));
}

// Whether apply_scale_to_odd() leads to what the reference gives, which rounds to float64 on the
// way.
bool may_round_to_odd(const Route& route, const ValueScales& scales, size_t count) {
  const Format& from = route.from;
  if (!kHasAvx512) {
    // What a product with a fraction loses can be too small for float32, which only float16
    // ignores.
    return scales.offsets == nullptr && (from.family == Family::kInteger || route.to == kFloat16);
  }
  if (scales.offsets == nullptr) return true;
  // The sum is exact in float64 unless an offset is very far from its scale.
  constexpr int kSpareDigits = 53 - 24 - 2;  // less a carry, and the error in `distance`
  const int lowest = narrowcast::decode(from, 1).log2();
  const int highest =
      from.is_linear() ? lowest + from.width : narrowcast::decode(from, from.max_code()).log2() + 1;
  if (std::max(-lowest, highest) > 2 * kSpareDigits) return false;
  using V = Bits<uint32_t>;
  const auto binades = [](int number) NARROWCAST_INLINE_LAMBDA {
    return splat<uint32_t>(static_cast<uint64_t>(number) << WordTraits<uint32_t>::kMantissa);
  };
  const V zero = splat<uint32_t>(0), most = binades(lowest + kSpareDigits),
          least = binades(highest - kSpareDigits);
  V far = zero;
  const size_t numbers = count >> scales.shift;
  for (size_t i = 0; i < numbers; i += kLanes<uint32_t>) {
    const V scale = magnitude<uint32_t>(load<uint32_t>(scales.scales + 4 * i));
    const V offset = magnitude<uint32_t>(load<uint32_t>(scales.offsets + 4 * i));
    const V distance = offset - scale;
    far = far | first_lanes(numbers - i, select(both(less(least, distance), less(distance, most)),
                                                zero, lesser(scale, offset)));
  }
  return all(equal(far, zero));
}

template <class Decoder>
HWY_NOINLINE bool decode_loop(const Route& route, const std::byte* in, int first_bit, int stride,
                              size_t count, ValueScales scales, std::byte* out, Traffic traffic) {
  using Word = typename Decoder::Word;
  using V = Bits<Word>;
  using T = WordTraits<Word>;
  constexpr bool kMayScale = !std::is_same_v<Decoder, IntegerDecoder<Word>> &&
                             !std::is_same_v<Decoder, ShiftingDecoder<Word>> &&
                             !std::is_same_v<Decoder, FoldingDecoder<Word>>;
  Decoder decoder(route);
  Unpacker<Word> unpacker(in, first_bit, stride, route.from.width);
  // A value less itself is zero unless the value is not finite.
  V witness = splat<Word>(0);
  const auto run = [&](const auto& finish) NARROWCAST_INLINE_LAMBDA {
    for (size_t at = 0; at < count * sizeof(Word); at += 4 * sizeof(V)) {
      V lanes[4];
#pragma GCC unroll 4
      for (size_t i = 0; i < 4; ++i) lanes[i] = decoder(unpacker.get(i));
      finish(lanes, at);
      if (traffic.streamed_output) {
#pragma GCC unroll 4
        for (size_t i = 0; i < 4; ++i) stream(lanes[i], out + at + i * sizeof(V));
      } else {
        prefetch_output<4 * sizeof(V)>(out + at);
#pragma GCC unroll 4
        for (size_t i = 0; i < 4; ++i) store(lanes[i], out + at + i * sizeof(V));
      }
      unpacker.advance(traffic.far_input);
    }
  };
  const bool is_common = decoder.is_common() & unpacker.is_common();
  if (!kMayScale || scales.scales == nullptr) {
    unswitch(is_common,
             [&]() NARROWCAST_INLINE_LAMBDA { run([](V*, size_t) NARROWCAST_INLINE_LAMBDA {}); });
    return !decoder.failed();
  }
  const bool to_odd = sizeof(Word) == 4 && rounds_to_odd(route);
  const auto scale = [&](V* lanes, size_t at) NARROWCAST_INLINE_LAMBDA {
    Reals<Word> factors[4], offsets[4];
    load_scales<Word>(scales.scales, scales.shift, at, splat<Word>(0), factors);
    load_scales<Word>(scales.offsets, scales.shift, at, splat<Word>(T::kSign), offsets);
#pragma GCC unroll 4
    for (size_t i = 0; i < 4; ++i) {
      const Reals<Word> element = as_reals(lanes[i]);
      const Reals<Word> value = to_odd ? apply_scale_to_odd<Word>(element, factors[i], offsets[i])
                                       : apply_scale(element, factors[i], offsets[i]);
      witness = witness | as_bits(value - value);  // NOLINT(misc-redundant-expression)
      lanes[i] = as_bits(value);
    }
  };
  unswitch(is_common & (scales.shift != 0), [&]() NARROWCAST_INLINE_LAMBDA {
    unswitch((scales.offsets == nullptr) & !to_odd, [&]() NARROWCAST_INLINE_LAMBDA { run(scale); });
  });
  return !decoder.failed() && all(equal(witness, splat<Word>(0)));
}

}  // namespace

bool decode(const Route& route, const std::byte* in, int first_bit, int stride, size_t count,
            const ValueScales& scales, std::byte* out, Traffic traffic) {
  if (rounds_to_odd(route) && !may_round_to_odd(route, scales, count)) return false;
  const auto choose = [](auto type) { return &decode_loop<typename decltype(type)::type>; };
  auto loop = route.is_wide() ? with_decoder<uint64_t>(route, choose)
                              : with_decoder<uint32_t>(route, choose);
  if (moves_point(route)) {
    loop = route.is_wide() ? decode_loop<ShiftingDecoder<uint64_t>>
                           : decode_loop<ShiftingDecoder<uint32_t>>;
  } else if (folds_digits(route)) {
    loop = route.is_wide() ? decode_loop<FoldingDecoder<uint64_t>>
                           : decode_loop<FoldingDecoder<uint32_t>>;
  }
#if NARROWCAST_AVX512
  if (route.from.width <= ListingDecoder::kWidest && !route.from.is_linear() && !route.is_wide()) {
    loop = decode_loop<ListingDecoder>;
  }
#endif
  return loop(route, in, first_bit, stride, count, scales, out, traffic);
}

}  // namespace narrowcast::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace narrowcast::simd {

HWY_EXPORT(decode);

bool decode(const Route& route, const std::byte* in, int first_bit, int stride, size_t count,
            const ValueScales& scales, std::byte* out, Traffic traffic) {
  return HWY_DYNAMIC_DISPATCH(decode)(route, in, first_bit, stride, count, scales, out, traffic);
}

}  // namespace narrowcast::simd
#endif
