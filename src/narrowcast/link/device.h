// Device: runs jobs. A job gives an accelerator one message and gets one back.
//
//   Device device("cuda");
//   Message output = device.run(filter, Input(tile_layout).set("elevation", heights));
#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>

#include "narrowcast/link/accelerator.h"
#include "narrowcast/link/input.h"
#include "narrowcast/link/job.h"

namespace narrowcast {
namespace link {
class Backend;
}

// Several threads may use one Device at once. A job that fails or times out leaves it usable.
class Device {
 public:
  // "cpu", "cuda", "cuda:1" for another GPU than the first, "rtl", "ocaccel" or "xrt:FILE.xclbin".
  // If this build or this machine lacks the device, an Error says how to get it.
  explicit Device(std::string_view name = "cpu");
  explicit Device(std::unique_ptr<link::Backend> backend);

  Device(Device&& other) noexcept;
  Device& operator=(Device&& other) noexcept;
  // Waits for the jobs in the queue, and for kernels that have run on past a timeout.
  ~Device();

  // "cuda:0 (NVIDIA H100 80GB HBM3)"
  std::string description() const;

  // Returns the output message, or throws what failed: an Error that names field and index, a
  // TimeoutError, or a kernel's own exception.
  Message run(const Accelerator& accelerator, const Input& input, const JobOptions& options = {},
              JobStats* stats = nullptr);

  // Returns at once. Submitted jobs run one after another, in order.
  [[nodiscard]] Job submit(Accelerator accelerator, Input input, const JobOptions& options = {});

  // Uninitialised host memory that this device reads in place, and a copy of `array` in such
  // memory. Both may outlive the Device.
  std::shared_ptr<std::byte[]> allocate(size_t size);
  PackedArray pin(const PackedView& array);

 private:
  class State;

  std::unique_ptr<State> state_;
};

}  // namespace narrowcast
