// Pinned and GPU memory, kept for reuse since CUDA takes milliseconds to allocate and free it.
#pragma once

#include <memory>

#include "narrowcast/link/buffer_pool.h"

namespace narrowcast::python::gpu {

// Makes a GPU current for a scope.
class OnDevice {
 public:
  explicit OnDevice(int device);
  ~OnDevice();
  OnDevice(const OnDevice&) = delete;
  OnDevice& operator=(const OnDevice&) = delete;

 private:
  int before_ = 0;
  int device_;
};

link::Buffer take_pinned(size_t size);

// On the current GPU. Other libraries may use it on streams that we never learn of, so memory that
// is dropped is not reused until the whole GPU has been waited for, which happens now and then.
link::Buffer take_device(size_t size);

// Keeps the source of a copy alive until `event`, a cudaEvent_t, has passed.
void hold_until(std::shared_ptr<void> event, std::shared_ptr<const void> source);

}  // namespace narrowcast::python::gpu
