#pragma once

#include "signals.nc.cuh"

namespace narrowcast::test {

using Arrays = cuda::Kernel<lab::nc::Signals>;

void multiply(Arrays::samples::View samples, Arrays::weights::View weights,
              Arrays::products::MutableView products);

}  // namespace narrowcast::test
