// The matrix-vector product on a packed matrix on the GPU.
#pragma once

#include <cstdint>

#include "narrowcast/kernels/arrays.h"
#include "narrowcast/kernels/gemm/update.h"

namespace narrowcast::kernels::detail {

// Whether gemv_on_cuda() takes this row-major matrix.
bool suits_gemv_on_cuda(const Input& matrix, uint64_t columns);

// Queues y = matrix x on the default stream. All are on the GPU, and x is aligned to 16 bytes.
void gemv_on_cuda(const Input& matrix, uint64_t columns, const float* x, float* y, Update update);

}  // namespace narrowcast::kernels::detail
