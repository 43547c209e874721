// Launchers of the tests' own CUDA kernels.
#pragma once

#include "narrowcast/pack/cuda/packed_view.h"
#include "narrowcast/pack/cuda/runtime.h"

namespace narrowcast::test {

// out[i] = factor * in[i] for each even i.
void multiply_even_places(const cuda::PackedView& in, int factor,
                          const cuda::MutablePackedView& out, int block_threads,
                          cuda::Stream stream);

// Keeps the stream busy until the host sets the pinned `flag`, or for 5 seconds.
void wait_for_flag(const volatile std::byte* flag, cuda::Stream stream);

}  // namespace narrowcast::test
