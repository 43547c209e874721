#include "arrays.h"

#include <fmt/format.h>
#include <nanobind/ndarray.h>

#include <algorithm>
#include <vector>

#define NPY_NO_DEPRECATED_API NPY_1_7_API_VERSION
#include <numpy/arrayobject.h>

#include "arguments.h"
#include "narrowcast/number/format_id.h"
#include "narrowcast/number/named_formats.h"
#include "narrowcast/number/text.h"

namespace narrowcast::python {
namespace {

using Kind = io::ItemType::Kind;
using Code = nb::dlpack::dtype_code;

// The floats of a byte that DLPack knows.
struct ByteType {
  Format format;
  Code code;
};

constexpr ByteType kByteTypes[] = {
    {Format::floating(3, 4), Code::Float8_E3M4},
    {Format::floating(4, 3), Code::Float8_E4M3},
    {kFloat8E4m3fn, Code::Float8_E4M3FN},
    {kFloat8E4m3fnuz, Code::Float8_E4M3FNUZ},
    {kFloat8E5m2, Code::Float8_E5M2},
    {kFloat8E5m2fnuz, Code::Float8_E5M2FNUZ},
    {Format::e8m0(), Code::Float8_E8M0FNU},
};

ValueType type_of(const ByteType& type) {
  return io::ItemType{DType::kUint8, Kind::kNumber, type.format};
}

std::optional<ValueType> named_type(std::string_view name) try {
  return io::parse_item_type(name);
} catch (const Error&) {
  return std::nullopt;
}

// By the letter that NumPy has for each kind.
std::optional<ValueType> sized_type(char kind, size_t size) {
  if (kind == 'b') return io::ItemType{DType::kUint8, Kind::kBool};
  if (kind == 'c' && (size == 8 || size == 16)) {
    return io::ItemType{size == 8 ? DType::kFloat32 : DType::kFloat64, Kind::kComplex};
  }
  if (size > 8 || !std::has_single_bit(size)) return std::nullopt;
  if (kind == 'i' || kind == 'u') return integer_dtype(8 * size, kind == 'i');
  if (kind != 'f' || size == 1) return std::nullopt;
  return size == 2 ? DType::kFloat16 : size == 4 ? DType::kFloat32 : DType::kFloat64;
}

PyArrayObject* as_array(nb::handle array) { return reinterpret_cast<PyArrayObject*>(array.ptr()); }

nb::object owned(void* object) {
  if (object == nullptr) throw nb::python_error();
  return nb::steal(static_cast<PyObject*>(object));
}

Shape shape_of(nb::handle array) {
  const auto* extents = reinterpret_cast<const uint64_t*>(PyArray_DIMS(as_array(array)));
  return Shape(std::span(extents, PyArray_NDIM(as_array(array))));
}

// A new reference, which NumPy's functions take over.
PyArray_Descr* descriptor_of(const ValueType& type) {
  constexpr int kNumbers[kDTypeCount] = {NPY_INT8,  NPY_UINT8,  NPY_INT16,   NPY_UINT16,
                                         NPY_INT32, NPY_UINT32, NPY_INT64,   NPY_UINT64,
                                         NPY_HALF,  NPY_NOTYPE, NPY_FLOAT32, NPY_FLOAT64};
  int number = type.narrow ? NPY_NOTYPE : kNumbers[static_cast<int>(type.item.dtype)];
  if (type.item.kind == Kind::kBool) number = NPY_BOOL;
  if (type.is_complex()) number = type.size() == 8 ? NPY_COMPLEX64 : NPY_COMPLEX128;
  if (number != NPY_NOTYPE) return PyArray_DescrFromType(number);
  nb::object dtype = package_attr("_adapt", "numpy_dtype")(type.name().c_str());
  return reinterpret_cast<PyArray_Descr*>(dtype.release().ptr());
}

nb::object new_array(PyArray_Descr* descriptor, const Shape& shape) {
  const auto* extents = reinterpret_cast<const npy_intp*>(shape.extents().data());
  return owned(PyArray_NewFromDescr(&PyArray_Type, descriptor, shape.rank(), extents, nullptr,
                                    nullptr, 0, nullptr));
}

nb::object array_over(const void* data, int number, std::span<const npy_intp> extents,
                      const npy_intp* strides, int flags, nb::handle owner) {
  nb::object array = owned(PyArray_New(&PyArray_Type, extents.size(), extents.data(), number,
                                       strides, const_cast<void*>(data), 0, flags, nullptr));
  if (PyArray_SetBaseObject(as_array(array), owner.inc_ref().ptr()) < 0) throw nb::python_error();
  return array;
}

// A NumPy array over the source's memory. Its own dtype may be just one of the right size.
struct Opened {
  nb::object array;
  std::optional<ValueType> type;

  bool is_plain() const {
    return PyArray_IS_C_CONTIGUOUS(as_array(array)) && PyArray_ISNOTSWAPPED(as_array(array));
  }
  // A contiguous array of the same dtype in this machine's byte order.
  PyArray_Descr* native() const {
    return PyArray_DescrNewByteorder(PyArray_DESCR(as_array(array)), NPY_NATIVE);
  }
};

template <class... Access>
Opened open_capsule(nb::handle capsule) {
  nb::ndarray<Access...> tensor;
  if (!nb::try_cast(capsule, tensor, false)) throw Error("the tensor is read-only");
  if (tensor.device_type() != nb::device::cpu::value &&
      tensor.device_type() != nb::device::cuda_host::value) {
    throw nb::type_error(
        fmt::format("the CPU cannot read DLPack's device type {}", tensor.device_type()).c_str());
  }
  const ValueType type = ValueType::from(tensor.dtype());
  constexpr int kBySize[] = {NPY_UINT8, NPY_UINT16, NPY_UINT32, NPY_UINT64, NPY_COMPLEX128};
  std::vector<npy_intp> extents;
  std::vector<npy_intp> strides;
  for (size_t axis = 0; axis < tensor.ndim(); ++axis) {
    extents.push_back(tensor.shape(axis));
    strides.push_back(tensor.stride(axis) * type.size());
  }
  const nb::capsule owner = capsule_of(std::make_shared<nb::ndarray<Access...>>(tensor));
  return {array_over(tensor.data(), kBySize[std::countr_zero(type.size())], extents, strides.data(),
                     NPY_ARRAY_WRITEABLE, owner),
          type};
}

Opened open(nb::handle source, bool writable) {
  nb::object array = nb::borrow(source);
  if (writable ? !is_numpy_array(source) : !PyArray_CheckExact(source.ptr())) {
    array = package_attr("_adapt", writable ? "writable" : "readable")(source);
  }
  if (PyCapsule_CheckExact(array.ptr())) {
    return writable ? open_capsule<>(array) : open_capsule<nb::ro>(array);
  }
  if (writable && !PyArray_ISWRITEABLE(as_array(array))) throw Error("out is read-only");
  const PyArray_Descr* descriptor = PyArray_DESCR(as_array(array));
  if (PyTypeNum_ISUSERDEF(descriptor->type_num)) {
    const nb::object name = nb::handle(&descriptor->typeobj->ob_base.ob_base).attr("__name__");
    return {array, named_type(text_of(name, "a dtype's name"))};
  }
  return {array, sized_type(descriptor->kind, PyArray_ITEMSIZE(as_array(array)))};
}

// Between arrays of one shape and kind of item, of which one is new.
void copy_items(nb::handle source, nb::handle target) {
  PyArrayObject* const from = as_array(source);
  PyArrayObject* const to = as_array(target);
  const auto size = static_cast<int>(PyArray_ITEMSIZE(from));
  if (!PyArray_ISNOTSWAPPED(from) || !PyArray_ISNOTSWAPPED(to) || size > 8) {
    if (PyArray_CopyInto(to, from) < 0) throw nb::python_error();
    return;
  }
  const bool gathers = PyArray_IS_C_CONTIGUOUS(to);
  const Strides strides(integer_dtype(8 * size, false), shape_of(source),
                        PyArray_STRIDES(gathers ? from : to));
  const uint64_t count = strides.shape().count();
  const ReleaseGil release(count);
  if (gathers) return strides.gather(PyArray_DATA(from), 0, count, contents_of(target).data());
  strides.scatter(contents_of(source).data(), 0, count, PyArray_DATA(to));
}

[[noreturn]] void refuse_dtype(nb::handle array) {
  const char* advice = PyDataType_HASFIELDS(PyArray_DESCR(as_array(array)))
                           ? "records need a schema, or pack_records"
                           : "it must hold booleans, or integers or floats of up to 64 bits";
  const nb::str dtype(nb::handle(array.attr("dtype")));
  throw nb::type_error(fmt::format("the array's dtype is {}; {}", dtype.c_str(), advice).c_str());
}

// A dtype that only NumPy can read goes into the first of ours that holds all of its values.
Opened widen_in_numpy(nb::handle array) {
  const bool is_added_to_numpy = PyTypeNum_ISUSERDEF(PyArray_TYPE(as_array(array)));
  if (!is_added_to_numpy) refuse_dtype(array);
  for (const int number : {NPY_INT8, NPY_FLOAT32, NPY_COMPLEX64}) {
    if (!PyArray_CanCastSafely(PyArray_TYPE(as_array(array)), number)) continue;
    return open(owned(PyArray_CastToType(as_array(array), PyArray_DescrFromType(number), 0)),
                false);
  }
  refuse_dtype(array);
}

}  // namespace

void import_numpy() {
  if (_import_array() < 0) throw nb::python_error();
}

InputArray::InputArray(nb::handle source) {
  Opened opened = open(source, false);
  if (!opened.type || (opened.type->item.narrow && opened.type->narrow->width < 8)) {
    opened = widen_in_numpy(opened.array);
  }
  holder_ = opened.array;
  if (!opened.is_plain()) {
    holder_ = new_array(opened.native(), shape_of(opened.array));
    copy_items(opened.array, holder_);
  }
  type_ = opened.type->item;
  const Shape shape = opened.type->values_shape(shape_of(holder_));
  if (type_.narrow) {
    const PackedView codes(*opened.type->narrow, shape, {Encoding::kDense, contents_of(holder_)});
    OutputArray wide(DType::kFloat32, shape);
    {
      const ReleaseGil release(shape.count());
      codes.unpack(wide.ref(), {.threads = 1});
    }
    holder_ = wide.finish();
    type_ = {DType::kFloat32};
  }
  ref_ = {PyArray_DATA(as_array(holder_)), type_.dtype, shape};
}

std::optional<StridedArray> StridedArray::of(nb::handle source) {
  constexpr npy_intp kLeastValues = 1 << 12;
  if (!PyArray_CheckExact(source.ptr())) return std::nullopt;
  PyArrayObject* const array = as_array(source);
  if (PyArray_IS_C_CONTIGUOUS(array) || !PyArray_ISNOTSWAPPED(array) ||
      PyArray_SIZE(array) < kLeastValues) {
    return std::nullopt;
  }
  const std::optional<ValueType> type = open(source, false).type;
  if (!type || type->item.narrow || type->is_complex()) return std::nullopt;
  const auto* lowest = static_cast<const std::byte*>(PyArray_DATA(array));
  const std::byte* end = lowest + type->size();
  for (int axis = 0; axis < PyArray_NDIM(array); ++axis) {
    const npy_intp reach = (PyArray_DIM(array, axis) - 1) * PyArray_STRIDE(array, axis);
    (reach < 0 ? lowest : end) += reach;
  }
  return StridedArray{PyArray_DATA(array),
                      {type->item.dtype, shape_of(source), PyArray_STRIDES(array)},
                      {lowest, end},
                      type->item};
}

OutputArray::OutputArray(const ValueType& type, const Shape& shape) : type_(type) {
  const Shape items = type.items_shape(shape);
  result_ = new_array(descriptor_of(type), items);
  ref_ = {PyArray_DATA(as_array(result_)), type.item.dtype, shape.count()};
}

OutputArray::OutputArray(nb::handle out, const Shape& shape) : OutputArray(out) {
  check_out_shape(shape_of(view_), type_.items_shape(shape));
}

OutputArray::OutputArray(nb::handle out) : result_(nb::borrow(out)) {
  const Opened opened = open(out, true);
  if (!opened.type) refuse_dtype(opened.array);
  view_ = opened.array;
  type_ = *opened.type;
  if (!opened.is_plain()) staging_ = new_array(opened.native(), shape_of(view_));
  ref_ = {PyArray_DATA(as_array(staging_.is_valid() ? staging_ : view_)), type_.item.dtype,
          shape().count()};
}

Shape OutputArray::shape() const {
  return type_.values_shape(shape_of(view_.is_valid() ? view_ : result_));
}

nb::object OutputArray::finish() {
  if (staging_.is_valid()) copy_items(staging_, view_);
  return result_;
}

void check_out_shape(const Shape& given, const Shape& needed) {
  if (given == needed || given == Shape(needed.count())) return;
  throw Error(fmt::format("out has the shape {}, but the array has {}",
                          nb::repr(tuple_of(given)).c_str(), nb::repr(tuple_of(needed)).c_str()));
}

nb::object read_only_array(Bytes bytes, const ValueType& type, nb::handle owner) {
  const nb::object descriptor = owned(descriptor_of(type));
  const npy_intp count = bytes.size() / type.size();
  return array_over(bytes.empty() ? &count : static_cast<const void*>(bytes.data()),
                    reinterpret_cast<PyArray_Descr*>(descriptor.ptr())->type_num, {&count, 1},
                    nullptr, 0, owner);
}

bool is_numpy_array(nb::handle object) { return PyArray_Check(object.ptr()); }

nb::object bytes_of(nb::handle buffer, bool writable) {
  if (!PyObject_CheckBuffer(buffer.ptr()) && !nb::hasattr(buffer, "__dlpack__")) {
    throw nb::type_error(
        fmt::format("a buffer is needed, not {}", Py_TYPE(buffer.ptr())->tp_name).c_str());
  }
  nb::object array = open(buffer, writable).array;
  if (PyDataType_REFCHK(PyArray_DESCR(as_array(array)))) refuse_dtype(array);
  if (!PyArray_IS_C_CONTIGUOUS(as_array(array))) throw Error("the buffer is not contiguous");
  return array;
}

MutableBytes contents_of(nb::handle array) {
  return {static_cast<std::byte*>(PyArray_DATA(as_array(array))),
          static_cast<size_t>(PyArray_NBYTES(as_array(array)))};
}

ValueType::ValueType(io::ItemType item) : item(item), narrow(item.narrow) {
  if (item.kind == Kind::kBool) narrow = Format::integer(1, false);
}

ValueType ValueType::from(nb::handle dtype) {
  if (PyUnicode_Check(dtype.ptr())) {
    if (const auto type = named_type(text_of(dtype, "dtype"))) return *type;
  }
  const nb::object name = package_attr("_adapt", "dtype_name")(dtype);
  if (const auto type = named_type(text_of(name, "dtype"))) return *type;
  throw nb::type_error(fmt::format("values cannot be unpacked as {}", text_of(name, "")).c_str());
}

ValueType ValueType::from(const nb::dlpack::dtype& dtype) {
  const auto code = static_cast<Code>(dtype.code);
  if (dtype.lanes == 1 && dtype.bits % 8 == 0) {
    if (code == Code::Bfloat && dtype.bits == 16) return DType::kBfloat16;
    const auto* found = std::ranges::find(kByteTypes, code, &ByteType::code);
    if (found != std::end(kByteTypes)) return type_of(*found);
    const char kind = code <= Code::Bool ? "iuf??cb"[dtype.code] : '?';
    if (const auto type = sized_type(kind, dtype.bits / 8)) return *type;
  }
  throw nb::type_error(fmt::format("DLPack's type {} with {} lanes of {} bits is not supported",
                                   dtype.code, dtype.lanes, dtype.bits)
                           .c_str());
}

std::optional<ValueType> ValueType::with_codes_of(const Format& format) {
  for (int index = 0; index < kDTypeCount; ++index) {
    const auto dtype = static_cast<DType>(index);
    if (format_id(format_of(dtype)) == format_id(format)) return dtype;
  }
  for (const ByteType& type : kByteTypes) {
    if (format_id(type.format) == format_id(format)) return type_of(type);
  }
  return std::nullopt;
}

nb::dlpack::dtype ValueType::dlpack() const {
  const Format format = format_of(item.dtype);
  Code code = format.is_signed ? Code::Int : Code::UInt;
  if (!format.is_linear()) code = item.dtype == DType::kBfloat16 ? Code::Bfloat : Code::Float;
  if (item.kind != Kind::kNumber) code = is_complex() ? Code::Complex : Code::Bool;
  if (item.narrow) {
    const auto* found = std::ranges::find(kByteTypes, *item.narrow, &ByteType::format);
    if (found == std::end(kByteTypes)) throw Error(fmt::format("DLPack has no {}", name()));
    code = found->code;
  }
  return {static_cast<uint8_t>(code), static_cast<uint8_t>(8 * size()), 1};
}

Format ValueType::real_format() const {
  if (is_complex() || (narrow && narrow->width != 8))
    throw nb::type_error(fmt::format("an array of {} cannot be used in place", name()).c_str());
  return narrow.value_or(format_of(item.dtype));
}

Shape ValueType::values_shape(const Shape& items) const {
  if (!is_complex()) return items;
  std::vector<uint64_t> extents(items.extents().begin(), items.extents().end());
  extents.push_back(2);
  return Shape(extents);
}

Shape ValueType::items_shape(const Shape& values) const {
  if (!is_complex()) return values;
  if (values.row_length() != 2) {
    throw Error(fmt::format("complex numbers need a last axis of 2, and the shape is {}",
                            to_string(values)));
  }
  return Shape(values.extents().first(values.rank() - 1));
}

}  // namespace narrowcast::python
