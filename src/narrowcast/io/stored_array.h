// Brings an array from the order that a file has it in to the one that the codecs read.
#pragma once

#include <array>
#include <optional>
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

// Values that are big-endian, in Fortran order, or bools other than 0 and 1.
class UnorderedValues {
 public:
  UnorderedValues(const StoredArray& stored, Mapping storage, Bytes data);

  bool is_needed() const { return is_transposed_ || must_mend_; }

  // How many values copy() should be asked for at a time: a multiple of 8. Nothing if going through
  // them so would read the file many times over, and copy_all() is quicker.
  std::optional<uint64_t> range_length() const;
  // Values [first, first + count) in order. Threads may call this at once.
  ArrayRef copy(uint64_t first, uint64_t count, std::byte* room) const;
  Mapping copy_all(int threads, const ReadProgress& progress) const;

 private:
  Mapping transposed(int threads, const ReadProgress& progress) const;
  void mend(Bytes from, std::byte* to) const;

  DType dtype_;
  Shape shape_;
  bool is_bool_;
  Mapping storage_;
  Bytes data_;
  std::array<ptrdiff_t, kMaxRank> strides_{};
  uint64_t rows_ = 1;  // the first axis that is longer than 1
  size_t item_bytes_;
  bool is_transposed_ = false;
  bool must_mend_ = false;
};

// `data` lies in `storage`, and is used in place: the array is `unordered` if need be. Narrow codes
// are widened, in scratch, to a DType that holds them all.
Array open_stored(const StoredArray& stored, const Mapping& storage, Bytes data,
                  const ReadProgress& progress);

// These copy the values to scratch if they must.
Array in_order(Array array, int threads, const ReadProgress& progress);
Array aligned(Array array);

}  // namespace narrowcast::io
