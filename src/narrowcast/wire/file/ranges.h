// RangeCursor: goes through a long array a range at a time, in time linear in its length.
#pragma once

#include <cstdint>

#include "narrowcast/pack/packed_view.h"

namespace narrowcast {

class RangeCursor {
 public:
  explicit RangeCursor(const PackedView& array) : array_(array) {}

  // The index of the next value.
  uint64_t position() const { return position_; }

  // The next values, at most `most`, which is 16 or more; none at the end. It finds where varints
  // end, and throws if they do not fit the count, but leaves the rest to be checked by unpacking.
  PackedView next(uint64_t most);

 private:
  PackedView next_varints(uint64_t most);

  PackedView array_;
  uint64_t position_ = 0;
  uint64_t payload_offset_ = 0;
};

// The `count` values of `array` from `position` on, given the bytes that hold them from bit 0.
PackedView range_of(const PackedView& array, uint64_t position, uint64_t count, Bytes payload);

}  // namespace narrowcast
