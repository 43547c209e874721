// Reads varints. The input advances by a fixed stride, whatever it holds, so that no block waits
// for the one before: each decodes the varints that start within it, and looks ahead for their
// ends.
#include "narrowcast/pack/simd/targets.h"
// Compiles this file once for each target.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "narrowcast/pack/simd/read_varints.cc"
#include <hwy/foreach_target.h>

#include "narrowcast/pack/simd/bytes-inl.h"
#include "narrowcast/pack/varint.h"

HWY_BEFORE_NAMESPACE();
namespace narrowcast::simd::HWY_NAMESPACE {
namespace {

// Of 64 bytes, which leaves room for the end of a varint that fits a 64-bit lane.
constexpr size_t kStride = 56;

#if NARROWCAST_VECTORS

template <class V>
HWY_INLINE V undo_zigzag(V numbers) {
  using T = LaneOf<V>;
  return hn::ShiftRight<1>(numbers) ^ (splat<T>(0) - (numbers & splat<T>(1)));
}

// The bytes that one permute reaches, and where varints start among them.
#if NARROWCAST_VBMI2
struct Group {
  static constexpr size_t kBytes = kStride;

  HWY_INLINE Group(const std::byte* in, uint64_t starts)
      : bytes(load<uint8_t>(in)),
        positions{_mm512_maskz_compress_epi8(starts, load<uint8_t>(kIota.data()).raw)} {}

  HWY_INLINE static ByteVector look_up(ByteVector table, ByteVector indices) {
    return BytePermute(indices)(table);
  }

  static constexpr ByteTable kIota = make_table([](size_t byte) { return byte; });
  ByteVector bytes, positions;
};
#else
struct Group {
  static constexpr size_t kBytes = 8;

  HWY_INLINE Group(const std::byte* in, uint64_t starts)
      : bytes(hn::LoadDup128(Tag<uint8_t>(), reinterpret_cast<const uint8_t*>(in))),
        positions(as<uint8_t>(splat<uint64_t>(kSetBitPositions[starts]))) {}

  HWY_INLINE static ByteVector look_up(ByteVector table, ByteVector indices) {
    return hn::TableLookupBytes(table, indices);
  }

  ByteVector bytes, positions;
};
#endif

// Decodes varints that each fit a lane of Lane, into integers of Word.
template <class Lane, class Word, bool kZigzag>
class LaneReader {
 public:
  using V = Bits<Lane>;

  HWY_INLINE LaneReader() : seen_(splat<Lane>(0)) {}

  HWY_INLINE void read_block(const std::byte* in, uint64_t starts, std::byte* out) {
#pragma GCC unroll 7
    for (size_t at = 0; at < kStride; at += Group::kBytes) {
      const uint64_t own_starts = starts >> at & low_mask(Group::kBytes);
      const size_t count = __builtin_popcountll(own_starts);
      const Group group(in + at, own_starts);
      ByteVector turn = load<uint8_t>(kLaneOfByte.data());
      size_t done = 0;
      do {
        emit(decode(group, turn), out + done * sizeof(Word));
        turn = turn + splat<uint8_t>(kLanes<Lane>);
        done += kLanes<Lane>;
      } while (kLanes<Lane> < Group::kBytes && done < count);
      out += count * sizeof(Word);
    }
  }

  // Every byte is a varint.
  HWY_INLINE void read_bytes(const std::byte* in, std::byte* out) {
    for (size_t i = 0; i < kStride; i += kLanes<Lane>) {
      const hn::Rebind<uint8_t, Tag<Lane>> bytes;
      emit(hn::PromoteTo(Tag<Lane>(), hn::LoadU(bytes, reinterpret_cast<const uint8_t*>(in + i))),
           out + i * sizeof(Word));
    }
  }

  HWY_INLINE uint64_t seen() const { return or_of_lanes<Lane>(seen_); }

 private:
  static constexpr ByteTable kLaneOfByte = make_table([](size_t i) { return i / sizeof(Lane); });

  // Lanes past the last start decode the group's first bytes: a varint's tail, no greater than it.
  HWY_INLINE static V decode(const Group& group, ByteVector turn) {
    const ByteVector within = as<uint8_t>(splat<Lane>(0x0706050403020100));
    const V bytes =
        as<Lane>(Group::look_up(group.bytes, Group::look_up(group.positions, turn) + within));
    // With all else set, adding 1 carries up to the first byte that ends a varint.
    const V low_bits = splat<Lane>(repeated<uint8_t>(0x7f));
    const V past_end = (bytes | low_bits) + splat<Lane>(1);
    return join_septets(hn::AndNot(past_end, bytes & low_bits));
  }

  HWY_INLINE void emit(V numbers, std::byte* out) {
    seen_ = seen_ | numbers;
    if constexpr (sizeof(Lane) == sizeof(Word)) {
      put(numbers, out);
    } else if constexpr (sizeof(Lane) < sizeof(Word)) {
      const hn::Half<Tag<Lane>> half;
      put(hn::PromoteTo(Tag<Word>(), hn::LowerHalf(half, numbers)), out);
      put(hn::PromoteTo(Tag<Word>(), hn::UpperHalf(half, numbers)), out + kVectorBytes);
    } else {
      put(hn::ConcatEven(Tag<Word>(), as<Word>(numbers), as<Word>(numbers)), out);
    }
  }

  HWY_INLINE static void put(Bits<Word> numbers, std::byte* out) {
    store(kZigzag ? undo_zigzag(numbers) : numbers, out);
  }

  V seen_;
};

#else

HWY_INLINE uint64_t top_bits(const std::byte* in) {
  uint64_t bits = 0;
  for (size_t i = 0; i < 64; ++i) bits |= static_cast<uint64_t>(in[i] >> 7) << i;
  return bits;
}

#endif

template <class Word, bool kZigzag>
HWY_INLINE void read_serially(const std::byte* in, uint64_t starts, std::byte* out,
                              VarintsRead& result) {
  for (; starts != 0; starts &= starts - 1, out += sizeof(Word)) {
    const std::byte* const start = in + std::countr_zero(starts);
    uint64_t bytes = 0;
    std::memcpy(&bytes, start, sizeof bytes);
    const uint64_t past_end = (bytes | 0x7f7f7f7f7f7f7f7f) + 1;
    bytes &= ~past_end & 0x7f7f7f7f7f7f7f7f;
    bytes -= (bytes & 0x7f007f007f007f00) >> 1;
    bytes = (bytes & 0x00003fff00003fff) | (bytes & 0x3fff00003fff0000) >> 2;
    const uint64_t ninth = past_end == 0 ? static_cast<uint64_t>(start[8]) : 0;
    const uint64_t tenth = ninth >= 0x80 ? static_cast<uint64_t>(start[9]) : 0;
    const uint64_t number =
        (bytes & 0x0fffffff) | bytes >> 32 << 28 | (ninth & 0x7f) << 56 | tenth << 63;
    result.too_long |= tenth >= 0x80;
    result.seen |= number;
    auto word = static_cast<Word>(number);
    if (kZigzag) word = static_cast<Word>(unzigzag(word));
    std::memcpy(out, &word, sizeof word);
  }
}

template <class Word, bool kZigzag>
VarintsRead read_words(const std::byte* in, size_t size, size_t most, std::byte* out) {
#if NARROWCAST_VECTORS
  LaneReader<uint32_t, Word, kZigzag> short_reader;
  LaneReader<uint64_t, Word, kZigzag> long_reader;
#endif
  VarintsRead result;
  size_t at = 0;
  size_t count = 0;
  uint64_t starts = 0;
  for (uint64_t starts_here = 1; at < size && count < most; at += kStride) {
    prefetch_ahead<kLine>(in + at);
    const uint64_t more = top_bits(in + at);
    starts = (~more << 1 | starts_here) & low_mask(kStride);
    if (HWY_UNLIKELY(size - at < kStride)) starts &= low_mask(static_cast<int>(size - at));
    starts_here = ~more >> (kStride - 1) & 1;
    std::byte* const here = out + count * sizeof(Word);
    count += __builtin_popcountll(starts);
#if NARROWCAST_VECTORS
    const uint64_t over_two = more & more >> 1;
    const uint64_t over_four = over_two & over_two >> 2;
    if (more == 0 && starts == low_mask(kStride)) {
      short_reader.read_bytes(in + at, here);
    } else if (HWY_LIKELY((over_four & starts) == 0)) {
      short_reader.read_block(in + at, starts, here);
    } else if ((over_four & over_four >> 4 & starts) == 0) {
      long_reader.read_block(in + at, starts, here);
    } else {
      read_serially<Word, kZigzag>(in + at, starts, here, result);
    }
#else
    read_serially<Word, kZigzag>(in + at, starts, here, result);
#endif
  }
#if NARROWCAST_VECTORS
  result.seen |= short_reader.seen() | long_reader.seen();
#endif
  // The last block may hold more than was asked for. Find the last varint that was, and its end.
  for (; count > most; --count) starts ^= std::bit_floor(starts);
  result.count = count;
  if (starts == 0) {
    result.bytes = at < size ? at : size;
  } else {
    result.bytes = at - kStride + bit_length(starts);
  }
  for (size_t i = 1; i < kMaxVarintBytes && in[result.bytes - 1] >= std::byte{0x80}; ++i) {
    ++result.bytes;
  }
  return result;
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
    prefetch_ahead<kLine>(in + line * kLine);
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
