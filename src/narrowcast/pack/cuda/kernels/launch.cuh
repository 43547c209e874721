// Starts a kernel that takes one argument.
#pragma once

#include <cstdint>
#include <string_view>

#include "narrowcast/pack/cuda/kernels/launch.h"

namespace narrowcast::cuda::detail {

// The runtime's result is for this launch alone, unlike the error that <<<>>> leaves behind.
template <class Arguments>
void launch(void (*kernel)(Arguments), uint64_t blocks, const Arguments& arguments,
            const Call& call, std::string_view operation, int threads = kThreads) {
  if (blocks == 0) return;
  void* pointers[] = {const_cast<Arguments*>(&arguments)};
  check(blocks > INT32_MAX ? cudaErrorInvalidConfiguration
                           : cudaLaunchKernel(kernel, static_cast<unsigned>(blocks), threads,
                                              pointers, 0, call.stream),
        operation);
}

// Calls use(Word()) with the lane that `route` needs.
template <class Use>
void with_word(const Route& route, const Use& use) {
  route.is_wide() ? use(uint64_t()) : use(uint32_t());
}

}  // namespace narrowcast::cuda::detail
