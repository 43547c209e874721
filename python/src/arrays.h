// Python's arrays as the library's, and back. Everything here needs the GIL.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "module.h"
#include "narrowcast/io/array.h"
#include "narrowcast/pack/packed_view.h"
#include "narrowcast/pack/strided.h"

namespace nanobind::dlpack {
struct dtype;
}  // namespace nanobind::dlpack

namespace narrowcast::python {

void import_numpy();

// What one item of an array is.
struct ValueType {
  io::ItemType item;
  // For bool and the one-byte types of ml_dtypes: each item is a uint8 that holds a code of this.
  std::optional<Format> narrow;

  ValueType(io::ItemType item = {});
  ValueType(DType dtype) : item{dtype} {}
  // These throw TypeError for what is no number. The first takes a name or any library's dtype.
  static ValueType from(nb::handle dtype);
  static ValueType from(const nb::dlpack::dtype& dtype);
  // The type whose items are the codes of `format`, bit for bit, if there is one.
  static std::optional<ValueType> with_codes_of(const Format& format);

  bool is_complex() const { return item.kind == io::ItemType::Kind::kComplex; }
  size_t size() const { return size_of(item.dtype) * (is_complex() ? 2 : 1); }
  std::string name() const { return io::to_string(item); }
  nb::dlpack::dtype dlpack() const;
  // That of a dense array with the same bytes. Throws TypeError if there is none, or it is complex.
  Format real_format() const;

  // A complex item is two values along a last axis. Throws Error if `values` has no such axis.
  Shape values_shape(const Shape& items) const;
  Shape items_shape(const Shape& values) const;

  bool operator==(const ValueType&) const = default;
};

// The values of any array on the CPU: NumPy's, a buffer, a list or a DLPack tensor. They are copied
// only if they are not contiguous and native, and widened, exactly, only from one-byte floats.
class InputArray {
 public:
  explicit InputArray(nb::handle source);

  // Good while this lives, with or without the GIL.
  const ArrayRef& ref() const { return ref_; }
  // As the source had it, but for widening.
  io::ItemType type() const { return type_; }

 private:
  nb::object holder_;
  ArrayRef ref_;
  io::ItemType type_;
};

// A NumPy array of real numbers that is not contiguous, for work a tile at a time and with no copy.
struct StridedArray {
  // Nothing for any other object, or for one too small to be worth it.
  static std::optional<StridedArray> of(nb::handle source);

  void* first;
  Strides strides;
  Bytes reach;  // from its lowest byte to its highest
  io::ItemType type;
};

// Room for values of `shape`.
class OutputArray {
 public:
  // A new NumPy array.
  OutputArray(const ValueType& type, const Shape& shape);
  // The caller's array, which has that shape or is flat, with any strides and byte order.
  OutputArray(nb::handle out, const Shape& shape);
  // The same, of whatever shape it has.
  explicit OutputArray(nb::handle out);

  Shape shape() const;  // of the values
  const MutableArrayRef& ref() const { return ref_; }
  const ValueType& type() const { return type_; }

  // The array, once ref() is written.
  nb::object finish();

 private:
  nb::object result_;
  nb::object view_;     // of the result, for NumPy
  nb::object staging_;  // if the result cannot be written in place
  MutableArrayRef ref_;
  ValueType type_;
};

// Throws Error unless an `out` of shape `given` takes items of shape `needed`.
void check_out_shape(const Shape& given, const Shape& needed);

// A flat array over `bytes`, which `owner` keeps alive.
nb::object read_only_array(Bytes bytes, const ValueType& type, nb::handle owner);

bool is_numpy_array(nb::handle object);

// A NumPy array over all of a contiguous buffer or tensor, and the memory of such an array.
nb::object bytes_of(nb::handle buffer, bool writable);
MutableBytes contents_of(nb::handle array);

}  // namespace narrowcast::python
