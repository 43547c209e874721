#include "narrowcast/kernels/gemm/blocked.h"

#include <algorithm>
#include <bit>
#include <vector>

#include "narrowcast/kernels/gemm/lines.h"
#include "narrowcast/pack/cpu/float_mode.h"
#include "narrowcast/pack/cpu/tile.h"
#include "narrowcast/pack/interrupt.h"
#include "narrowcast/pack/strided.h"
#include "narrowcast/pack/threads.h"

namespace narrowcast::kernels::detail {
namespace {

constexpr uint64_t kBlockBytes = 480 << 10;  // of Y, which stays in the second-level cache
constexpr uint64_t kMostRegionSide = 2048;
constexpr uint64_t kMostBufferedSide = 768;
constexpr double kLeastProductsOfThread = 1 << 22;

// The least multiple of `unit` that cuts `total` into as few parts as `most` does.
uint64_t even_part(uint64_t total, uint64_t most, uint64_t unit) {
  const uint64_t units = std::max<uint64_t>(divide_up(total, unit), 1);
  return divide_up(units, divide_up(units, std::max<uint64_t>(most / unit, 1))) * unit;
}

Operand narrowest_operand(const Product& product) {
  const Format& a = product.a.format;
  const Format& b = product.b.format;
  if (product.sum == DType::kFloat64) return Operand::kFloat64;
  if (product.sum == DType::kInt32) {
    if (a.width + !a.is_signed <= 4 && b.width + !b.is_signed <= 4) return Operand::kInt4;
    return a.width <= 8 && b.width <= 8 ? Operand::kInt8 : Operand::kInt16;
  }
  if (a == b && a == format_of(DType::kFloat16)) return Operand::kFloat16;
  return a == b && a == format_of(DType::kBfloat16) ? Operand::kBfloat16 : Operand::kFloat32;
}

// Whether the tiles can add straight into c.
bool is_direct(const Product& product) {
  const Placement& at = product.c.at;
  return product.c.values.format() == format_of(product.sum) &&
         (at.column_stride == 1 || at.columns == 1);
}

// One thread's rectangle of c. A block of Y is unpacked, and every panel of X then passes over it.
class Region {
 public:
  Region(const Product& product, const TileCode& code, uint64_t batch, Range rows, Range columns)
      : product_(product),
        code_(code),
        word_(word_bytes(code.operand)),
        rows_(rows),
        columns_{batch * product.c.at.columns + columns.first, columns.count},
        at_(product.c.at.block(rows.first, columns.first, rows.count, columns.count)),
        x_(product.a, code, Panels::kX),
        y_(product.b, code, Panels::kY) {
    at_.first += batch * product.c.at.rows * product.c.at.columns;
  }

  void run(Overflow overflow) {
    if (is_direct(product_)) return sum_into(plain_c(), at_.row_stride * word_);

    Room room;
    const ptrdiff_t row_bytes = at_.columns * word_;
    std::byte* const sums = room.of(at_.rows * row_bytes);
    const Input old = product_.c.values.as_input();
    for (uint64_t row = 0; old_sign(product_.update) != 0 && row < at_.rows; ++row) {
      read_line(old, at_.index(row, 0), at_.column_stride,
                {sums + row * row_bytes, product_.sum, at_.columns});
    }
    sum_into(sums, row_bytes);
    store(sums, overflow);
  }

 private:
  std::byte* plain_c() const {
    const Output& c = product_.c.values;
    return c.payload().data() + (c.first() + at_.first) * word_;
  }

  void store(const std::byte* sums, Overflow overflow) const try {
    static_assert(kMostBufferedSide <= cpu::kMostTileValues);
    const Output& c = product_.c.values;
    if (c.format() == format_of(product_.sum)) {
      const ptrdiff_t stride_bytes[] = {at_.row_stride * word_, at_.column_stride * word_};
      return Strides(product_.sum, {at_.rows, at_.columns}, stride_bytes)
          .scatter(sums, 0, at_.rows * at_.columns, plain_c());
    }
    cpu::WriteBehind writer(c.format(), c.payload().data(), product_.sum, overflow);
    const uint64_t run = at_.column_stride == 1 ? at_.columns : 1;
    for (uint64_t row = 0; row < at_.rows; ++row) {
      for (uint64_t column = 0; column < at_.columns; column += run, sums += run * word_)
        writer.write(c.first() + at_.index(row, column), run, sums);
    }
    writer.flush();
  } catch (Error& error) {
    name_array(error, product_.c.values);
    throw;
  }

  // Few rows make the reading of b the main cost. Its runs should then be long, and few at a time.
  bool streams_b() const {
    return product_.c.at.rows <= 32 && product_.c.at.columns > 256 && !product_.b.runs_along_k;
  }

  // Copying pays if many tiles read the copy, or if one would have to follow many distant runs.
  bool copies_x(uint64_t depth) const {
    return columns_.count > code_.columns() || (depth > 32 && product_.c.at.rows > 64);
  }
  bool copies_y() const { return !streams_b() && product_.c.at.rows > code_.rows; }

  // From the whole product's shape, so that sums are grouped alike in every region.
  uint64_t most_steps() const {
    if (streams_b()) return rank_of(code_.operand) == 1 ? 16 : 64;
    if (product_.c.at.columns > 64) return 2048 / word_;
    // With few columns it is a that streams. If it must be copied, the copy should stay cached.
    return product_.a.runs_along_k || product_.c.at.rows <= 256 ? 2048 : 64;
  }

  void sum_into(std::byte* c, ptrdiff_t row_bytes) {
    const int rank = rank_of(code_.operand);
    const uint64_t depth = even_part(product_.depth, most_steps() * rank, 16 * rank);
    const uint64_t width =
        std::min(code_.columns(), divide_up(columns_.count, code_.lanes) * code_.lanes);
    const uint64_t block = even_part(columns_.count, kBlockBytes / (depth / rank * word_), width);
    TileRun run = {.c_row_bytes = row_bytes, .update = product_.update};
    for (uint64_t k = 0; k == 0 || k < product_.depth; k += depth) {
      if (k != 0) check_interrupt();
      const Range ks = {k, std::min(depth, product_.depth - k)};
      run.steps = divide_up(ks.count, rank);
      if (ks.count > 0) x_.load(rows_, ks, code_.rows, copies_x(depth));
      for (uint64_t column = 0; column < columns_.count; column += block) {
        const uint64_t count = std::min(block, columns_.count - column);
        if (ks.count > 0) y_.load({columns_.first + column, count}, ks, width, copies_y());
        if (x_.is_shifted()) find_column_terms(ks, count, width);
        run.c = c + column * word_;
        sweep(run, count, width, column == 0);
      }
      run.update = product_sign(product_.update) > 0 ? Update::kAdd : Update::kSubtract;
    }
  }

  // Short rows with no gaps between them are set in order by whole vectors, since what spills from
  // one is overwritten by the next. Returns how many it has set, which leaves out the last few.
  uint64_t set_short_rows(TileRun run, uint64_t width) const {
    if (old_sign(run.update) != 0 || columns_.count > width || x_.is_shifted() || y_.is_shifted() ||
        run.c_row_bytes != static_cast<ptrdiff_t>(columns_.count) * word_) {
      return 0;
    }
    const auto code = code_.run[width / code_.lanes - 1];
    const uint64_t strips = (rows_.count - std::min(rows_.count, code_.lanes)) / code_.rows;
    run.y = y_[0];
    for (uint64_t strip = 0; strip < strips; ++strip, run.c += code_.rows * run.c_row_bytes) {
      run.x = x_[strip];
      code(run);
    }
    return strips * code_.rows;
  }

  void sweep(TileRun run, uint64_t columns, uint64_t width, bool is_first_block) {
    std::byte* const c = run.c;
    if (y_.is_shifted()) row_terms_.resize(rows_.count + code_.rows);
    uint64_t row = set_short_rows(run, width);
    for (uint64_t strip = row / code_.rows; row < rows_.count; row += code_.rows, ++strip) {
      run.x = x_[strip];
      if (y_.is_shifted()) {
        if (is_first_block) find_row_terms(run, row);
        run.row_terms = &row_terms_[row];
      }
      for (uint64_t column = 0, panel = 0; column < columns; column += width, ++panel) {
        run.y = y_[panel];
        run.c = c + row * run.c_row_bytes + column * word_;
        if (x_.is_shifted()) run.column_terms = &column_terms_[column];
        run_tile(run, std::min(code_.rows, rows_.count - row), std::min(width, columns - column));
      }
    }
  }

  void run_tile(const TileRun& run, uint64_t rows, uint64_t columns) {
    if (rows == code_.rows && columns == code_.columns()) return code_.run[code_.vectors - 1](run);
    const auto code = code_.run[(columns - 1) >> std::countr_zero(code_.lanes)];
    if (rows == code_.rows && (columns & (code_.lanes - 1)) == 0) return code(run);
    const TileRun edge = into_edge(run);
    if (old_sign(run.update) != 0)
      code_.copy_rows(run.c, run.c_row_bytes, edge.c, edge.c_row_bytes, rows, columns * word_);
    code(edge);
    code_.copy_rows(edge.c, edge.c_row_bytes, run.c, run.c_row_bytes, rows, columns * word_);
  }

  TileRun into_edge(TileRun run) {
    run.c = reinterpret_cast<std::byte*>(edge_);
    run.c_row_bytes = sizeof edge_[0];
    return run;
  }

  // With a = x + 128 and b = y - 128, the sum of a b is that of x y - 128 x + 128 y - 128 * 128.
  // The tile itself finds the middle terms, against words whose bytes are all 0x80.
  TileRun against_128(Words x, Words y, size_t steps) {
    static const std::vector<std::byte> constant(kMostTileRowBytes, std::byte{0x80});
    (x.first ? y : x) = Words{constant.data(), sizeof(uint32_t), 0};
    return into_edge({.x = x, .y = y, .steps = steps, .update = Update::kSetNegated});
  }

  void find_row_terms(const TileRun& run, uint64_t first_row) {
    // Rows that lie along k are quicker to sum by themselves.
    if (run.x.step_bytes == word_) {
      for (uint64_t row = 0; row < code_.rows; ++row) {
        row_terms_[first_row + row] =
            -128 * code_.sum_of_int8(run.x.first + row * run.x.line_bytes, run.steps * word_);
      }
      return;
    }
    code_.run[0](against_128(run.x, {}, run.steps));
    for (uint64_t row = 0; row < code_.rows; ++row) row_terms_[first_row + row] = edge_[row][0];
  }

  void find_column_terms(Range ks, uint64_t columns, uint64_t width) {
    column_terms_.resize(columns + width);
    const auto both = static_cast<uint32_t>(y_.is_shifted() ? 128 * 128 * ks.count : 0);
    for (uint64_t column = 0; column < columns; column += width) {
      code_.run[width / code_.lanes - 1](
          against_128({}, y_[column / width], divide_up(ks.count, 4)));
      for (uint64_t i = 0; i < width; ++i) column_terms_[column + i] = edge_[0][i] - both;
    }
  }

  alignas(64) uint32_t edge_[kMostTileRows][kMostTileRowBytes / sizeof(uint32_t)] = {};
  const Product& product_;
  const TileCode& code_;
  const ptrdiff_t word_;
  const Range rows_;
  const Range columns_;  // as lines of b
  Placement at_;
  Panels x_;
  Panels y_;
  std::vector<uint32_t> row_terms_;
  std::vector<uint32_t> column_terms_;
};

}  // namespace

void multiply(const Product& product, const Options& options) {
  const TileCode code = tile_code(narrowest_operand(product), product.c.at.rows);
  const uint64_t m = product.c.at.rows;
  const uint64_t n = product.c.at.columns;
  const double products =
      static_cast<double>(m * n * product.batches) * static_cast<double>(product.depth);
  const int threads =
      options.threads > 0 ? options.threads : threads_worth(products, kLeastProductsOfThread);

  // Each region unpacks its own operands, so regions are as few and as square as the threads allow.
  const uint64_t side = is_direct(product) ? kMostRegionSide : kMostBufferedSide;
  uint64_t height = even_part(m, side, code.rows);
  uint64_t width = even_part(n, side + (is_direct(product) ? code.columns() : 0), code.columns());
  const auto regions = [&] { return divide_up(m, height) * divide_up(n, width) * product.batches; };
  const auto are_uneven = [&] { return regions() % threads != 0 && regions() / threads < 4; };
  while (are_uneven() && (height > code.rows || width > code.columns())) {
    if (width > code.columns() && (width >= height || height == code.rows)) {
      width = even_part(n, width - 1, code.columns());
    } else {
      height = even_part(m, height - 1, code.rows);
    }
  }

  const uint64_t across = divide_up(n, width);
  const uint64_t down = divide_up(m, height);
  parallel_for(regions(), threads, [&](size_t region) {
    const cpu::FloatMode mode;
    const uint64_t row = region / across % down * height;
    const uint64_t column = region % across * width;
    Region(product, code, region / across / down, {row, std::min(height, m - row)},
           {column, std::min(width, n - column)})
        .run(options.overflow);
  });
}

}  // namespace narrowcast::kernels::detail
