// Brings an array from the order that a file has it in to the one that the codecs read.
#pragma once

#include <vector>

#include "narrowcast/io/array.h"

namespace narrowcast::io {

struct StoredArray {
  ItemType type;
  std::vector<uint64_t> extents;  // in items
  uint64_t item_length = 1;       // numbers in an item
  bool big_endian = false;
  bool fortran_order = false;
  bool is_dense = false;  // narrow codes share bytes
  std::vector<ItemField> fields;

  // In numbers. Throws Error past the limits of a Shape.
  Shape shape() const;
  uint64_t size_bytes() const { return shape().count() * size_of(type.dtype); }
};

// `data` lies in `storage`. It is used in place if it can be, else copied to scratch. Narrow codes
// are widened to a DType that holds them all.
Array load(const StoredArray& stored, const Mapping& storage, Bytes data,
           const ReadProgress& progress);

}  // namespace narrowcast::io
