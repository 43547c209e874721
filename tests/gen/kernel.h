#pragma once

#include "signals.nc.cuh"

namespace narrowcast::test {

using Arrays = cuda::Kernel<lab::nc::Signals>;

void multiply(Arrays::samples::View samples, Arrays::weights::View weights,
              Arrays::products::MutableView products);

// Doubles each hit's energy and x, and adds its class to its time: member by member, or whole.
void boost(Arrays::hits::View in, Arrays::hits::MutableView out, bool by_members);

}  // namespace narrowcast::test
