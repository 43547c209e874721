// Stencils on a 3D grid, whose arithmetic is written once and swept by each device's driver.
//
// A stencil is a struct that derives from Stencil, hides the constants that differ, and holds its
// parameters. Its arithmetic is in a header without a guard, in namespace
// narrowcast::NARROWCAST_LANES:
//
//   template <class At>
//   NARROWCAST_LANE_OP void update(const Blur& blur, const At& at, typename At::Value* out);
//
// and, if it has derived fields, derive() with the same parameters. A Value is a vector or a
// number, of At::Real. It has + - * / and the words of pack/lanes/one_lane-inl.h, such as fused().
// `at` has:
//
//   field(i, x, y, z)   an input at that offset, or zero beyond the grid
//   derived(i, y, z)    in update(): result i of derive() there
//   pointwise(i)        in update(): an input that has no neighbours
//   profile(i)          in update(): a coefficient that depends on z alone
//   constant(number)
//
// Each index and offset must be a constant once loops are unrolled.
#pragma once

#include <vector>

#include "narrowcast/flow/grid.h"
#include "narrowcast/kernels/staging.h"
#include "narrowcast/kernels/unroll.h"

namespace narrowcast::kernels {

using flow::Xyz;

// How many cells at each end of each axis get zero in place of a result.
struct Margins {
  Xyz low = {};
  Xyz high = {};
};

struct Stencil {
  static constexpr Xyz kRadius = {1, 1, 1};  // at most 8
  static constexpr int kFields = 1;
  static constexpr int kPointwise = 0;
  static constexpr int kProfiles = 0;
  static constexpr int kOutputs = 1;
  static constexpr int kFlops = 0;               // a point
  static constexpr bool kChecksResults = false;  // for Sweep::is_finite
  // For a wave, whose front is full of them, and which some processors compute slowly. A GPU
  // flushes only those of float32.
  static constexpr bool kFlushesSubnormals = false;

  // Partial results that neighbours in one plane share, such as a first derivative.
  static constexpr int kDerived = 0;
  // How far in y and z update() reads one. Along an axis on which it does, derive() makes it from
  // offset 0 alone. With fields of zero, it must be zero.
  NARROWCAST_HD static constexpr Xyz reach(int /*derived*/) { return {}; }

  NARROWCAST_HD static constexpr Margins margins(int /*output*/) { return {}; }
};

// A range of the first axis.
struct Planes {
  uint64_t first = 0;
  uint64_t count = 0;

  uint64_t end() const { return first + count; }
};

// All have one shape, [x][y][z]. An output may be the very same array as a pointwise input.
struct Grid {
  std::vector<Input> fields;
  std::vector<Input> pointwise;
  std::vector<Output> outputs;
  std::vector<std::vector<double>> profiles;
  std::optional<Planes> only;  // the other planes are just read, as a rank's halo is

  Xyz extents() const;
  Planes swept() const { return only.value_or(Planes{0, fields[0].shape()[0]}); }
};

struct Sweep {
  Stats stats;
  bool is_finite = true;  // every result, if the stencil checks them
};

// Each is defined by including stencil/on_cpu.h, on_cuda.cuh or on_flow.h. The grid is checked,
// not empty and on the device, and options.compute is set. They give seconds, report and is_finite.
template <class S>
Sweep sweep_on_cpu(const S& stencil, const Grid& grid, const Options& options);
template <class S>
Sweep sweep_on_cuda(const S& stencil, const Grid& grid, const Options& options);
template <class S>
Sweep sweep_on_flow(const S& stencil, const Grid& grid, const Options& options);

namespace detail {

struct Counts {
  size_t fields, pointwise, outputs, profiles;
};

bool is_same_array(const Input& input, const Output& output);
// Returns the type to compute in.
DType check_grid(const Grid& grid, const Counts& counts, const Options& options);
Grid stage(const Grid& grid, Staging& staging);
void count_work(const Grid& grid, int flops, Stats& stats);

}  // namespace detail

// Writes every cell of the swept planes. Throws Error for arrays that do not suit, or a result that
// its array cannot hold; the outputs are then partly written.
template <class S>
Sweep sweep(const S& stencil, const Grid& arrays, Options options = {}) {
  options.compute =
      detail::check_grid(arrays, {S::kFields, S::kPointwise, S::kOutputs, S::kProfiles}, options);
  Staging staging(options);
  Sweep result;
  if (cells_in(arrays.extents()) != 0 && arrays.swept().count != 0) {
    const Grid grid = detail::stage(arrays, staging);
    const double start = wall_seconds();
    if (options.device == Device::kFlow) result = sweep_on_flow(stencil, grid, options);
#ifdef NARROWCAST_KERNELS_CUDA
    if (options.device == Device::kCuda) result = sweep_on_cuda(stencil, grid, options);
#endif
    if (options.device == Device::kCpu) {
      result = sweep_on_cpu(stencil, grid, options);
      result.stats.seconds = wall_seconds() - start;
    }
    staging.finish(result.stats);
  }
  result.stats.compute = *options.compute;
  detail::count_work(arrays, S::kFlops, result.stats);
  return result;
}

}  // namespace narrowcast::kernels
