// Packs and unpacks a bare dense payload, in which value i starts at bit i * W.
#ifndef NC_HLS_DENSE_H
#define NC_HLS_DENSE_H

#include "nc_beat.h"
#include "nc_float.h"

// After ours, which set AP_INT_MAX_W.
#include <hls_stream.h>

#include <type_traits>

namespace nc_hls {
namespace detail {

// A carrier tells how a stream's item holds bits. In make(), the first `used` of them count.

// A bus word with side channels: ap_axiu<N, 0, 0, 0>.
template <class Word>
struct WordCarrier {
  static constexpr int kBits = decltype(Word::data)::width;
  static constexpr bool kMarksEmpty = false;

  static ap_uint<kBits> bits_of(const Word& word) { return word.data; }

  static Word make(const ap_uint<kBits>& bits, int used, bool is_last) {
#pragma HLS INLINE
    Word word;
    word.data = bits;
    word.keep = 0;
    for (int byte = 0; byte < kBits / 8; ++byte) {
#pragma HLS UNROLL
      word.keep[byte] = 8 * byte < used;
    }
    word.strb = word.keep;
    word.last = is_last;
    return word;
  }
};

template <class Value>
struct ValueCarrier {
  using Lane = Value;
  static constexpr int kBits = Code<Value>::kWidth;
  static constexpr bool kMarksEmpty = false;

  static ap_uint<kBits> bits_of(const Value& value) { return Code<Value>::encode(value); }
  static Value make(const ap_uint<kBits>& bits, int, bool) { return Code<Value>::decode(bits); }
};

template <int N>
struct WordCarrier<ap_uint<N>> : ValueCarrier<ap_uint<N>> {};

template <class Value, int Lanes>
struct ValueCarrier<Beat<Value, Lanes>> {
  using Lane = Value;
  static constexpr int kBits = Beat<Value, Lanes>::kDataBits;
  static constexpr bool kMarksEmpty = true;  // no values are still a packet, of one beat

  static ap_uint<kBits> bits_of(const Beat<Value, Lanes>& beat) { return beat.data; }

  static Beat<Value, Lanes> make(const ap_uint<kBits>& bits, int used, bool is_last) {
#pragma HLS INLINE
    Beat<Value, Lanes> beat;
    beat.data = bits;
    for (int lane = 0; lane < Lanes; ++lane) {
#pragma HLS UNROLL
      beat.mask[lane] = lane * Code<Value>::kWidth < used;
    }
    beat.last = is_last;
    return beat;
  }
};

constexpr int gcd(int a, int b) { return b == 0 ? a : gcd(b, a % b); }

// Moves `bits` bits from items of one width to items of another, and pads the last with zeros.
// Each cycle moves an item of the narrower side. The one variable shift is outside the recurrence.
template <class From, class To, class In, class Out>
void regroup(hls::stream<In>& in, uint64_t bits, hls::stream<Out>& out) {
  constexpr int kStep = gcd(From::kBits, To::kBits);
  constexpr int kInSteps = From::kBits / kStep;
  constexpr int kOutSteps = To::kBits / kStep;
  constexpr int kBufferBits = From::kBits + To::kBits - kStep;
  static_assert(kBufferBits <= AP_INT_MAX_W,
                "include Narrowcast's headers before ap_int.h, define AP_INT_MAX_W as 4096, or "
                "take fewer lanes");

  ap_uint<kBufferBits> buffer = 0;
  int held = 0;  // in steps
  uint64_t unread = bits;
  uint64_t unwritten = bits;
  bool must_read = bits != 0 || From::kMarksEmpty;
  bool must_write = bits != 0 || To::kMarksEmpty;
  while (must_read || must_write) {
#pragma HLS PIPELINE II = 1
    if (must_read && held < kOutSteps) {
      const ap_uint<kBufferBits> item = From::bits_of(in.read());
      buffer |= item << held * kStep;
      held += kInSteps;
      must_read = unread > From::kBits;
      unread -= From::kBits;
    }
    if (must_write && (held >= kOutSteps || !must_read)) {
      must_write = unwritten > To::kBits;
      const int used = must_write ? int{To::kBits} : static_cast<int>(unwritten);
      const ap_uint<To::kBits> padding = ap_uint<To::kBits>(-1) << used;
      const ap_uint<To::kBits> item = buffer;
      out.write(To::make(item & ~padding, used, !must_write));
      buffer >>= int{To::kBits};
      held -= kOutSteps;
      unwritten -= To::kBits;
    }
  }
}

}  // namespace detail

// A Word is ap_uint<N>, or in a stream ap_axiu<N, 0, 0, 0>. An Item is a Value or a Beat of them.
// Every beat but the last is full, and a count of 0 has one beat.
template <class DenseValue>
struct Dense {
  using Value = DenseValue;
  template <int Lanes>
  using Beat = nc_hls::Beat<Value, Lanes>;

  static constexpr uint64_t bits(uint64_t count) { return count * Code<Value>::kWidth; }
  static constexpr uint64_t bytes(uint64_t count) { return (bits(count) + 7) / 8; }
  static constexpr uint64_t words(uint64_t count, int bus_bits) {
    return (bits(count) + bus_bits - 1) / bus_bits;
  }

  template <class Word, class Item>
  static void unpack(hls::stream<Word>& in, uint64_t count, hls::stream<Item>& out) {
    detail::regroup<detail::WordCarrier<Word>, Carrier<Item>>(in, bits(count), out);
  }

  template <class Item, class Word>
  static void pack(hls::stream<Item>& in, uint64_t count, hls::stream<Word>& out) {
    detail::regroup<Carrier<Item>, detail::WordCarrier<Word>>(in, bits(count), out);
  }

  // These two touch words(count, N) whole words.
  template <int N, class Item>
  static void unpack(const ap_uint<N>* memory, uint64_t count, hls::stream<Item>& out) {
#pragma HLS DATAFLOW
    hls::stream<ap_uint<N>> loaded;
    load(memory, count, loaded);
    unpack(loaded, count, out);
  }

  template <class Item, int N>
  static void pack(hls::stream<Item>& in, uint64_t count, ap_uint<N>* memory) {
#pragma HLS DATAFLOW
    hls::stream<ap_uint<N>> packed;
    pack(in, count, packed);
    store(packed, count, memory);
  }

 private:
  template <class Item>
  struct Carrier : detail::ValueCarrier<Item> {
    static_assert(std::is_same<typename detail::ValueCarrier<Item>::Lane, Value>::value,
                  "the stream must be of this array's Value, or of its Beat<Lanes>");
  };

  // Memory has loops of its own, since an access under a condition makes no burst.
  template <int N>
  static void load(const ap_uint<N>* memory, uint64_t count, hls::stream<ap_uint<N>>& out) {
    for (uint64_t i = 0; i < words(count, N); ++i) {
#pragma HLS PIPELINE II = 1
      out.write(memory[i]);
    }
  }

  template <int N>
  static void store(hls::stream<ap_uint<N>>& in, uint64_t count, ap_uint<N>* memory) {
    for (uint64_t i = 0; i < words(count, N); ++i) {
#pragma HLS PIPELINE II = 1
      memory[i] = in.read();
    }
  }
};

}  // namespace nc_hls

#endif
