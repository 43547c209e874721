// ncast send: a file's arrays through a device's decoder and encoder, and back.
#include <fmt/format.h>

#include <bit>
#include <utility>

#include "narrowcast/cli/packed_input.h"
#include "narrowcast/cli/report.h"
#include "narrowcast/gen/rtl/model_cache.h"
#include "narrowcast/link/device.h"
#include "narrowcast/link/trip.h"

namespace narrowcast::cli {
namespace {

class SendCommand : public Command {
 public:
  std::vector<Argument> arguments() override {
    std::vector<Argument> arguments = {
        packed_file_argument(path_),
        {"--device", &device_name_,
         "cpu (the default), cuda[:N], rtl (simulated hardware), ocaccel[:PATH] or xrt:[N:]XCLBIN",
         "NAME"}};
    schema_.declare(arguments);
    arguments.insert(
        arguments.end(),
        {{"--repeat", &repeat_, "Report the fastest of N round trips; 2 by default, 1 on rtl", "N"},
         {"--timeout", &timeout_, "Fail if one record or array takes longer", "SECONDS"},
         {"--bus-bits", &bus_bits_, "The width of rtl's bus, 32 to 1024 (the default)", "N"},
         {"--trace", &trace_, "Write rtl's waveforms to this VCD file", "FILE"},
         json_argument(json_)});
    return arguments;
  }

  void run() override {
    const bool is_rtl = device_name_ == "rtl";
    const uint64_t rounds = repeat_.value_or(is_rtl ? 1 : 2);
    if (rounds < 1) throw UsageError("--repeat must be 1 or more");
    if (timeout_ && !(*timeout_ > 0)) throw UsageError("--timeout must be above 0");
    if (!is_rtl && (bus_bits_ || !trace_.empty())) {
      throw UsageError("--bus-bits and --trace need --device rtl");
    }
    if (bus_bits_ && (*bus_bits_ < 32 || *bus_bits_ > 1024 || !std::has_single_bit(*bus_bits_))) {
      throw UsageError("--bus-bits must be a power of two from 32 to 1024");
    }
    if (std::error_code missing; std::filesystem::equivalent(trace_, path_, missing) ||
                                 std::filesystem::equivalent(trace_, schema_.path, missing)) {
      throw UsageError(fmt::format("the trace would overwrite {}", trace_));
    }
    Device device = from_argument([&] { return Device(device_name_); });
    if (is_rtl) from_argument([&] { models_.emplace(); });
    const PackedInput input(path_, schema_, /*recover=*/false);

    Trip fastest;
    reading(path_, [&] {
      Progress progress("sending", input.file().bytes().size() * rounds);
      for (uint64_t round = 0; round < rounds; ++round) {
        const Trip trip = send_file(device, input, progress);
        if (round == 0 || trip.stats.time < fastest.stats.time) fastest = trip;
      }
    });
    if (fastest.dropped_bytes != 0) {
      warn(fmt::format("hardware drops unknown fields, so {} of them did not come back",
                       byte_size(fastest.dropped_bytes)));
    }
    json_ ? print_json(device, fastest) : print_text(device, fastest);
  }

 private:
  Trip send_file(Device& device, const PackedInput& input, Progress& progress) const {
    Trip trip;
    input.for_each_record([&](const FileRecord& record) {
      uint64_t bytes = record.message.size();
      for (const FileArray& array : record.arrays) {
        bytes += InputArray::of(array).checked(input.file()).size_bytes();
      }
      if (!send(device, record.decode(*input.message_type()->layout), trip)) {
        throw came_back_changed(fmt::format("record {}", record.index), device);
      }
      progress.advance(bytes);
    });
    for (const InputArray& array : input.arrays()) {
      const PackedArray& values = array.checked(input.file());
      const LoneArray lone(values);
      if (!send(device, lone.message(), trip)) {
        throw came_back_changed("the array " + array.name, device);
      }
      progress.advance(values.size_bytes());
    }
    return trip;
  }

  static Error came_back_changed(const std::string& name, const Device& device) {
    return Error(fmt::format("{} came back changed from {}", name, device.description()));
  }

  // Whether it came back equal.
  bool send(Device& device, const Input& input, Trip& trip) const {
    const Message& message = input.message();
    JobOptions options = {.trace = trace_};
    if (timeout_) options.timeout = Seconds(*timeout_);
    Accelerator accelerator = loopback(message.layout());
    if (models_) {
      HardwareDesign design = loopback_design(message);
      if (bus_bits_) design.bus_bits = static_cast<int>(*bus_bits_);
      accelerator.rtl_model = models_->get(design, !trace_.empty());
    }
    JobStats stats;
    const Message output = device.run(accelerator, input, options, &stats);
    return trip.add(message, output, stats);
  }

  void print_text(const Device& device, const Trip& trip) const {
    const JobStats& stats = trip.stats;
    std::vector<Row> rows = {
        {"device", device.description()},
        {"verified", fmt::format("{} came back equal", count_of(trip.jobs, "message"))},
        {"sent", fmt::format("{} in {}", count_of(stats.sent.values, "array value"),
                             byte_size(stats.sent.bytes))}};
    const char* const basis = models_ ? "simulated" : "measured";
    if (!models_) {
      rows.push_back({"round trip", fmt::format("{:.3f} ms (measured)", stats.time.count() * 1e3)});
    }
    if (trip.has_cycles()) {
      rows.push_back({"cycles", fmt::format("{} on a bus of {} bits ({})", stats.cycles.total,
                                            stats.bus_bits, basis)});
    }
    if (stats.sent.values != 0) {
      if (!models_) rows.push_back({"goodput", fmt::format("{:.4g} Gbit/s", trip.goodput() / 1e9)});
      rows.push_back({"gain", fmt::format("{:.2f}x over narrow values in 32- or 64-bit containers",
                                          trip.gain())});
    }
    if (stats.sent.values != 0 && trip.has_cycles()) {
      rows.push_back(
          {"per cycle", fmt::format("{:.4g} values, {:.2f}x a bus full of containers ({})",
                                    trip.per_cycle(stats.sent.values), trip.cycle_gain(), basis)});
    }
    print_table(rows, "ll");
  }

  void print_json(const Device& device, const Trip& trip) const {
    const JobStats& stats = trip.stats;
    Json::Members members = {{"file", path_},
                             {"device", device.description()},
                             {"verified", true},
                             {"simulated", models_.has_value()},
                             {"messages", trip.jobs},
                             {"values", stats.sent.values},
                             {"useful_bits", stats.sent.useful_bits},
                             {"bytes_sent", stats.sent.bytes},
                             {"bytes_received", stats.received.bytes},
                             {"goodput_gain", trip.gain()}};
    if (!models_) {
      members.insert(members.end(), {{"seconds", stats.time.count()},
                                     {"goodput_bits_per_second", trip.goodput()}});
    }
    if (trip.has_cycles()) {
      members.insert(members.end(), {{"bus_bits", stats.bus_bits},
                                     {"cycles", stats.cycles.total},
                                     {"values_per_cycle", trip.per_cycle(stats.sent.values)},
                                     {"goodput_gain_per_cycle", trip.cycle_gain()},
                                     {"unknown_bytes_dropped", trip.dropped_bytes}});
    }
    print(Json::object(members));
  }

  std::string path_;
  std::string device_name_ = "cpu";
  SchemaOptions schema_;
  std::optional<uint64_t> repeat_;
  std::optional<double> timeout_;
  std::optional<uint64_t> bus_bits_;
  std::string trace_;
  bool json_ = false;
  std::optional<ModelCache> models_;  // only for the rtl device
};

}  // namespace

std::unique_ptr<Command> make_send_command() { return std::make_unique<SendCommand>(); }

}  // namespace narrowcast::cli
