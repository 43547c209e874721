// Reads one thread's share of a packed array from start to end, in portions of any size.
#pragma once

#include <optional>

#include "narrowcast/pack/cpu/transcode.h"
#include "narrowcast/pack/cpu/view_shares.h"

namespace narrowcast::cpu {

class ShareReader {
 public:
  ShareReader(const PackedView& view, const ViewShare& share, DType dtype, Overflow overflow);

  // Converts the next `count` values.
  void read(uint64_t count, std::byte* out, bool stream = false);
  // Throws Error if varints are left over.
  void finish() const;

 private:
  void read_varints(uint64_t count, const CodeSink& out);
  void check(bool are_sound) const;

  const PackedView& view_;
  DType dtype_;
  Route route_;
  StoredScales scales_;
  Transcoder whole_;
  std::optional<Transcoder> short_;  // for a wide type's varints, while they have 32 bits
  uint64_t next_;
  std::optional<VarintReader> varints_;
  bool reads_in_place_ = false;
};

}  // namespace narrowcast::cpu
