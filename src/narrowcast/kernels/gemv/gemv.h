// The matrix-vector product on the CPU, which gemm() takes for one column or one row.
#pragma once

#include <cstdint>
#include <span>

#include "narrowcast/kernels/run.h"

namespace narrowcast::kernels::detail {

// y = matrix x, or matrix^T x. The matrix is row-major, with a row for each of y's values, or if
// transposed for each of x's. Sum is float, double or int32_t, and integer sums wrap.
template <class Sum>
struct Gemv {
  Input matrix;
  bool is_transposed = false;
  std::span<const Sum> x;
  std::span<Sum> y;

  uint64_t rows() const { return is_transposed ? x.size() : y.size(); }
  uint64_t columns() const { return is_transposed ? y.size() : x.size(); }
};

// The result does not depend on `threads`.
template <class Sum>
void gemv(const Gemv<Sum>& product, int threads);

}  // namespace narrowcast::kernels::detail
