// Sends real terrain, 11 bits to a height, through a filter on a device, and checks the answer.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <exception>
#include <string>
#include <vector>

#include "narrowcast/io/array_file.h"
#include "narrowcast/link/device.h"
#include "narrowcast/link/generated.h"
#include "narrowcast/number/text.h"
#include "narrowcast/pack/simd_target.h"
#include "slope_filter.h"
#include "stock.pb.h"
#include "terrain.nc.h"

namespace terrain {
namespace {

using namespace narrowcast;

// An elevation model of the Jacksboro fault in Tennessee, from Matplotlib's sample data.
constexpr const char* kGrid = MATPLOTLIB_SAMPLES "/jacksboro_fault_dem.npz";

// The filter once more, as a plain convolution in doubles that shares no code with the accelerator.
std::vector<double> reference_slopes(const std::vector<double>& heights, size_t row_length) {
  const std::vector<double> taps = {-1, -4, -5, 0, 5, 4, 1};
  std::vector<double> slopes;
  for (size_t first = 0; first < heights.size(); ++first) {
    if (first % row_length + taps.size() > row_length) continue;
    double sum = 0;
    for (size_t tap = 0; tap < taps.size(); ++tap) sum += taps[tap] / 32 * heights[first + tap];
    slopes.push_back(std::clamp(std::floor(sum * 16 + 0.5), -2048.0, 2047.0) / 16);
  }
  return slopes;
}

size_t stock_protobuf_bytes(const std::vector<double>& heights) {
  stock::Tile tile;
  for (const double height : heights) tile.add_elevation(static_cast<uint32_t>(height));
  return tile.SerializeAsString().size();
}

JobStats fastest_job(Device& device, const Input& tile) {
  JobStats fastest{.time = Seconds::max()};
  for (int i = 0; i < 100; ++i) {
    const JobStats stats = device.submit(slope_filter(), tile).stats();
    if (stats.cycles.total != 0) return stats;  // hardware counts the same every time
    if (stats.time < fastest.time) fastest = stats;
  }
  return fastest;
}

void report_gain(const char* container, uint64_t bytes, const Traffic& sent) {
  fmt::print("  as {:<15} {:>7} bytes   goodput gain {:.2f}x\n", container, bytes,
             static_cast<double>(bytes) / sent.bytes);
}

void report_speed(const JobStats& job, bool is_simulated) {
  const auto heights = static_cast<double>(job.sent.values);
  if (job.cycles.total == 0) {
    fmt::print(
        "speed     {:.0f} us to pack, filter and return: {:.0f} million heights/s (measured)\n",
        job.time.count() * 1e6, heights / job.time.count() / 1e6);
  } else {
    fmt::print("speed     {} cycles: {:.1f} heights a cycle, on a bus that holds {} int32 ({})\n",
               job.cycles.total, heights / job.cycles.total, job.bus_bits / 32,
               is_simulated ? "simulated" : "counted");
  }
}

void run_demo(const std::string& device_name) {
  Device device(device_name);
  const io::Array grid = io::read_array(kGrid, "elevation");

  // The heights stay the int16 array that they are, and are packed on their way to the device.
  const Input tile = input_from(Writer<nc::Tile>{.elevation = grid.values});
  const PackedArray slopes = output_as<nc::Slopes>(device.run(slope_filter(), tile)).eastward;

  std::vector<double> heights(grid.values.count());
  for (size_t i = 0; i < heights.size(); ++i) heights[i] = to_double(grid.values.exact_at(i));
  if (slopes.unpack<double>() != reference_slopes(heights, grid.values.shape.row_length())) {
    throw Error("the slopes differ from the reference");
  }

  const JobStats job = fastest_job(device, tile);
  fmt::print("device    {}\n", device.description());
  fmt::print("SIMD      {}\n", simd_target());
  fmt::print("input     {} heights of the Jacksboro fault, {}\n", to_string(grid.values.shape),
             to_string(Fields<nc::Tile>::elevation.format));
  fmt::print("output    {} slopes, {}\n", to_string(slopes.shape()), to_string(slopes.format()));
  fmt::print("check     all {} slopes equal the reference\n", slopes.count());
  fmt::print("{:<20} {:>7} bytes\n", "sent", job.sent.bytes);
  report_gain("int16", heights.size() * sizeof(int16_t), job.sent);
  report_gain("int32", heights.size() * sizeof(int32_t), job.sent);
  report_gain("stock protobuf", stock_protobuf_bytes(heights), job.sent);
  report_speed(job, device_name == "rtl");
}

}  // namespace
}  // namespace terrain

int main(int argc, char** argv) {
  std::string device = "cpu";
  if (argc == 3 && std::string(argv[1]) == "--device") {
    device = argv[2];
  } else if (argc != 1) {
    std::fputs("usage: terrain_demo [--device cpu|cuda|rtl|ocaccel|xrt]\n", stderr);
    return 2;
  }
  try {
    terrain::run_demo(device);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "terrain_demo: %s\n", error.what());
    return 1;
  }
}
