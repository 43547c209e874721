#include "narrowcast/kernels/gemm/thin.h"

#include <algorithm>
#include <numeric>
#include <vector>

#include "narrowcast/kernels/gemm/thin_code.h"
#include "narrowcast/kernels/plain_values.h"
#include "narrowcast/pack/cpu/float_mode.h"
#include "narrowcast/pack/interrupt.h"
#include "narrowcast/pack/threads.h"

namespace narrowcast::kernels::detail {
namespace {

constexpr uint64_t kMostRows = 32;
constexpr uint64_t kLeastColumns = 512;
constexpr uint64_t kMostStreams = 16;  // rows of b that are read side by side
constexpr double kLeastLoadsOfThread = 1 << 19;

// Columns that are taken at a time. Their rows stay in the first-level cache.
template <class T>
constexpr uint64_t kBlock = 4 * kThinStep<T>;

bool is_planar(const Placement& at) { return at.column_stride == 1; }

bool is_woven(const Placement& at) {
  return at.rows <= kMostWoven && at.row_stride == 1 &&
         at.column_stride == static_cast<int64_t>(at.rows);
}

bool has_long_rows(const Placement& at) {
  return at.columns >= kLeastColumns && (is_planar(at) || is_woven(at));
}

// A matrix that is only read may also have some more rows, and gaps between its columns.
bool reads_as_long_rows(const Placement& at) {
  return has_long_rows(at) || (at.columns >= kLeastColumns && at.row_stride == 1 &&
                               at.rows >= kMostWoven && at.rows <= kMostStreams);
}

template <class T>
struct Plain {
  T* entry(uint64_t row, uint64_t column) const { return values + at.index(row, column); }
  Plain transposed() const { return {values, at.transposed()}; }

  T* values;
  Placement at;
};

template <class T>
uint64_t padded(uint64_t count) {
  return divide_up(count, kThinStep<T>) * kThinStep<T>;
}

// A block of a matrix's columns as planes: in place, or in a copy that zeros fill to a whole step.
template <class T>
class Window {
 public:
  Window(const ThinCode<T>& code, const Plain<T>& matrix) : code_(code), matrix_(matrix) {}

  Planes<T> open(uint64_t column, uint64_t count, bool reads = true) {
    if (is_in_place(count)) return {matrix_.entry(0, column), matrix_.at.row_stride};
    if (reads) count % kThinStep<T> == 0 ? split(column, count) : copy_last(column, count);
    return {room_[0], kBlock<T>};
  }

  Planes<const T> read(uint64_t column, uint64_t count) {
    const Planes<T> planes = open(column, count);
    return {planes.first, planes.stride};
  }

  void write_back(uint64_t column, uint64_t count) const {
    if (is_in_place(count)) return;
    if (count % kThinStep<T> == 0) {
      return code_.weave[matrix_.at.rows - 1]({room_[0], kBlock<T>}, matrix_.entry(0, column),
                                              count);
    }
    for (uint64_t row = 0; row < matrix_.at.rows; ++row) {
      for (uint64_t i = 0; i < count; ++i) *matrix_.entry(row, column + i) = room_[row][i];
    }
  }

 private:
  bool is_in_place(uint64_t count) const {
    return is_planar(matrix_.at) && count % kThinStep<T> == 0;
  }

  [[gnu::noinline]] void copy_last(uint64_t column, uint64_t count) {
    for (uint64_t row = 0; row < matrix_.at.rows; ++row) {
      for (uint64_t i = 0; i < count; ++i) room_[row][i] = *matrix_.entry(row, column + i);
      std::fill(room_[row] + count, room_[row] + kThinStep<T>, 0);
    }
  }

  void split(uint64_t column, uint64_t count) {
    const Planes<T> copy = {room_[0], kBlock<T>};
    const uint64_t rows = matrix_.at.rows;
    if (rows < kMostWoven) return code_.split[rows - 1](matrix_.entry(0, column), copy, count);
    for (uint64_t next = 0; next < rows; next += kMostWoven) {
      const uint64_t row = std::min(next, rows - kMostWoven);  // the last may overlap
      code_.split_most({matrix_.entry(row, column), matrix_.at.column_stride}, copy.from(row),
                       count);
    }
  }

  alignas(64) T room_[kMostRows][kBlock<T>];
  const ThinCode<T>& code_;
  const Plain<T> matrix_;
};

// Calls visit(first, count) for whole steps, and then for what is left. Blocks are needed only if
// something is copied, or read by several groups.
template <class T, class Visit>
void for_each_block(uint64_t first, uint64_t end, bool is_one_pass, const Visit& visit) {
  while (first < end) {
    const uint64_t most = is_one_pass ? end - first : std::min(kBlock<T>, end - first);
    const uint64_t count = most < kThinStep<T> ? most : most - most % kThinStep<T>;
    visit(first, count);
    first += count;
  }
}

template <class Visit>
void for_each_group(uint64_t rows, const Visit& visit) {
  for (uint64_t row = 0; row < rows; row += kMostOfGroup)
    visit(row, std::min(kMostOfGroup, rows - row));
}

// c has few rows, and long ones, as b has.
template <class T>
void multiply_wide(const ThinCode<T>& code, const Plain<T>& a, const Plain<T>& b, const Plain<T>& c,
                   Update update, int threads) {
  const uint64_t depth = b.at.rows;
  const uint64_t columns = c.at.columns;
  // A share of c that takes many passes stays in the second-level cache.
  const uint64_t most = depth <= kMostStreams ? 1 << 18 : (512 << 10) / sizeof(T) / c.at.rows;
  const uint64_t share =
      padded<T>(divide_up(columns, divide_up(columns, most * threads) * threads));
  const bool is_one_pass = is_planar(b.at) && is_planar(c.at) && c.at.rows <= kMostOfGroup;
  parallel_for(divide_up(columns, share), threads, [&](size_t index) {
    const cpu::FloatMode mode;
    Window<T> sums(code, c);
    Update next = update;
    for (uint64_t k = 0; k < depth; k += kMostStreams) {
      if (k != 0) check_interrupt();
      const uint64_t rows = std::min(kMostStreams, depth - k);
      Window<T> terms(code, {b.values, b.at.block(k, 0, rows, columns)});
      const auto multiply = [&](uint64_t column, uint64_t count) {
        const Planes<const T> from = terms.read(column, count);
        const Planes<T> to = sums.open(column, count, old_sign(next) != 0);
        for_each_group(c.at.rows, [&](uint64_t row, uint64_t group) {
          code.mix[group - 1]({{a.entry(row, k), a.at.row_stride},
                               a.at.column_stride,
                               from,
                               rows,
                               to.from(row),
                               padded<T>(count),
                               next});
        });
        sums.write_back(column, count);
      };
      for_each_block<T>(index * share, std::min(columns, (index + 1) * share), is_one_pass,
                        multiply);
      next = product_sign(update) > 0 ? Update::kAdd : Update::kSubtract;
    }
  });
}

// c = a b', where a and b have few rows, and long ones.
template <class T>
void multiply_deep(const ThinCode<T>& code, const Plain<T>& a, const Plain<T>& b, const Plain<T>& c,
                   Update update, int threads) {
  constexpr uint64_t kShare = 1 << 15;  // the same for any count of threads
  const uint64_t depth = a.at.columns;
  const uint64_t entries = c.at.rows * c.at.columns;
  const uint64_t shares = divide_up(depth, kShare);
  const bool is_one_pass =
      is_planar(a.at) && is_planar(b.at) && std::max(a.at.rows, b.at.rows) <= kMostOfGroup;
  std::vector<T> parts(entries * shares);
  parallel_for(shares, threads, [&](size_t share) {
    const cpu::FloatMode mode;
    Window<T> left(code, a);
    Window<T> right(code, b);
    std::vector<T> lanes(entries * code.lanes);
    const auto stride = static_cast<ptrdiff_t>(c.at.columns * code.lanes);
    const auto multiply = [&](uint64_t k, uint64_t count) {
      const Planes<const T> x = left.read(k, count);
      const Planes<const T> y = right.read(k, count);
      for_each_group(c.at.rows, [&](uint64_t row, uint64_t down) {
        for_each_group(c.at.columns, [&](uint64_t column, uint64_t across) {
          code.dots[down - 1][across - 1](x.from(row), y.from(column), padded<T>(count),
                                          {&lanes[row * stride + column * code.lanes], stride});
        });
      });
    };
    for_each_block<T>(share * kShare, std::min(depth, (share + 1) * kShare), is_one_pass, multiply);
    for (uint64_t i = 0; i < entries; ++i)
      parts[i * shares + share] =
          std::reduce(&lanes[i * code.lanes], &lanes[i * code.lanes] + code.lanes);
  });

  const cpu::FloatMode mode;
  for (uint64_t i = 0; i < entries; ++i) {
    T& entry = *c.entry(i / c.at.columns, i % c.at.columns);
    const T sum = std::reduce(&parts[i * shares], &parts[i * shares] + shares);
    const T old = old_sign(update) == 0 ? 0 : old_sign(update) * entry;
    entry = product_sign(update) * sum + old;
  }
}

template <class T>
bool multiply_thin(const GemmProblem& problem, int threads) {
  const Plain<T> a = {plain_values<T>(problem.a.values), problem.a.at};
  const Plain<T> b = {plain_values<T>(problem.b.values), problem.b.at};
  const Plain<T> c = {plain_values<T>(problem.c.values.as_input()), problem.c.at};
  const ThinCode<T>* const code = thin_code<T>();
  const uint64_t depth = a.at.columns;
  if (!code || !a.values || !b.values || !c.values || depth == 0) return false;
  if (threads <= 0) {
    const auto [few, many] = std::minmax(c.at.rows, c.at.columns);
    const auto values = static_cast<double>(many) * static_cast<double>(depth);
    threads = threads_worth(values * divide_up(few, kMostOfGroup), kLeastLoadsOfThread);
  }

  // One row that takes several passes is for gemv.
  const auto is_wide = [&](const Placement& terms, const Placement& sums) {
    return sums.rows <= kMostRows && reads_as_long_rows(terms) && has_long_rows(sums) &&
           (sums.rows > 1 || depth <= kMostStreams);
  };
  if (is_wide(b.at, c.at)) {
    multiply_wide(*code, a, b, c, problem.update, threads);
  } else if (is_wide(a.at.transposed(), c.at.transposed())) {
    multiply_wide(*code, b.transposed(), a.transposed(), c.transposed(), problem.update, threads);
  } else if (std::max(c.at.rows, c.at.columns) <= kMostRows && reads_as_long_rows(a.at) &&
             reads_as_long_rows(b.at.transposed())) {
    multiply_deep(*code, a, b.transposed(), c, problem.update, threads);
  } else {
    return false;
  }
  return true;
}

}  // namespace

bool thin_on_cpu(const GemmProblem& problem, const Options& options) {
  if (problem.sum == DType::kFloat32) return multiply_thin<float>(problem, options.threads);
  return problem.sum == DType::kFloat64 && multiply_thin<double>(problem, options.threads);
}

}  // namespace narrowcast::kernels::detail
