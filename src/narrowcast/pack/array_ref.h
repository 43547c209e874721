// References to the caller's ordinary arrays: contiguous, row-major, at any alignment.
#pragma once

#include <cstddef>
#include <cstdint>
#include <iterator>
#include <type_traits>

#include "narrowcast/number/dtype.h"
#include "narrowcast/pack/shape.h"

namespace narrowcast {

template <class Range>
using ElementOf = std::remove_cvref_t<decltype(*std::data(std::declval<Range&>()))>;

// Values to read. A vector, span or array of numbers converts to one.
struct ArrayRef {
  const void* data = nullptr;
  DType dtype = DType::kFloat32;
  Shape shape;

  ArrayRef() = default;
  ArrayRef(const void* data, DType dtype, const Shape& shape)
      : data(data), dtype(dtype), shape(shape) {}

  template <class Range>
    requires Element<ElementOf<const Range>>
  ArrayRef(const Range& values)
      : data(std::data(values)),
        dtype(dtype_of<ElementOf<const Range>>()),
        shape(std::size(values)) {}

  // Throws Error unless `shape` has as many values as `values`.
  template <class Range>
    requires Element<ElementOf<const Range>>
  ArrayRef(const Range& values, const Shape& shape) : ArrayRef(values) {
    reshape(shape);
  }

  uint64_t count() const { return shape.count(); }
  const std::byte* bytes_at(uint64_t index) const {
    return static_cast<const std::byte*>(data) + index * size_of(dtype);
  }
  Exact exact_at(uint64_t index) const;
  // Values [first, first + count), flat.
  ArrayRef slice(uint64_t first, uint64_t count) const { return {bytes_at(first), dtype, count}; }
  void reshape(const Shape& new_shape);
};

// Room for values. A vector, span or array of numbers converts to one.
struct MutableArrayRef {
  void* data = nullptr;
  DType dtype = DType::kFloat32;
  uint64_t count = 0;

  MutableArrayRef() = default;
  MutableArrayRef(void* data, DType dtype, uint64_t count)
      : data(data), dtype(dtype), count(count) {}

  // Not bool, which most bytes are no value of.
  template <class Range>
    requires(Element<ElementOf<Range>> && !std::is_same_v<ElementOf<Range>, bool>)
  MutableArrayRef(Range&& values)  // NOLINT(bugprone-forwarding-reference-overload)
      : data(std::data(values)), dtype(dtype_of<ElementOf<Range>>()), count(std::size(values)) {}

  std::byte* bytes_at(uint64_t index) const {
    return static_cast<std::byte*>(data) + index * size_of(dtype);
  }
  MutableArrayRef slice(uint64_t first, uint64_t length) const {
    return {bytes_at(first), dtype, length};
  }
};

}  // namespace narrowcast
