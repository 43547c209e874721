#include "narrowcast/kernels/gemm/panels.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "narrowcast/kernels/unroll.h"

namespace narrowcast::kernels::detail {
namespace {

// Every processor has vectors of this size, and they move words as fast as memory gives them.
constexpr size_t kPiece = 16;
constexpr size_t kCacheLine = 64;

template <class Lane>
struct Pieces {
  using Piece [[gnu::vector_size(kPiece)]] = Lane;
  static constexpr int kLanes = kPiece / sizeof(Lane);

  static Piece load(const std::byte* from) {
    Piece piece;
    std::memcpy(&piece, from, kPiece);
    return piece;
  }

  template <int kFirst, int... kLane>
  static Piece alternate(Piece a, Piece b, std::integer_sequence<int, kLane...> /*lanes*/) {
    return __builtin_shufflevector(a, b, (kFirst + kLane / 2 + kLane % 2 * kLanes)...);
  }

  // Lane 0 of every run, then lane 1 of every run, and so on.
  template <int kRuns>
  [[gnu::always_inline]] static void zip(const std::byte* const (&runs)[kRuns], size_t byte,
                                         Piece (&out)[kRuns]) {
    constexpr std::make_integer_sequence<int, kLanes> kEach;
    NARROWCAST_UNROLL
    for (int i = 0; i < kRuns; ++i) out[i] = load(runs[i] + byte);
    NARROWCAST_UNROLL
    for (int round = 0; round < kRuns / 2; ++round) {
      Piece next[kRuns];
      NARROWCAST_UNROLL
      for (int i = 0; i < kRuns / 2; ++i) {
        next[2 * i] = alternate<0>(out[i], out[i + kRuns / 2], kEach);
        next[2 * i + 1] = alternate<kLanes / 2>(out[i], out[i + kRuns / 2], kEach);
      }
      NARROWCAST_UNROLL
      for (int i = 0; i < kRuns; ++i) out[i] = next[i];
    }
  }
};

// An odd number of cache lines, so that neighbours fall into different sets.
size_t spaced(size_t bytes) { return (divide_up(bytes, kCacheLine) | 1) * kCacheLine; }

std::byte nibbles(std::byte low, std::byte high) { return (low & std::byte{15}) | high << 4; }

void prefetch(const std::byte* run, size_t bytes) {
  for (size_t byte = 0; byte < bytes; byte += kCacheLine) __builtin_prefetch(run + byte, 0, 2);
}

}  // namespace

std::byte* Room::of(size_t bytes) {
  if (bytes > size_) memory_ = allocate_bytes(size_ = bytes);
  return memory_.get();
}

Panels::Panels(const Source& source, const TileCode& code, Side side)
    : source_(source), operand_(code.operand), may_be_rows_(side == kX && code.takes_strided_x) {
  constexpr DType kDTypes[] = {DType::kFloat64, DType::kFloat32, DType::kFloat16, DType::kBfloat16,
                               DType::kInt16,   DType::kInt8,    DType::kInt8};
  dtype_ = kDTypes[static_cast<int>(operand_)];
  if (operand_ != Operand::kInt8) return;
  const DType wanted = side == kX ? DType::kInt8 : DType::kUint8;
  is_shifted_ = !holds_exactly(wanted, source.format);
  dtype_ = is_shifted_ == (side == kX) ? DType::kUint8 : DType::kInt8;
}

// The run in place, if it can be read in whole pieces.
const std::byte* Panels::find(uint64_t line, uint64_t k, uint64_t count) const {
  if (operand_ == Operand::kInt4) return nullptr;
  return source_.find(line, k, divide_up(count, kPiece) * kPiece, dtype_);
}

void Panels::read(uint64_t line, uint64_t k, uint64_t count, std::byte* out) const {
  source_.read(line, k, {out, dtype_, count});
}

// The last word is filled with zeros.
void Panels::read_words(uint64_t line, Range ks, std::byte* out) const {
  const uint64_t values = steps_ * rank_of(operand_);
  read(line, ks.first, ks.count, out);
  std::fill(out + ks.count * size_of(dtype_), out + values * size_of(dtype_),
            std::byte(is_shifted_ ? 0x80 : 0));
  if (operand_ != Operand::kInt4) return;
  for (uint64_t i = 0; i < values / 2; ++i) out[i] = nibbles(out[2 * i], out[2 * i + 1]);
}

// Value k of each line, or for int4 that and the next. Past k_end they are zeros.
const std::byte* Panels::across(Range lines, uint64_t k, uint64_t k_end, std::byte* room) const {
  if (k >= k_end) {
    std::memset(room, is_shifted_ ? 0x80 : 0, lines.count * size_of(dtype_));
    return room;
  }
  if (const std::byte* const run = find(lines.first, k, lines.count)) return run;
  read(lines.first, k, lines.count, room);
  if (operand_ != Operand::kInt4) return room;
  std::byte* const next = room + lines.count;
  std::memset(next, 0, lines.count);
  if (k + 1 < k_end) read(lines.first, k + 1, lines.count, next);
  for (uint64_t i = 0; i < lines.count; ++i) room[i] = nibbles(room[i], next[i]);
  return room;
}

// The block in place, if it lies so that `count` values can be read from the start of each run.
Words Panels::find_block(Range lines, Range ks, uint64_t count) const {
  const bool along_k = source_.runs_along_k;
  const auto run = [&](uint64_t i) {
    return source_.find(lines.first + (along_k ? i : 0), ks.first + (along_k ? 0 : i), count,
                        dtype_);
  };
  const uint64_t last = (along_k ? lines.count : ks.count) - 1;
  const std::byte* const first = run(0);
  if (!first || !run(last) || operand_ == Operand::kInt4) return {};
  if (along_k && ks.count % rank_of(operand_) != 0) return {};
  const ptrdiff_t apart = run(std::min<uint64_t>(last, 1)) - first;
  const ptrdiff_t word = word_bytes(operand_);
  return along_k ? Words{first, apart, word} : Words{first, word, apart};
}

void Panels::find_panels(Range lines, Range ks) {
  if (is_shifted_) return;
  // Across the lines, the last panel may go on into whatever follows in the array.
  if (!source_.runs_along_k) {
    in_place_count_ = divide_up(lines.count, width_);
    in_place_ = find_block(lines, ks, in_place_count_ * width_);
    if (in_place_.first) return;
  }
  in_place_ = find_block(lines, ks, 1);
  in_place_count_ = in_place_.first ? lines.count / width_ : 0;
}

// What the memory held before could be subnormal, and slow. Earlier blocks' words do no such harm.
void Panels::clear_spare(MutableBytes words) {
  if (words.data() == cleared_.data() && words.size() <= cleared_.size()) return;
  std::memset(words.data(), 0, words.size());
  cleared_ = words;
}

// From runs along k, which stay as they are.
void Panels::load_rows(Range lines, Range ks) {
  const size_t line_bytes = spaced(steps_ * word_bytes(operand_));
  panel_bytes_ = width_ * line_bytes;
  std::byte* const out = words_.of(divide_up(lines.count, width_) * panel_bytes_);
  copied_ = {out, static_cast<ptrdiff_t>(line_bytes), word_bytes(operand_)};
  clear_spare(
      {out + lines.count * line_bytes, (width_ - 1 - (lines.count - 1) % width_) * line_bytes});
  for (uint64_t line = 0; line < lines.count; ++line) {
    std::byte* const row = out + line * line_bytes;
    read_words(lines.first + line, ks, row);
    for (size_t byte = 0; is_shifted_ && byte < line_bytes; byte += kPiece) {
      const auto shifted = Pieces<uint8_t>::load(row + byte) ^ 0x80;
      std::memcpy(row + byte, &shifted, kPiece);
    }
  }
}

// From runs along k, a square of words at a time.
template <class Word>
void Panels::transpose(Range lines, Range ks, std::byte* out) {
  constexpr int kSide = Pieces<Word>::kLanes;
  const size_t run_bytes = spaced((steps_ + kSide) * rank_of(operand_) * size_of(dtype_));
  std::byte* const room = runs_.of(kSide * run_bytes);
  const bool has_whole_words = ks.count % rank_of(operand_) == 0;
  const Words block = find_block(lines, ks, divide_up(steps_, kSide) * kSide * rank_of(operand_));
  const Word shift = is_shifted_ ? 0x80808080 : 0;
  const size_t step_bytes = width_ * sizeof(Word);
  const size_t line_bytes = steps_ * sizeof(Word);
  for (uint64_t line = 0, in_panel = 0; line < lines.count; line += kSide, in_panel += kSide) {
    const std::byte* runs[kSide];
    NARROWCAST_UNROLL
    for (int i = 0; i < kSide; ++i) {
      const uint64_t own = std::min(line + i, lines.count - 1);
      if (block.first) {
        runs[i] = block.first + static_cast<ptrdiff_t>(own) * block.line_bytes;
        if (line_bytes > kCacheLine && own + kSide < lines.count)
          prefetch(runs[i] + kSide * block.line_bytes, line_bytes);
        continue;
      }
      runs[i] = has_whole_words ? find(lines.first + own, ks.first, ks.count) : nullptr;
      if (runs[i]) continue;
      runs[i] = room + i * run_bytes;
      read_words(lines.first + own, ks, room + i * run_bytes);
    }
    if (in_panel == width_) {
      in_panel = 0;
      out += panel_bytes_;
    }
    std::byte* to = out + in_panel * sizeof(Word);
    for (size_t byte = 0; byte < line_bytes; byte += kPiece) {
      typename Pieces<Word>::Piece square[kSide];
      Pieces<Word>::zip(runs, byte, square);
      NARROWCAST_UNROLL
      for (int i = 0; i < kSide; ++i, to += step_bytes) {
        square[i] ^= shift;
        std::memcpy(to, &square[i], kPiece);
      }
    }
  }
}

// From runs across the lines, of which kRuns make a step.
template <class Lane, int kRuns>
void Panels::interleave(Range lines, Range ks, std::byte* out) {
  const int rank = rank_of(operand_);
  const size_t run_bytes = spaced(2 * lines.count * sizeof(Lane));
  std::byte* const room = runs_.of(kRuns * run_bytes);
  const Lane shift = is_shifted_ ? 0x80 : 0;
  const size_t step_bytes = width_ * kRuns * sizeof(Lane);
  const size_t jump = panel_bytes_ - step_bytes;
  const Words block = find_block(lines, ks, divide_up(lines.count, kPiece) * kPiece);
  for (uint64_t step = 0; step < steps_; ++step) {
    const std::byte* runs[kRuns];
    for (int i = 0; i < kRuns; ++i) {
      constexpr int64_t kAhead = 8;
      const uint64_t k = step * rank + i * rank / kRuns;
      if (block.first && k < ks.count) {
        runs[i] = block.first + static_cast<ptrdiff_t>(k) * block.step_bytes;
        if (k + kAhead < ks.count)
          prefetch(runs[i] + kAhead * block.step_bytes, lines.count * sizeof(Lane));
      } else {
        runs[i] = across(lines, ks.first + k, ks.end(), room + i * run_bytes);
      }
    }
    std::byte* to = out + step * step_bytes;
    size_t left = step_bytes;
    for (size_t byte = 0; byte < lines.count * sizeof(Lane); byte += kPiece) {
      typename Pieces<Lane>::Piece words[kRuns];
      Pieces<Lane>::zip(runs, byte, words);
      NARROWCAST_UNROLL
      for (int i = 0; i < kRuns; ++i) {
        if constexpr (sizeof(Lane) == 1) words[i] ^= shift;
        std::memcpy(to, &words[i], kPiece);
        to += kPiece;
        left -= kPiece;
        if (left != 0) continue;
        to += jump;
        left = step_bytes;
      }
    }
  }
}

void Panels::load(Range lines, Range ks, uint64_t width, bool is_read_often) {
  width_ = width;
  steps_ = divide_up(ks.count, rank_of(operand_));
  in_place_count_ = 0;
  if (source_.runs_along_k ? may_be_rows_ : !is_read_often && rank_of(operand_) == 1)
    find_panels(lines, ks);
  if (in_place_count_ * width >= lines.count) return;
  lines = {lines.first + in_place_count_ * width, lines.count - in_place_count_ * width};
  if (may_be_rows_ && source_.runs_along_k) return load_rows(lines, ks);

  // Whole pieces are written, so there is room for some more steps and lines.
  const int word = word_bytes(operand_);
  panel_bytes_ = spaced((steps_ + 3) * width * word);
  const uint64_t panels = divide_up(divide_up(lines.count, kPiece) * kPiece, width);
  std::byte* const out = words_.of(panels * panel_bytes_);
  copied_ = {out, word, static_cast<ptrdiff_t>(width * word)};
  if (lines.count % width != 0)
    clear_spare({out + lines.count / width * panel_bytes_, panel_bytes_});
  if (source_.runs_along_k)
    return word == 8 ? transpose<uint64_t>(lines, ks, out) : transpose<uint32_t>(lines, ks, out);
  switch (size_of(dtype_)) {
    case 8: return interleave<uint64_t, 1>(lines, ks, out);
    case 4: return interleave<uint32_t, 1>(lines, ks, out);
    case 2: return interleave<uint16_t, 2>(lines, ks, out);
    default: return interleave<uint8_t, 4>(lines, ks, out);
  }
}

}  // namespace narrowcast::kernels::detail
