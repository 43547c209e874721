// Checks max_error: one launch finds the worst error, and if it is too large another finds where.
#include "narrowcast/pack/cuda/kernels/launch.cuh"
#include "narrowcast/pack/lanes/reference.h"

namespace narrowcast::cuda::detail {
namespace {

struct ErrorArguments {
  PackJob job;
  Route there;
  Route back;
  double max_error;
  unsigned long long* worst;  // errors are not negative, so their bits order as they do
  Status status;
  bool reports;
};

// As in Loss. Integers that doubles cannot tell apart are subtracted in two parts.
__device__ double distance(const Exact& before, const Exact& after) {
  const double a = to_double(before);
  const double b = to_double(after);
  if (!isfinite(a) || !isfinite(b)) return a == b || (isnan(a) && isnan(b)) ? 0 : INFINITY;
  if (bit_length(before.magnitude) <= 53) return fabs(a - b);
  const auto part = [](Exact value, uint64_t mask) {
    value.magnitude &= mask;
    return to_double(value);
  };
  constexpr uint64_t kLow = low_mask(11);
  return fabs(part(before, ~kLow) - part(after, ~kLow) + (part(before, kLow) - part(after, kLow)));
}

// Converts each value again, so that it serves both encodings. Threads stride through the array.
__global__ void __launch_bounds__(kThreads) find_worst_error(const ErrorArguments arguments) {
  const PackJob& job = arguments.job;
  const Route& there = arguments.there;
  double worst = arguments.reports ? bits_as<double>(*arguments.worst) : arguments.max_error;
  if (arguments.reports && worst == 0) return;
  for (uint64_t i = blockIdx.x * kThreads + threadIdx.x; i < job.packed.count();
       i += gridDim.x * kThreads) {
    const BlockScale block = scale_at(job.packed, job.packed.format(), i);
    const Exact value = decode(
        there.from, read_code(static_cast<const std::byte*>(job.values), 0, i, there.from.width));
    const Exact result = source_value(arguments.back, target_code(there, value, block).code, block);
    const double error = distance(value, result);
    if (arguments.reports && error == worst) {
      return report(arguments.status, {.problem = Problem::kInexact,
                                       .index = i,
                                       .format = job.packed.format(),
                                       .value = value,
                                       .result = to_double(result),
                                       .error = error,
                                       .max_error = arguments.max_error});
    }
    worst = fmax(worst, error);
  }
  if (!arguments.reports && worst > arguments.max_error) {
    atomicMax(arguments.worst, bits_as<unsigned long long>(worst));
  }
}

}  // namespace

void check_max_error(const PackJob& job, double max_error, const Call& call) {
  constexpr uint64_t kMostThreadBlocks = 4096;
  constexpr std::string_view kOperation = "checking max_error";
  unsigned long long* worst = &call.workspace->worst_error;
  check(cudaMemsetAsync(worst, 0, sizeof *worst, call.stream), kOperation);
  const Route back = unpack_route(job.packed.format(), DType::kFloat64, Overflow::kNative);
  for (const bool reports : {false, true}) {
    launch(find_worst_error, std::min(divide_up(job.packed.count(), kThreads), kMostThreadBlocks),
           ErrorArguments{job, job.route(), back, max_error, worst, call.status, reports}, call,
           kOperation);
  }
}

}  // namespace narrowcast::cuda::detail
