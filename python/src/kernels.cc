// The calls under narrowcast.kernels.
#include <fmt/format.h>
#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>
#include <nanobind/typing.h>

#include "arguments.h"
#include "heston.h"
#include "kernel_arrays.h"
#include "narrowcast/kernels/advect/advect.h"
#include "narrowcast/kernels/ax/ax.h"
#include "narrowcast/kernels/fft/fft.h"
#include "narrowcast/kernels/gemm/gemm.h"
#include "narrowcast/kernels/tti/tti.h"

namespace narrowcast::python {
namespace {

using namespace nb::literals;
using kernels::Device;
using kernels::Input;
using kernels::Output;
using Operand = KernelArrays::Operand;
using List = nb::typed<nb::list, nb::any>;
using Dict = nb::typed<nb::dict, nb::str, nb::any>;

nb::object option(const nb::dict& options, const char* name) {
  return options.contains(name) ? nb::borrow(options[name]) : nb::none();
}

std::string text_option(const nb::dict& options, const char* name) {
  const nb::object text = option(options, name);
  return text.is_none() ? "" : std::string(text_of(text, name));
}

std::optional<Format> store_from(nb::handle store) {
  return store.is_none() ? std::nullopt : std::optional(format_from(store));
}

kernels::FlowOptions flow_options_from(const nb::dict& options) {
  kernels::FlowOptions flow = {.board = text_option(options, "board"),
                               .memory = text_option(options, "memory"),
                               .design = text_option(options, "design"),
                               .trace = text_option(options, "trace")};
  if (const nb::object clock = option(options, "clock_mhz"); !clock.is_none())
    flow.clock_mhz = static_cast<double>(nb::float_(clock));
  if (const nb::object units = option(options, "units"); !units.is_none())
    flow.units = static_cast<int>(count_of(units, "units", 1, INT_MAX));
  return flow;
}

// `given` is an Operand of narrowcast._matrices, whose array is `values`.
kernels::Matrix matrix_from(const Input& values, nb::handle given) try {
  const auto at = nb::cast<std::vector<int64_t>>(given.attr("placement"));
  const auto count = [&](size_t i) { return static_cast<uint64_t>(at.at(i)); };
  const kernels::Matrix matrix =
      at.empty() ? kernels::Matrix(values)
                 : kernels::Matrix(values, {count(0), count(1), at.at(2), at.at(3), count(4)});
  return nb::cast<bool>(given.attr("is_transposed")) && !matrix.at.is_vector ? matrix.transposed()
                                                                             : matrix;
} catch (Error& error) {
  error.in_field(values.name());
  throw;
}

// Each object makes one call, whose results come as a list.
class KernelCall {
 public:
  explicit KernelCall(const nb::dict& options)
      : arrays_(store_from(option(options, "store"))),
        device_(text_option(options, "device")),
        on_step_(option(options, "on_step")) {
    if (const nb::object compute = option(options, "compute"); !compute.is_none())
      options_.compute = parse_dtype(ValueType::from(compute).name());
    options_.overflow = overflow_from(option(options, "overflow")).value_or(Overflow::kError);
    options_.threads = threads_from(option(options, "threads"));
    options_.flow = flow_options_from(options);
    options_.on_step = [this] { after_step(); };
  }

  List ax(nb::handle u, nb::handle g, nb::handle d, nb::handle out) {
    const Operand field = arrays_.read(u, "u");
    const Input geometry = arrays_.read(g, "g").values;
    const Input derivative = arrays_.read_table(d, "d");
    const Output w = result_like(field, out, "w");
    run([&] { stats_ = kernels::ax(field.values, geometry, derivative, w, options_); });
    return arrays_.finish();
  }

  List cg(nb::handle f, nb::handle g, const kernels::Brick& brick, int iterations, nb::handle out) {
    const Operand field = arrays_.read(f, "f");
    std::optional<Input> geometry;
    if (!g.is_none()) geometry = arrays_.read(g, "g").values;
    const Output x = result_like(field, out, "x");
    kernels::Solve solve;
    run([&] { solve = kernels::cg(field.values, geometry, brick, iterations, x, options_); });
    stats_ = solve.stats;
    nb::list results = arrays_.finish();
    results.append(solve.residuals);
    return results;
  }

  List gemm(nb::handle a, nb::handle b, nb::handle out) {
    const Operand first = arrays_.read(a.attr("values"), "a");
    const Operand second = arrays_.read(b.attr("values"), "b");
    const kernels::Matrix left = matrix_from(first.values, a);
    const kernels::Matrix right = matrix_from(second.values, b);
    const Output c = product_of(first, second, kernels::gemm_shape(left, right), out, "c");
    run([&] { stats_ = kernels::gemm(left, right, c, kernels::Update::kSet, options_); });
    return arrays_.finish();
  }

  List conv(nb::handle images, nb::handle filters,
            const std::array<std::array<int64_t, 2>, 3>& pairs, nb::handle out) {
    const kernels::ConvSteps steps = {pairs[0], pairs[1], pairs[2]};
    const Operand pixels = arrays_.read(images, "images");
    const Operand taps = arrays_.read(filters, "filters");
    const Shape shape = kernels::conv_shape(pixels.values.shape(), taps.values.shape(), steps);
    const Output result = product_of(pixels, taps, shape, out, "out");
    run([&] { stats_ = kernels::conv(pixels.values, taps.values, result, steps, options_); });
    return arrays_.finish();
  }

  List advect(const List& fields, double dx, double dy, nb::handle coefficients, const List& outs) {
    const auto field = [&](size_t i, const char* name, const char* result) {
      const Operand given = arrays_.read(fields[i], name);
      return std::pair(given.values, result_like(given, outs[i], result));
    };
    kernels::Wind<Input> wind;
    kernels::Wind<Output> tendencies;
    std::tie(wind.u, tendencies.u) = field(0, "u", "su");
    std::tie(wind.v, tendencies.v) = field(1, "v", "sv");
    std::tie(wind.w, tendencies.w) = field(2, "w", "sw");
    if (fields.size() == 4) std::tie(wind.t, tendencies.t) = field(3, "t", "st");
    const Input table = arrays_.read_table(coefficients, "coefficients");
    run([&] { stats_ = kernels::advect(wind, tendencies, dx, dy, table, options_); });
    return arrays_.finish();
  }

  List fft2(nb::handle x, bool has_pairs, bool is_inverse, const std::string& norm,
            nb::handle out) {
    const Operand given = arrays_.read_real_or_complex(x, "x");
    const Shape& shape = given.values.shape();
    std::vector<uint64_t> extents(shape.extents().begin(), shape.extents().end());
    if (!has_pairs && !given.is_complex) extents.push_back(2);
    if (extents.size() < 3 || extents.back() != 2)
      throw Error(has_pairs ? "x must have a shape [..., R, C, 2]"
                            : "x must have two axes or more");
    // As in NumPy, an ordinary array of integers gives complex128.
    const Format& format = given.values.format();
    const Format usual = format.is_linear() && !given.is_packed
                             ? format_of(DType::kFloat64)
                             : kernels::fft_result_format(format);
    const kernels::FftKind kind = {is_inverse, kernels::parse_fft_norm(norm)};
    const Output y = arrays_.write_complex(given, Shape(extents), usual, out, "y");
    run([&] { stats_ = kernels::fft2(given.values, y, kind, options_); });
    return arrays_.finish();
  }

  List tti(nb::handle state, nb::handle medium, const kernels::Spacing& spacing, double dt,
           int64_t steps, nb::handle out) {
    const Operand before = arrays_.read(state, "state");
    const Input constants = arrays_.read(medium, "medium").values;
    const Output after =
        arrays_.write(before, kernels::updated_format(before.values.format()), out, "out");
    const bool is_one_type = after.format() == before.values.format();
    const bool is_in_place =
        is_one_type && after.payload().data() == before.values.payload().data();
    const bool on_gpu = before.gpu || involves_gpu(out, nb::none());
    if (on_gpu && !is_one_type) throw Error("on a GPU the state keeps its type; pack it first");
    if (!is_in_place) kernels::check_arrays({{before.values, constants}}, {&after, 1});
    run([&] {
      if (!is_in_place && on_gpu) gpu::copy(before.values.payload(), after.payload());
      if (!is_in_place && !on_gpu)
        copy_values(before.values, after.named("state"), options_.overflow);
      stats_ = kernels::tti(after, constants, spacing, dt, steps, options_);
    });
    return arrays_.finish();
  }

  double largest_tti_step(nb::handle medium, const kernels::Spacing& spacing) {
    const Input constants = arrays_.read(medium, "medium").values;
    double bound = 0;
    run([&] { bound = kernels::largest_tti_step(constants, spacing, options_); });
    return bound;
  }

  std::vector<std::array<double, 2>> heston(const Dict& given) {
    const kernels::HestonProblem problem = heston_problem_from(given);
    kernels::HestonResult result;
    run([&] { result = kernels::heston(problem, options_); });
    stats_ = result.stats;
    return estimates_of(result);
  }

  Dict stats() const {
    nb::dict stats;
    stats["device"] = std::string(to_string(options_.device));
    stats["compute"] = std::string(to_string(stats_.compute));
    stats["points"] = stats_.points;
    stats["flops"] = stats_.flops;
    stats["least_bytes"] = stats_.least_bytes;
    stats["seconds"] = stats_.seconds;
    stats["copy_seconds"] = stats_.copy_seconds;
    stats["report"] = stats_.report ? std::optional(to_json(*stats_.report)) : std::nullopt;
    stats["report_text"] = stats_.report ? std::optional(to_string(*stats_.report)) : std::nullopt;
    return stats;
  }

 private:
  Output result_like(const Operand& like, nb::handle out, const char* name) {
    return arrays_.write(like, kernels::result_format(like.values.format()), out, name);
  }

  // On the GPU if either operand is, and packed only if its type was named.
  Output product_of(const Operand& a, const Operand& b, const Shape& shape, nb::handle out,
                    const char* name) {
    return arrays_.write({.gpu = arrays_.gpu()}, shape,
                         kernels::product_format(a.values, b.values, options_), out, name);
  }

  void run(const std::function<void()>& work) {
    const std::optional<int> gpu = arrays_.gpu();
    options_.device = gpu ? Device::kCuda : Device::kCpu;
    if (!device_.empty()) options_.device = kernels::parse_device(device_);
    if (gpu && options_.device != Device::kCuda)
      throw Error(fmt::format("an array is on a GPU, where {} cannot reach it", device_));
    const ReleaseGil release;
    gpu ? gpu::run_on(*gpu, work) : work();
  }

  void after_step() {
    ++steps_;
    if (on_step_.is_none()) return;
    const nb::gil_scoped_acquire acquire;
    on_step_(steps_);
  }

  KernelArrays arrays_;
  std::string device_;
  nb::object on_step_;
  kernels::Options options_;
  kernels::Stats stats_;
  uint64_t steps_ = 0;
};

}  // namespace

void bind_kernels(nb::module_& module) {
  nb::class_<KernelCall>(module, "_KernelCall")
      .def(nb::init<const Dict&>())
      .def("ax", &KernelCall::ax, "u"_a, "g"_a, "d"_a, "out"_a.none())
      .def("cg", &KernelCall::cg, "f"_a, "g"_a.none(), "brick"_a, "iterations"_a, "out"_a.none())
      .def("gemm", &KernelCall::gemm, "a"_a, "b"_a, "out"_a.none())
      .def("conv", &KernelCall::conv, "images"_a, "filters"_a, "steps"_a, "out"_a.none())
      .def("advect", &KernelCall::advect)
      .def("fft2", &KernelCall::fft2, "x"_a, "has_pairs"_a, "is_inverse"_a, "norm"_a,
           "out"_a.none())
      .def("tti", &KernelCall::tti, "state"_a, "medium"_a, "spacing"_a, "dt"_a, "steps"_a,
           "out"_a.none())
      .def("largest_tti_step", &KernelCall::largest_tti_step)
      .def("heston", &KernelCall::heston)
      .def("stats", &KernelCall::stats);
  module.def("_gll_basis", [](int n) {
    const kernels::Basis basis = kernels::gll_basis(n);
    return std::vector{basis.nodes, basis.weights, basis.derivative};
  });
}

}  // namespace narrowcast::python
