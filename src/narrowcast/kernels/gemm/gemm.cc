#include "narrowcast/kernels/gemm/gemm.h"

#include <fmt/format.h>

#include "narrowcast/kernels/gemm/devices.h"
#include "narrowcast/kernels/gemm/thin.h"
#include "narrowcast/kernels/gemv/vector_form.h"
#include "narrowcast/kernels/staging.h"

namespace narrowcast::kernels {
namespace {

constexpr int64_t kMostStep = 1 << 30;  // keeps every index within 64 bits

Placement as_left_operand(const Placement& at) { return at.is_vector ? at.transposed() : at; }

void refuse_flow(const Options& options) {
  if (options.device == Device::kFlow) throw Error("gemm and conv run on cpu or cuda, not on flow");
}

Stats gemm_on_device(const detail::GemmProblem& problem, const Options& options) {
  const double start = wall_seconds();
  if (options.device == Device::kCuda) {
    detail::gemm_on_cuda(problem, options);
  } else if (!detail::thin_on_cpu(problem, options) && !detail::gemv_on_cpu(problem, options)) {
    detail::gemm_on_cpu(problem, options);
  }
  return {.seconds = wall_seconds() - start};
}

Stats conv_on_device(const detail::ConvProblem& problem, const Options& options) {
  const double start = wall_seconds();
  (options.device == Device::kCuda ? detail::conv_on_cuda : detail::conv_on_cpu)(problem, options);
  return {.seconds = wall_seconds() - start};
}

// The matrix's share of its array.
double bytes_of(const Matrix& matrix) {
  const auto entries = static_cast<double>(matrix.at.rows * matrix.at.columns);
  if (entries == 0) return 0;
  return entries * stored_bytes({&matrix.values, 1}, {}) /
         static_cast<double>(matrix.values.count());
}

void count_work(Stats& stats, DType sum, uint64_t results, uint64_t depth) {
  stats.compute = sum;
  stats.points = static_cast<double>(results);
  stats.flops = 2 * stats.points * static_cast<double>(depth);
}

Matrix as_row(const Input& array) { return {array, {.rows = 1, .columns = array.count()}}; }

void check_step(std::string_view name, int64_t value, int64_t least) {
  if (value >= least && value <= kMostStep) return;
  throw Error(
      fmt::format("the {} is {}, but must be from {} to {}", name, value, least, kMostStep));
}

detail::ConvSizes conv_sizes(const Shape& images, const Shape& filters, const ConvSteps& steps) {
  const size_t rank = images.rank();
  if (rank == 2 ? filters.rank() != 2 && filters.rank() != 3
                : (rank != 3 && rank != 4) || filters.rank() != 4) {
    throw Error(fmt::format(
        "the images are {} and the filters {}, but must be [N x] C x H x W and F x C x KH x KW, "
        "or H x W and [F x] KH x KW",
        to_string(images), to_string(filters)));
  }
  detail::ConvSizes sizes{.images = rank == 4 ? images[0] : 1,
                          .channels = rank > 2 ? images[rank - 3] : 1,
                          .filters = filters.rank() > 2 ? filters[0] : 1};
  if (rank > 2 && filters[1] != sizes.channels) {
    throw Error(fmt::format("the images have {} channels, but the filters have {}", sizes.channels,
                            filters[1]));
  }
  for (const size_t axis : {0, 1}) {
    check_step("stride", steps.stride[axis], 1);
    check_step("padding", steps.padding[axis], 0);
    check_step("dilation", steps.dilation[axis], 1);
    sizes.image[axis] = images[rank - 2 + axis];
    sizes.filter[axis] = filters[filters.rank() - 2 + axis];
    const uint64_t padded = sizes.image[axis] + 2 * steps.padding[axis];
    const __int128 reach = (__int128{sizes.filter[axis]} - 1) * steps.dilation[axis] + 1;
    if (sizes.filter[axis] == 0 || reach > padded) {
      throw Error(fmt::format("a filter's {} is {}, but must be from 1 to the padded image's {}",
                              axis == 0 ? "height" : "width", reach < 0 ? 0 : reach, padded));
    }
    sizes.out[axis] = (padded - static_cast<uint64_t>(reach)) / steps.stride[axis] + 1;
  }
  return sizes;
}

}  // namespace

Shape gemm_shape(const Matrix& a, const Matrix& b) {
  const Placement left = as_left_operand(a.at);
  if (left.columns != b.at.rows) {
    throw Error(fmt::format("a is {} x {} and b is {} x {}, but a needs a column for each row of b",
                            left.rows, left.columns, b.at.rows, b.at.columns));
  }
  if (a.at.is_vector) return b.at.columns;
  return b.at.is_vector ? Shape(left.rows) : Shape{left.rows, b.at.columns};
}

Stats gemm(const Matrix& given_a, const Matrix& given_b, const OutputMatrix& given_c, Update update,
           const Options& options) {
  refuse_flow(options);
  const Matrix a(given_a.values.named("a"), as_left_operand(given_a.at));
  const Matrix b(given_b.values.named("b"), given_b.at);
  const OutputMatrix c(given_c.values.named("c"),
                       a.at.rows == 1 ? as_left_operand(given_c.at) : given_c.at);
  const Shape shape = gemm_shape(given_a, given_b);
  if (c.at.rows != a.at.rows || c.at.columns != b.at.columns) {
    const Placement& at = given_c.at;
    throw Error(fmt::format("the shape is {}, but must be {}",
                            to_string(at.is_vector ? Shape(at.rows) : Shape{at.rows, at.columns}),
                            to_string(shape)))
        .in_field("c");
  }
  const Input inputs[] = {a.values, b.values};
  check_arrays(inputs, {&c.values, 1});
  check_placement(a);
  check_placement(b);
  check_placement(c);

  const Matrix old_c(c.values.as_input(), c.at);
  const bool reads_c = old_sign(update) != 0;
  const DType sum = detail::sum_type(a, b, old_c, a.at.columns, reads_c, options);
  Staging staging(options);
  Stats stats;
  if (shape.count() > 0) {
    const bool keeps_values = reads_c || shape.count() != c.values.count();
    stats =
        gemm_on_device({{staging.read(a.values), a.at},
                        {staging.read(b.values), b.at},
                        {keeps_values ? staging.update(c.values) : staging.write(c.values), c.at},
                        update,
                        sum},
                       options);
  }
  count_work(stats, sum, shape.count(), a.at.columns);
  stats.least_bytes = bytes_of(a) + bytes_of(b) + bytes_of(old_c) * (reads_c ? 2 : 1);
  staging.finish(stats);
  return stats;
}

Shape conv_shape(const Shape& images, const Shape& filters, const ConvSteps& steps) {
  const detail::ConvSizes sizes = conv_sizes(images, filters, steps);
  const uint64_t extents[] = {sizes.images, sizes.filters, sizes.out[0], sizes.out[1]};
  return Shape(std::span(extents).last(images.rank() == 2 ? filters.rank() : images.rank()));
}

Stats conv(const Input& images, const Input& filters, const Output& out, const ConvSteps& steps,
           const Options& options) {
  refuse_flow(options);
  const Input inputs[] = {images.named("images"), filters.named("filters")};
  const Output output = out.named("out");
  const detail::ConvSizes sizes = conv_sizes(images.shape(), filters.shape(), steps);
  check_shape(output.as_input(), conv_shape(images.shape(), filters.shape(), steps));
  check_arrays(inputs, {&output, 1});

  const DType sum = detail::sum_type(as_row(inputs[1]), as_row(inputs[0]),
                                     as_row(output.as_input()), sizes.depth(), false, options);
  Staging staging(options);
  Stats stats;
  if (out.count() > 0) {
    stats = conv_on_device({staging.read(inputs[0]), staging.read(inputs[1]), staging.write(output),
                            sizes, steps, sum},
                           options);
  }
  count_work(stats, sum, out.count(), sizes.depth());
  stats.least_bytes = stored_bytes(inputs, {&output, 1});
  staging.finish(stats);
  return stats;
}

}  // namespace narrowcast::kernels
