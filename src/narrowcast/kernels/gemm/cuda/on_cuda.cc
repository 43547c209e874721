// GEMM and convolution on the GPU: cuBLAS, on plain operands or on a panel at a time.
#include <cuda_runtime_api.h>

#include <algorithm>

#include "narrowcast/kernels/gemm/cuda/entries.h"
#include "narrowcast/kernels/gemm/lines.h"
#include "narrowcast/kernels/gemv/on_cuda.h"
#include "narrowcast/kernels/gemv/vector_form.h"
#include "narrowcast/pack/cuda/codec.h"

namespace narrowcast::kernels::detail {
namespace {

constexpr uint64_t kPanelValues = 1 << 25;
// Of extents, strides and addresses, for cuBLAS's integer products and our loads of x.
constexpr uint64_t kGrain = 16;

// How many lines of `length` make a panel.
uint64_t lines_of_panel(uint64_t length) {
  return std::max(kPanelValues / std::max<uint64_t>(length, 1) / kGrain, uint64_t{1}) * kGrain;
}

bool is_on_grain(const void* data) { return reinterpret_cast<uintptr_t>(data) % kGrain == 0; }

// The matrix where it lies, if cuBLAS can take that as `dtype`.
std::optional<PlainMatrix> in_place(const Matrix& matrix, DType dtype) {
  if (matrix.values.format() != format_of(dtype)) return std::nullopt;
  const bool is_row_major = by_rows(matrix.at);
  const Placement at = is_row_major ? matrix.at : matrix.at.transposed();
  const int64_t stride = at.rows == 1 ? static_cast<int64_t>(at.columns) : at.row_stride;
  if ((at.columns > 1 && at.column_stride != 1) || stride < static_cast<int64_t>(at.columns))
    return std::nullopt;
  auto* const data =
      const_cast<std::byte*>(matrix.values.payload().data()) + at.first * size_of(dtype);
  if (reinterpret_cast<uintptr_t>(data) % size_of(dtype) != 0) return std::nullopt;
  if (format_of(dtype).is_linear() && (!is_on_grain(data) || stride % kGrain != 0))
    return std::nullopt;
  return PlainMatrix{
      data, dtype, matrix.at.rows, matrix.at.columns, is_row_major, static_cast<uint64_t>(stride)};
}

// The narrowest of cuBLAS's types that changes no value. float64 holds every int32 sum.
DType operand_type(const GemmProblem& problem) {
  const auto holds_both = [&](DType dtype) {
    return std::ranges::all_of(
        std::array{problem.a.values.format(), problem.b.values.format()},
        [&](const Format& format) { return !format.is_scaled() && holds_exactly(dtype, format); });
  };
  if (problem.sum == DType::kInt32) {
    const uint64_t extents = problem.c.at.rows | problem.c.at.columns | problem.a.at.columns;
    return holds_both(DType::kInt8) && extents % kGrain == 0 ? DType::kInt8 : DType::kFloat64;
  }
  for (const DType half : {DType::kFloat16, DType::kBfloat16}) {
    if (problem.sum == DType::kFloat32 && holds_both(half)) return half;
  }
  return problem.sum;
}

// Memory on the GPU that grows as needed.
class Room {
 public:
  PlainMatrix matrix(DType dtype, uint64_t rows, uint64_t columns) {
    if (const size_t size = rows * columns * size_of(dtype); size > size_) {
      memory_.reset();
      memory_ = cuda::allocate_device(size);
      size_ = size;
    }
    return {memory_.get(), dtype, rows, columns, true, columns};
  }

 private:
  std::shared_ptr<std::byte[]> memory_;
  size_t size_ = 0;
};

Matrix as_matrix(const PlainMatrix& plain) {
  return Input(ArrayRef(plain.data, plain.dtype, {plain.rows, plain.columns}));
}

class Multiplier {
 public:
  explicit Multiplier(Overflow overflow) : overflow_(overflow) {}

  void multiply(const GemmProblem& problem) {
    if (problem.a.at.columns == 0) return multiply_by_zeros(problem);
    if (!multiply_vector(problem)) multiply_panels(problem);
  }

  // Waits, and throws the Error of a result that did not fit.
  void finish(const Output& result) {
    naming(result, [&] { codec_ ? codec_->check() : cuda::synchronize(); });
  }

 private:
  cuda::Codec& codec() { return codec_ ? *codec_ : codec_.emplace(); }

  // Row-major.
  PlainMatrix unpacked(const Matrix& matrix, DType dtype, Room& room) {
    const PlainMatrix plain = room.matrix(dtype, matrix.at.rows, matrix.at.columns);
    const uint64_t count = plain.rows * plain.columns;
    // The codec is the faster, but has a workspace to allocate.
    constexpr uint64_t kLeastForCodec = 1 << 18;
    if (count >= kLeastForCodec && has_no_gaps(matrix.at)) {
      codec().unpack(cuda::PackedView(matrix.values.slice(matrix.at.first, count)),
                     {plain.data, dtype, count}, {.overflow = Overflow::kNative});
    } else {
      gather_entries(matrix, plain);
    }
    return plain;
  }

  PlainMatrix panel(const Matrix& matrix, DType dtype, Room& room) {
    if (const auto plain = in_place(matrix, dtype)) return *plain;
    return by_rows(matrix.at) ? unpacked(matrix, dtype, room)
                              : unpacked(matrix.transposed(), dtype, room).transposed();
  }

  void store(const PlainMatrix& sums, const OutputMatrix& c) {
    const Output& array = c.values;
    const uint64_t count = sums.rows * sums.columns;
    const bool is_whole = has_no_gaps(c.at) && count == array.count() && array.first() == 0 &&
                          count * array.format().width % 8 == 0;
    if (!is_whole) return scatter_entries(sums, c, codec().status(), overflow_);
    codec().pack_into({sums.data, sums.dtype, count}, array.format(), {array.payload()},
                      {.overflow = overflow_});
  }

  void multiply_by_zeros(const GemmProblem& problem) {
    const OutputMatrix& c = problem.c;
    Room room;
    const PlainMatrix zeros = room.matrix(DType::kFloat64, std::max(c.at.rows, c.at.columns), 1);
    cuda::check(cudaMemsetAsync(zeros.data, 0, zeros.rows * sizeof(double)), "writing zeros");
    const Matrix column = as_matrix(zeros);
    multiply_panels({column.block(0, 0, c.at.rows, 1),
                     column.block(0, 0, c.at.columns, 1).transposed(), c, problem.update,
                     problem.sum});
  }

  bool multiply_vector(const GemmProblem& problem) {
    const std::optional<VectorForm> form = vector_form(problem);
    if (!form || form->is_transposed || problem.sum != DType::kFloat32 ||
        !suits_gemv_on_cuda(form->matrix, form->x.at.rows)) {
      return false;
    }
    const auto as_floats = [](const Matrix& column) {
      return has_no_gaps(column.at) ? in_place(column, DType::kFloat32) : std::nullopt;
    };
    std::optional<PlainMatrix> x = as_floats(form->x);
    if (!x || !is_on_grain(x->data)) x = unpacked(form->x, DType::kFloat32, b_);
    const Matrix old(form->y.values.as_input(), form->y.at);
    const std::optional<PlainMatrix> direct = as_floats(old);
    const PlainMatrix y = direct ? *direct : room_for_sums(old, DType::kFloat32, problem.update);
    gemv_on_cuda(form->matrix, x->rows, reinterpret_cast<const float*>(x->data),
                 reinterpret_cast<float*>(y.data), problem.update);
    if (!direct) store(y, form->y);
    return true;
  }

  PlainMatrix room_for_sums(const Matrix& old, DType dtype, Update update) {
    return old_sign(update) != 0 ? unpacked(old, dtype, c_)
                                 : c_.matrix(dtype, old.at.rows, old.at.columns);
  }

  void multiply_panels(const GemmProblem& problem) {
    const auto& [a, b, c, update, sum] = problem;
    const DType operand = operand_type(problem);
    const DType accumulator = operand == DType::kFloat64 ? operand : sum;
    const Matrix old(c.values.as_input(), c.at);
    const std::optional<PlainMatrix> direct = in_place(old, accumulator);
    const PlainMatrix sums = direct ? *direct : room_for_sums(old, accumulator, update);

    // A panel is a run of an operand's lines as they are stored.
    const uint64_t m = c.at.rows;
    const uint64_t n = c.at.columns;
    const uint64_t k = a.at.columns;
    uint64_t height = m;
    uint64_t width = n;
    uint64_t depth = k;
    const bool unpacks_a = !in_place(a, operand);
    const bool unpacks_b = !in_place(b, operand);
    if (unpacks_a && !by_rows(a.at)) depth = std::min(depth, lines_of_panel(m));
    if (unpacks_b && by_rows(b.at)) depth = std::min(depth, lines_of_panel(n));
    if (unpacks_a && by_rows(a.at)) height = lines_of_panel(depth);
    if (unpacks_b && !by_rows(b.at)) width = lines_of_panel(depth);

    for (uint64_t p = 0; p < k; p += depth) {
      const uint64_t terms = std::min(depth, k - p);
      for (uint64_t j = 0; j < n; j += width) {
        const PlainMatrix right = panel(b.block(p, j, terms, std::min(width, n - j)), operand, b_);
        for (uint64_t i = 0; i < m; i += height) {
          const PlainMatrix left =
              panel(a.block(i, p, std::min(height, m - i), terms), operand, a_);
          PlainMatrix part = sums;
          part.data += (sums.is_row_major ? i * sums.stride + j : j * sums.stride + i) *
                       size_of(accumulator);
          part.rows = left.rows;
          part.columns = right.columns;
          cublas_gemm(product_sign(update), left, right, p == 0 ? old_sign(update) : 1, part);
        }
      }
    }
    if (!direct) store(sums, c);
  }

  Overflow overflow_;
  std::optional<cuda::Codec> codec_;
  Room a_, b_, c_;
};

}  // namespace

void gemm_on_cuda(const GemmProblem& problem, const Options& options) {
  Multiplier multiplier(options.overflow);
  multiplier.multiply(problem);
  multiplier.finish(problem.c.values);
}

void conv_on_cuda(const ConvProblem& problem, const Options& options) {
  const ConvSizes& sizes = problem.sizes;
  const uint64_t depth = sizes.depth();
  const uint64_t area = sizes.out[0] * sizes.out[1];
  const Matrix filters(problem.filters, Placement::of({sizes.filters, depth}));
  const OutputMatrix out(problem.out, Placement::of({sizes.images * sizes.filters, area}));
  const DType dtype = problem.sum == DType::kFloat32 ? problem.sum : DType::kFloat64;
  const uint64_t width = lines_of_panel(depth);
  Multiplier multiplier(options.overflow);
  Room room;
  for (uint64_t image = 0; image < sizes.images; ++image) {
    for (uint64_t first = 0; first < area; first += width) {
      const PlainMatrix patches = room.matrix(dtype, depth, std::min(width, area - first));
      if (depth != 0) gather_patches(problem, image, first, patches);
      multiplier.multiply({filters, as_matrix(patches),
                           out.block(image * sizes.filters, first, sizes.filters, patches.columns),
                           Update::kSet, dtype});
    }
  }
  multiplier.finish(problem.out);
}

}  // namespace narrowcast::kernels::detail
