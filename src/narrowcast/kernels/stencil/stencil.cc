#include "narrowcast/kernels/stencil/stencil.h"

#include <fmt/format.h>

#include <algorithm>

#include "narrowcast/number/error.h"

namespace narrowcast::kernels {
namespace {

std::vector<Input> inputs_of(const Grid& grid) {
  std::vector<Input> inputs = grid.fields;
  inputs.insert(inputs.end(), grid.pointwise.begin(), grid.pointwise.end());
  return inputs;
}

}  // namespace

Xyz Grid::extents() const {
  const Shape& shape = fields[0].shape();
  return {static_cast<int64_t>(shape[0]), static_cast<int64_t>(shape[1]),
          static_cast<int64_t>(shape[2])};
}

namespace detail {

bool is_same_array(const Input& input, const Output& output) {
  const Input written = output.as_input();
  return input.payload().data() == written.payload().data() &&
         input.first_bit() == written.first_bit() && input.format() == written.format();
}

DType check_grid(const Grid& grid, const Counts& counts, const Options& options) {
  if (grid.fields.size() != counts.fields || grid.pointwise.size() != counts.pointwise ||
      grid.outputs.size() != counts.outputs || grid.profiles.size() != counts.profiles) {
    throw Error(
        fmt::format("the stencil takes {} fields, {} pointwise inputs, {} outputs and {} profiles",
                    counts.fields, counts.pointwise, counts.outputs, counts.profiles));
  }
  const Shape& shape = grid.fields[0].shape();
  if (shape.rank() != 3) {
    throw Error(fmt::format("the shape is {}, but must have three axes", to_string(shape)))
        .in_field(grid.fields[0].name());
  }
  if (const Planes swept = grid.swept();
      swept.first > shape[0] || swept.count > shape[0] - swept.first) {
    throw Error(fmt::format("cannot sweep {} planes from number {} in a grid of {}", swept.count,
                            swept.first, shape[0]));
  }
  std::vector<Input> inputs = inputs_of(grid);
  for (const Input& input : inputs) check_shape(input, shape);
  for (const Output& output : grid.outputs) check_shape(output.as_input(), shape);
  for (const std::vector<double>& profile : grid.profiles) {
    if (profile.size() == shape[2]) continue;
    throw Error(fmt::format("a profile has {} values for {} levels", profile.size(), shape[2]));
  }
  const DType compute = compute_type(options, inputs, grid.outputs);
  const auto is_updated = [&](const Input& input) {
    return std::ranges::any_of(grid.outputs,
                               [&](const Output& output) { return is_same_array(input, output); });
  };
  inputs.erase(std::remove_if(inputs.begin() + std::ssize(grid.fields), inputs.end(), is_updated),
               inputs.end());
  check_arrays(inputs, grid.outputs);
  return compute;
}

Grid stage(const Grid& grid, Staging& staging) {
  Grid there = grid;
  for (Input& field : there.fields) field = staging.read(field);
  for (Input& input : there.pointwise) input = staging.read(input);
  for (Output& output : there.outputs)
    output = grid.only ? staging.update(output) : staging.write(output);
  return there;
}

void count_work(const Grid& grid, int flops, Stats& stats) {
  const auto [x, y, z] = grid.extents();
  const auto planes = static_cast<double>(grid.swept().count);
  stats.points = planes * static_cast<double>(y * z);
  stats.flops = stats.points * flops;
  stats.least_bytes = stored_bytes(inputs_of(grid), grid.outputs);
  if (grid.only && x != 0) stats.least_bytes *= planes / static_cast<double>(x);
}

}  // namespace detail
}  // namespace narrowcast::kernels
