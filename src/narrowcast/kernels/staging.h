// Brings a call's arrays to where its device can reach them, and its results back.
#pragma once

#include <memory>

#include "narrowcast/kernels/run.h"

namespace narrowcast::kernels {

// Returns `array`, or throws Error if the CPU cannot read it, as it cannot a GPU's memory.
Input on_host(const Input& array);
Output on_host(const Output& array);

// Only cuda has anything to do, and only for arrays that are not on the GPU already.
class Staging {
 public:
  // Throws Error if the device is not there.
  explicit Staging(const Options& options);
  ~Staging();
  Staging(const Staging&) = delete;
  Staging& operator=(const Staging&) = delete;

  Input read(const Input& array);
  Output write(const Output& array);
  Output update(const Output& array);

  // Brings the outputs back, and adds the time of all copies.
  void finish(Stats& stats);

 private:
  struct Copies;

  std::unique_ptr<Copies> copies_;
};

}  // namespace narrowcast::kernels
