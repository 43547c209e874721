#include "narrowcast/kernels/stencil/cuda_sweep.h"

#include <cuda_runtime_api.h>
#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "narrowcast/kernels/cuda/gpu.h"
#include "narrowcast/pack/cuda/failure.h"
#include "narrowcast/pack/cuda/runtime.h"

namespace narrowcast::kernels::detail {
namespace {

constexpr int kWarp = 32;
constexpr int64_t kLongestAxis = 1 << 30;

struct Outcome {
  cuda::Failure failure;
  int saw_non_finite = 0;
};

int attribute(cudaDeviceAttr which) {
  int value = 0;
  cuda::check(cudaDeviceGetAttribute(&value, which, current_gpu()), "asking about the GPU");
  return value;
}

int parts_of(int64_t length, int64_t most) { return static_cast<int>(divide_up(length, most)); }
int round_up(int length, int step) { return parts_of(length, step) * step; }
// The length of the fewest equal parts that are at most `most` long.
int even_part(int length, int most) { return parts_of(length, parts_of(length, most)); }

int shared_bytes(const Tiling& tiling, const WindowNeeds& needs) {
  return tiling.cells * (needs.slots * needs.field_bytes + needs.derived_bytes) + 2 * kWindowSlack;
}

void shape_tiles(Tiling& tiling, const WindowNeeds& needs, int most_bytes) {
  int threads = needs.threads;
  // Rows are wide for the memory's sake, but squarer tiles have less halo to derive.
  int width = needs.derived_bytes != 0 ? 32 : 64;
  while (true) {
    const int widest = std::max(width, threads / tiling.y * needs.run / kWarp * kWarp);
    // One tile across has no halo in z, which is worth its being wider.
    const bool is_one_tile = tiling.z <= std::min(widest * 3 / 2, threads * needs.run);
    tiling.width = round_up(is_one_tile ? tiling.z : even_part(tiling.z, widest),
                            tiling.is_aligned ? std::max(needs.granule, needs.run) : needs.run);
    tiling.rows = even_part(tiling.y, std::max(1, threads * needs.run / tiling.width));
    tiling.pitch = tiling.width + 2 * needs.pad;
    tiling.cells = (tiling.rows + 2 * needs.radius_y) * tiling.pitch;
    if (shared_bytes(tiling, needs) <= most_bytes) break;
    if (threads == 1) {
      throw Error(
          fmt::format("the stencil's window needs {} bytes of shared memory, but the GPU "
                      "has {}",
                      shared_bytes(tiling, needs), most_bytes));
    }
    threads /= 2;
    if (tiling.rows < tiling.width / 2) width = std::max(width / 2, needs.granule);
  }
  tiling.tiles_y = parts_of(tiling.y, tiling.rows);
  tiling.tiles_z = parts_of(tiling.z, tiling.width);
}

// Shallow blocks load their first planes in vain, and deep ones leave the last wave half empty.
int best_depth(const Tiling& tiling, int radius, int resident_blocks) {
  const int64_t tiles = int64_t{tiling.tiles_y} * tiling.tiles_z;
  const int planes = tiling.end_x - tiling.first_x;
  const auto cost = [&](int depth) {
    return divide_up(tiles * parts_of(planes, depth), resident_blocks) * (depth + radius + 2);
  };
  int best = planes;
  for (int parts = 2; parts <= std::min(planes, resident_blocks); ++parts) {
    if (const int depth = parts_of(planes, parts); cost(depth) < cost(best)) best = depth;
  }
  return best;
}

}  // namespace

std::vector<Input> arrays_of(const Grid& grid) {
  std::vector<Input> arrays = grid.fields;
  arrays.insert(arrays.end(), grid.pointwise.begin(), grid.pointwise.end());
  for (const Output& output : grid.outputs) arrays.push_back(output.as_input());
  return arrays;
}

// Kept for each thread and GPU, since allocating would take longer than a small sweep.
struct CudaSweep::Workspace {
  static Workspace& current() {
    thread_local std::map<int, Workspace> by_gpu;
    return by_gpu[current_gpu()];
  }

  Workspace() { clear(); }

  Outcome* outcome() const { return reinterpret_cast<Outcome*>(on_gpu.get()); }
  void clear() const { cuda::check(cudaMemsetAsync(outcome(), 0, sizeof(Outcome)), "clearing"); }

  void upload(const std::vector<std::vector<double>>& wanted) {
    std::vector<double> all;
    for (const auto& profile : wanted) all.insert(all.end(), profile.begin(), profile.end());
    if (all.size() > profile_room) {
      profiles = cuda::allocate_device(all.size() * sizeof(double));
      profile_room = all.size();
    }
    cuda::copy_async(profiles.get(), all.data(), all.size() * sizeof(double));
  }

  std::shared_ptr<std::byte[]> on_gpu = cuda::allocate_device(sizeof(Outcome));
  std::shared_ptr<std::byte[]> readback = cuda::allocate_pinned(sizeof(Outcome));
  std::shared_ptr<std::byte[]> profiles;
  size_t profile_room = 0;
  Stopwatch stopwatch;
  int processors = attribute(cudaDevAttrMultiProcessorCount);
  int most_shared_bytes = attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin);
};

CudaSweep::CudaSweep(const Grid& grid, const void* kernel, const WindowNeeds& needs)
    : grid_(grid), kernel_(kernel), workspace_(Workspace::current()) {
  const auto [x, y, z] = grid.extents();
  if (std::max({x, y, z}) > kLongestAxis) throw Error("on cuda, an axis has at most 2^30 cells");
  tiling_ = {.x = static_cast<int>(x),
             .y = static_cast<int>(y),
             .z = static_cast<int>(z),
             .first_x = static_cast<int>(grid.swept().first),
             .end_x = static_cast<int>(grid.swept().end())};
  tiling_.is_aligned =
      z % needs.granule == 0 && std::ranges::all_of(arrays_of(grid), [](const Input& array) {
        return reinterpret_cast<uintptr_t>(array.payload().data()) % 16 == 0;
      });
  shape_tiles(tiling_, needs, workspace_.most_shared_bytes);
  threads_ = round_up(tiling_.rows * tiling_.width / needs.run, kWarp);
  shared_bytes_ = shared_bytes(tiling_, needs);
  cuda::check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                   workspace_.most_shared_bytes),
              "preparing a stencil");
  int blocks = 0;
  cuda::check(
      cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, kernel, threads_, shared_bytes_),
      "preparing a stencil");
  tiling_.depth = best_depth(tiling_, needs.radius_x, std::max(1, blocks * workspace_.processors));
  workspace_.upload(grid.profiles);
}

const double* CudaSweep::profiles() const {
  return reinterpret_cast<const double*>(workspace_.profiles.get());
}

int* CudaSweep::saw_non_finite() const { return &workspace_.outcome()->saw_non_finite; }

cuda::Status CudaSweep::status(size_t array) const {
  return {&workspace_.outcome()->failure, array + 1};
}

Sweep CudaSweep::run(const void* job) const {
  const unsigned blocks =
      tiling_.tiles_z * tiling_.tiles_y * parts_of(tiling_.end_x - tiling_.first_x, tiling_.depth);
  void* arguments[] = {const_cast<void*>(job)};
  workspace_.stopwatch.start();
  cuda::check(cudaLaunchKernel(kernel_, blocks, threads_, arguments, shared_bytes_, nullptr),
              "starting a stencil");
  workspace_.stopwatch.stop();
  cuda::copy_async(workspace_.readback.get(), workspace_.outcome(), sizeof(Outcome));
  cuda::synchronize();

  const auto& [failure, saw_non_finite] = *reinterpret_cast<Outcome*>(workspace_.readback.get());
  if (failure.call != 0 || saw_non_finite != 0) workspace_.clear();
  if (failure.call != 0) throw_if_failed(failure, arrays_of(grid_)[failure.call - 1]);
  return {.stats = {.seconds = workspace_.stopwatch.seconds()}, .is_finite = saw_non_finite == 0};
}

}  // namespace narrowcast::kernels::detail
