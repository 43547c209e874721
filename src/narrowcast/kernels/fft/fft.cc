#include "narrowcast/kernels/fft/fft.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "narrowcast/kernels/fft/devices.h"
#include "narrowcast/kernels/staging.h"

namespace narrowcast::kernels {
namespace {

constexpr std::string_view kNormNames[] = {"backward", "ortho", "forward", "none"};

double scale_of(const FftKind& kind, double points) {
  if (kind.norm == FftNorm::kOrtho) return 1 / std::sqrt(points);
  return kind.norm == (kind.is_inverse ? FftNorm::kBackward : FftNorm::kForward) ? 1 / points : 1;
}

void check_shapes(const Input& x, const Shape& y) {
  if (y.rank() < 3 || y.row_length() != 2 || y[y.rank() - 3] == 0 || y[y.rank() - 2] == 0) {
    throw Error(fmt::format("the shape is {}, but must end in R x C x 2, with R and C at least 1",
                            to_string(y)))
        .in_field("y");
  }
  const Shape real(y.extents().first(y.rank() - 1));
  if (x.shape() == y || x.shape() == real) return;
  throw Error(fmt::format("the shape is {}, but must be {}, or {} if it is real",
                          to_string(x.shape()), to_string(y), to_string(real)))
      .in_field("x");
}

Stats fft_on_device(const detail::FftProblem& problem, const Options& options) try {
  if (options.device == Device::kFlow) return detail::fft_on_flow(problem, options);
  if (options.device == Device::kCpu) return detail::fft_on_cpu(problem, options);
#ifdef NARROWCAST_HAS_CUFFT
  return detail::fft_on_cuda(problem, options);
#else
  throw Error("this build has no fft2 on cuda; install cuFFT's headers and build Narrowcast again");
#endif
} catch (Error& error) {
  if (error.field().empty() && error.index()) name_array(error, problem.y);
  throw;
}

}  // namespace

FftNorm parse_fft_norm(std::string_view name) {
  const auto* const found = std::ranges::find(kNormNames, name);
  if (found != std::end(kNormNames)) return static_cast<FftNorm>(found - kNormNames);
  throw Error(fmt::format("the norm is backward, ortho, forward or none, not \"{}\"", name));
}

Stats fft2(const Input& x, const Output& y, const FftKind& kind, const Options& given_options) {
  const Input input = x.named("x");
  const Output output = y.named("y");
  check_shapes(input, y.shape());
  check_arrays({&input, 1}, {&output, 1});
  const uint64_t rows = y.shape()[y.shape().rank() - 3];
  const uint64_t columns = y.shape()[y.shape().rank() - 2];
  const uint64_t arrays = y.count() / 2 / rows / columns;
  const double points = static_cast<double>(rows) * static_cast<double>(columns);

  Options options = given_options;
  options.compute = compute_type(options, {&input, 1}, {&output, 1});
  Staging staging(options);
  Stats stats;
  if (arrays > 0) {
    const Input stacked = input.reshaped({arrays, x.count() / arrays});
    stats = fft_on_device(
        {rows, columns, kind.is_inverse, scale_of(kind, points), staging.read(stacked.named("x")),
         staging.write(output.reshaped({arrays, y.count() / arrays}))},
        options);
  }
  stats.compute = *options.compute;
  stats.points = points * static_cast<double>(arrays);
  stats.flops = 5 * std::log2(points) * stats.points;
  // The first pass writes complex numbers of the arithmetic's type, and the second reads them.
  stats.least_bytes = stored_bytes({&input, 1}, {&output, 1}) +
                      4 * stats.points * static_cast<double>(size_of(stats.compute));
  staging.finish(stats);
  return stats;
}

Format fft_result_format(const Format& x) {
  return format_of(holds_exactly(DType::kFloat32, result_format(x)) ? DType::kFloat32
                                                                    : DType::kFloat64);
}

double share_of_banks_peak(const flow::Report& report) {
  double sum = 0;
  for (const flow::PortReport& port : report.ports) sum += port.data_share;
  return report.ports.empty() ? 0 : sum / static_cast<double>(report.ports.size());
}

}  // namespace narrowcast::kernels
