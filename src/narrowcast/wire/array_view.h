// ArrayView: the pieces of an array field, where they lie in a message's bytes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "narrowcast/pack/packed_array.h"
#include "narrowcast/wire/occurrences.h"

namespace narrowcast {

struct Piece {
  // Flat, with its own scales. It points into the message and has no owner(), unless its varints
  // were written in several records and had to be gathered.
  // Of dense records, it is their bits as ap_uint<1>.
  PackedArray values;
  uint64_t count = 0;           // of values, or of records
  uint64_t first = 0;           // the index of its first value in the field
  uint64_t payload_offset = 0;  // in the outermost message, for Error::shift
};

// All but the varints themselves has been checked; those are checked when they are unpacked. The
// bytes and the Field must outlive the view. One that an Error left unfinished reads as empty.
class ArrayView {
 public:
  // Not defaulted, or ArrayView{} would zero all the room for its shape.
  ArrayView() noexcept {}

  uint64_t count() const { return field_ != nullptr ? shape_.count() : 0; }
  const Shape& shape() const;
  size_t piece_count() const { return field_ != nullptr ? records_.size() : 0; }

  // In order. An Error from `visit` gets the field's name, and its index and offset are shifted
  // from the piece to the field and the message.
  void for_each_piece(const std::function<void(const Piece&)>& visit) const;

  // Converts all values into `out`, which must have room for exactly as many.
  void unpack(const MutableArrayRef& out, const UnpackOptions& options = {}) const;
  template <Element T>
  std::vector<T> unpack(const UnpackOptions& options = {}) const {
    std::vector<T> values(count());
    unpack(values, options);
    return values;
  }

  // The whole array. A single piece still points into the message; several are joined in a copy.
  // Of dense records, it is RecordArray::bits().
  PackedArray packed() const;

  // For the codec: takes each record of the field in turn, and then checks that none is missing.
  void add(const Field& field, const Record& record, const std::byte* enclosing_end,
           const std::byte* origin, int depth);
  void finish(const Field& field);

  // How far the pieces so far have filled the last shape that one of them stated.
  struct Progress {
    uint64_t total = 0;
    uint64_t filled = 0;
    uint64_t row_length = 0;
  };

 private:
  const Field* field_ = nullptr;  // set once it is finished
  detail::Occurrences records_;
  Shape shape_;
  Progress progress_;
  uint64_t shape_offset_ = 0;
};

// The pieces of `field` in the message in `bytes`. Other fields are skipped, unchecked.
ArrayView find_array(Bytes bytes, const Field& field);

}  // namespace narrowcast
