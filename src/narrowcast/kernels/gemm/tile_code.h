// The inner loop of GEMM, for the SIMD target in use.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "narrowcast/kernels/gemm/operand.h"
#include "narrowcast/kernels/gemm/update.h"

namespace narrowcast::kernels::detail {

inline constexpr int kMostTileRows = 8;
inline constexpr int kMostTileRowBytes = 192;

// Words in memory: a line is a row of X or a column of Y, and a step is one update.
struct Words {
  const std::byte* first = nullptr;
  ptrdiff_t line_bytes = 0;
  ptrdiff_t step_bytes = 0;
};

// One tile of c, updated with the sum of all steps.
struct TileRun {
  Words x;
  Words y;  // its lines are adjacent
  size_t steps = 0;
  std::byte* c = nullptr;
  ptrdiff_t c_row_bytes = 0;
  Update update = Update::kSet;
  // int8 only, and optional: entry (i, j) of the sum starts from these.
  const uint32_t* row_terms = nullptr;
  const uint32_t* column_terms = nullptr;
};

struct TileCode {
  uint64_t columns() const { return lanes * vectors; }

  Operand operand = Operand::kFloat32;
  uint64_t rows = 0;
  uint64_t lanes = 0;
  uint64_t vectors = 0;
  bool takes_strided_x = false;
  std::array<void (*)(const TileRun&), 4> run{};  // for 1 to `vectors` vectors of columns
  int32_t (*sum_of_int8)(const std::byte* values, size_t count) = nullptr;
  // For the part of a tile that is within c.
  void (*copy_rows)(const std::byte* from, ptrdiff_t from_row_bytes, std::byte* to,
                    ptrdiff_t to_row_bytes, size_t rows, size_t bytes) = nullptr;
};

// The code for `operand` if the processor multiplies that type, or else for a wider one. The tile
// may be lower if c has few `rows`.
TileCode tile_code(Operand operand, uint64_t rows);

}  // namespace narrowcast::kernels::detail
