// Where a thread's pencil meets other elements of the brick, and sums over a thread block.
#pragma once

#include <cstdint>

#include "narrowcast/kernels/ax/elements.cuh"

namespace narrowcast::kernels::pencils {

struct Extents {
  int64_t x = 0;
  int64_t y = 0;
  int64_t z = 0;
};

// What lies across from a point, along one axis.
struct Seam {
  NARROWCAST_DEVICE Seam(int index, int n, int64_t element, int64_t elements, int64_t jump) {
    const int side = index == 0 ? -1 : index == n - 1 ? 1 : 0;
    is_outer = element + side < 0 || element + side >= elements;
    to_copy = is_outer ? 0 : side * jump;
  }

  bool is_outer;
  int64_t to_copy;  // 0 if there is none
};

class Seams {
 public:
  template <bool kFull>
  NARROWCAST_DEVICE Seams(const Place<kFull>& place, const Extents& brick)
      : n_(place.n),
        layer_(place.element / (brick.x * brick.y)),
        layers_(brick.z),
        layer_jump_((brick.x * brick.y * n_ - (n_ - 1)) * n_ * n_),
        x_(place.i, n_, place.element % brick.x, brick.x, n_ * n_ * n_ - (n_ - 1)),
        y_(place.j, n_, place.element / brick.x % brick.y, brick.y,
           (brick.x * n_ * n_ - (n_ - 1)) * n_) {}

  NARROWCAST_DEVICE bool is_outer(int k) const {
    return x_.is_outer || y_.is_outer || z(k).is_outer;
  }

  // One over the number of copies of point k.
  template <class T>
  NARROWCAST_DEVICE T share(int k) const {
    return half_if_shared<T>(x_) * half_if_shared<T>(y_) * half_if_shared<T>(z(k));
  }

  // The sum over the copies of point k, which is at `own`. Adding in pairs, axis by axis, gives
  // every copy the same bits.
  template <class T>
  NARROWCAST_DEVICE T sum(int k, const T* own) const {
    const auto pair = [&](const T* at) {
      return __ldg(at) + (x_.to_copy ? __ldg(at + x_.to_copy) : 0);
    };
    const auto four = [&](const T* at) {
      return pair(at) + (y_.to_copy ? pair(at + y_.to_copy) : 0);
    };
    const int64_t to_copy = z(k).to_copy;
    return four(own) + (to_copy ? four(own + to_copy) : 0);
  }

 private:
  NARROWCAST_DEVICE Seam z(int k) const { return {k, n_, layer_, layers_, layer_jump_}; }

  template <class T>
  static NARROWCAST_DEVICE T half_if_shared(const Seam& seam) {
    return seam.to_copy ? 0.5 : 1;
  }

  int n_;
  int64_t layer_;
  int64_t layers_;
  int64_t layer_jump_;
  Seam x_;
  Seam y_;
};

// In a fixed order, so that it repeats. The whole block calls this once, and thread 0 gets it.
NARROWCAST_DEVICE double sum_over_block(double term) {
  __shared__ double warps[cuda::kWarpSize];
  const auto over_warp = [](double value) {
#pragma unroll
    for (int step = cuda::kWarpSize / 2; step > 0; step /= 2) {
      value += __shfl_down_sync(cuda::detail::kWholeWarp, value, step);
    }
    return value;
  };
  term = over_warp(term);
  if (cuda::lane() == 0) warps[threadIdx.x / cuda::kWarpSize] = term;
  __syncthreads();
  return over_warp(cuda::lane() < blockDim.x / cuda::kWarpSize ? warps[cuda::lane()] : 0);
}

NARROWCAST_DEVICE void keep_block_sum(double term, double* block_sums) {
  const double sum = sum_over_block(term);
  if (threadIdx.x == 0) block_sums[blockIdx.x] = sum;
}

}  // namespace narrowcast::kernels::pencils
