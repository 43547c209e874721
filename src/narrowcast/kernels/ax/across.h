// Nekbone's solve across the ranks of narrowcast::channel.
#pragma once

#include "narrowcast/channel/communicator.h"
#include "narrowcast/kernels/ax/ax.h"

namespace narrowcast::kernels {

// Every rank calls this with its own elements. `slab` is their brick: rank 0 has the lowest layers
// along z, and each rank has at least one. It uses three ports from `port` on.
//
// On cpu, x and the residuals have the bits that one rank would give. The arrays are on the host,
// and another device does only AX. The stats, and the index in an error, are this rank's.
Solve cg(channel::Communicator communicator, const Input& f, const std::optional<Input>& g,
         const Brick& slab, int iterations, const Output& x, const Options& options = {},
         int port = 0);

}  // namespace narrowcast::kernels
