// Packers: vectors of codes to a dense run of bits, for a width that is known only at run time.
//
// put() takes four vectors, whose codes fill a whole number of bytes, ignores the bits above each
// code, and may write up to a vector past those bytes.
#if defined(NARROWCAST_SIMD_BIT_PACKERS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef NARROWCAST_SIMD_BIT_PACKERS_INL_H
#undef NARROWCAST_SIMD_BIT_PACKERS_INL_H
#else
#define NARROWCAST_SIMD_BIT_PACKERS_INL_H
#endif

#include "narrowcast/pack/bits.h"
#include "narrowcast/pack/simd/bytes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace narrowcast::simd::HWY_NAMESPACE {

// For targets whose vectors hold too few codes to fill bytes.
template <class Word>
class SerialPacker {
 public:
  using V = Bits<Word>;

  HWY_INLINE SerialPacker(int width, std::byte* out) : writer_(out), width_(width) {}

  HWY_INLINE void put(V a, V b, V c, V d) {
    Word codes[4 * kLanes<Word>];
    store(a, codes);
    store(b, codes + kLanes<Word>);
    store(c, codes + 2 * kLanes<Word>);
    store(d, codes + 3 * kLanes<Word>);
    for (const Word code : codes) writer_.put(code, width_);
  }

 private:
  BitWriter writer_;
  int width_;
};

#if NARROWCAST_VECTORS

// Codes as wide as their lanes.
template <class Word>
class WholePacker {
 public:
  using V = Bits<Word>;

  HWY_INLINE WholePacker(int /*width*/, std::byte* out) : out_(out) {}

  HWY_INLINE void put(V a, V b, V c, V d) {
    prefetch_output<4 * kVectorBytes>(out_);
    store(a, out_);
    store(b, out_ + kVectorBytes);
    store(c, out_ + 2 * kVectorBytes);
    store(d, out_ + 3 * kVectorBytes);
    out_ += 4 * kVectorBytes;
  }

 private:
  std::byte* out_;
};

// 32-bit codes in 64-bit lanes.
class HalvingPacker {
 public:
  using V = Bits<uint64_t>;

  HWY_INLINE HalvingPacker(int /*width*/, std::byte* out) : out_(out) {}

  HWY_INLINE void put(V a, V b, V c, V d) {
    store(hn::ConcatEven(Tag<uint32_t>(), as<uint32_t>(b), as<uint32_t>(a)), out_);
    store(hn::ConcatEven(Tag<uint32_t>(), as<uint32_t>(d), as<uint32_t>(c)), out_ + kVectorBytes);
    out_ += 2 * kVectorBytes;
  }

 private:
  std::byte* out_;
};

// Up to 8 bits. Neighbours close ranks until 8 codes fill `width` bytes of each 64-bit word.
class BytePacker {
 public:
  using V = Bits<uint32_t>;

  HWY_INLINE BytePacker(int width, std::byte* out)
      : join_(width < 8 ? width : 7),
        gather_(kGathers[width - 1]),
        mask_(splat<uint8_t>(low_mask(width))),
        out_(out),
        stride_(kVectorBytes / 8 * width) {}

  HWY_INLINE void put(V a, V b, V c, V d) { put_bytes(as<uint64_t>(narrow_(a, b, c, d))); }

  // One vector, with a code in each byte.
  HWY_INLINE void put_bytes(Bits<uint64_t> words) {
    if (stride_ != kVectorBytes) words = gather_(join_(words & as<uint64_t>(mask_)));
    prefetch_output<kVectorBytes>(out_);
    store(words, out_);
    out_ += stride_;
  }

 private:
  static constexpr auto kGathers = [] {
    std::array<ByteTable, 8> tables{};
    for (size_t width = 1; width <= 8; ++width) {
      tables[width - 1] = make_table([=](size_t byte) { return byte / width * 8 + byte % width; });
    }
    return tables;
  }();

  Narrower<uint8_t, uint32_t> narrow_;
  FieldJoiner join_;
  BytePermute gather_;
  ByteVector mask_;
  std::byte* out_;
  size_t stride_;
};

// The reverse of BytePacker: each 64-bit word takes `width` bytes, and parts them into 8 codes.
class ByteSpreader {
 public:
  HWY_INLINE explicit ByteSpreader(int width)
      : spread_(kSpreads[width - 1]), mask_(splat<uint8_t>(low_mask(width))), width_(width) {}

  HWY_INLINE ByteVector operator()(ByteVector packed) const {
    Bits<uint64_t> words = as<uint64_t>(spread_(packed));
#if NARROWCAST_VBMI2
    words.raw =
        _mm512_multishift_epi64_epi8(splat<uint64_t>(0x0706050403020100U * width_).raw, words.raw);
#else
    words = part<uint16_t>(part<uint32_t>(part<uint64_t>(words)));
#endif
    return as<uint8_t>(words) & mask_;
  }

 private:
  static constexpr auto kSpreads = [] {
    std::array<ByteTable, 8> tables{};
    for (size_t width = 1; width <= 8; ++width) {
      tables[width - 1] = make_table([=](size_t byte) { return byte / 8 * width + byte % 8; });
    }
    return tables;
  }();

  // Moves the later half of the codes in each lane of T to its upper half.
  template <class T>
  HWY_INLINE Bits<uint64_t> part(Bits<uint64_t> words) const {
    constexpr int kCodes = sizeof(T) / 2;
    return select_bits(splat<uint64_t>(repeated<T>(low_mask(8 * kCodes))), words,
                       hn::ShiftLeftSame(words, kCodes * (8 - width_)));
  }

  BytePermute spread_;
  ByteVector mask_;
  int width_;
};

// Packs one vector of codes that are wider than half a lane of T. Rotating a lane by its code's bit
// position within a byte puts each of its bytes in its final form, the bits that leave the top
// included. An output byte then comes from at most two lanes: two permutes and a select.
template <class T>
class Splicer {
 public:
  // A vector of four codes of an odd width ends within a byte, where the `second` one starts.
  HWY_INLINE Splicer(int width, bool second)
      : Splicer(kPlans[second ? 1 : 0][width - kLeastWidth], width) {}

  HWY_INLINE ByteVector operator()(Bits<T> codes) const {
    if (is_whole_bytes_) return first_(as<uint8_t>(codes));
    const ByteVector rotated = as<uint8_t>(rotate_(codes));
    return select_bits(from_first_, first_(rotated), second_(rotated));
  }

 private:
  static constexpr int kCount = kLanes<T>;
  static constexpr int kLeastWidth = 4 * sizeof(T) + 1;

  struct Plan {
    std::array<T, kCount> rotation;
    ByteTable first;  // where an output byte's low bits come from
    ByteTable second;
    ByteTable from_first;
  };

  // 16-bit lanes hold two vectors of codes in turns.
  static constexpr int lane_of(int code) {
    return sizeof(T) == 2 ? code % (kCount / 2) * 2 + code / (kCount / 2) : code;
  }

  static constexpr Plan make_plan(int width, int first_bit) {
    Plan plan{};
    for (int code = 0; code < kCount; ++code) {
      const int start = first_bit + code * width;
      const int end = start + width;
      const int lane = lane_of(code);
      plan.rotation[lane] = LaneRotate<T>::operand(start % 8);
      plan.second[start / 8] = lane * sizeof(T);
      for (int byte = (start + 7) / 8; 8 * byte < end; ++byte) {
        plan.first[byte] = lane * sizeof(T) + (byte - start / 8) % sizeof(T);
        plan.from_first[byte] = static_cast<uint8_t>(low_mask(end - 8 * byte));
      }
    }
    return plan;
  }

  static constexpr auto kPlans = [] {
    std::array < std::array<Plan, 4 * sizeof(T)>, kCount<8 ? 2 : 1> plans{};
    for (size_t turn = 0; turn < plans.size(); ++turn) {
      for (size_t i = 0; i < plans[turn].size(); ++i) {
        const int width = kLeastWidth + static_cast<int>(i);
        plans[turn][i] = make_plan(width, static_cast<int>(turn) * kCount * width % 8);
      }
    }
    return plans;
  }();

  HWY_INLINE Splicer(const Plan& plan, int width)
      : rotate_(load<T>(plan.rotation.data())),
        first_(plan.first),
        second_(plan.second),
        from_first_(load<uint8_t>(plan.from_first.data())),
        is_whole_bytes_(width % 8 == 0) {}

  LaneRotate<T> rotate_;
  BytePermute first_, second_;
  ByteVector from_first_;
  bool is_whole_bytes_;
};

// From 9 to 16 bits.
class HalfPacker {
 public:
  using V = Bits<uint32_t>;

  HWY_INLINE HalfPacker(int width, std::byte* out)
      : splice_(width, false), out_(out), stride_(kLanes<uint16_t> / 8 * width) {}

  HWY_INLINE void put(V a, V b, V c, V d) {
    put_halves(interleave_halves<uint16_t>(a, b));
    put_halves(interleave_halves<uint16_t>(c, d));
  }

  // One vector, whose earlier and later codes take turns.
  static constexpr size_t code_in(size_t lane) { return lane % 2 * kLanes<uint32_t> + lane / 2; }
  HWY_INLINE void put_halves(Bits<uint16_t> codes) {
    prefetch_output<kVectorBytes>(out_);
    store(splice_(codes), out_);
    out_ += stride_;
  }

 private:
  Splicer<uint16_t> splice_;
  std::byte* out_;
  size_t stride_;
};

// Wider than half a lane, in vectors of at least four.
template <class Word>
class WidePacker {
 public:
  using V = Bits<Word>;

  HWY_INLINE WidePacker(int width, std::byte* out)
      : even_(width, false),
        odd_(width, kLanes<Word> < 8),
        out_(out),
        bits_(kLanes<Word> * width) {}

  HWY_INLINE void put(V a, V b, V c, V d) {
    prefetch_output<4 * kVectorBytes>(out_);
    put_pair(a, b);
    put_pair(c, d);
  }

 private:
  HWY_INLINE void put_pair(V a, V b) {
    std::byte* const middle = out_ + bits_ / 8;
    store(even_(a), out_);
    if constexpr (kLanes<Word> >= 8) {
      store(even_(b), middle);
    } else {
      const auto shared = static_cast<std::byte>(low_mask(bits_ % 8));
      const std::byte ending = *middle & shared;
      store(odd_(b), middle);
      *middle = ending | (*middle & ~shared);
    }
    out_ += bits_ / 4;
  }

  Splicer<Word> even_, odd_;
  std::byte* out_;
  size_t bits_;
};

#endif

}  // namespace narrowcast::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
