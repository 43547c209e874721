// The host's side of a sweep on the GPU, which is the same for every stencil.
#pragma once

#include <cstdint>

#include "narrowcast/kernels/stencil/stencil.h"
#include "narrowcast/pack/cuda/status.h"

namespace narrowcast::kernels::detail {

// What a kernel asks of its tiles.
struct WindowNeeds {
  int radius_x, radius_y;
  int slots;          // planes in the ring
  int pad;            // cells at each end of a row
  int run;            // cells along z that one thread takes
  int granule;        // cells in 16 bytes of a field
  int field_bytes;    // of one cell of all fields
  int derived_bytes;  // and of what neighbours derive
  int threads;        // at most
};

// A thread block takes a tile of rows by width cells through `depth` planes.
struct Tiling {
  int x, y, z;         // the grid's extents
  int first_x, end_x;  // the planes that are swept
  int depth, rows, width;
  int tiles_y, tiles_z;
  int pitch;        // cells of a row and its pads
  int cells;        // of a tile and its halo
  bool is_aligned;  // every row of every array, to 16 bytes
};

// Bytes before and after the window, which the corners of the halo read and do not use.
inline constexpr int kWindowSlack = 128;

// The fields, the pointwise inputs and the outputs.
std::vector<Input> arrays_of(const Grid& grid);

class CudaSweep {
 public:
  // Uploads the profiles. Throws Error if the window does not fit the GPU.
  CudaSweep(const Grid& grid, const void* kernel, const WindowNeeds& needs);

  const Tiling& tiling() const { return tiling_; }
  const double* profiles() const;
  int* saw_non_finite() const;
  // For an entry of arrays_of().
  cuda::Status status(size_t array) const;

  // Launches the kernel and waits. Throws the Error of a value that did not fit.
  Sweep run(const void* job) const;

 private:
  struct Workspace;

  const Grid& grid_;
  const void* kernel_;
  Workspace& workspace_;
  Tiling tiling_ = {};
  int threads_ = 0;
  int shared_bytes_ = 0;
};

}  // namespace narrowcast::kernels::detail
