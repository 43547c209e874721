// Products of plain floats in which a short side would leave most of the tile empty.
#pragma once

#include "narrowcast/kernels/gemm/devices.h"

namespace narrowcast::kernels::detail {

// False, with nothing done, for any other product. The result does not depend on the threads.
bool thin_on_cpu(const GemmProblem& problem, const Options& options);

}  // namespace narrowcast::kernels::detail
