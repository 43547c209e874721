// PHRYCTORIA's experiments on generated hardware, simulated with a bus of 1024 bits and a memory
// latency of 100 cycles, beside a raw burst copy through the same unit.
//
//   rtl_bench FIGURES.csv [native] [widths] [table] [fifo]
#include <fmt/os.h>

#include <cmath>
#include <cstring>
#include <random>
#include <set>

#include "../race.h"
#include "narrowcast/link/fields.h"
#include "narrowcast/link/parts.h"
#include "narrowcast/link/rtl/simulation.h"
#include "narrowcast/pack/varint.h"
#include "narrowcast/schema/schema.h"
#include "narrowcast/wire/hardware/design.h"
#include "narrowcast/wire/record.h"

namespace narrowcast::bench {
namespace {

using Buffer = std::vector<std::byte>;
using Draw = std::function<uint64_t()>;

constexpr double kMiB = 1 << 20;
constexpr uint64_t kReplays = 128;  // as replayer.sv has it

std::mt19937_64 random_bits;

class Model {
 public:
  explicit Model(const std::string& name) : simulation_(BUILD_DIR "/" + name + ".so") {}

  hardware::RawResult run(Bytes input) {
    hardware::RawResult result = simulation_.run(input, {.capacity = 64 << 20});
    require(result.status == hardware::Status::kOk, describe(result.status));
    return result;
  }

 private:
  rtl::Simulation simulation_;
};

CycleCounts copy_cycles(size_t bytes) {
  static Model copy("raw_copy");
  return copy.run(Buffer(bytes)).cycles;
}

// One direction of one field.
struct Transfer {
  double values;
  double bytes;
  double cycles;
  double raw_bytes_a_cycle;  // of the copy of 1 MiB, in this direction

  double bus_use() const { return bytes / cycles / raw_bytes_a_cycle; }
  // Against a raw copy of the same values in `bits` each.
  double gain(int bits) const { return values * bits / 8 / cycles / raw_bytes_a_cycle; }
};

Message message_of(const Layout& layout, const Field& field, const std::vector<uint64_t>& codes) {
  Message message(layout);
  link::store_array(message, field.name,
                    PackedArray::from_codes(codes, link::ArrayType(field).format,
                                            field.is_array() ? field.encoding : Encoding::kDense));
  return message;
}

// About 1 MiB of `field` into a replayer, and out of it.
std::pair<Transfer, Transfer> time_field(Model& model, const Layout& layout, const Field& field,
                                         const Draw& draw) {
  static const CycleCounts copy = copy_cycles(1 << 20);
  const HardwareField planned = hardware_fields(layout, {})[&field - layout.fields.data()];
  std::vector<uint64_t> sample;
  double bytes = 0;
  while (bytes < kMiB / kReplays || sample.size() % planned.values.lanes != 0) {
    sample.push_back(draw());
    bytes +=
        planned.is_varint ? static_cast<double>(varint_size(sample.back())) : planned.width / 8.0;
  }
  std::vector<uint64_t> all;
  for (uint64_t round = 0; round < kReplays; ++round)
    all.insert(all.end(), sample.begin(), sample.end());
  const Message whole = message_of(layout, field, all);

  const hardware::RawResult out = model.run(encode(message_of(layout, field, sample)));
  require(decode(layout, out.output) == whole, std::string(field.name));
  const CycleCounts in = model.run(encode(whole)).cycles;
  const auto transfer = [&](uint64_t cycles, uint64_t copy_cycles) {
    return Transfer{static_cast<double>(all.size()), bytes * kReplays, static_cast<double>(cycles),
                    kMiB / copy_cycles};
  };
  return {transfer(in.total, copy.input_end),
          transfer(out.cycles.total - out.cycles.input_end, copy.total - copy.output_start)};
}

std::string percent(double share) {
  return fmt::format("{:.2f}% (99){}", 100 * share, share < 0.99 ? " MISS" : "");
}

class Experiments {
 public:
  explicit Experiments(const std::string& figures) : figures_(fmt::output_file(figures)) {
    figures_.print("experiment,series,x,y\n");
  }

  void native() {
    fmt::print(
        "\nNative types: payload bytes a cycle, as a share of the raw copy's\n{:<12}{:<20}{}\n", "",
        "in", "out");
    const Schema schema = Schema::load(SOURCE_DIR "/native.proto");
    const Layout& top = schema.layout("Top");
    Model model("native");
    for (const Field& field : top.fields) {
      const uint64_t mask = link::ArrayType(field).format.code_mask();
      const auto [in, out] = time_field(model, top, field, [&] { return random_bits() & mask; });
      fmt::print("{:<12}{:<20}{}\n", field.name.substr(3), percent(in.bus_use()),
                 percent(out.bus_use()));
      note("native", "in", field.name.substr(3), 100 * in.bus_use());
      note("native", "out", field.name.substr(3), 100 * out.bus_use());
    }
  }

  void widths() {
    fmt::print("\nThe width sweep, on uniform values. Gains are the slower direction's.\n");
    fmt::print("{:>2}  {:<18}{:<18}{:>8}  {:<18}{:<18}{:>7}{:>7}{:>8}\n", "W", "dense in",
               "dense out", "values", "gain, C = 32", "gain, C = 64", "varint", "B/c in",
               "B/c out");
    for (int first = 1; first <= 64; first += 8) {
      const std::string name = fmt::format("widths_{}", first);
      const Schema schema = Schema::load(BUILD_DIR "/" + name + ".proto");
      Model model(name);
      for (const Field& field : schema.layout("Top").fields)
        one_width(model, schema.layout("Top"), field);
    }
    const std::pair<const char*, Draw> mixes[] = {
        {"every length alike", [] { return random_bits() >> 7 * (random_bits() % 10); }},
        {"1 byte, 1% of 10", [] { return random_bits() >> (random_bits() % 100 == 0 ? 0 : 57); }},
        {"1 or 10 bytes", [] { return random_bits() >> 57 * (random_bits() % 2); }}};
    for (const auto& [name, draw] : mixes) {
      const auto [in, out] = time_varints(draw);
      fmt::print("varints of {}: {:.1f} bytes a cycle in, {:.1f} out (120)\n", name,
                 in.bytes / in.cycles, out.bytes / out.cycles);
    }
  }

  // The rows are generated: the ARC set's licence is unclear.
  void table() {
    constexpr size_t kRows = 7787, kNameBytes = 32, kQuestionBytes = 1000;
    const Schema schema = Schema::load(SOURCE_DIR "/table.proto");
    Message rows(schema.layout("Rows")), records(schema.layout("Records")),
        columns(schema.layout("Columns"));
    std::vector<Message> numbers(kRows, Message(schema.layout("Numbers")));
    std::vector<size_t> lengths;
    std::string text;
    std::lognormal_distribution<double> question_length(std::log(200), 0.5);
    for (Message& own : numbers) {
      Message& row = rows.add_message(rows.field("rows"));
      for (const Field& field : own.layout().fields) {
        own.set_code(field, (random_bits() & field.format.code_mask()) >> random_bits() % 6);
        row.set_code(row.field(field.name), own.code(field));
      }
      const std::string name(12 + random_bits() % 13, 'n');
      const std::string question(std::min<size_t>(kQuestionBytes, question_length(random_bits)),
                                 'q');
      row.set_text(row.field("name"), name);
      row.set_text(row.field("question"), question);
      records.add_text(records.field("names"), name);
      records.add_text(records.field("questions"), question);
      lengths.insert(lengths.end(), {name.size(), question.size()});
      text += name + question;
    }
    for (Message* message : {&records, &columns}) {
      message->set_records(message->field("numbers"),
                           pack_records(numbers[0].layout(), numbers, kRows));
    }
    columns.set_values(columns.field("lengths"), lengths);
    columns.set_text(columns.field("text"), text);

    const double fixed = kRows * (10 * sizeof(int32_t) + kNameBytes + kQuestionBytes);
    const double padding = kRows * (kNameBytes + kQuestionBytes) - text.size();
    const auto fixed_cycles = static_cast<double>(copy_cycles(static_cast<size_t>(fixed)).total);
    fmt::print(
        "\nA table of {} rows, there and back, against structs of ten int32 and two padded "
        "strings:\n"
        "{:.0f} bytes in {:.0f} cycles. Dropping the strings' padding alone gains {:.2f}x.\n",
        kRows, fixed, fixed_cycles, fixed / (fixed - padding));
    fmt::print("{:<10}{:>9}{:>7}{:>9}{:>7}  {}\n", "", "bytes", "gain", "cycles", "gain",
               "padding's share of the bytes saved");
    for (const Message* message : {&rows, &records, &columns}) {
      const std::string name(message->layout().name);
      const Buffer bytes = encode(*message);
      const hardware::RawResult result = Model("table_" + name).run(bytes);
      require(decode(message->layout(), result.output) == *message, name);
      fmt::print("{:<10}{:>9}{:>6.2f}x{:>9}{:>6.2f}x  {:.1f}%\n", name, bytes.size(),
                 fixed / bytes.size(), result.cycles.total, fixed_cycles / result.cycles.total,
                 100 * padding / (fixed - bytes.size()));
      note("table", "bytes", name, fixed / bytes.size());
      note("table", "cycles", name, fixed_cycles / result.cycles.total);
    }
  }

  void fifo() {
    fmt::print("\nAn accelerator with II = 2, which can take 64 bytes a cycle\n");
    const Schema schema = Schema::load(SOURCE_DIR "/unbuffered.proto");
    Message message(schema.layout("Top"));
    message.set_text(message.field("data"), std::string(1 << 20, 'x'));
    for (const std::string name : {"with", "without"}) {
      const hardware::RawResult result = Model(name + "_fifo").run(encode(message));
      require(decode(message.layout(), result.output) == message, name);
      fmt::print("{:<8}the reader's FIFO: {:.1f} bytes a cycle\n", name,
                 kMiB / result.cycles.input_end);
      note("fifo", "in", name, kMiB / result.cycles.input_end);
    }
  }

 private:
  template <class X>
  void note(std::string_view experiment, std::string_view series, const X& x, double y) {
    figures_.print("{},{},{},{}\n", experiment, series, x, y);
  }

  static std::pair<Transfer, Transfer> time_varints(const Draw& draw) {
    static const Schema schema = Schema::load(SOURCE_DIR "/varints.proto");
    static Model model("varints");
    return time_field(model, schema.layout("Top"), schema.layout("Top").fields[0], draw);
  }

  void one_width(Model& model, const Layout& top, const Field& field) {
    const int width = field.format.width;
    const Draw draw = [&] { return random_bits() & low_mask(width); };
    const auto [in, out] = time_field(model, top, field, draw);
    const auto [varint_in, varint_out] = time_varints(draw);
    const double gain = std::min(in.gain(32), out.gain(32));
    const double varint_gain = std::min(varint_in.gain(32), varint_out.gain(32));
    fmt::print("{:>2}  {:<18}{:<18}{:>8.1f}  {:<18}{:<18}{:>6.2f}x{:>7.1f}{:>8.1f}\n", width,
               percent(in.bus_use()), percent(out.bus_use()),
               std::min(in.values / in.cycles, out.values / out.cycles),
               width <= 32 ? versus(gain, 0.97 * 32 / width) : "",
               versus(2 * gain, 0.97 * 64 / width), varint_gain, varint_in.bytes / varint_in.cycles,
               varint_out.bytes / varint_out.cycles);
    std::fflush(stdout);
    note("widths", "dense", width, gain);
    note("widths", "varint", width, varint_gain);
  }

  fmt::ostream figures_;
};

}  // namespace
}  // namespace narrowcast::bench

int main(int argc, char** argv) try {
  if (argc < 2)
    throw std::runtime_error("usage: rtl_bench FIGURES.csv [native] [widths] [table] [fifo]");
  narrowcast::bench::Experiments experiments(argv[1]);
  const std::set<std::string> parts(argv + 2, argv + argc);
  fmt::print("Simulated: 1024 bits, a latency of 100 cycles, fields of 1 MiB\n");
  if (parts.empty() || parts.contains("native")) experiments.native();
  if (parts.empty() || parts.contains("widths")) experiments.widths();
  if (parts.empty() || parts.contains("table")) experiments.table();
  if (parts.empty() || parts.contains("fifo")) experiments.fifo();
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 1;
}
