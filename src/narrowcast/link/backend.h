// Backend: what one kind of device must do. The queue and the timeout are Device's.
#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>

#include "narrowcast/link/run.h"

namespace narrowcast::link {

// Its methods may be called from several threads at once.
class Backend {
 public:
  virtual ~Backend() = default;

  // As Device's.
  virtual std::string description() const = 0;
  virtual std::shared_ptr<std::byte[]> allocate(size_t size) { return allocate_bytes(size); }
  virtual PackedArray pin(const PackedView& array) { return PackedArray(array); }

  // Runs a job to its end and counts its traffic. Whatever it throws, the next job must work.
  virtual Message execute(Run& run) = 0;
};

// One for each folder. `unit` is what follows the colon of a name such as "cuda:1".
std::unique_ptr<Backend> open_cpu(std::string_view unit);
std::unique_ptr<Backend> open_cuda(std::string_view unit);
std::unique_ptr<Backend> open_rtl(std::string_view unit);
std::unique_ptr<Backend> open_ocaccel(std::string_view unit);
std::unique_ptr<Backend> open_xrt(std::string_view unit);

}  // namespace narrowcast::link
