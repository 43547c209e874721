// GEMM and convolution on the CPU: what each gives the blocked product to read.
#include <algorithm>
#include <cstring>

#include "narrowcast/kernels/gemm/blocked.h"
#include "narrowcast/kernels/gemm/devices.h"
#include "narrowcast/kernels/gemm/lines.h"
#include "narrowcast/pack/cpu/dense.h"

namespace narrowcast::kernels::detail {
namespace {

// The rows of a matrix.
class Rows final : public Source {
 public:
  Rows(const Input& values, const Placement& at)
      : Source(values.format(), by_rows(at)),
        values_(values),
        at_(at),
        stride_(runs_along_k ? at.column_stride : at.row_stride) {
    if (stride_ == 1) plain_ = cpu::ordinary_dtype(format, format.width);
  }

  void read(uint64_t line, uint64_t k, const MutableArrayRef& out) const override {
    read_line(values_, at_.index(line, k), stride_, out);
  }

  const std::byte* find(uint64_t line, uint64_t k, uint64_t count, DType dtype) const override {
    const uint64_t first = at_.index(line, k);
    if (dtype != plain_ || first + count > values_.count()) return nullptr;
    return values_.payload().data() + first * (format.width / 8);
  }

 private:
  const Input& values_;
  Placement at_;
  int64_t stride_;
  std::optional<DType> plain_;
};

// A line for each place of the filter on each image, with the pixels under it. They are gathered
// for one block at a time.
class Patches final : public Source {
 public:
  explicit Patches(const ConvProblem& problem)
      : Source(problem.images.format(), false), problem_(problem) {}

  void read(uint64_t line, uint64_t k, const MutableArrayRef& out) const override {
    const ConvSizes& sizes = problem_.sizes;
    const ConvSteps& steps = problem_.steps;
    const uint64_t area = sizes.out[0] * sizes.out[1];
    const uint64_t plane = line / area * sizes.channels + k / sizes.filter[1] / sizes.filter[0];
    const int64_t top =
        k / sizes.filter[1] % sizes.filter[0] * steps.dilation[0] - steps.padding[0];
    const int64_t left = k % sizes.filter[1] * steps.dilation[1] - steps.padding[1];
    // The places in a row whose pixel is not padding.
    const auto places_before = [&](int64_t x) {
      return divide_up(std::max<int64_t>(x - left, 0), steps.stride[1]);
    };
    const uint64_t inner_first = places_before(0);
    const uint64_t inner_end = places_before(static_cast<int64_t>(sizes.image[1]));

    std::memset(out.data, 0, out.count * size_of(out.dtype));
    uint64_t row = line % area / sizes.out[1];
    for (uint64_t done = 0, column = line % sizes.out[1]; done < out.count; column = 0, ++row) {
      const uint64_t count = std::min(out.count - done, sizes.out[1] - column);
      const uint64_t y = top + row * steps.stride[0];
      const uint64_t first = std::max(column, inner_first);
      const uint64_t end = std::min(column + count, inner_end);
      if (y < sizes.image[0] && first < end) {
        read_line(problem_.images,
                  (plane * sizes.image[0] + y) * sizes.image[1] + left + first * steps.stride[1],
                  steps.stride[1], out.slice(done + first - column, end - first));
      }
      done += count;
    }
  }

 private:
  const ConvProblem& problem_;
};

// Whether c' = b' a' is the better way. The tile's vectors lie along c's rows; if c is a vector
// they may lie either way, and the matrix is read as it runs.
bool is_better_turned(const GemmProblem& problem) {
  const Placement& c = problem.c.at;
  if (c.columns == 1) return !by_rows(problem.a.at);
  if (c.rows == 1) return !by_rows(problem.b.at);
  // Where c has few rows or columns, transposing it costs less than reading the large operand
  // against its grain.
  const auto is_thin = [&](uint64_t few, uint64_t many) {
    return few <= 32 && many > 256 && problem.a.at.columns >= 8 * few &&
           problem.c.values.format() == format_of(problem.sum);
  };
  if (is_thin(c.rows, c.columns) && !by_rows(problem.b.at)) return true;
  if (is_thin(c.columns, c.rows) && !by_rows(problem.a.at)) return true;
  return !by_rows(c);
}

}  // namespace

void gemm_on_cpu(const GemmProblem& problem, const Options& options) {
  const Rows a(problem.a.values, problem.a.at);
  const Rows b(problem.b.values, problem.b.at.transposed());
  const uint64_t depth = problem.a.at.columns;
  if (is_better_turned(problem))
    return multiply({b, a, problem.c.transposed(), depth, problem.update, problem.sum}, options);
  multiply({a, b, problem.c, depth, problem.update, problem.sum}, options);
}

void conv_on_cpu(const ConvProblem& problem, const Options& options) {
  const ConvSizes& sizes = problem.sizes;
  multiply({Rows(problem.filters, Placement::of({sizes.filters, sizes.depth()})),
            Patches(problem),
            {problem.out, Placement::of({sizes.filters, sizes.out[0] * sizes.out[1]})},
            sizes.depth(),
            Update::kSet,
            problem.sum,
            sizes.images},
           options);
}

}  // namespace narrowcast::kernels::detail
