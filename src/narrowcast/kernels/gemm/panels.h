// Unpacks a block of an operand into the words that the tile reads.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "narrowcast/kernels/gemm/matrix.h"
#include "narrowcast/kernels/gemm/tile_code.h"

namespace narrowcast::kernels::detail {

struct Range {
  uint64_t end() const { return first + count; }

  uint64_t first = 0;
  uint64_t count = 0;
};

// The rows of a, or the columns of b: lines, whose values are numbered by k.
class Source {
 public:
  Source(const Format& format, bool runs_along_k) : format(format), runs_along_k(runs_along_k) {}
  virtual ~Source() = default;

  // Values from (line, k) on: along the line if runs_along_k, and else one from each line.
  virtual void read(uint64_t line, uint64_t k, const MutableArrayRef& out) const = 0;
  // Where `count` such values are stored as `dtype`, one after another, or null. It may be more
  // than the run has.
  virtual const std::byte* find(uint64_t /*line*/, uint64_t /*k*/, uint64_t /*count*/,
                                DType /*dtype*/) const {
    return nullptr;
  }

  const Format format;
  const bool runs_along_k;
};

// Scratch memory that grows as needed, and forgets its contents then.
class Room {
 public:
  std::byte* of(size_t bytes);

 private:
  std::shared_ptr<std::byte[]> memory_;
  size_t size_ = 0;
};

// One side of the product. A panel has `width` lines, and those past the block's end hold anything.
class Panels {
 public:
  enum Side { kX, kY };

  Panels(const Source& source, const TileCode& code, Side side);

  // Whether the words hold each value less 128 (X) or plus 128 (Y), to suit int8's signs.
  bool is_shifted() const { return is_shifted_; }

  // A block that is read only a few times is not worth copying, if the tile can do without.
  void load(Range lines, Range ks, uint64_t width, bool is_read_often);
  Words operator[](uint64_t panel) const {
    if (panel < in_place_count_) return at(in_place_, panel * width_ * in_place_.line_bytes);
    return at(copied_, (panel - in_place_count_) * panel_bytes_);
  }

 private:
  static Words at(const Words& words, ptrdiff_t bytes) {
    return {words.first + bytes, words.line_bytes, words.step_bytes};
  }

  const std::byte* find(uint64_t line, uint64_t k, uint64_t count) const;
  void read(uint64_t line, uint64_t k, uint64_t count, std::byte* out) const;
  void read_words(uint64_t line, Range ks, std::byte* out) const;
  const std::byte* across(Range lines, uint64_t k, uint64_t k_end, std::byte* room) const;

  Words find_block(Range lines, Range ks, uint64_t count) const;
  void find_panels(Range lines, Range ks);
  void clear_spare(MutableBytes words);
  void load_rows(Range lines, Range ks);
  template <class Word>
  void transpose(Range lines, Range ks, std::byte* out);
  template <class Lane, int kRuns>
  void interleave(Range lines, Range ks, std::byte* out);

  const Source& source_;
  Operand operand_;
  DType dtype_;  // of a value as it is read; an int4 has a byte then
  bool is_shifted_ = false;
  bool may_be_rows_;
  uint64_t width_ = 0;
  uint64_t steps_ = 0;
  Words in_place_;
  uint64_t in_place_count_ = 0;
  Words copied_;
  size_t panel_bytes_ = 0;
  MutableBytes cleared_;
  Room words_;
  Room runs_;
};

}  // namespace narrowcast::kernels::detail
