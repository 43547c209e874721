// Devices and jobs. The package's Python half runs each Task on a thread of its own, so all waiting
// here is on that thread and without the GIL, and no destructor has anything to wait for.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <mutex>

#include "arguments.h"
#include "dicts.h"
#include "draft.h"
#include "kernel.h"
#include "narrowcast/gen/rtl/model_cache.h"
#include "narrowcast/link/device.h"
#include "narrowcast/link/trip.h"
#include "packed_array.h"

namespace narrowcast::python {
namespace {

using namespace nb::literals;

struct OpenDevice {
  explicit OpenDevice(const std::string& name) : device(name), is_simulated(name == "rtl") {}

  std::optional<Device> device;  // until it is closed
  bool is_simulated;
  std::optional<ModelCache> models;
};

// `settings` is the _Settings of the package's Python half.
JobOptions job_options(nb::handle settings) {
  JobOptions options = {.threads = threads_from(settings.attr("threads")),
                        .trace = nb::cast<nb::bytes>(settings.attr("trace")).c_str()};
  if (const nb::object timeout = settings.attr("timeout"); !timeout.is_none()) {
    options.timeout = Seconds(nb::cast<double>(nb::float_(timeout)));
  }
  if (const nb::object values = settings.attr("chunk_values"); !values.is_none()) {
    options.chunk_values = count_of(values, "chunk_values", 1, kMaxCount);
  }
  return options;
}

Cut cut_from(nb::handle name) {
  const std::string_view text = text_of(name, "cut");
  if (text == "none") return Cut::kNone;
  if (text == "rows") return Cut::kRows;
  if (text == "each_array") return Cut::kEachArray;
  throw Error("cut must be 'none', 'rows' or 'each_array', not '" + std::string(text) + "'");
}

Accelerator accelerator_from(nb::handle source) {
  const nb::object schema = source.attr("schema");
  auto& loaded = nb::cast<LoadedSchema&>(schema);
  Accelerator accelerator = {.input = &loaded.layout(source.attr("input")),
                             .cut = cut_from(source.attr("cut"))};
  if (const nb::object output = source.attr("output"); !output.is_none()) {
    accelerator.output = &loaded.layout(output);
  }
  for (const nb::handle path : source.attr("uncut")) {
    accelerator.uncut.emplace_back(text_of(path, "each of uncut"));
  }
  if (!source.attr("cpu").is_none()) {
    accelerator.cpu = python_kernel(nb::object(source.attr("_call")), schema, accelerator.output,
                                    accelerator.uncut);
  }
  accelerator.rtl_model = nb::cast<nb::bytes>(source.attr("_model_path")).c_str();
  if (const nb::object cycles = source.attr("stall_cycles"); !cycles.is_none()) {
    accelerator.stall_cycles = count_of(cycles, "stall_cycles", 0, UINT32_MAX);
  }
  return accelerator;
}

nb::dict figures_of(const Trip& trip) {
  const JobStats& stats = trip.stats;
  const CycleCounts& cycles = stats.cycles;
  const auto traffic = [](const Traffic& way) {
    return nb::make_tuple(way.values, way.useful_bits, way.bytes);
  };
  nb::dict figures;
  figures["sent"] = traffic(stats.sent);
  figures["received"] = traffic(stats.received);
  figures["chunks"] = stats.chunks;
  figures["seconds"] = stats.time.count();
  figures["bus_bits"] = stats.bus_bits;
  figures["cycles"] =
      nb::make_tuple(cycles.total, cycles.input_end, cycles.output_start, cycles.input_starved,
                     cycles.input_blocked, cycles.output_starved, cycles.output_blocked);
  figures["container_bytes"] = trip.container_bytes;
  figures["dropped_bytes"] = trip.dropped_bytes;
  return figures;
}

// What one call of Device.submit or Device.send has to do. It holds all that its jobs refer to.
class Task {
 public:
  explicit Task(nb::handle settings) : options_(job_options(settings)) {}

  void set_job(nb::handle accelerator, nb::handle fields, bool packed) {
    accelerator_ = accelerator_from(accelerator);
    packed_ = packed;
    set_input(accelerator.attr("schema"), *accelerator_->input, fields);
  }

  void set_message(nb::handle schema, nb::handle type, nb::handle fields) {
    set_input(schema, nb::cast<LoadedSchema&>(schema).layout(type), fields);
  }

  void add_array(const std::string& name, const Packed& array) {
    arrays_.emplace_back(name, array.array());
  }

  // The output's fields, or None for a round trip.
  nb::object run(OpenDevice& device, int bus_bits) try {
    std::optional<Message> output;
    {
      const nb::gil_scoped_release release;
      if (accelerator_) {
        output = execute(device, *accelerator_, *input_);
        trip_.stats = job_->stats();
      } else if (input_) {
        loop_back(device, input_->to_message(), "the message", bus_bits);
      }
      for (const auto& [name, array] : arrays_) {
        loop_back(device, LoneArray(array).message(), "the array " + name, bus_bits);
      }
    }
    if (!output) return nb::none();
    return dict_of(nb::cast<LoadedSchema&>(schema_), *output, {.packed = packed_});
  } catch (const TimeoutError& error) {
    PyErr_SetString(package_attr("_errors", "JobTimeoutError").ptr(), error.what());
    throw nb::python_error();
  }

  // From any thread, without the GIL.
  void cancel() {
    const std::lock_guard lock(mutex_);
    is_cancelled_ = true;
    if (job_) job_->cancel();
  }

  const Trip& trip() const { return trip_; }

 private:
  void set_input(nb::handle schema, const Layout& layout, nb::handle fields) {
    schema_ = nb::borrow(schema);
    const EncodeOptions options = {.threads = options_.threads};
    draft_.emplace(nb::cast<LoadedSchema&>(schema), layout, fields, options, Draft::Use::kJob);
    input_.emplace(std::move(draft_->message()));
    for (size_t i = 0; i < draft_->lent().size(); ++i) {
      input_->set(draft_->paths()[i], draft_->lent()[i].values);
    }
  }

  Message execute(OpenDevice& device, const Accelerator& accelerator, const Input& input) {
    {
      const std::lock_guard lock(mutex_);
      if (is_cancelled_) throw Error("the job was cancelled");
      job_ = device.device.value().submit(accelerator, input, options_);
    }
    return job_->get();
  }

  void loop_back(OpenDevice& device, const Message& message, const std::string& name,
                 int bus_bits) {
    Accelerator accelerator = loopback(message.layout());
    if (device.is_simulated) {
      if (!device.models) device.models.emplace();
      HardwareDesign design = loopback_design(message);
      design.bus_bits = bus_bits;
      accelerator.rtl_model = device.models->get(design, !options_.trace.empty());
    }
    const Message output = execute(device, accelerator, message);
    if (trip_.add(message, output, job_->stats())) return;
    throw Error(name + " came back changed from " + device.device.value().description());
  }

  JobOptions options_;
  nb::object schema_;
  std::optional<Draft> draft_;
  std::optional<Input> input_;
  std::optional<Accelerator> accelerator_;  // none: the loopback
  bool packed_ = false;
  std::vector<std::pair<std::string, PackedArray>> arrays_;
  Trip trip_;

  std::mutex mutex_;
  bool is_cancelled_ = false;
  std::optional<Job> job_;
};

}  // namespace

void bind_jobs(nb::module_& module) {
  using WithoutGil = nb::call_guard<nb::gil_scoped_release>;
  nb::class_<OpenDevice>(module, "_OpenDevice")
      .def(nb::init<const std::string&>(), WithoutGil())
      .def_ro("is_simulated", &OpenDevice::is_simulated)
      .def("description", [](const OpenDevice& open) { return open.device.value().description(); })
      .def("close", [](OpenDevice& open) { open.device.reset(); }, WithoutGil());

  nb::class_<Task>(module, "_Task")
      .def(nb::init<nb::handle>())
      .def("set_job", &Task::set_job)
      .def("set_message", &Task::set_message)
      .def("add_array", &Task::add_array)
      .def("run", &Task::run,
           nb::sig("def run(self, device: _OpenDevice, bus_bits: int, /) -> typing.Any"))
      .def("cancel", &Task::cancel, WithoutGil())
      .def(
          "figures", [](const Task& task) { return figures_of(task.trip()); },
          nb::sig("def figures(self) -> dict[str, typing.Any]"));
}

}  // namespace narrowcast::python
