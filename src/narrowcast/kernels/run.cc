#include "narrowcast/kernels/run.h"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>

#include "narrowcast/number/error.h"
#include "narrowcast/pack/threads.h"

namespace narrowcast::kernels {
namespace {

constexpr std::string_view kDeviceNames[] = {"cpu", "cuda", "flow"};

bool fits_float32(const Format& format) {
  if (format.is_scaled() && format.scale_type == ScaleType::kFloat64) return false;
  return holds_exactly(DType::kFloat32, format);
}

}  // namespace

Device parse_device(std::string_view name) {
  const auto* const found = std::ranges::find(kDeviceNames, name);
  if (found != std::end(kDeviceNames)) return static_cast<Device>(found - kDeviceNames);
  throw Error(fmt::format("kernels run on cpu, cuda or flow, not on \"{}\"", name));
}

std::string_view to_string(Device device) { return kDeviceNames[static_cast<int>(device)]; }

Stats& Stats::operator+=(const Stats& later) {
  compute = later.compute;
  points += later.points;
  flops += later.flops;
  least_bytes += later.least_bytes;
  seconds += later.seconds;
  copy_seconds += later.copy_seconds;
  if (later.report) report = later.report;
  return *this;
}

DType compute_type(const Options& options, std::span<const Input> inputs,
                   std::span<const Output> outputs) {
  if (options.compute) {
    if (*options.compute == DType::kFloat32 || *options.compute == DType::kFloat64)
      return *options.compute;
    throw Error(fmt::format("kernels compute in float32 or float64, not in {}",
                            to_string(*options.compute)));
  }
  const auto fits = [](const auto& array) { return fits_float32(array.format()); };
  return std::ranges::all_of(inputs, fits) && std::ranges::all_of(outputs, fits) ? DType::kFloat32
                                                                                 : DType::kFloat64;
}

double stored_bytes(std::span<const Input> inputs, std::span<const Output> outputs) {
  double bytes = 0;
  for (const Input& input : inputs) bytes += static_cast<double>(input.size_bytes());
  for (const Output& output : outputs) bytes += dense_bytes(output.count(), output.format().width);
  return bytes;
}

int threads_worth(double work, double least_of_thread) {
  const double worth = work / least_of_thread;
  return worth < 2 ? 1 : static_cast<int>(std::min<double>(worth, available_threads()));
}

double wall_seconds() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

void refuse_cuda() {
  throw Error("this build has no cuda device; build Narrowcast again with nvcc on PATH");
}

}  // namespace narrowcast::kernels
