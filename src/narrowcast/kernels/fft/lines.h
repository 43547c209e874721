// The CPU's way for arrays that are too thin or too small for strips to fill the lanes.
#pragma once

#include "narrowcast/kernels/fft/devices.h"
#include "narrowcast/kernels/fft/plan.h"

namespace narrowcast::kernels::detail {

// Work on a tile, which has a line in each lane, for the SIMD target in use.
template <class Real>
struct FftLanes {
  size_t count = 0;
  void (*transform)(const FftPlan<Real>& plan, const Real* from, Real* room) = nullptr;
  // For a full tile of lines that lie side by side, with their points `stride` apart.
  void (*gather)(const std::complex<Real>* from, size_t stride, size_t length,
                 Real* tile) = nullptr;
  void (*scatter)(const FftPlan<Real>& plan, const Real* tile, std::complex<Real>* to,
                  size_t stride) = nullptr;
};

// From the shape of one array alone, so that its result is the same in any stack.
bool suits_strips(const FftProblem& problem);

template <class Real>
void transform_lines(const FftProblem& problem, FftLanes<Real> lanes, int threads,
                     Overflow overflow);

}  // namespace narrowcast::kernels::detail
