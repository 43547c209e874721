#include "narrowcast/kernels/gemv/vector_form.h"

#include <vector>

#include "narrowcast/kernels/gemm/lines.h"
#include "narrowcast/kernels/gemv/gemv.h"
#include "narrowcast/kernels/plain_values.h"
#include "narrowcast/pack/cpu/float_mode.h"
#include "narrowcast/pack/cpu/tile.h"

namespace narrowcast::kernels::detail {
namespace {

template <class Sum>
std::vector<Sum> read_column(const Input& array, const Placement& at) {
  std::vector<Sum> values(at.rows);
  read_line(array, at.first, at.row_stride, values);
  return values;
}

// The column in place, or nothing.
template <class Sum>
std::span<Sum> plain_column(const Input& array, const Placement& at) {
  Sum* const values = has_no_gaps(at) ? plain_values<Sum>(array) : nullptr;
  return values != nullptr ? std::span(values + at.first, at.rows) : std::span<Sum>();
}

template <class Sum>
void write_column(std::span<const Sum> values, const OutputMatrix& to, Overflow overflow) {
  const Output& array = to.values;
  cpu::WriteBehind writer(array.format(), array.payload().data(), dtype_of<Sum>(), overflow);
  const uint64_t run = to.at.row_stride == 1 ? cpu::kMostTileValues : 1;
  naming(array, [&] {
    for (uint64_t i = 0; i < values.size(); i += run)
      writer.write(array.first() + to.at.index(i, 0), std::min(run, values.size() - i), &values[i]);
    writer.flush();
  });
}

template <class Sum>
void multiply(const VectorForm& form, Update update, const Options& options) {
  const cpu::FloatMode mode;
  std::vector<Sum> own_x;
  std::span<const Sum> x = plain_column<Sum>(form.x.values, form.x.at);
  if (x.empty()) x = own_x = read_column<Sum>(form.x.values, form.x.at);
  std::vector<Sum> own_y;
  std::span<Sum> y = plain_column<Sum>(form.y.values.as_input(), form.y.at);
  if (y.empty() || old_sign(update) != 0) y = own_y = std::vector<Sum>(form.y.at.rows);
  naming(form.matrix, [&] { gemv<Sum>({form.matrix, form.is_transposed, x, y}, options.threads); });
  if (product_sign(update) < 0) {
    for (Sum& value : y) value = -value;
  }
  if (const auto sign = static_cast<Sum>(old_sign(update)); sign != 0) {
    const std::vector<Sum> old = read_column<Sum>(form.y.values.as_input(), form.y.at);
    for (size_t i = 0; i < y.size(); ++i) y[i] += sign * old[i];
  }
  if (!own_y.empty()) write_column<Sum>(y, form.y, options.overflow);
}

}  // namespace

std::optional<VectorForm> vector_form(const GemmProblem& problem) {
  const bool is_column = problem.c.at.columns == 1;
  if ((!is_column && problem.c.at.rows != 1) || problem.a.at.columns == 0) return std::nullopt;
  const Matrix matrix = is_column ? problem.a : problem.b.transposed();
  const bool is_transposed = !has_no_gaps(matrix.at);
  if (is_transposed && !has_no_gaps(matrix.at.transposed())) return std::nullopt;
  const Input values = matrix.values.slice(matrix.at.first, matrix.at.rows * matrix.at.columns);
  return VectorForm{values.named(matrix.values.name()), is_transposed,
                    is_column ? problem.b : problem.a.transposed(),
                    is_column ? problem.c : problem.c.transposed()};
}

bool gemv_on_cpu(const GemmProblem& problem, const Options& options) {
  const std::optional<VectorForm> form = vector_form(problem);
  if (!form) return false;
  if (problem.sum == DType::kInt32) {
    multiply<int32_t>(*form, problem.update, options);
  } else {
    with_real(problem.sum,
              [&](auto real) { multiply<decltype(real)>(*form, problem.update, options); });
  }
  return true;
}

}  // namespace narrowcast::kernels::detail
