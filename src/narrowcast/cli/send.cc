// ncast send: a file's arrays through a device's decoder and encoder, and back.
#include <fmt/core.h>

#include "narrowcast/cli/packed_input.h"
#include "narrowcast/cli/report.h"
#include "narrowcast/link/device.h"
#include "narrowcast/link/fields.h"

namespace narrowcast::cli {
namespace {

// One round trip of the whole file.
struct Trip {
  JobStats stats;
  uint64_t jobs = 0;
  uint64_t container_bytes = 0;  // what the arrays would take without narrow types

  double goodput() const {
    return static_cast<double>(stats.sent.useful_bits) / stats.time.count();
  }
  double gain() const {
    return static_cast<double>(container_bytes) / static_cast<double>(stats.sent.bytes);
  }
};

uint64_t container_bytes(const Message& message) {
  uint64_t bytes = 0;
  link::for_each_array(message, [&](const std::string&, const Message& owner, const Field& field) {
    if (field.is_array()) {
      bytes += owner.size(field) * (field.format.width <= 32 ? 4 : 8);
    } else if (field.is_records()) {
      for (const RecordMember& member : record_members(*field.message)) {
        bytes += owner.size(field) * (member.field->format.width <= 32 ? 4 : 8);
      }
    } else {
      const ArrayRef values = link::ordinary_values(owner, field);
      bytes += values.count() * size_of(values.dtype);
    }
  });
  return bytes;
}

class SendCommand : public Command {
 public:
  std::vector<Argument> arguments() override {
    std::vector<Argument> arguments = {
        packed_file_argument(path_),
        {"--device", &device_name_, "cpu (the default), cuda, or cuda:N for another GPU", "NAME"}};
    schema_.declare(arguments);
    arguments.insert(
        arguments.end(),
        {{"--repeat", &repeat_, "Report the fastest of N round trips; 2 by default", "N"},
         {"--timeout", &timeout_, "Fail if one record or array takes longer", "SECONDS"},
         json_argument(json_)});
    return arguments;
  }

  void run() override {
    if (repeat_ < 1) throw UsageError("--repeat must be 1 or more");
    if (timeout_ && !(*timeout_ > 0)) throw UsageError("--timeout must be above 0");
    Device device = from_argument([&] { return Device(device_name_); });
    const PackedInput input(path_, schema_, /*recover=*/false);

    Trip fastest;
    reading(path_, [&] {
      Progress progress("sending", input.file().bytes().size() * repeat_);
      for (int round = 0; round < repeat_; ++round) {
        const Trip trip = send_file(device, input, progress);
        if (round == 0 || trip.stats.time < fastest.stats.time) fastest = trip;
      }
    });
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
      send(device, record.decode(*input.message_type()->layout),
           fmt::format("record {}", record.index), trip);
      progress.advance(bytes);
    });
    for (const InputArray& array : input.arrays()) {
      const PackedArray& values = array.checked(input.file());
      const Field field = {.name = "values",
                           .number = 1,
                           .type = FieldType::kArray,
                           .label = Label::kRepeated,
                           .format = values.format(),
                           .encoding = values.encoding()};
      const Layout one_array = {.name = "Array", .fields = {&field, 1}, .needs_finish = true};
      Message message(one_array);
      message.set_array(field, values);
      send(device, message, "the array " + array.name, trip);
      progress.advance(values.size_bytes());
    }
    return trip;
  }

  void send(Device& device, const Message& message, const std::string& name, Trip& trip) const {
    JobOptions options;
    if (timeout_) options.timeout = Seconds(*timeout_);
    Job job = device.submit(loopback(message.layout()), message, options);
    if (job.get() != message) {
      throw Error(fmt::format("{} came back changed from {}", name, device.description()));
    }
    trip.stats += job.stats();
    trip.container_bytes += container_bytes(message);
    ++trip.jobs;
  }

  void print_text(const Device& device, const Trip& trip) const {
    const JobStats& stats = trip.stats;
    std::vector<Row> rows = {
        {"device", device.description()},
        {"verified", fmt::format("{} came back equal", count_of(trip.jobs, "message"))},
        {"sent", fmt::format("{} in {}", count_of(stats.sent.values, "array value"),
                             byte_size(stats.sent.bytes))},
        {"round trip", fmt::format("{:.3f} ms (measured)", stats.time.count() * 1e3)}};
    if (stats.sent.values != 0) {
      rows.push_back({"goodput", fmt::format("{:.4g} Gbit/s", trip.goodput() / 1e9)});
      rows.push_back({"gain", fmt::format("{:.2f}x over narrow values in 32- or 64-bit containers",
                                          trip.gain())});
    }
    print_table(rows, "ll");
  }

  void print_json(const Device& device, const Trip& trip) const {
    const JobStats& stats = trip.stats;
    print(Json::object({{"file", path_},
                        {"device", device.description()},
                        {"verified", true},
                        {"messages", trip.jobs},
                        {"values", stats.sent.values},
                        {"useful_bits", stats.sent.useful_bits},
                        {"bytes_sent", stats.sent.bytes},
                        {"bytes_received", stats.received.bytes},
                        {"seconds", stats.time.count()},
                        {"goodput_bits_per_second", trip.goodput()},
                        {"goodput_gain", trip.gain()}}));
  }

  std::string path_;
  std::string device_name_ = "cpu";
  SchemaOptions schema_;
  int repeat_ = 2;
  std::optional<double> timeout_;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> make_send_command() { return std::make_unique<SendCommand>(); }

}  // namespace narrowcast::cli
