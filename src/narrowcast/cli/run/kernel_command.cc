// What ncast run does for every kernel.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <climits>

#include "narrowcast/channel/mpi/plugin.h"
#include "narrowcast/channel/threads/threads.h"
#include "narrowcast/cli/run/device_options.h"
#include "narrowcast/cli/run/files.h"
#include "narrowcast/cli/run/timing.h"
#include "narrowcast/kernels/staging.h"
#include "narrowcast/pack/file/output_file.h"
#include "narrowcast/pack/threads.h"

namespace narrowcast::cli {
namespace {

using kernels::Device;

class KernelCommand : public Command {
 public:
  explicit KernelCommand(std::unique_ptr<Kernel> kernel) : kernel_(std::move(kernel)) {}

  std::vector<Argument> arguments() override {
    std::vector<std::string> names;
    for (const InputSpec& spec : kernel_->inputs())
      names.push_back(spec.is_optional ? "[" + spec.name + "]" : spec.name);
    std::vector<Argument> arguments = {
        {"INPUT", &sources_,
         fmt::format("Files with the arrays {}, or NAME=FILE (default: a problem of its own)",
                     fmt::join(names, ", "))},
        kernel_->size_argument(size_)};
    std::ranges::move(kernel_->arguments(), std::back_inserter(arguments));
    output_.declare(arguments, kResultFormats);
    std::ranges::find(arguments, "-o,--output", &Argument::names)->required = false;
    arguments.insert(
        arguments.end(),
        {{"--store", &stores_, "The type of all large arrays, or NAME=TYPE for one (repeatable)",
          "TYPE"},
         {"--compute",
          &compute_,
          "The arithmetic (default: float32 if that holds every array)",
          "",
          false,
          {"float32", "float64"}},
         overflow_.argument(),
         threads_argument(options_.threads),
         {"--ranks", &ranks_, "Share the problem among this many ranks, on threads", "N"},
         {"--mpi", &on_mpi_, "Share it among the processes that mpirun started"}});
    device_.declare(arguments);
    arguments.push_back(json_argument(json_));
    return arguments;
  }

  void run() override {
    resolve_options();
    if (!on_mpi_) return run_as(std::nullopt);
    channel::ProcessWorld(channel::load_mpi_endpoint()).run([&](channel::Communicator world) {
      run_as(world);
    });
  }

 private:
  bool writes_results() const { return !output_.path.empty() || !output_.to.empty(); }

  void resolve_options() {
    device_.resolve(options_);
    options_.overflow = overflow_.value().value_or(Overflow::kError);
    if (!compute_.empty()) options_.compute = parse_dtype(compute_);
    if (ranks_ < 1 || ranks_ > channel::kMaxThreadRanks)
      throw UsageError(fmt::format("--ranks is from 1 to {}", channel::kMaxThreadRanks));
    if (on_mpi_ && ranks_ != 1)
      throw UsageError("with --mpi, mpirun says how many ranks there are");
    if (!sources_.empty() && !size_.empty()) throw UsageError("--size is for a run with no input");
    if (writes_results()) results_format(output_, 1);
    check_folder_of(output_.path);
    const kernels::Staging finds_the_device(options_);
  }

  // `process` is this one's rank under MPI.
  void run_as(const std::optional<channel::Communicator>& process) {
    const Storage storage(stores_);
    const Inputs given = sources_.empty() ? kernel_->own_problem(size_, options_)
                                          : read_inputs(sources_, kernel_->inputs());
    const Plan plan = kernel_->plan(given, options_);
    if (writes_results()) results_format(output_, plan.results.size());
    summary_ = {.problem = plan.problem,
                .device = options_.device,
                .ranks = process ? process->size() : ranks_};
    const Results results = time(plan, storage, given, process);
    if (process && process->rank() != 0) return;

    if (writes_results()) write_results(results, plan.results, output_);
    kernel_->finish(results);
    summary_.deviation = deviation(plan, given, results);
    print_summary(summary_, json_, is_standard_output(output_.path) ? stderr : stdout);
  }

  Results time(const Plan& plan, const Storage& storage, Inputs inputs,
               const std::optional<channel::Communicator>& process) {
    std::vector<std::string> names;
    for (const InputSpec& spec : kernel_->inputs()) {
      if (spec.is_stored && inputs.contains(spec.name)) names.push_back(spec.name);
    }
    const std::vector<std::string> stored_inputs = names;
    for (const ResultSpec& spec : plan.results) names.push_back(spec.name);
    storage.check_names(names);

    for (const std::string& name : stored_inputs) {
      inputs[name] = storage.stored(name, inputs[name], options_.overflow);
      summary_.stored.emplace_back(name, inputs[name].format());
    }
    Results results;
    for (const ResultSpec& spec : plan.results) {
      results.try_emplace(spec.name, storage.format_of(spec), spec.shape);
      summary_.stored.emplace_back(spec.name, storage.format_of(spec));
    }

    Pass pass = {inputs, results, options_, plan.steps.value_or(0), process};
    const int threads =
        std::min(options_.threads == 0 ? INT_MAX : options_.threads, available_threads());
    summary_.threads = pass.options.threads = std::max(threads / ranks_, 1);
    if (ranks_ == 1) {
      time_kernel(*kernel_, plan, pass, summary_);
    } else {
      channel::run_on_threads(ranks_, [&](channel::Communicator world) {
        time_kernel(*kernel_, plan, {inputs, results, pass.options, pass.steps, world}, summary_);
      });
    }
    return results;
  }

  // Against one rank's run on the arrays as they were given, with results at full precision.
  std::optional<Deviation> deviation(const Plan& plan, const Inputs& given,
                                     const Results& results) const {
    std::vector<kernels::Input> inputs;
    bool is_narrowed = false;
    for (const auto& [name, format] : summary_.stored) {
      if (results.contains(name)) continue;
      is_narrowed |= format != given.at(name).format();
      inputs.emplace_back(given.at(name));
    }
    // An array that is wider than the kernel's own precision raises that.
    const bool is_double = plan.full_precision.width == 64 || options_.compute == DType::kFloat64 ||
                           compute_type(kernels::Options(), inputs, {}) == DType::kFloat64 ||
                           std::ranges::any_of(plan.results, [](const auto& spec) {
                             return !holds_exactly(DType::kFloat32, spec.format);
                           });
    const DType full = is_double ? DType::kFloat64 : DType::kFloat32;
    is_narrowed |= size_of(summary_.outcome.stats.compute) < size_of(full);
    for (const auto& [name, array] : results) {
      is_narrowed |=
          array.format() != format_of(full) && array.format() != format_of(DType::kFloat64);
    }
    if (!is_narrowed) return std::nullopt;

    Results expected;
    for (const ResultSpec& spec : plan.results)
      expected.try_emplace(spec.name, format_of(full), spec.shape);
    // The model's results are the CPU's, which has them sooner.
    const kernels::Options options = {
        .device = options_.device == Device::kFlow ? Device::kCpu : options_.device,
        .compute = full,
        .threads = options_.threads};
    run_with_progress(*kernel_, {given, expected, options, plan.steps.value_or(0)},
                      "running at full precision");
    return compare(results, expected);
  }

  std::unique_ptr<Kernel> kernel_;
  std::vector<std::string> sources_;
  std::string size_;
  OutputOptions output_;
  DeviceOptions device_;
  std::vector<std::string> stores_;
  std::string compute_;
  OverflowOption overflow_;
  int ranks_ = 1;
  bool on_mpi_ = false;
  bool json_ = false;

  kernels::Options options_;
  RunSummary summary_;
};

}  // namespace

std::unique_ptr<Command> make_kernel_command(std::unique_ptr<Kernel> kernel) {
  return std::make_unique<KernelCommand>(std::move(kernel));
}

}  // namespace narrowcast::cli
