// Bare payloads as existing FPGA cores lay them out: in wider lanes, in words that no value
// straddles, or in padded rows.
#pragma once

#include "narrowcast/pack/pack.h"

namespace narrowcast {

// A size of 0 is none. Padding is written as zeros, and ignored when it is read.
struct BareLayout {
  // Each code lies in the low bits of a lane of up to 64. Signed integers and fixed point fill the
  // rest with their sign, so that a lane is an ordinary integer.
  int lane_bits = 0;
  // A word holds as many whole lanes as fit, and the payload is whole words. A multiple of 8.
  int word_bits = 0;
  // Each row, the last axis, is padded to a multiple of this. A multiple of 8.
  int row_bits = 0;
};

// All of these throw Error for a layout that is none, for a scaled type, or for too few bytes.
uint64_t bare_bytes(const Format& format, const Shape& shape, const BareLayout& layout);

// Touches no byte past bare_bytes().
void pack_bare(const ArrayRef& values, const Format& format, const BareLayout& layout,
               MutableBytes out, const PackOptions& options = {});

void unpack_bare(Bytes payload, const Format& format, const Shape& shape, const BareLayout& layout,
                 const MutableArrayRef& out, const UnpackOptions& options = {});

// A dense copy.
PackedArray from_bare(Bytes payload, const Format& format, const Shape& shape,
                      const BareLayout& layout);

}  // namespace narrowcast
