#include "narrowcast/kernels/gemm/cuda/cublas.h"

#include <cublas_v2.h>
#include <cuda_runtime_api.h>
#include <fmt/format.h>

#include <map>
#include <mutex>

#include "narrowcast/kernels/cuda/gpu.h"
#include "narrowcast/pack/cuda/runtime.h"
#include "narrowcast/pack/shared_library.h"

namespace narrowcast::kernels::detail {
namespace {

// The header overloads cublasGemmEx_64, so decltype cannot name it.
using GemmEx = cublasStatus_t(cublasHandle_t, cublasOperation_t, cublasOperation_t, int64_t,
                              int64_t, int64_t, const void*, const void*, cudaDataType, int64_t,
                              const void*, cudaDataType, int64_t, const void*, void*, cudaDataType,
                              int64_t, cublasComputeType_t, cublasGemmAlgo_t);

const SharedLibrary& library() {
  static const SharedLibrary loaded(fmt::format("libcublas.so.{}", CUBLAS_VER_MAJOR),
                                    "gemm and conv on cuda need cuBLAS on the loader's path");
  return loaded;
}

void check(cublasStatus_t status, std::string_view operation) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  const auto text_of = library().symbol<decltype(cublasGetStatusString)>("cublasGetStatusString");
  throw Error(fmt::format("cuBLAS failed in {}: {}", operation, text_of(status)));
}

// Threads may share one, since nothing changes its settings.
cublasHandle_t handle() {
  static std::mutex mutex;
  static std::map<int, cublasHandle_t> handles;
  const int gpu = current_gpu();
  const std::scoped_lock lock(mutex);
  if (!handles.contains(gpu)) {
    cublasHandle_t made = nullptr;
    check(library().symbol<decltype(cublasCreate_v2)>("cublasCreate_v2")(&made), "starting");
    handles[gpu] = made;
  }
  return handles[gpu];
}

cudaDataType type_of(const PlainMatrix& matrix) {
  switch (matrix.dtype) {
    case DType::kInt8: return CUDA_R_8I;
    case DType::kInt32: return CUDA_R_32I;
    case DType::kFloat16: return CUDA_R_16F;
    case DType::kBfloat16: return CUDA_R_16BF;
    case DType::kFloat32: return CUDA_R_32F;
    default: return CUDA_R_64F;
  }
}

template <class Sum>
void multiply(cublasComputeType_t compute, Sum alpha, const PlainMatrix& a, const PlainMatrix& b,
              Sum beta, const PlainMatrix& c) {
  static GemmEx* const gemm_ex = library().symbol<GemmEx>("cublasGemmEx_64");
  const auto turn = [](const PlainMatrix& m) { return m.is_row_major ? CUBLAS_OP_T : CUBLAS_OP_N; };
  const auto size = [](uint64_t count) { return static_cast<int64_t>(count); };
  check(gemm_ex(handle(), turn(a), turn(b), size(c.rows), size(c.columns), size(a.columns), &alpha,
                a.data, type_of(a), size(a.stride), b.data, type_of(b), size(b.stride), &beta,
                c.data, type_of(c), size(c.stride), compute, CUBLAS_GEMM_DEFAULT),
        "a matrix product");
}

}  // namespace

void cublas_gemm(int alpha, const PlainMatrix& a, const PlainMatrix& b, int beta,
                 const PlainMatrix& c) {
  // cuBLAS writes by columns.
  if (c.is_row_major)
    return cublas_gemm(alpha, b.transposed(), a.transposed(), beta, c.transposed());
  if (c.dtype == DType::kInt32) return multiply<int32_t>(CUBLAS_COMPUTE_32I, alpha, a, b, beta, c);
  if (c.dtype == DType::kFloat64) return multiply<double>(CUBLAS_COMPUTE_64F, alpha, a, b, beta, c);
  multiply(CUBLAS_COMPUTE_32F, static_cast<float>(alpha), a, b, static_cast<float>(beta), c);
}

}  // namespace narrowcast::kernels::detail
