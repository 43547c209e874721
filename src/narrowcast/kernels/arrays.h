// The arrays that kernels read and write: plain or packed, on the host or on the GPU.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "narrowcast/number/error.h"
#include "narrowcast/pack/packed_array.h"

namespace narrowcast::kernels {

// A plain array is a dense one of its own type. Any type will do, with scales too, but no varints.
class Input : public PackedView {
 public:
  Input() = default;
  Input(const PackedView& view) : PackedView(view) {}
  Input(const ArrayRef& values);
  template <class Range>
    requires Element<ElementOf<const Range>>
  Input(const Range& values, const Shape& shape) : Input(ArrayRef(values, shape)) {}

  // For errors. The text must outlive the call.
  std::string_view name() const { return name_; }
  Input named(std::string_view name) const;
  // Entry `index` of the first axis.
  Input part(uint64_t index, std::string_view name) const;

 private:
  std::string_view name_;
};

// Room for a dense array with no scales, since those would depend on values yet to come.
class Output {
 public:
  Output() = default;
  // Throws Error if `payload` is not of the size that format and shape call for.
  Output(const Format& format, const Shape& shape, MutableBytes payload);
  template <class Range>
    requires Element<ElementOf<Range>>
  Output(Range& values, const Shape& shape)
      : Output(format_of(dtype_of<ElementOf<Range>>()), shape,
               std::as_writable_bytes(std::span(values))) {}

  const Format& format() const { return format_; }
  const Shape& shape() const { return shape_; }
  uint64_t count() const { return shape_.count(); }
  // Of the whole array, in which this part's values begin at index first().
  MutableBytes payload() const { return payload_; }
  uint64_t first() const { return first_; }

  std::string_view name() const { return name_; }
  Output named(std::string_view name) const;
  Output part(uint64_t index, std::string_view name) const;
  // The same array in other memory, where its values begin at index `first`.
  Output moved_to(MutableBytes payload, uint64_t first) const;
  Output reshaped(const Shape& shape) const;
  // A range of the first axis.
  Output rows(uint64_t first, uint64_t count) const;
  Input as_input() const;

 private:
  Format format_;
  Shape shape_;
  MutableBytes payload_;
  uint64_t first_ = 0;
  std::string_view name_;
};

// An Output that owns its memory, which starts as zeros.
class Array : public Output {
 public:
  Array(const Format& format, const Shape& shape);
  // `values` rounded to `format`.
  Array(const Input& values, const Format& format, Overflow overflow = Overflow::kError);

  // Shares the memory, and so sees later writes.
  PackedArray packed() const { return {as_input(), owner_}; }

 private:
  Array(const Format& format, const Shape& shape, std::shared_ptr<std::byte[]> owner);

  std::shared_ptr<std::byte[]> owner_;
};

// For a result whose caller names no type: that of the input which it is like, if that is a float
// or a posit without scales. Else float32 if that holds the input's values, or float64.
Format result_format(const Format& like);
// The same for an array that is updated, which also keeps a fixed-point type.
Format updated_format(const Format& given);

// These throw an Error that names the array.
void check_shape(const Input& array, const Shape& expected);
// Also that no array is varints, and no output overlaps another or an input.
void check_arrays(std::span<const Input> inputs, std::span<const Output> outputs);

// Says in `error` which array it concerns, with an index that counts from that array's start.
void name_array(Error& error, const Input& array);
void name_array(Error& error, const Output& array);

// Calls work(), and says in an Error which array it concerns. Work on some rows alone gives the
// index of their `first` value.
template <class InputOrOutput, class Work>
void naming(const InputOrOutput& array, const Work& work, uint64_t first = 0) try {
  work();
} catch (Error& error) {
  name_array(error.shift(first, 0), array);
  throw;
}

// Converts the values on the host, in bounded memory.
void copy_values(const Input& from, const Output& to, Overflow overflow = Overflow::kError);

}  // namespace narrowcast::kernels
