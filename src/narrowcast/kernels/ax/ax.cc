#include "narrowcast/kernels/ax/ax.h"

#include <fmt/format.h>

#include "narrowcast/kernels/ax/devices.h"
#include "narrowcast/kernels/staging.h"

namespace narrowcast::kernels {
namespace {

Stats ax_on_device(const detail::AxProblem& problem, const Options& options) {
  if (options.device == Device::kFlow) return detail::ax_on_flow(problem, options);
  if (options.device == Device::kCuda) return detail::ax_on_cuda(problem, options);
  return detail::ax_on_cpu(problem, options);
}

}  // namespace

int detail::points_along_edge(const Input& array) {
  const Shape& shape = array.shape();
  if (shape.rank() == 4 && shape[1] == shape[2] && shape[1] == shape[3] &&
      shape[1] >= kLeastPoints && shape[1] <= kMostPoints) {
    return static_cast<int>(shape[1]);
  }
  throw Error(fmt::format("the shape is {}, but must be E x n x n x n with n from {} to {}",
                          to_string(shape), kLeastPoints, kMostPoints))
      .in_field(array.name());
}

Stats ax(const Input& u, const Input& g, const Input& d, const Output& w,
         const Options& given_options) {
  const Input inputs[] = {u.named("u"), g.named("g"), d.named("d")};
  const Output output = w.named("w");
  const int n = detail::points_along_edge(inputs[0]);
  const uint64_t elements = u.shape()[0];
  const uint64_t edge = n;
  check_shape(inputs[1], {elements, edge, edge, edge, 6});
  check_shape(inputs[2], {edge, edge});
  check_shape(output.as_input(), u.shape());
  check_arrays(inputs, {&output, 1});

  // d is rounded to the arithmetic's type, and has no say in it.
  const std::span<const Input> fields(inputs, 2);
  Options options = given_options;
  options.compute = compute_type(options, fields, {&output, 1});
  Staging staging(options);
  Stats stats;
  if (elements > 0) {
    stats = ax_on_device({n, elements, staging.read(inputs[0]), staging.read(inputs[1]),
                          on_host(d.named("d")).unpack<double>(), staging.write(output)},
                         options);
  }
  stats.compute = *options.compute;
  stats.points = static_cast<double>(u.count());
  stats.flops = stats.points * (12 * n + 11);
  stats.least_bytes = stored_bytes(fields, {&output, 1});
  staging.finish(stats);
  return stats;
}

}  // namespace narrowcast::kernels
