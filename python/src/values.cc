#include "values.h"

#include <fmt/format.h>

#include <bit>

#include "arguments.h"
#include "narrowcast/number/text.h"

namespace narrowcast::python {
namespace {

// Integers never pass through floating point while 64 bits hold them.
struct Number {
  DType dtype;
  uint64_t bits;

  Exact value() const {
    if (dtype == DType::kFloat64) return exact(std::bit_cast<double>(bits));
    return dtype == DType::kInt64 ? exact(static_cast<int64_t>(bits)) : exact(bits);
  }
};

Number real_from(nb::handle value) {
  // NumPy's complex numbers would drop their imaginary part.
  if (!PyFloat_Check(value.ptr()) && nb::hasattr(value, "dtype") &&
      nb::hasattr(value, "__complex__")) {
    const Py_complex both = PyComplex_AsCComplex(value.ptr());
    if (PyErr_Occurred() != nullptr) throw nb::python_error();
    if (both.imag != 0) refuse_value(value, "a real number");
    return {DType::kFloat64, std::bit_cast<uint64_t>(both.real)};
  }
  const double real = PyFloat_AsDouble(value.ptr());
  if (real == -1 && PyErr_Occurred() != nullptr) {
    if (PyErr_ExceptionMatches(PyExc_TypeError) == 0) throw nb::python_error();
    PyErr_Clear();
    refuse_value(value, "one number");
  }
  return {DType::kFloat64, std::bit_cast<uint64_t>(real)};
}

Number integer_from(nb::handle value, const Format& format) {
  int excess = 0;
  const int64_t small = PyLong_AsLongLongAndOverflow(value.ptr(), &excess);
  if (excess == 0) return {DType::kInt64, static_cast<uint64_t>(small)};
  const uint64_t large = PyLong_AsUnsignedLongLong(value.ptr());
  if (PyErr_Occurred() == nullptr) return {DType::kUint64, large};
  PyErr_Clear();
  if (format.family != Family::kInteger) return real_from(value);
  throw Error(fmt::format("the value has over 64 bits, and the range of {} is {}",
                          to_string(format), describe_range(format)));
}

Number number_from(nb::handle value, const Format& format) {
  if (PyLong_Check(value.ptr())) return integer_from(value, format);
  // NumPy 1 warns when its bool is taken for an index.
  if (format != format_of(FieldType::kBool) && PyIndex_Check(value.ptr()) != 0) {
    const nb::object whole = nb::steal(PyNumber_Index(value.ptr()));
    if (whole.is_valid()) return integer_from(whole, format);
    PyErr_Clear();  // an array of one float offers __index__ too
  }
  return real_from(value);
}

[[noreturn]] void refuse_enum(const EnumLayout& type, std::string_view given) {
  std::string names;
  for (const EnumValue& value : type.values) {
    names.append(names.empty() ? "" : ", ").append(value.name);
  }
  throw Error(fmt::format("{} is not a value of {}; it has {}", given, type.name, names));
}

}  // namespace

void refuse_value(nb::handle value, std::string_view wanted) {
  throw Error(fmt::format("{} is needed, not {}", wanted, Py_TYPE(value.ptr())->tp_name));
}

nb::dict dict_from(nb::handle mapping) {
  if (PyDict_Check(mapping.ptr())) return nb::borrow<nb::dict>(mapping);
  if (!nb::hasattr(mapping, "keys")) refuse_value(mapping, "a dict");
  nb::dict copy;
  if (PyDict_Merge(copy.ptr(), mapping.ptr(), 1) < 0) throw nb::python_error();
  return copy;
}

uint64_t code_from(const Field& field, nb::handle value, const EncodeOptions& options) {
  const bool is_enum = field.type == FieldType::kEnum;
  if (is_enum && PyUnicode_Check(value.ptr())) {
    const EnumValue* named = field.enumeration->find(text_of(value, "a name"));
    if (named == nullptr) refuse_enum(*field.enumeration, nb::repr(value).c_str());
    return static_cast<uint32_t>(named->number);
  }
  const Number number = number_from(value, field.format);
  uint64_t code = 0;
  if (options.max_error || field.max_error) {
    try {
      const PackOptions checked = pack_options(field, options);
      code = pack({&number.bits, number.dtype, 1}, field.format, checked).code(0);
    } catch (const Error& error) {
      throw Error(error.cause());  // without the index
    }
  } else {
    const Exact given = number.value();
    const Encoded encoded = encode(field.format, given, options.overflow.value_or(field.overflow));
    if (encoded.fault != Fault::kNone) throw conversion_error(encoded.fault, field.format, given);
    code = encoded.code;
  }
  if (is_enum && field.enumeration->is_closed &&
      field.enumeration->find(static_cast<int32_t>(code)) == nullptr) {
    refuse_enum(*field.enumeration, std::to_string(static_cast<int32_t>(code)));
  }
  return code;
}

nb::object number_of(LoadedSchema& schema, const Field& field, uint64_t code) {
  const Format& format = field.format;
  if (field.type == FieldType::kBool) return nb::bool_(code != 0);
  if (field.type == FieldType::kEnum) {
    const EnumLayout& type = *field.enumeration;
    if (const EnumValue* named = type.find(static_cast<int32_t>(code))) {
      return schema.names(type)[named - type.values.data()];
    }
  }
  if (field.type == FieldType::kDouble) return nb::float_(std::bit_cast<double>(code));
  if (field.type == FieldType::kFloat) {
    return nb::float_(std::bit_cast<float>(static_cast<uint32_t>(code)));
  }
  if (format.family != Family::kInteger) return nb::float_(to_double(decode(format, code)));
  return format.is_signed ? nb::int_(sign_extend(code, format.width)) : nb::int_(code);
}

std::optional<ArrayRef> flat_values(nb::handle items, std::vector<uint64_t>& words) {
  const std::span<PyObject*> all(PySequence_Fast_ITEMS(items.ptr()),
                                 PySequence_Fast_GET_SIZE(items.ptr()));
  const bool are_floats = !all.empty() && PyFloat_CheckExact(all[0]);
  words.reserve(all.size());
  for (PyObject* item : all) {
    if (are_floats ? !PyFloat_CheckExact(item) : !PyLong_CheckExact(item)) return std::nullopt;
    int excess = 0;
    words.push_back(are_floats ? std::bit_cast<uint64_t>(PyFloat_AS_DOUBLE(item))
                               : PyLong_AsLongLongAndOverflow(item, &excess));
    if (excess != 0) return std::nullopt;
  }
  return ArrayRef(words.data(), are_floats ? DType::kFloat64 : DType::kInt64, words.size());
}

}  // namespace narrowcast::python
