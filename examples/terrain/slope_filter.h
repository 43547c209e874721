// The example accelerator: an FIR filter along rows that turns heights into slopes.
#pragma once

#include <cstdint>

#include "narrowcast/link/accelerator.h"

namespace terrain {

inline constexpr int kTaps = 7;

// The slope in the middle of the seven heights from `first` on, with the taps
// [-1 -4 -5 0 5 4 1] / 32. The result is exact; the output field's type does the rounding.
// `Heights` is an ordinary array on the cpu, and the packed bits themselves on the GPU.
template <class Heights>
NARROWCAST_HD float slope_at(const Heights& heights, uint64_t first) {
  const auto rise = [&](int reach) {
    return static_cast<int>(heights[first + 3 + reach]) -
           static_cast<int>(heights[first + 3 - reach]);
  };
  return static_cast<float>(5 * rise(1) + 4 * rise(2) + rise(3)) / 32;
}

// A row has a slope wherever all the taps fit. Throws Error unless `tile` has rows that long.
narrowcast::Shape slopes_shape(const narrowcast::Shape& tile);

// Takes a Tile and gives Slopes.
narrowcast::Accelerator slope_filter();

void filter_on_cuda(narrowcast::CudaChunk& chunk);

}  // namespace terrain
