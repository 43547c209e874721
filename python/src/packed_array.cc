#include "packed_array.h"

#include <fmt/format.h>

#include "arguments.h"
#include "gpu_arrays.h"
#include "narrowcast/number/format_id.h"
#include "narrowcast/number/text.h"
#include "narrowcast/wire/codec/numbers.h"
#include "narrowcast/wire/file/file_array.h"

namespace narrowcast::python {
namespace {

using namespace nb::literals;
using Kind = io::ItemType::Kind;

PackedArray whole(const PackedArray& array) {
  return array.is_whole() ? array : PackedArray(array.view());
}

Bytes bytes_in(const MutableArrayRef& values) {
  return {values.bytes_at(0), values.count * size_of(values.dtype)};
}

// False, with `out` spoilt, if some value is neither 0 nor 1 as a uint8.
bool unpacks_as_truths(const PackedView& packed, const MutableArrayRef& out,
                       const UnpackOptions& options) try {
  packed.unpack(out, options);
  return io::first_odd_truth(bytes_in(out)) == out.count;
} catch (const Error&) {
  return false;
}

void unpack_values(const PackedView& packed, const OutputArray& out, const UnpackOptions& options) {
  check_apart(packed.payload(), bytes_in(out.ref()));
  const std::optional<Format>& narrow = out.type().narrow;
  if (!narrow) return packed.unpack(out.ref(), options);
  if (*narrow == Format::integer(1, false) && packed.format() != *narrow &&
      unpacks_as_truths(packed, out.ref(), options)) {
    return;
  }
  io::unpack_as_codes(packed, *narrow, out.ref(), options);
}

// False unless `out` is strided, and can be written a tile at a time.
bool unpack_where_it_lies(const Packed& self, nb::handle out, const UnpackOptions& options) {
  const std::optional<StridedArray> strided = StridedArray::of(out);
  if (!strided || self.bare() || self.encoding() != Encoding::kDense) return false;
  const ReleaseGil release(self.shape().count());
  const PackedArray array = self.array();
  for (const Bytes part : {array.payload(), array.scales(), array.offsets()}) {
    if (share_memory(part, strided->reach)) return false;
  }
  unpack_strided(array, strided->first, strided->strides, options, Scratch::kHeap);
  return true;
}

nb::object unpack(const Packed& self, nb::handle dtype, nb::handle out, nb::handle threads,
                  nb::handle overflow) {
  const UnpackOptions options = {overflow_from(overflow).value_or(Overflow::kError),
                                 threads_from(threads)};
  OutputArray values =
      out.is_none() ? OutputArray(type_to_unpack(dtype, self.format(), self.item()), self.shape())
                    : OutputArray(out, self.shape());
  if (!out.is_none()) check_out_type(dtype, values.type());
  if (!values.type().narrow && unpack_where_it_lies(self, out, options)) return nb::borrow(out);
  {
    const ReleaseGil release(self.shape().count());
    if (self.bare() && !values.type().narrow) {
      const Bytes payload = self.stored().payload();
      check_apart(payload, bytes_in(values.ref()));
      unpack_bare(payload, self.format(), self.shape(), self.bare()->layout, values.ref(), options);
    } else if (self.file() != nullptr && !values.type().narrow) {
      self.file()->unpack(values.ref(), options);
    } else {
      unpack_values(self.array(), values, options);
    }
  }
  return values.finish();
}

nb::object codes(const Packed& self) {
  OutputArray out(integer_dtype(self.format().width, false), self.shape());
  {
    const ReleaseGil release(self.shape().count());
    self.array().unpack_codes(out.ref());
  }
  return out.finish();
}

PackedArray stored(const Packed& self) {
  const ReleaseGil release(self.size_bytes());
  return self.stored();
}

// Scales or offsets, with one axis for the blocks of a row.
nb::object per_block(const Packed& self, Bytes (PackedView::*part)() const) {
  const Format& format = self.format();
  const PackedArray array = stored(self);
  const ValueType type = format.is_mx() ? ValueType::from(nb::str("float8_e8m0fnu"))
                         : format.scale_type == ScaleType::kFloat32 ? DType::kFloat32
                                                                    : DType::kFloat64;
  nb::object flat = read_only_array((array.*part)(), type, capsule_of(array.owner()));
  if (format.scale == Scale::kArray || array.count() == 0 || array.shape().rank() == 0) return flat;
  nb::list shape(tuple_of(array.shape()));
  shape[array.shape().rank() - 1] = nb::int_(-1);
  return flat.attr("reshape")(shape);
}

nb::str represent(const Packed& self) {
  std::string more = self.encoding() == Encoding::kVarint ? ", encoding='varint'" : "";
  const BareLayout layout = self.bare() ? self.bare()->layout : BareLayout();
  for (const auto& [name, bits] : {std::pair("lane_bits", layout.lane_bits),
                                   {"word_bits", layout.word_bits},
                                   {"row_bits", layout.row_bits}}) {
    if (bits != 0) more += fmt::format(", {}={}", name, bits);
  }
  return describe_array("PackedArray", self.format(), self.shape(), self.size_bytes(), more);
}

void bind_properties(nb::class_<Packed>& type) {
  type.def_prop_ro(
          "type", [](const Packed& self) { return nb::str(to_string(self.format()).c_str()); },
          "The type of the values, as a schema spells it.")
      .def_prop_ro(
          "shape", [](const Packed& self) { return tuple_of(self.shape()); },
          nb::sig("def shape(self) -> tuple[int, ...]"))
      .def_prop_ro("ndim", [](const Packed& self) { return self.shape().rank(); })
      .def_prop_ro("size", [](const Packed& self) { return self.shape().count(); })
      .def_prop_ro("nbytes", &Packed::size_bytes, "The bytes of payload, scales and offsets.")
      .def_prop_ro(
          "encoding",
          [](const Packed& self) {
            return self.encoding() == Encoding::kDense ? "dense" : "varint";
          },
          nb::sig("def encoding(self) -> narrowcast._types.Encoding"))
      .def_prop_ro(
          "scale", [](const Packed& self) { return scale_of(self.format()); },
          nb::sig("def scale(self) -> narrowcast._types.Scale | None"))
      .def_prop_ro(
          "payload",
          [](const Packed& self) {
            const PackedArray array = stored(self);
            return read_only_array(array.payload(), DType::kUint8, capsule_of(array.owner()));
          },
          nb::sig("def payload(self) -> narrowcast._types.Array"),
          "The same bytes as bytes(self), read-only and not copied.")
      .def_prop_ro(
          "scales",
          [](const Packed& self) {
            return self.format().is_scaled() ? per_block(self, &PackedView::scales) : nb::none();
          },
          nb::sig("def scales(self) -> narrowcast._types.Array | None"))
      .def_prop_ro(
          "offsets",
          [](const Packed& self) {
            return self.format().has_offset ? per_block(self, &PackedView::offsets) : nb::none();
          },
          nb::sig("def offsets(self) -> narrowcast._types.Array | None"));
}

void bind_conversions(nb::class_<Packed>& type) {
  type.def("unpack", unpack, "dtype"_a = nb::none(), "out"_a = nb::none(), "threads"_a = nb::none(),
           "overflow"_a = nb::none(),
           nb::sig("def unpack(self, dtype: object = None, out: typing.Any = None, "
                   "threads: int | None = None, overflow: narrowcast._types.Overflow | None = None"
                   ") -> narrowcast._types.Array"),
           "The values, in `out` or a new NumPy array; by default in a dtype that loses nothing.")
      .def("codes", codes, nb::sig("def codes(self) -> narrowcast._types.Array"),
           "Each value's bits, as the smallest unsigned integer that holds them.")
      .def(
          "__array__",
          [](const Packed& self, nb::handle dtype, nb::handle copy) {
            if (copy.is(Py_False)) throw Error("unpacking makes a copy");
            return unpack(self, dtype, nb::none(), nb::none(), nb::none());
          },
          "dtype"_a = nb::none(), "copy"_a = nb::none(),
          nb::sig("def __array__(self, dtype: object = None, copy: bool | None = None"
                  ") -> narrowcast._types.Array"))
      .def("__bytes__",
           [](const Packed& self) {
             const PackedArray array = stored(self);
             return nb::bytes(array.payload().data(), array.payload().size());
           })
      .def("__repr__", represent)
      .def(
          "__eq__",
          [](const Packed& self, const Packed& other) {
            const ReleaseGil release(self.shape().count());
            return self.array() == other.array();
          },
          nb::is_operator(), nb::sig("def __eq__(self, other: object, /) -> bool"))
      .def("pin_memory", &Packed::pinned, nb::call_guard<nb::gil_scoped_release>(),
           "This array in page-locked memory, which crosses to a GPU at full speed.")
      .def("is_pinned", [](const Packed& self) { return self.home() == Packed::Home::kPinned; });
  bind_move(type, move_from_cpu);
  // Packing into it changes its value.
  type.attr("__hash__") = nb::none();
}

}  // namespace

Packed::Packed(const PackedArray& array, std::optional<io::ItemType> item)
    : array_(whole(array)), item_(item) {}

Packed Packed::sharing(const PackedArray& array, std::optional<io::ItemType> item) {
  Packed packed(PackedArray(), item);
  packed.array_ = array;
  return packed;
}

Packed::Packed(const FileArray& array)
    : array_(array.unverified()),
      item_(io::noted_type(array)),
      file_(std::make_shared<FileArray>(array)) {}

Packed::Packed(const Bare& bare, Bytes payload, std::shared_ptr<const void> owner,
               std::optional<io::ItemType> item)
    : array_({format_of(DType::kUint8), payload.size(), {.payload = payload}}, std::move(owner)),
      item_(item),
      bare_(std::make_shared<Bare>(bare)) {
  const uint64_t needed = bare_bytes(bare.format, bare.shape, bare.layout);
  if (payload.size() == needed) return;
  throw Error(fmt::format("{} values of {} need {} bytes in this layout, but there are {}",
                          bare.shape.count(), describe(bare.format), needed, payload.size()));
}

PackedArray Packed::stored() const { return whole(file_ ? file_->packed() : array_); }

PackedArray Packed::array() const {
  return bare_ ? from_bare(array_.payload(), format(), shape(), bare_->layout) : stored();
}

PackedArray Packed::slice(uint64_t first, uint64_t count) const {
  if (file_) return file_->slice(first, count);
  const PackedArray all = array();
  return {all.slice(first, count), all.owner()};
}

PackedArray Packed::dense_with(std::span<const int64_t> runs, uint64_t length) const {
  if (encoding() == Encoding::kVarint) {
    const PackedArray varints = array();
    return concatenate({&varints.view(), 1}, shape(), Encoding::kDense);
  }
  if (!file_) return array();
  const uint64_t revision = file_->revision();
  for (const int64_t run : runs) file_->verify(array_.slice(run * length, length), 1, revision);
  return array_;
}

Packed Packed::pinned() const {
  if (home_ == Home::kPinned) return *this;
  Packed copy = *this;
  copy.array_ = gpu::pin(stored());
  copy.file_.reset();
  copy.home_ = Home::kPinned;
  return copy;
}

std::optional<io::ItemType> item_after(io::ItemType source, const Format& stored) {
  if (source.kind == Kind::kBool && stored == Format::integer(1, false)) return source;
  if (source.kind != Kind::kComplex) return std::nullopt;
  const bool is_single =
      natural_dtype(stored) != DType::kFloat64 && holds_exactly(DType::kFloat32, stored.element());
  return io::ItemType{is_single ? DType::kFloat32 : DType::kFloat64, Kind::kComplex};
}

ValueType type_to_unpack(nb::handle dtype, const Format& format, std::optional<io::ItemType> item) {
  if (!dtype.is_none()) return ValueType::from(dtype);
  return item ? ValueType(*item) : ValueType(natural_dtype(format));
}

void check_out_type(nb::handle dtype, const ValueType& out) {
  if (dtype.is_none()) return;
  if (const ValueType asked = ValueType::from(dtype); asked != out) {
    throw nb::type_error(
        fmt::format("dtype is {}, but out holds {}", asked.name(), out.name()).c_str());
  }
}

nb::object unpack_into(const PackedView& packed, OutputArray out, const UnpackOptions& options) {
  {
    const ReleaseGil release(packed.count());
    unpack_values(packed, out, options);
  }
  return out.finish();
}

nb::str describe_array(const char* name, const Format& format, const Shape& shape, size_t bytes,
                       const std::string& more) {
  return nb::str(fmt::format("{}({}, shape={}, nbytes={}{})", name, describe(format),
                             nb::repr(tuple_of(shape)).c_str(), bytes, more)
                     .c_str());
}

void bind_packed_array(nb::module_& module) {
  nb::class_<Packed> type(module, "PackedArray", "An array whose values stay packed.");
  bind_properties(type);
  bind_conversions(type);
  bind_rows(module, type);
  bind_sources(module, type);
}

}  // namespace narrowcast::python
