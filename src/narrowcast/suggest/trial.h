// Trial: packs parts of an array in one type, just as packing all of it would, and sees the loss.
#pragma once

#include "narrowcast/pack/pack.h"
#include "narrowcast/suggest/survey.h"

namespace narrowcast::search {

struct Outcome {
  Tally loss;
  uint64_t varint_bytes = 0;  // in a trial of varints
  bool is_refused = false;    // by the packer

  void add(const Outcome& more) {
    loss.add(more.loss);
    varint_bytes += more.varint_bytes;
    is_refused |= more.is_refused;
  }
};

class Trial {
 public:
  Trial(const Survey& survey, const Format& format, Encoding encoding = Encoding::kDense);

  // Several threads may call these at once.
  Outcome on_range(uint64_t first, uint64_t count) const;
  Outcome on_run(uint64_t run) const;

 private:
  struct Scratch;

  PackedView pack_piece(uint64_t first, uint64_t count, Scratch& scratch) const;
  Tally loss_of(const ArrayRef& values, const PackedView& packed, Scratch& scratch) const;
  Tally loss_of_long_integers(const ArrayRef& values, const PackedView& packed,
                              Scratch& scratch) const;

  const Survey& survey_;
  Format format_;
  PackOptions options_;
  BlockGrid grid_;
  std::optional<Packer> packer_;  // unless the blocks are long
};

}  // namespace narrowcast::search
