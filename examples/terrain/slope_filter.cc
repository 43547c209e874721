#include "slope_filter.h"

#include <vector>

#include "narrowcast/link/cpu/chunk.h"
#include "terrain.nc.h"

namespace terrain {
namespace {

void filter_on_cpu(narrowcast::CpuChunk& chunk) {
  const narrowcast::Shape tile = chunk.shape("elevation");
  const narrowcast::Shape shape = slopes_shape(tile);
  const std::vector<int16_t> heights = chunk.unpack<int16_t>("elevation");

  std::vector<float> slopes(shape.count());
  for (uint64_t y = 0; y < shape[0]; ++y) {
    for (uint64_t x = 0; x < shape[1]; ++x) {
      slopes[y * shape[1] + x] = slope_at(heights, y * tile[1] + x);
    }
  }
  chunk.write("eastward", {slopes, shape});
}

}  // namespace

narrowcast::Shape slopes_shape(const narrowcast::Shape& tile) {
  if (tile.rank() != 2 || tile[1] < kTaps) {
    throw narrowcast::Error("a tile needs two axes, and rows of 7 heights or more");
  }
  return {tile[0], tile[1] - (kTaps - 1)};
}

narrowcast::Accelerator slope_filter() {
  return {
      .input = &narrowcast::layout_of<nc::Tile>(),
      .output = &narrowcast::layout_of<nc::Slopes>(),
      .cut = narrowcast::Cut::kRows,  // so some rows are filtered while others still travel
      .cpu = filter_on_cpu,
#ifdef NARROWCAST_HAS_CUDA
      .cuda = filter_on_cuda,
#endif
#ifdef TERRAIN_MODEL_PATH
      .rtl_model = TERRAIN_MODEL_PATH,
#endif
  };
}

}  // namespace terrain
