// Unpacks and converts in one loop.
#include "narrowcast/pack/simd/targets.h"
// Compiles this file once for each target.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "narrowcast/pack/simd/decode.cc"
#include <hwy/foreach_target.h>

#include "narrowcast/pack/bits.h"
#include "narrowcast/pack/simd/bytes-inl.h"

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

  HWY_INLINE Window(int first_bit, int stride, int width)
      : overhangs_(width > kBits - 8 && (stride % 8 != 0 || first_bit + width > kBits)) {
    Word last_bytes[kLanes<Word>];
    Word spare_bits[kLanes<Word>];
    for (size_t lane = 0; lane < kLanes<Word>; ++lane) {
      const size_t end = first_bit + lane * stride + width;
      last_bytes[lane] = static_cast<Word>(repeated<uint8_t>((end - 1) / 8 - (overhangs_ ? 1 : 0)));
      spare_bits[lane] = (0 - end) % 8;
    }
    const ByteVector last = load<uint8_t>(last_bytes);
    bytes_ = BytePermute(last - as<uint8_t>(splat<Word>(0x0001020304050607 >> (64 - kBits))));
    overhang_ = BytePermute(last);
    spare_ = load<Word>(spare_bits);
  }

  HWY_INLINE V operator()(const std::byte* in) const {
    const V lanes = bytes_(load<Word>(in));
    if (!overhangs_) return lanes << spare_;
    // The code may touch one byte more than a lane has, so its last byte is fetched by itself.
    return lanes >> (splat<Word>(8) - spare_) | overhang_(load<Word>(in + 1))
                                                    << (splat<Word>(kBits - 8) + spare_);
  }

 private:
  static constexpr int kBits = 8 * sizeof(Word);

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

  HWY_INLINE Bits<Word> get(size_t i) const { return windows_[i % kTurns](in_ + offsets_[i]); }
  HWY_INLINE void advance() {
    prefetch_ahead<2 * kVectorBytes>(in_);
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

  Word get(size_t i) const {
    const uint64_t code = read_bits(in_, position_ + i * stride_, width_);
    return static_cast<Word>(code << (8 * sizeof(Word) - width_));
  }
  void advance() { position_ += 4 * stride_; }

 private:
  const std::byte* in_;
  size_t position_, stride_;
  int width_;
};

#endif

template <class Decoder>
HWY_NOINLINE bool decode_loop(const Route& route, const std::byte* in, int first_bit, int stride,
                              size_t count, ValueScales scales, std::byte* out, bool streams) {
  using Word = typename Decoder::Word;
  using V = Bits<Word>;
  using T = WordTraits<Word>;
  constexpr bool kMayScale = !std::is_same_v<Decoder, IntegerDecoder<Word>>;
  Decoder decoder(route);
  Unpacker<Word> unpacker(in, first_bit, stride, route.from.width);
  // Zero times a value stays zero unless the value is not finite.
  Reals<Word> witness = splat_real<Word>(0);
  for (size_t at = 0; at < count * sizeof(Word); at += 4 * sizeof(V), unpacker.advance()) {
    V lanes[4];
#pragma GCC unroll 4
    for (size_t i = 0; i < 4; ++i) lanes[i] = decoder(unpacker.get(i));
    if (kMayScale && scales.scales != nullptr) {
#pragma GCC unroll 4
      for (size_t i = 0; i < 4; ++i) {
        const size_t here = at + i * sizeof(V);
        const V scale = load<Word>(scales.scales + here);
        const V offset = scales.offsets ? load<Word>(scales.offsets + here) : splat<Word>(T::kSign);
        lanes[i] = as_bits(apply_scale(as_reals(lanes[i]), as_reals(scale), as_reals(offset)));
        witness = witness * as_reals(lanes[i]);
      }
    }
    if (streams) {
#pragma GCC unroll 4
      for (size_t i = 0; i < 4; ++i) stream(lanes[i], out + at + i * sizeof(V));
    } else {
#pragma GCC unroll 4
      for (size_t i = 0; i < 4; ++i) store(lanes[i], out + at + i * sizeof(V));
    }
  }
  return !decoder.failed() && all(equal(witness, splat_real<Word>(0)));
}

}  // namespace

bool decode(const Route& route, const std::byte* in, int first_bit, int stride, size_t count,
            const ValueScales& scales, std::byte* out, bool streams) {
  const auto choose = [](auto type) { return &decode_loop<typename decltype(type)::type>; };
  const auto loop = route.is_wide() ? with_decoder<uint64_t>(route, choose)
                                    : with_decoder<uint32_t>(route, choose);
  return loop(route, in, first_bit, stride, count, scales, out, streams);
}

}  // namespace narrowcast::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace narrowcast::simd {

HWY_EXPORT(decode);

bool decode(const Route& route, const std::byte* in, int first_bit, int stride, size_t count,
            const ValueScales& scales, std::byte* out, bool stream) {
  return HWY_DYNAMIC_DISPATCH(decode)(route, in, first_bit, stride, count, scales, out, stream);
}

}  // namespace narrowcast::simd
#endif
