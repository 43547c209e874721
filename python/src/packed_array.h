// narrowcast.PackedArray. nb::cast(Packed(array)) makes one, and nb::try_cast finds one.
#pragma once

#include <optional>

#include "arrays.h"
#include "narrowcast/pack/packed_array.h"

namespace narrowcast::python {

class Packed {
 public:
  // `item` is what unpack() gives unless it is asked for something else.
  explicit Packed(const PackedArray& array, std::optional<io::ItemType> item = {})
      : array_(array.is_whole() ? array : PackedArray(array.view())), item_(item) {}

  // Whole, and sound if it is from a file. It needs no GIL.
  PackedArray array() const { return array_; }

  const Format& format() const { return array_.format(); }
  const Shape& shape() const { return array_.shape(); }
  std::optional<io::ItemType> item() const { return item_; }

 private:
  PackedArray array_;
  std::optional<io::ItemType> item_;
};

// Converts `packed` into `out`, of any type, and returns the array.
nb::object unpack_into(const PackedView& packed, OutputArray out,
                       const UnpackOptions& options = {});

}  // namespace narrowcast::python
