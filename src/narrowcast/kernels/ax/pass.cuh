// The pass over the elements that is all of AX, and the first of a CG iteration's two.
#pragma once

#include <span>
#include <type_traits>

#include "narrowcast/kernels/ax/seams.cuh"
#include "narrowcast/pack/cuda/runtime.h"

namespace narrowcast::kernels::pencils {

// CG's scalars, which stay on the GPU.
struct Steps {
  double alpha;
  double beta;
};

// With this the pass moves x along the last direction p, turns p, and takes that for u. It adds
// each copy's share of the mass term to w, whose copies then sum to K p, and leaves each block's
// sum(w p).
template <class T>
struct Search {
  Extents brick;
  const Steps* steps = nullptr;
  const T* r = nullptr;
  T* p = nullptr;
  T* x = nullptr;
  double* block_sums = nullptr;
};

template <class T>
struct Pass {
  Layout layout;
  Operator<T> ax;
  Source<T> u;
  Sink<T> w;
  Search<T> search;
};

template <class T>
Operator<T> make_operator(int n, std::span<const double> d, const Source<T>& g, bool is_uniform) {
  Operator<T> ax{.d = {}, .g = g, .is_uniform = is_uniform};
  for (int i = 0; i < n * n; ++i) ax.d[i / n][i % n] = static_cast<T>(d[i]);
  return ax;
}

template <class... Parameters>
void launch(void (*kernel)(Parameters...), int64_t blocks, int threads, size_t shared_bytes,
            const std::type_identity_t<Parameters>&... arguments) {
  void* pointers[] = {const_cast<Parameters*>(&arguments)...};
  cuda::check(cudaLaunchKernel(kernel, static_cast<unsigned>(blocks), threads, pointers,
                               shared_bytes, nullptr),
              "starting a pass over the elements");
}

// A kernel for one Pass, loaded and ready, so that starting it can be timed.
template <class T>
class PassKernel {
 public:
  explicit PassKernel(const Pass<T>& pass);

  void start() const;

 private:
  template <int kSize, bool kFull, bool kAnyType>
  void choose();

  Pass<T> pass_;
  void (*kernel_)(Pass<T>) = nullptr;
  size_t shared_bytes_ = 0;
};

}  // namespace narrowcast::kernels::pencils
