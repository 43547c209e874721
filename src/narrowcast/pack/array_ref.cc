#include "narrowcast/pack/array_ref.h"

#include <fmt/format.h>

#include "narrowcast/pack/bits.h"

namespace narrowcast {

Exact ArrayRef::exact_at(uint64_t index) const {
  const Format format = format_of(dtype);
  return decode(format, read_bits(bytes_at(index), 0, format.width));
}

void ArrayRef::reshape(const Shape& new_shape) {
  if (new_shape.count() != count()) {
    throw Error(fmt::format("the shape {} has {} values, but the array has {}",
                            to_string(new_shape), new_shape.count(), count()));
  }
  shape = new_shape;
}

}  // namespace narrowcast
