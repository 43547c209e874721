// What fft2 asks of each device.
#pragma once

#include <functional>

#include "narrowcast/kernels/plain_values.h"
#include "narrowcast/kernels/run.h"

namespace narrowcast::kernels::detail {

struct FftProblem {
  uint64_t rows = 0;
  uint64_t columns = 0;
  bool is_inverse = false;
  double scale = 1;
  Input x;  // both have one axis in front, which counts the arrays
  Output y;

  uint64_t arrays() const { return y.shape()[0]; }
  // The values that x has for a point.
  uint64_t parts() const { return x.count() == y.count() ? 2 : 1; }
  // The inverse is the forward transform between two conjugations.
  int imaginary_sign() const { return is_inverse ? -1 : 1; }
};

// Calls work(task, its threads). Threads take whole tasks if there are enough, or else share each.
void share_arrays(size_t tasks, int threads, const std::function<void(size_t, int)>& work);

Stats fft_on_cpu(const FftProblem& problem, const Options& options);
Stats fft_on_cuda(const FftProblem& problem, const Options& options);
Stats fft_on_flow(const FftProblem& problem, const Options& options);

}  // namespace narrowcast::kernels::detail
