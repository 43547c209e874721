// What `ncast run` needs to know of a kernel. Files, storage, timing and reports are alike for all.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "narrowcast/channel/communicator.h"
#include "narrowcast/cli/command.h"
#include "narrowcast/kernels/run.h"

namespace narrowcast::cli {

using Inputs = std::map<std::string, PackedArray>;
using Results = std::map<std::string, kernels::Array>;

struct InputSpec {
  std::string name;  // in lower case
  bool is_optional = false;
  bool is_stored = true;        // --store leaves small tables alone
  bool may_be_complex = false;  // it then has a last axis of 2
};

struct ResultSpec {
  std::string name;
  Shape shape;
  Format format;  // unless --store names one
  bool is_complex = false;
};

struct Plan {
  std::string problem;  // in words
  std::vector<ResultSpec> results;
  Format full_precision = format_of(DType::kFloat64);
  std::optional<uint64_t> steps;  // none if the kernel is one pass, which is then repeated
};

// One call. Across ranks each has the whole inputs, and rank 0 gets the results.
struct Pass {
  const Inputs& inputs;
  const Results& results;
  kernels::Options options;
  uint64_t steps = 0;
  std::optional<channel::Communicator> world;

  kernels::Input input(const std::string& name) const { return inputs.at(name); }
  std::optional<kernels::Input> optional_input(const std::string& name) const {
    return inputs.contains(name) ? std::optional(input(name)) : std::nullopt;
  }
};

struct Outcome {
  kernels::Stats stats;  // this rank's
  std::vector<std::pair<std::string, double>> findings;
};

class Kernel {
 public:
  virtual ~Kernel() = default;

  virtual std::vector<InputSpec> inputs() const = 0;
  // Beside those that all kernels have.
  virtual std::vector<Argument> arguments() = 0;
  virtual Argument size_argument(std::string& size) const = 0;

  // Of its usual size, if `size` is empty.
  virtual Inputs own_problem(const std::string& size, const kernels::Options& options) = 0;
  virtual Plan plan(const Inputs& inputs, const kernels::Options& options) = 0;
  virtual Outcome run(const Pass& pass) const = 0;
  // Writes any files of its own.
  virtual void finish(const Results& /*results*/) const {}
};

std::unique_ptr<Command> make_kernel_command(std::unique_ptr<Kernel> kernel);

// One file each.
std::unique_ptr<Command> make_heston_command();
std::unique_ptr<Kernel> make_ax();
std::unique_ptr<Kernel> make_cg();
std::unique_ptr<Kernel> make_gemm();
std::unique_ptr<Kernel> make_conv();
std::unique_ptr<Kernel> make_advect();
std::unique_ptr<Kernel> make_fft2();
std::unique_ptr<Kernel> make_tti();

}  // namespace narrowcast::cli
