// How the CPU's driver cuts a grid: into blocks whose windows stay in the cache, for threads to
// share.
#pragma once

#include <cstdint>
#include <vector>

#include "narrowcast/kernels/stencil/stencil.h"

namespace narrowcast::kernels::detail {

struct Block {
  Xyz first;
  Xyz end;
};

class Blocks {
 public:
  struct Needs {
    Xyz radius;
    int64_t most_z;      // of a window; a multiple of 16
    int64_t cell_bytes;  // of all fields, in a window
    Block core;          // needs no window, and keeps its rows whole; may be empty
  };

  Blocks(const Grid& grid, const Needs& needs, int threads);

  int threads() const { return threads_; }
  const std::vector<Block>& all() const { return all_; }
  bool is_in_core(const Block& block) const;

  // What a window must hold, and any block in parts that one does.
  int64_t most_rows() const { return most_rows_; }
  std::vector<Block> for_window(const Block& block) const;

 private:
  int64_t rows_within(int64_t bytes, int64_t length) const;
  void add(Block box, int64_t rows, int64_t length);

  Needs needs_;
  Planes swept_;
  int threads_;
  int64_t length_;  // of a window's rows
  int64_t most_rows_;
  std::vector<Block> all_;
};

}  // namespace narrowcast::kernels::detail
