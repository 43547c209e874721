#include "hls/packers.h"

#include "arrays.nc_hls.h"
#include "nc_port.h"

namespace {

using Numbers = std::vector<double>;

template <class Value>
void add(Numbers& numbers, const Value& value) {
  numbers.push_back(value.to_double());
}
template <int W>
void add(Numbers& numbers, const ap_int<W>& value) {
  numbers.push_back(value.to_int64());
}
template <int W>
void add(Numbers& numbers, const ap_uint<W>& value) {
  numbers.push_back(value.to_uint64());
}
template <int E, nc_hls::Specials S>
void add(Numbers& numbers, const nc_hls::Float<E, 3, S>& value) {
  numbers.push_back(value.to_float());
}
template <int M>
void add(Numbers& numbers, const nc_hls::Float<8, M>& value) {
  numbers.push_back(value.to_float());
}
template <int W, int E>
void add(Numbers& numbers, const nc_hls::Posit<W, E>& value) {
  add(numbers, value.bits);
}
void add(Numbers& numbers, const nc_hls::PowerOfTwo& value) { numbers.push_back(value.to_float()); }
void add(Numbers& numbers, float value) { numbers.push_back(value); }
void add(Numbers& numbers, double value) { numbers.push_back(value); }

void add(Numbers& numbers, const probe::parts::nc_dense::Hit& hit) {
  add(numbers, hit.energy);
  add(numbers, hit.place.x);
  add(numbers, hit.place.y);
  add(numbers, hit.is_real);
}

// Notes an item's values, and returns one that is made anew from them.
template <class Value>
Value inspect(const Value& value, RoundTrip& trip) {
  add(trip.numbers, value);
  return value;
}

template <class Value, int Lanes>
nc_hls::Beat<Value, Lanes> inspect(const nc_hls::Beat<Value, Lanes>& beat, RoundTrip& trip) {
  nc_hls::Beat<Value, Lanes> again;
  again.data = -1;  // which must not reach the padding
  for (int lane = 0; lane < Lanes; ++lane) {
    if (beat.has(lane)) again.set(lane, inspect(beat.get(lane), trip));
  }
  trip.beats.push_back(beat.last ? -1 - beat.count() : beat.count());
  return again;
}

template <int N>
using Memory = std::vector<ap_uint<N>>;
template <Bus Kind>
using On = std::integral_constant<Bus, Kind>;

template <class Item>
void pass(hls::stream<Item>& from, hls::stream<Item>& to, RoundTrip& trip) {
  while (!from.empty()) to.write(inspect(from.read(), trip));
}

template <class Dense, class Item, class Word>
void through(hls::stream<Word>& words, uint64_t count, RoundTrip& trip) {
  hls::stream<Item> unpacked;
  hls::stream<Item> copied;
  Dense::unpack(words, count, unpacked);
  trip.has_leftovers = !words.empty();
  pass(unpacked, copied, trip);
  Dense::pack(copied, count, words);
  trip.has_leftovers |= !copied.empty();
}

template <class Dense, class Item, int N>
Memory<N> through(On<Bus::kStream>, const Memory<N>& in, uint64_t count, RoundTrip& trip) {
  hls::stream<ap_uint<N>> words;
  for (const ap_uint<N>& word : in) words.write(word);
  through<Dense, Item>(words, count, trip);
  Memory<N> out;
  while (!words.empty()) out.push_back(words.read());
  return out;
}

template <class Dense, class Item, int N>
Memory<N> through(On<Bus::kAxi>, const Memory<N>& in, uint64_t count, RoundTrip& trip) {
  hls::stream<nc_hls::Axi<N, 1>> words;
  nc_hls::Axi<N, 1> word;
  for (const ap_uint<N>& data : in) {
    word.data = data;
    words.write(word);
  }
  through<Dense, Item>(words, count, trip);
  Memory<N> out;
  while (!words.empty()) {
    word = words.read();
    out.push_back(word.data);
    int bytes = 0;
    for (int i = 0; i < N / 8; ++i) bytes += word.keep[i] && word.strb[i] && bytes == i;
    trip.kept.push_back(word.last ? -1 - bytes : bytes);
  }
  return out;
}

template <class Dense, class Item, int N>
Memory<N> through(On<Bus::kMemory>, const Memory<N>& in, uint64_t count, RoundTrip& trip) {
  hls::stream<Item> unpacked;
  hls::stream<Item> copied;
  Dense::unpack(in.data(), count, unpacked);
  pass(unpacked, copied, trip);
  const ap_uint<N> guard = 0x5a;
  Memory<N> out(Dense::words(count, N) + 1, guard);
  Dense::pack(copied, count, out.data());
  trip.has_leftovers = !copied.empty() || out.back() != guard;
  out.pop_back();
  return out;
}

template <class Dense, int N, int Lanes, Bus Kind>
RoundTrip run(const std::vector<uint8_t>& bytes, uint64_t count) {
  using Item = std::conditional_t<Lanes == 0, typename Dense::Value,
                                  typename Dense::template Beat<Lanes == 0 ? 1 : Lanes>>;
  Memory<N> in(bytes.size() * 8 / N, 0);
  for (size_t i = 0; i < bytes.size() * 8; ++i) in[i / N].set_bit(i % N, bytes[i / 8] >> i % 8 & 1);
  RoundTrip trip;
  const Memory<N> out = through<Dense, Item>(On<Kind>(), in, count, trip);
  trip.words.resize(out.size() * N / 8);
  for (size_t i = 0; i < out.size() * N; ++i) trip.words[i / 8] |= out[i / N].test(i % N) << i % 8;
  return trip;
}

}  // namespace

#define PACKER(field, bus_bits, lanes, bus) \
  {#field, bus_bits, lanes, Bus::bus, run<nc_dense::Arrays::field, bus_bits, lanes, Bus::bus>},

std::vector<Packer> packers() {
  return {
#include "packers.inc"
  };
}
