// Takes values along a Route on one thread: by a shortcut where one gives the same codes, else by
// the route's own kernels, and by the reference where those fail.
#pragma once

#include <cstdint>
#include <optional>

#include "narrowcast/pack/cpu/dense.h"
#include "narrowcast/pack/cpu/scale_feed.h"
#include "narrowcast/pack/simd/code_table.h"

namespace narrowcast::cpu {

// Outputs from this size on would not stay in the cache, and are written past it.
inline constexpr uint64_t kStreamingBytes = 12 << 20;

// The values that one call of a kernel takes.
struct Piece {
  uint64_t index;
  size_t count;
  size_t reach;  // the count, or up to a whole step if later pieces write over the rest
  CodeSource in;
  CodeSink out;
  simd::Traffic traffic;
};

class Transcoder {
 public:
  // For `total` values, in any number of calls, whose codes are `out_stride` bits apart. `scales`
  // is null unless the route is scaled.
  Transcoder(const Route& route, ScaleFeed* scales, uint64_t total, int out_stride);

  // Converts `count` values, the first of which has `index` in its array. Throws the Error of the
  // first that has no code.
  void convert(uint64_t index, uint64_t count, const CodeSource& in, const CodeSink& out,
               bool stream = false);
  // The same without scales or the reference. Returns false where that would be needed.
  bool try_convert(uint64_t index, uint64_t count, const CodeSource& in, const CodeSink& out);

 private:
  // A way that holds for most values of some routes. It is given up once more than one try in five
  // has failed, and so at once if it is not for this route.
  class Shortcut {
   public:
    template <class Attempt>
    bool works(const Attempt& attempt) {
      if (credit_ < 0) return false;
      const bool worked = attempt();
      credit_ += worked ? 1 : -4;
      return worked;
    }
    void give_up() { credit_ = -1; }

   private:
    int64_t credit_ = 0;
  };

  enum class Output { kMemory, kPastCaches, kTile };

  Piece next_piece(uint64_t index, uint64_t rest, const CodeSource& in, const CodeSink& out,
                   Output output) const;
  void convert_piece(const Piece& piece);
  bool by_shortcut(const Piece& piece);
  bool by_table(const Piece& piece);
  bool by_kernels(const Route& route, const Piece& piece);
  void by_reference(const Piece& piece) const;

  Route route_;
  std::optional<Route> quick_route_;
  ScaleFeed* scales_;
  uint64_t total_;
  Shortcut recasting_, recasting_carriers_, in_bytes_, looking_up_, going_quick_;
  bool has_table_ = false;
  simd::CodeTable table_;
};

inline void transcode(const Route& route, ScaleFeed* scales, uint64_t index, uint64_t count,
                      const CodeSource& in, const CodeSink& out, bool stream) {
  Transcoder(route, scales, count, out.stride).convert(index, count, in, out, stream);
}

}  // namespace narrowcast::cpu
