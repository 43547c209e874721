// Reads varints in two passes over a chunk. The first lists where each one ends; with that list,
// the second decodes whole vectors of them, and no vector waits for the one before.
#include "narrowcast/pack/simd/targets.h"
// Compiles this file once for each target.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "narrowcast/pack/simd/read_varints.cc"
#include <hwy/foreach_target.h>

#include "narrowcast/pack/simd/bytes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace narrowcast::simd::HWY_NAMESPACE {
namespace {

constexpr size_t kChunkBytes = 2048;

// Positions are kept modulo 256: enough for the distance between neighbours.
using Position = uint8_t;

HWY_INLINE size_t distance(Position from, Position to) { return static_cast<Position>(to - from); }

#if !NARROWCAST_VECTORS
HWY_INLINE uint64_t top_bits(const std::byte* in) {
  uint64_t bits = 0;
  for (size_t i = 0; i < 64; ++i) bits |= static_cast<uint64_t>(in[i] >> 7) << i;
  return bits;
}
#endif

// Writes `first`, a multiple of 64, plus the number of each set bit, and returns the end. May write
// 64 positions.
HWY_INLINE Position* list_bits(uint64_t bits, Position first, Position* out) {
#if NARROWCAST_VBMI2
  alignas(kLine) static constexpr auto kPositions = [] {
    std::array<Position, 256> positions{};
    for (size_t i = 0; i < positions.size(); ++i) positions[i] = static_cast<Position>(i);
    return positions;
  }();
  const ByteVector all = load<uint8_t>(&kPositions[first]);
  store(ByteVector{_mm512_maskz_compress_epi8(bits, all.raw)}, out);
  return out + __builtin_popcountll(bits);
#else
  uint64_t firsts = first * uint64_t{0x0101010101010101};
  uint64_t step = 0x0808080808080808;
  auto groups = std::bit_cast<std::array<uint8_t, 8>>(bits);
  // Left to itself, the compiler spends two more instructions a group on shifts and constants.
  asm("" : "+m"(groups), "+r"(step));
#pragma GCC unroll 8
  for (const uint8_t group : groups) {
    const uint64_t positions = kSetBitPositions[group] + firsts;
    std::memcpy(out, &positions, sizeof positions);
    out += __builtin_popcountll(group);
    firsts += step;
  }
  return out;
#endif
}

#if NARROWCAST_VECTORS

// The most bytes that one permute reaches.
constexpr size_t kReach = NARROWCAST_VBMI2 ? 64 : 16;

// Each kReach bytes of the vector come from where the varint of their first lane starts.
template <size_t kLaneBytes, class D>
HWY_INLINE hn::Vec<D> load_reaches(D d, const std::byte* in, const Position* ends) {
  if constexpr (hn::MaxLanes(D()) <= kReach) {
    return hn::LoadU(d, reinterpret_cast<const uint8_t*>(in));
  } else {
    const hn::Half<D> half;
    const Position* const middle = ends + hn::MaxLanes(half) / kLaneBytes;
    return hn::Combine(d, load_reaches<kLaneBytes>(half, in + distance(*ends, *middle), middle),
                       load_reaches<kLaneBytes>(half, in, ends));
  }
}

#if NARROWCAST_VBMI2
// Half a vector has them all, and seldom straddles two cache lines.
HWY_INLINE ByteVector load_positions(const Position* ends) {
  return {_mm512_castsi256_si512(_mm256_loadu_si256(reinterpret_cast<const __m256i*>(ends)))};
}
#endif

// Decodes a vector of varints from `in` on, and marks those that are longer than a lane. ends[0] is
// the position before `in`.
template <class Lane>
HWY_INLINE Mask<Lane> decode_lanes(const std::byte* in, const Position* ends, Bits<Lane>& numbers) {
  static constexpr ByteTable kOwn = make_table([](size_t byte) { return byte / sizeof(Lane); });
  static constexpr ByteTable kFirstInReach =
      make_table([](size_t byte) { return byte / kReach * kReach / sizeof(Lane); });
#if NARROWCAST_VBMI2
  const ByteVector positions = load_positions(ends);
  const auto look_up = [](ByteVector table, ByteVector indices)
                           NARROWCAST_INLINE_LAMBDA { return BytePermute(indices)(table); };
#else
  const auto look_up = [](ByteVector table, ByteVector indices) NARROWCAST_INLINE_LAMBDA {
    return hn::TableLookupBytes(table, indices);
  };
  const ByteVector positions = hn::LoadDup128(Tag<uint8_t>(), ends);
#endif
  const ByteVector indices = look_up(positions, load<uint8_t>(kOwn.data())) -
                             look_up(positions, load<uint8_t>(kFirstInReach.data())) +
                             as<uint8_t>(splat<Lane>(0x0706050403020100));
  const Bits<Lane> bytes =
      as<Lane>(look_up(load_reaches<sizeof(Lane)>(Tag<uint8_t>(), in, ends), indices));
  // With all else set, adding 1 carries up to the first byte that ends a varint.
  const Bits<Lane> low_bits = splat<Lane>(repeated<uint8_t>(0x7f));
  const Bits<Lane> past_end = (bytes | low_bits) + splat<Lane>(1);
  numbers = FieldJoiner(7)(hn::AndNot(past_end, bytes & low_bits));
  return hn::Eq(past_end, splat<Lane>(0));
}

#if NARROWCAST_VBMI2
// The same for varints of any length, which take up to 80 bytes. Marks those of over 10.
HWY_INLINE Mask<uint64_t> decode_longest(const std::byte* in, const Position* ends,
                                         Bits<uint64_t>& numbers) {
  using V = Bits<uint64_t>;
  static constexpr ByteTable kOwn = make_table([](size_t byte) { return byte / 8; });
  const ByteVector indices = BytePermute(kOwn)(load_positions(ends)) - splat<uint8_t>(ends[0]) +
                             as<uint8_t>(splat<uint64_t>(0x0706050403020100));
  // Eight varints end within the input, so kSlack covers these 80 bytes, and no more.
  const __m512i more =
      _mm512_castsi128_si512(_mm_loadu_si128(reinterpret_cast<const __m128i*>(in + 64)));
  const auto fetch = [&](uint8_t skipped) NARROWCAST_INLINE_LAMBDA {
    const ByteVector places = indices + splat<uint8_t>(skipped);
    return V{_mm512_permutex2var_epi8(load<uint8_t>(in).raw, places.raw, more)};
  };
  const V bytes = fetch(0);
  const V low_bits = splat<uint64_t>(repeated<uint8_t>(0x7f));
  const V past_end = (bytes | low_bits) + splat<uint64_t>(1);
  // The ninth and tenth bytes, as in read_serially.
  const V last_two =
      hn::IfThenElseZero(hn::Eq(past_end, splat<uint64_t>(0)), hn::ShiftRight<48>(fetch(2)));
  numbers = FieldJoiner(7)(hn::AndNot(past_end, bytes & low_bits)) |
            hn::ShiftLeft<56>(last_two & (hn::ShiftRight<1>(last_two) | splat<uint64_t>(0x7f)));
  const V both_go_on = splat<uint64_t>(0x8080);
  return equal(last_two & both_go_on, both_go_on);
}
#endif

#endif

// Varints that are listed, and the room for their numbers.
struct Listed {
  const std::byte* in;
  const Position* ends;
  size_t count;
  std::byte* out;
};

// Takes varints through the narrowest lanes that hold them.
template <class Word, bool kZigzag>
class GroupReader {
 public:
  static constexpr size_t kGroup = kLanes<uint32_t>;

  HWY_INLINE GroupReader() : short_seen_(splat<uint32_t>(0)), long_seen_(splat<uint64_t>(0)) {}

  // Reads 64 varints of one byte.
  HWY_INLINE void read_bytes(const std::byte* in, std::byte* out) {
    Bits<uint32_t> seen = short_seen_;
#pragma GCC unroll 4
    for (size_t i = 0; i < 64; i += kGroup) {
#if NARROWCAST_VECTORS
      const hn::Rebind<uint8_t, Tag<uint32_t>> bytes;
      const Bits<uint32_t> numbers = hn::PromoteTo(
          Tag<uint32_t>(), hn::LoadU(bytes, reinterpret_cast<const uint8_t*>(in + i)));
#else
      const auto numbers = static_cast<uint32_t>(in[i]);
#endif
      put_short(numbers, out + i * sizeof(Word));
      seen = seen | numbers;
    }
    short_seen_ = seen;
  }

  // Leaves less than a group.
  HWY_INLINE void read_groups(Listed& listed, [[maybe_unused]] bool may_be_pairs) {
#if NARROWCAST_VECTORS
    // AVX3's shuffles reach too few positions for those.
    if (may_be_pairs && HWY_TARGET != HWY_AVX3) read_run<2>(listed, listed.count);
    read_from<4>(listed, listed.count);
#else
    read_serially(listed, listed.count);
#endif
  }

  // Without branches, since at these lengths they are hard to predict.
  HWY_INLINE void read_serially(Listed& listed, size_t count) {
    auto [start, ends, most, out] = listed;
    for (size_t i = 0; i < count; start += distance(ends[i], ends[i + 1]), ++i) {
      uint64_t bytes = 0;
      uint16_t rest = 0;
      std::memcpy(&bytes, start, sizeof bytes);
      std::memcpy(&rest, start + sizeof bytes, sizeof rest);
      const uint64_t past_end = (bytes | 0x7f7f7f7f7f7f7f7f) + 1;
      bytes &= ~past_end & 0x7f7f7f7f7f7f7f7f;
      bytes -= (bytes & 0x7f007f007f007f00) >> 1;
      bytes = (bytes & 0x00003fff00003fff) | (bytes & 0x3fff00003fff0000) >> 2;
      // The ninth byte's top bit says that there is a tenth, whose lowest bit takes its place.
      const uint64_t last_two = rest & (0 - static_cast<uint64_t>(past_end == 0));
      const uint64_t number =
          (bytes & 0x0fffffff) | bytes >> 32 << 28 | (last_two & (last_two >> 1 | 0x7f)) << 56;
      too_long_ |= last_two & last_two >> 8 & 0x80;
      serial_seen_ |= number;
      auto word = static_cast<Word>(number);
      if (kZigzag) word = static_cast<Word>(unzigzag(word));
      std::memcpy(out + i * sizeof word, &word, sizeof word);
    }
    listed = {start, ends + count, most - count, out + count * sizeof(Word)};
  }

  HWY_INLINE bool saw_too_long() const { return too_long_ != 0; }
  HWY_INLINE uint64_t seen() const {
    return serial_seen_ | or_of_lanes<uint32_t>(short_seen_) | or_of_lanes<uint64_t>(long_seen_);
  }

 private:
#if NARROWCAST_VECTORS
  // The whole groups among `count` varints, in lanes of kBytes or more.
  template <size_t kBytes>
  HWY_INLINE void read_from(Listed& listed, size_t count) {
    if constexpr (kBytes > (NARROWCAST_VBMI2 ? 16 : 8)) {
      read_serially(listed, count / kGroup * kGroup);
    } else {
      while (count >= kGroup) {
        const size_t done = read_run<kBytes>(listed, count);
        count -= done;
        if (count < kGroup) return;
        // Where these lanes fail often, trying them costs more than it saves.
        const size_t wider = done >= 4 * kGroup ? kGroup : count / kGroup * kGroup;
        read_from<2 * kBytes>(listed, wider);
        count -= wider;
      }
    }
  }

  // Reads until a varint has over kBytes, and returns how many it read. Each such loop is a
  // function of its own, so that its constants stay in registers.
  template <size_t kBytes>
  HWY_NOINLINE size_t read_run(Listed& listed, size_t count) {
    constexpr size_t kTurn = kBytes == 2 ? 2 * kGroup : kGroup;
    using Lane = std::conditional_t<kBytes <= 4, uint32_t, uint64_t>;
    Bits<Lane> seen = splat<Lane>(0);
    const std::byte* in = listed.in;
    const Position* ends = listed.ends;
    std::byte* out = listed.out;
    const Position* const last = ends + count / kTurn * kTurn;
    for (; ends != last;
         in += distance(ends[0], ends[kTurn]), ends += kTurn, out += kTurn * sizeof(Word)) {
      if constexpr (kBytes == 2) {
        Bits<uint16_t> numbers;
        if (!hn::AllFalse(Tag<uint16_t>(), decode_lanes<uint16_t>(in, ends, numbers))) break;
        const hn::Half<Tag<uint16_t>> half;
        const Bits<Lane> first = hn::PromoteTo(Tag<Lane>(), hn::LowerHalf(half, numbers));
        const Bits<Lane> second = hn::PromoteTo(Tag<Lane>(), hn::UpperHalf(half, numbers));
        seen = seen | first | second;
        put_short(first, out);
        put_short(second, out + kGroup * sizeof(Word));
      } else if constexpr (kBytes == 4) {
        Bits<Lane> numbers;
        if (any(decode_lanes<Lane>(in, ends, numbers))) break;
        seen = seen | numbers;
        put_short(numbers, out);
      } else {
        const auto decode = [&](size_t at, Bits<Lane>& numbers) NARROWCAST_INLINE_LAMBDA {
          const std::byte* const start = in + distance(ends[0], ends[at]);
#if NARROWCAST_VBMI2
          if constexpr (kBytes > 8) return decode_longest(start, ends + at, numbers);
#endif
          return decode_lanes<Lane>(start, ends + at, numbers);
        };
        Bits<Lane> first, second;
        if (any(hn::Or(decode(0, first), decode(kGroup / 2, second)))) break;
        seen = seen | first | second;
        put_long(first, second, out);
      }
    }
    if constexpr (kBytes <= 4) {
      short_seen_ = short_seen_ | seen;
    } else {
      long_seen_ = long_seen_ | seen;
    }
    const size_t done = ends - listed.ends;
    listed = {in, ends, listed.count - done, out};
    return done;
  }

  HWY_INLINE static void put_long(Bits<uint64_t> first, Bits<uint64_t> second, std::byte* out) {
    if constexpr (sizeof(Word) == 4) {
      put(hn::ConcatEven(Tag<Word>(), as<Word>(second), as<Word>(first)), out);
    } else {
      put(first, out);
      put(second, out + kVectorBytes);
    }
  }
#endif

  HWY_INLINE static void put_short(Bits<uint32_t> numbers, std::byte* out) {
    if constexpr (sizeof(Word) == 4 || !NARROWCAST_VECTORS) {
      put(numbers, out);
    } else {
#if NARROWCAST_VECTORS
      const hn::Half<Tag<uint32_t>> half;
      put(hn::PromoteTo(Tag<Word>(), hn::LowerHalf(half, numbers)), out);
      put(hn::PromoteTo(Tag<Word>(), hn::UpperHalf(half, numbers)), out + kVectorBytes);
#endif
    }
  }

  HWY_INLINE static void put(Bits<Word> numbers, std::byte* out) {
    const Bits<Word> one = splat<Word>(1);
    prefetch_output<sizeof numbers>(out);
    store(kZigzag ? numbers >> one ^ (splat<Word>(0) - (numbers & one)) : numbers, out);
  }

  Bits<uint32_t> short_seen_;
  Bits<uint64_t> long_seen_;
  uint64_t serial_seen_ = 0;
  uint64_t too_long_ = 0;
};

template <class Word, bool kZigzag>
VarintsRead read_words(const std::byte* const begin, size_t size, size_t most, std::byte* out) {
  using Reader = GroupReader<Word, kZigzag>;
  Reader reader;
  const std::byte* in = begin;
  size_t done = 0;
  while (done < most && !reader.saw_too_long()) {
    for (; most - done >= 64 && size - (in - begin) >= 64 && top_bits(in) == 0;
         in += 64, done += 64) {
      prefetch_input<64>(in, size >= kFarBytes);
      reader.read_bytes(in, out + done * sizeof(Word));
    }

    uint64_t over_two_bytes = 0;
    Position ends[1 + kChunkBytes + 64];
    ends[0] = static_cast<Position>(-1);
    Position* listed = ends + 1;
    const Position* const enough = listed + std::min(most - done, kChunkBytes);
    const size_t rest = size - (in - begin);
    for (size_t at = 0; at < std::min(rest, kChunkBytes) && listed < enough; at += 64) {
      prefetch_input<64>(in + at, size >= kFarBytes);
      uint64_t bits = ~top_bits(in + at);
      asm("" : "+r"(bits));  // or the compiler works on it in the busier mask registers
      over_two_bytes |= ~bits & ~bits >> 1;
      if (HWY_UNLIKELY(rest - at < 64)) bits &= low_mask(static_cast<int>(rest - at));
      listed = list_bits(bits, static_cast<Position>(at), listed);
    }

    const size_t count = std::min<const Position*>(listed, enough) - (ends + 1);
    Listed unread = {in, ends, count, out + done * sizeof(Word)};
    reader.read_groups(unread, over_two_bytes == 0);
    // A part of a group waits for the next chunk, unless it is the last.
    const bool is_last = unread.count == count || count == most - done || rest <= kChunkBytes;
    if (is_last) reader.read_serially(unread, unread.count);
    in = unread.in;
    done += count - unread.count;
    if (is_last) break;
  }
  return {static_cast<size_t>(in - begin), done, reader.seen(), reader.saw_too_long()};
}

}  // namespace

VarintsRead read_varints(const std::byte* in, size_t size, size_t most, const VarintRule& rule,
                         std::byte* out) {
  const auto narrow = rule.zigzag ? read_words<uint32_t, true> : read_words<uint32_t, false>;
  const auto wide = rule.zigzag ? read_words<uint64_t, true> : read_words<uint64_t, false>;
  return (rule.is_wide ? wide : narrow)(in, size, most, out);
}

size_t count_varint_ends(const std::byte* in, size_t lines) {
  size_t ends = 0;
  for (size_t line = 0; line < lines; ++line) {
    prefetch_input<kLine>(in + line * kLine, lines >= kFarBytes / kLine);
    ends += __builtin_popcountll(~top_bits(in + line * kLine));
  }
  return ends;
}

}  // namespace narrowcast::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace narrowcast::simd {

HWY_EXPORT(read_varints);
HWY_EXPORT(count_varint_ends);

VarintsRead read_varints(const std::byte* in, size_t size, size_t most, const VarintRule& rule,
                         std::byte* out) {
  return HWY_DYNAMIC_DISPATCH(read_varints)(in, size, most, rule, out);
}

size_t count_varint_ends(const std::byte* in, size_t lines) {
  return HWY_DYNAMIC_DISPATCH(count_varint_ends)(in, lines);
}

}  // namespace narrowcast::simd
#endif
