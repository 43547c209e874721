// Pinned and GPU memory, kept for reuse since CUDA takes milliseconds to allocate and free it.
#pragma once

#include <memory>

#include "narrowcast/link/buffer_pool.h"

namespace narrowcast::python::gpu {

link::Buffer take_pinned(size_t size);

// On the current GPU. Other libraries may use it on streams that we never learn of, so memory that
// is dropped is not reused until the whole GPU has been waited for, which happens now and then.
link::Buffer take_device(size_t size);

// Keeps the source of a copy alive until `event`, a cudaEvent_t, has passed.
void hold_until(std::shared_ptr<void> event, std::shared_ptr<const void> source);

}  // namespace narrowcast::python::gpu
