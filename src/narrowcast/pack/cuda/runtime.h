// GPUs, streams and memory, for files that include none of CUDA's headers.
#pragma once

#include <cstddef>
#include <memory>
#include <string_view>

#include "narrowcast/pack/packed_array.h"

struct CUstream_st;

namespace narrowcast::cuda {

using Stream = CUstream_st*;  // a cudaStream_t

// 0 on a machine with no GPU or no driver.
int device_count();

// Throws an Error that names `operation`, such as "allocating 16 bytes", unless the cudaError_t
// `result` is cudaSuccess.
void check(int result, std::string_view operation);

// Uninitialised memory on the current GPU, and page-locked memory on the host. Freeing either waits
// for the GPU, so work in flight never loses its buffers.
std::shared_ptr<std::byte[]> allocate_device(size_t size);
std::shared_ptr<std::byte[]> allocate_pinned(size_t size);

// A whole copy of `array` in pinned memory, which crosses the link at full speed.
PackedArray pin(const narrowcast::PackedView& array);

// Queues a copy in any direction.
void copy_async(void* to, const void* from, size_t size, Stream stream = nullptr);

void synchronize(Stream stream = nullptr);

}  // namespace narrowcast::cuda
