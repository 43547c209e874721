// The GPU that this thread's CUDA calls go to.
#pragma once

namespace narrowcast::cuda {

int current_gpu();

// Makes a GPU current for a scope.
class CurrentGpu {
 public:
  explicit CurrentGpu(int gpu);
  ~CurrentGpu();
  CurrentGpu(const CurrentGpu&) = delete;
  CurrentGpu& operator=(const CurrentGpu&) = delete;

 private:
  int previous_;
  int gpu_;
};

}  // namespace narrowcast::cuda
