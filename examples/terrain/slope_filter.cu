#include "narrowcast/link/cuda/chunk.h"
#include "slope_filter.h"
#include "terrain.nc.cuh"

namespace terrain {
namespace {

using Heights = narrowcast::cuda::Kernel<nc::Tile>::elevation::View;
using Slopes = narrowcast::cuda::Kernel<nc::Slopes>::eastward::MutableView;

constexpr int kThreads = 256;

// A thread owns one slope. It reads and writes packed bits: no unpacked copy exists on the GPU.
__global__ void filter(Heights heights, Slopes slopes, uint64_t slopes_per_row) {
  const uint64_t index = blockIdx.x * uint64_t{kThreads} + threadIdx.x;
  if (index >= slopes.count()) return;
  const uint64_t row = index / slopes_per_row;
  slopes.set(index, slope_at(heights, index + row * (kTaps - 1)));
}

}  // namespace

void filter_on_cuda(narrowcast::CudaChunk& chunk) {
  const narrowcast::Shape shape = slopes_shape(chunk.shape("elevation"));
  const Heights heights(chunk.input("elevation"));
  const Slopes slopes(chunk.output("eastward", shape));
  filter<<<shape.count() / kThreads + 1, kThreads, 0, chunk.stream()>>>(heights, slopes, shape[1]);
}

}  // namespace terrain
