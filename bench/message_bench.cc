// Generated messages beside libprotobuf's, on one thread. Libprotobuf gets its best settings:
// classes made for speed and built with -O3, messages and buffers reused, no check for required
// fields, and the two calls that write straight into an array.
#include <cstring>
#include <random>

#include "messages.nc.h"
#include "messages.pb.h"
#include "narrow_message.nc.h"
#include "narrowcast/pack/simd_target.h"
#include "race.h"
#include "stock.h"

namespace narrowcast::bench {
namespace {

namespace ours = ::bench::nc;
namespace theirs = ::bench;

// Makes the compiler finish all its writes to memory.
void keep(const void* result) { asm volatile("" : : "r"(result) : "memory"); }

ours::Reading random_reading(std::mt19937_64& random) {
  const char* const units[] = {"mV", "pascal", "kelvin", "metres/second"};
  const auto up_to_bits = [&](int bits) { return 1 + (random() >> (64 - bits) >> random() % 8); };
  return {.time = 1'700'000'000'000 + random() % 1'000'000,
          .sensor = static_cast<uint32_t>(up_to_bits(12)),
          .channel = static_cast<int32_t>(up_to_bits(6)),
          .change = static_cast<int32_t>(up_to_bits(10)) - 100,
          .total = static_cast<int64_t>(up_to_bits(24)),
          .valid = true,
          .value = static_cast<float>(up_to_bits(20)) / 7,
          .position = static_cast<double>(up_to_bits(40)) / 7,
          .checksum = static_cast<uint32_t>(random()),
          .unit = units[random() % 4]};
}

// With few distinct messages the processor learns every branch; with many it cannot.
void ten_fields(size_t distinct) {
  constexpr size_t kBatch = 4096;
  std::mt19937_64 random(1);
  std::vector<ours::Reading> readings;
  std::vector<theirs::Reading> stock_readings(distinct);
  std::vector<Buffer> encoded;
  Buffer out(256);
  for (theirs::Reading& stock : stock_readings) {
    const ours::Reading& reading = readings.emplace_back(random_reading(random));
    const Buffer& bytes = encoded.emplace_back(encode(reading));
    require(stock_decode(bytes, stock) && stock.time() == reading.time &&
                stock_encode(stock, out) == bytes.size() &&
                std::memcmp(out.data(), bytes.data(), bytes.size()) == 0 &&
                decode<ours::Reading>(bytes) == reading &&
                view<ours::Reading>(bytes).unit == stock.unit(),
            "a 10-field message");
  }

  ours::Reading reading;
  View<ours::Reading> seen;
  theirs::Reading stock;
  const auto batch = [&](auto step) -> std::function<void()> {
    return [&, step] {
      for (size_t i = 0; i < kBatch; ++i) {
        step(i & (distinct - 1));
        keep(&out), keep(&reading), keep(&seen), keep(&stock);
      }
    };
  };
  const std::vector<double> seconds =
      race({batch([&](size_t i) { stock_encode(stock_readings[i], out); }),
            batch([&](size_t i) { encode_into(readings[i], out); }),
            batch([&](size_t i) { stock_decode(encoded[i], stock); }),
            batch([&](size_t i) { decode_into(encoded[i], reading); }),
            batch([&](size_t i) { decode_into(encoded[i], seen); })},
           31);
  const auto row = [&](const char* job, double stock_seconds, double our_seconds) {
    fmt::print("{:<8} {:>8} {:>11.1f} {:>10.1f}  {}\n", job, distinct, stock_seconds / kBatch * 1e9,
               our_seconds / kBatch * 1e9, versus(stock_seconds / our_seconds, 2));
  };
  row("encode", seconds[0], seconds[1]);
  row("decode", seconds[2], seconds[3]);
  row("view", seconds[2], seconds[4]);
}

// From the caller's two arrays to bytes, and back to two arrays.
void arrays(size_t count) {
  std::mt19937_64 random(2);
  std::vector<uint32_t> heights(count);
  std::vector<float> gains(count);
  for (uint32_t& height : heights) height = random() % 2048;
  for (float& gain : gains) gain = static_cast<float>(random() % 256) / 16;

  theirs::Ordinary stock;
  stock.set_name("tile");
  stock.mutable_heights()->Add(heights.begin(), heights.end());
  stock.mutable_gains()->Add(gains.begin(), gains.end());
  const Writer<ours::Ordinary> ordinary{"tile", heights, gains};
  const Writer<ours::Narrow> narrow{"tile", heights, gains};
  const Buffer ordinary_bytes = encode(ordinary);
  const Buffer narrow_bytes = encode(narrow);
  Buffer out(ordinary_bytes.size());
  require(stock_encode(stock, out) == out.size() && out == ordinary_bytes, "ordinary arrays");

  std::vector<uint32_t> heights_read(count);
  std::vector<float> gains_read(count);
  const auto read_ordinary = [&] {
    const auto message = view<ours::Ordinary>(ordinary_bytes);
    message.heights.unpack(heights_read);
    message.gains.unpack(gains_read);
  };
  const auto read_narrow = [&] {
    const auto message = view<ours::Narrow>(narrow_bytes);
    message.heights.unpack(heights_read, {.threads = 1});
    message.gains.unpack(gains_read, {.threads = 1});
  };
  for (const std::function<void()>& read : {std::function<void()>(read_ordinary), {read_narrow}}) {
    heights_read.assign(count, 0);
    gains_read.assign(count, 0);
    read();
    require(heights_read == heights && gains_read == gains, "arrays read back");
  }

  theirs::Ordinary stock_read;
  const std::vector<double> seconds =
      race({[&] { stock_encode(stock, out); }, [&] { encode_into(ordinary, out); },
            [&] { encode_into(narrow, out, {.threads = 1}); },
            [&] { stock_decode(ordinary_bytes, stock_read); }, read_ordinary, read_narrow});
  const auto row = [&](const char* fields, size_t size, size_t contender) {
    fmt::print("{:<8} {:>8} {:>11} {:>10} {:>10}\n", fields, count, size,
               versus(seconds[0] / seconds[contender], 0),
               versus(seconds[3] / seconds[3 + contender], 0));
  };
  row("ordinary", ordinary_bytes.size(), 1);
  row("narrow", narrow_bytes.size(), 2);
}

// The columns of a table of hits.
struct HitTable {
  explicit HitTable(size_t count)
      : channel(count), energy(count), x(count), y(count), is_real(count), time(count) {}
  bool operator==(const HitTable&) const = default;

  template <class Kind>
  std::vector<Kind> columns(bool is_long) {
    if (!is_long)
      return {{"channel", channel}, {"energy", energy}, {"x", x}, {"y", y}, {"is_real", is_real}};
    return {{"hit.channel", channel}, {"hit.energy", energy}, {"hit.x", x}, {"hit.y", y},
            {"hit.is_real", is_real}, {"time", time}};
  }

  std::vector<uint32_t> channel;
  std::vector<float> energy;
  std::vector<int32_t> x, y;
  std::vector<uint8_t> is_real;
  std::vector<uint64_t> time;
};

HitTable random_hits(size_t count, bool is_long, theirs::Hits& stock) {
  std::mt19937_64 random(3);
  HitTable table(count);
  for (size_t i = 0; i < count; ++i) {
    theirs::Hit& hit = *stock.add_hits();
    hit.set_channel(table.channel[i] = random() % 2048);
    hit.set_energy(table.energy[i] = static_cast<float>(random() % 65536) / 256);
    hit.set_x(table.x[i] = static_cast<int32_t>(random() % 4096) - 2048);
    hit.set_y(table.y[i] = static_cast<int32_t>(random() % 4096) - 2048);
    hit.set_is_real((table.is_real[i] = random() % 2) != 0);
    if (is_long) hit.set_time(table.time[i] = random() >> 24);
  }
  return table;
}

// From the caller's columns or structs to bytes, and back. Libprotobuf starts and ends with its own
// objects, and is spared copying the caller's data into them.
template <class Hit>
void records(size_t count, RecordsSource<Hit> Writer<ours::DenseHits>::* written,
             RecordsView<Hit> View<ours::DenseHits>::* seen) {
  constexpr bool kIsLong = std::same_as<Hit, ours::LongHit>;
  theirs::Hits stock;
  HitTable table = random_hits(count, kIsLong, stock);
  Buffer stock_bytes(stock.ByteSizeLong());
  stock_encode(stock, stock_bytes);

  Writer<ours::DenseHits> from_columns;
  from_columns.*written = table.columns<Column>(kIsLong);
  const Buffer bytes = encode(from_columns);
  HitTable table_read(count);
  const std::vector<MutableColumn> room = table_read.columns<MutableColumn>(kIsLong);
  std::vector<Hit> structs(count);
  const auto read_columns = [&] {
    (view<ours::DenseHits>(bytes).*seen).unpack_columns(room, {.threads = 1});
  };
  const auto read_structs = [&] { (view<ours::DenseHits>(bytes).*seen).read(structs, 1); };
  read_columns();
  read_structs();
  Writer<ours::DenseHits> from_structs;
  from_structs.*written = structs;
  require(table_read == table && encode(from_structs) == bytes, "records read back");

  Buffer out(stock_bytes.size());
  theirs::Hits stock_read;
  const std::vector<double> seconds = race(
      {[&] { stock_encode(stock, out); }, [&] { encode_into(from_columns, out, {.threads = 1}); },
       [&] { encode_into(from_structs, out, {.threads = 1}); },
       [&] { stock_decode(stock_bytes, stock_read); }, read_columns, read_structs});
  const auto each = [count](double total) { return total / static_cast<double>(count); };
  for (const size_t contender : {1, 2}) {
    fmt::print("{:<8} {:>4} {:>8} {:>8} {:>9.2f} {:>8} {:>9.2f} {:>8}\n",
               contender == 1 ? "columns" : "structs", record_width(layout_of<Hit>()), count,
               versus(each(stock_bytes.size()) / each(bytes.size()), 0),
               each(seconds[contender]) * 1e9, versus(seconds[0] / seconds[contender], 0),
               each(seconds[3 + contender]) * 1e9, versus(seconds[3] / seconds[3 + contender], 0));
  }
}

void records(size_t count) {
  using Written = Writer<ours::DenseHits>;
  using Seen = View<ours::DenseHits>;
  records(count, &Written::short_hits, &Seen::short_hits);
  records(count, &Written::long_hits, &Seen::long_hits);
}

}  // namespace
}  // namespace narrowcast::bench

int main() try {
  using namespace narrowcast::bench;
  fmt::print("A message of 10 fields, ns each\n{:<8} {:>8} {:>11} {:>10}\n", "", "distinct",
             "libprotobuf", "narrowcast");
  for (const size_t distinct : {1, 64, 4096}) ten_fields(distinct);
  fmt::print("\nA message of two arrays, against libprotobuf's ordinary one ({})\n",
             narrowcast::simd_target());
  fmt::print("{:<8} {:>8} {:>11} {:>10} {:>10}\n", "", "values", "bytes", "encode", "decode");
  for (const size_t count : {1 << 14, 1 << 23}) arrays(count);
  fmt::print("\nDense records, against libprotobuf's repeated message; ns for each record\n");
  fmt::print("{:<8} {:>4} {:>8} {:>8} {:>9} {:>8} {:>9} {:>8}\n", "", "bits", "records", "smaller",
             "encode ns", "faster", "decode ns", "faster");
  for (const size_t count : {1 << 12, 1 << 21}) records(count);
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 1;
}
