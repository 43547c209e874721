// nc.pack, and the other ways to make a PackedArray.
#include "narrowcast/pack/pack.h"
#include "narrowcast/pack/strided.h"

#include <fmt/format.h>
#include <nanobind/stl/string_view.h>

#include <array>

#include "arguments.h"
#include "gpu_arrays.h"
#include "narrowcast/number/format_id.h"
#include "narrowcast/number/text.h"
#include "narrowcast/pack/flushed.h"
#include "packed_array.h"

namespace narrowcast::python {
namespace {

using namespace nb::literals;

PackOptions options_from(nb::handle encoding, nb::handle overflow, nb::handle max_error,
                         nb::handle threads) {
  PackOptions options = {encoding_from(encoding).value_or(Encoding::kDense),
                         overflow_from(overflow).value_or(Overflow::kError), std::nullopt,
                         threads_from(threads)};
  if (!max_error.is_none()) options.max_error = PyFloat_AsDouble(max_error.ptr());
  if (options.max_error == -1 && PyErr_Occurred()) throw nb::python_error();
  return options;
}

// Finds room for `size` bytes: new memory, or the start of the caller's.
Memory take(const std::optional<Memory>& out, size_t size, const ArrayRef& values = {}) {
  if (!out) return new_memory(size);
  if (out->bytes.size() < size) {
    throw Error(fmt::format("{} bytes are needed, but out has {}", size, out->bytes.size()));
  }
  check_apart({values.bytes_at(0), values.count() * size_of(values.dtype)}, out->bytes.first(size));
  return {out->bytes.first(size), out->owner};
}

Packed pack_plain(const InputArray& input, const Format& format, const PackOptions& options,
                  const std::optional<Memory>& out, std::optional<std::string>& warning) {
  const Packer packer(input.ref(), format, options);
  const Bytes source(input.ref().bytes_at(0), input.ref().bytes_at(packer.count()));
  Memory memory = out.value_or(Memory());
  // With room to spare and no scales to follow them, varints need no measuring.
  const bool has_room = out && !format.is_scaled() &&
                        out->bytes.size() >= packer.max_sizes().payload &&
                        !share_memory(source, out->bytes);
  const PackedView packed =
      has_room ? packer.pack({out->bytes}) : packer.pack_exactly([&](size_t size) {
        memory = take(out, size, input.ref());
        return memory.bytes;
      });
  const PackedArray array(packed, std::move(memory.owner));
  warning = flushed_warning(input.ref(), array, options.threads);
  return Packed(array, item_after(input.type(), array.format()));
}

Packed pack_where_it_lies(const StridedArray& input, const Format& format,
                          const PackOptions& options, const std::optional<Memory>& out) {
  const Format stored = stored_format(format, input.type.dtype);
  validate(stored);
  const Shape& shape = input.strides.shape();
  const PackedSizes sizes = dense_sizes(stored, shape);
  Memory memory = take(out, sizes.total());
  const PackedBuffers parts = sizes.within(memory.bytes);
  pack_strided(input.first, input.strides, format, parts, options.overflow, options.threads,
               Scratch::kHeap);
  const PackedView view(stored, shape,
                        {Encoding::kDense, parts.payload, parts.scales, parts.offsets});
  return Packed(PackedArray(view, std::move(memory.owner)), item_after(input.type, stored));
}

Packed pack_in_layout(const InputArray& input, const Packed::Bare& bare, const PackOptions& options,
                      const std::optional<Memory>& out, std::optional<std::string>& warning) {
  const ArrayRef& values = input.ref();
  const Memory memory = take(out, bare_bytes(bare.format, bare.shape, bare.layout), values);
  pack_bare(values, bare.format, bare.layout, memory.bytes, options);
  Packed packed(bare, memory.bytes, memory.owner, item_after(input.type(), bare.format));
  // The first few values nearly always settle it, and save a dense copy of the rest.
  const ArrayRef head = values.slice(0, std::min<uint64_t>(values.count(), 256));
  if (is_all_zeros(pack(head, bare.format, options))) {
    warning = flushed_warning(values, packed.array(), options.threads);
  }
  return packed;
}

// The memory of an array that is packed into again. Its parts lie side by side.
Memory memory_to_reuse(const Packed& out, const ArrayRef& values, const Format& format,
                       const PackOptions& options, const BareLayout& layout) {
  if (out.home() == Packed::Home::kBorrowed) {
    throw Error("out must be an array that pack or pin_memory allocated");
  }
  if (out.encoding() != Encoding::kDense || options.encoding != Encoding::kDense) {
    throw Error("the size of varints changes, so their out must be a buffer");
  }
  const auto sizes = [](const BareLayout& given) {
    return std::tuple(given.lane_bits, given.word_bits, given.row_bits);
  };
  if (out.format() != stored_format(format, values.dtype) || out.shape() != values.shape ||
      sizes(out.bare() ? out.bare()->layout : BareLayout()) != sizes(layout)) {
    throw Error(fmt::format("out is {}, whose type, shape or layout is not this array's",
                            nb::repr(nb::cast(out)).c_str()));
  }
  const PackedArray array = out.stored();
  return {{const_cast<std::byte*>(array.payload().data()), array.size_bytes()}, array.owner()};
}

nb::object pack_array(nb::handle values, nb::handle type, nb::handle overflow, nb::handle encoding,
                      nb::handle scale, bool offset, nb::handle max_error, nb::handle threads,
                      nb::handle out, nb::handle lane_bits, nb::handle word_bits,
                      nb::handle row_bits, nb::handle device, nb::handle stream) {
  const Format format = format_from(type, scale, offset);
  const PackOptions options = options_from(encoding, overflow, max_error, threads);
  const BareLayout layout = layout_from(lane_bits, word_bits, row_bits);
  if (involves_gpu(values, device)) {
    if (is_bare(layout) || !out.is_none()) {
      throw Error("out, lane_bits, word_bits and row_bits are for arrays that stay on the CPU");
    }
    return pack_with_gpu(values, format, options, device, stream);
  }

  const bool is_plain =
      options.encoding == Encoding::kDense && !options.max_error && !is_bare(layout);
  const std::optional<StridedArray> strided = is_plain ? StridedArray::of(values) : std::nullopt;
  std::optional<InputArray> input;
  if (!strided) input.emplace(values);
  const ArrayRef form =
      input ? input->ref() : ArrayRef(nullptr, strided->type.dtype, strided->strides.shape());
  const Packed* reused = nullptr;
  std::optional<Memory> room;
  if (!out.is_none()) {
    room = nb::try_cast(out, reused, false)
               ? memory_to_reuse(*reused, form, format, options, layout)
               : memory_of(out, true);
    if (strided && share_memory(strided->reach, room->bytes)) input.emplace(values);
  }
  std::optional<std::string> warning;
  Packed packed = [&] {
    const ReleaseGil release(form.count());
    if (!input) return pack_where_it_lies(*strided, format, options, room);
    return is_bare(layout)
               ? pack_in_layout(*input, {format, form.shape, layout}, options, room, warning)
               : pack_plain(*input, format, options, room, warning);
  }();
  if (!input && is_all_zeros(packed.array())) {
    warning = flushed_warning(InputArray(values).ref(), packed.array(), options.threads);
  }
  warn_of_flush(warning);
  if (reused && reused->item() == packed.item()) return nb::borrow(out);
  packed.set_home(reused ? reused->home() : room ? Packed::Home::kBorrowed : Packed::Home::kOwn);
  return nb::cast(std::move(packed));
}

uint64_t packed_size(nb::handle type, nb::handle shape, nb::handle encoding, nb::handle scale,
                     bool offset, nb::handle dtype, nb::handle lane_bits, nb::handle word_bits,
                     nb::handle row_bits) {
  const ValueType source = ValueType::from(dtype);
  const Format format = stored_format(format_from(type, scale, offset),
                                      source.item.narrow ? DType::kFloat32 : source.item.dtype);
  validate(format);
  const Shape values = source.values_shape(shape_from(shape));
  const BareLayout layout = layout_from(lane_bits, word_bits, row_bits);
  if (is_bare(layout)) return bare_bytes(format, values, layout);
  PackedSizes sizes = dense_sizes(format, values);
  if (encoding_from(encoding) == Encoding::kVarint)
    sizes.payload = values.count() * divide_up(format.width, 7);
  return sizes.total();
}

// An array over the caller's buffers, of which scales and offsets may be None.
Packed over_buffers(const Format& format, const Shape& shape, Encoding encoding,
                    const BareLayout& layout, const std::array<nb::handle, 3>& buffers,
                    std::optional<io::ItemType> item = {}) {
  const auto parts = std::make_shared<std::array<Memory, 3>>();
  for (size_t i = 0; i < buffers.size(); ++i) {
    if (i == 0 || !buffers[i].is_none()) (*parts)[i] = memory_of(buffers[i]);
  }
  const auto& [payload, scales, offsets] = *parts;
  if (!is_bare(layout)) {
    const PackedView view(format, shape, {encoding, payload.bytes, scales.bytes, offsets.bytes});
    return Packed::sharing({view, parts}, item);
  }
  if (encoding != Encoding::kDense) throw Error("a bare payload is dense, not varints");
  return {{format, shape, layout}, payload.bytes, parts, item};
}

ScaleType scale_type_of(nb::handle scales) {
  const DType dtype = InputArray(scales).type().dtype;
  if (dtype == DType::kFloat32) return ScaleType::kFloat32;
  if (dtype == DType::kFloat64) return ScaleType::kFloat64;
  throw nb::type_error(
      fmt::format("scales and offsets are float32 or float64, not {}", to_string(dtype)).c_str());
}

Packed from_buffer(nb::handle buffer, nb::handle type, nb::handle shape, nb::handle encoding,
                   nb::handle scale, nb::object scales, nb::object offsets, nb::handle lane_bits,
                   nb::handle word_bits, nb::handle row_bits) {
  Format format = format_from(type, scale, !offsets.is_none());
  if (format.is_scaled() == scales.is_none()) throw Error("a scale and its scales go together");
  if (format.is_scaled() && !format.is_mx()) {
    format.scale_type = scale_type_of(scales);
    for (nb::object* part : {&scales, &offsets}) {
      if (part->is_none()) continue;
      if (scale_type_of(*part) != format.scale_type) {
        throw nb::type_error("scales and offsets must have one dtype");
      }
      const InputArray input(*part);
      const ArrayRef& numbers = input.ref();
      *part = nb::bytes(numbers.data, numbers.count() * size_of(numbers.dtype));
    }
  }
  return over_buffers(format, shape_from(shape), encoding_from(encoding).value_or(Encoding::kDense),
                      layout_from(lane_bits, word_bits, row_bits), {buffer, scales, offsets});
}

Packed from_codes(nb::handle codes, nb::handle type, nb::handle encoding) {
  const Format format = format_from(type);
  const Encoding chosen = encoding_from(encoding).value_or(Encoding::kDense);
  const InputArray input(codes);
  ArrayRef integers = input.ref();
  if (integers.count() == 0) integers.dtype = DType::kUint8;  // NumPy takes [] for floats
  const ReleaseGil release(integers.count());
  return Packed(PackedArray::from_codes(integers, format, chosen));
}

// A pickle holds the type's spelling, for its rounding, and its id on the wire, for its scaling.
nb::tuple reduce(const Packed& self) {
  const PackedArray array = self.stored();
  const nb::capsule owner = capsule_of(array.owner());
  const Format& format = self.format();
  const BareLayout layout = self.bare() ? self.bare()->layout : BareLayout();
  const auto part = [&](Bytes bytes) {
    return bytes.empty() ? nb::bytes("") : read_only_array(bytes, DType::kUint8, owner);
  };
  return nb::make_tuple(
      package_attr("_adapt", "restore"),
      nb::make_tuple(part(array.payload()), part(array.scales()), part(array.offsets()),
                     to_string(format.element()).c_str(), format_id(format), format.block,
                     tuple_of(self.shape()), self.encoding() == Encoding::kVarint, layout.lane_bits,
                     layout.word_bits, layout.row_bits,
                     self.item() ? io::to_string(*self.item()).c_str() : ""));
}

Packed restore(nb::handle payload, nb::handle scales, nb::handle offsets, nb::handle type,
               uint32_t id, uint64_t block, nb::handle shape, bool is_varint, int lane_bits,
               int word_bits, int row_bits, std::string_view item) {
  const std::optional<Format> stored = format_from_id(id, block);
  if (!stored) throw Error("the pickled array has a type that this version does not know");
  Format format = format_from(type).scaled(stored->scale, block, stored->has_offset);
  format.scale_type = stored->scale_type;
  return over_buffers(format, shape_from(shape), is_varint ? Encoding::kVarint : Encoding::kDense,
                      {lane_bits, word_bits, row_bits}, {payload, scales, offsets},
                      item.empty() ? std::nullopt : std::optional(io::parse_item_type(item)));
}

}  // namespace

void warn_of_flush(const std::optional<std::string>& text) {
  if (text &&
      PyErr_WarnEx(package_attr("_errors", "FlushedToZeroWarning").ptr(), text->c_str(), 1) < 0) {
    throw nb::python_error();
  }
}

#define NARROWCAST_LAYOUT_ARGUMENTS \
  "lane_bits"_a = nb::none(), "word_bits"_a = nb::none(), "row_bits"_a = nb::none()
#define NARROWCAST_LAYOUT_SIGNATURE \
  "lane_bits: int | None = None, word_bits: int | None = None, row_bits: int | None = None"

void bind_sources(nb::module_& module, nb::class_<Packed>& type) {
  type.def_static(
          "from_buffer", from_buffer, "buffer"_a, "type"_a, "shape"_a, nb::kw_only(),
          "encoding"_a = "dense", "scale"_a = nb::none(), "scales"_a = nb::none(),
          "offsets"_a = nb::none(), NARROWCAST_LAYOUT_ARGUMENTS,
          nb::sig("def from_buffer(buffer: narrowcast._types.Buffer, type: str, "
                  "shape: narrowcast._types.Shape, *, "
                  "encoding: narrowcast._types.Encoding = 'dense', "
                  "scale: narrowcast._types.Scale | None = None, "
                  "scales: narrowcast._types.ArrayLike | None = None, "
                  "offsets: narrowcast._types.ArrayLike | None = None, " NARROWCAST_LAYOUT_SIGNATURE
                  ") -> PackedArray"),
          "The array whose payload is all of `buffer`, with which it shares its memory.")
      .def_static("from_codes", from_codes, "codes"_a, "type"_a, "encoding"_a = "dense",
                  nb::sig("def from_codes(codes: narrowcast._types.ArrayLike, type: str, "
                          "encoding: narrowcast._types.Encoding = 'dense') -> PackedArray"),
                  "Packs each value's bits as they are given.")
      .def("__reduce__", reduce, nb::sig("def __reduce__(self) -> tuple[typing.Any, ...]"));
  module.def("_restore", restore, nb::sig("def _restore(*state: object) -> PackedArray"));
}

void bind_pack(nb::module_& module) {
  module.def("pack", pack_array, "values"_a, "type"_a, "overflow"_a = nb::none(),
             "encoding"_a = "dense", "scale"_a = nb::none(), "offset"_a = false,
             "max_error"_a = nb::none(), "threads"_a = nb::none(), "out"_a = nb::none(),
             nb::kw_only(), NARROWCAST_LAYOUT_ARGUMENTS, "device"_a = nb::none(),
             "stream"_a = nb::none(),
             nb::sig("def pack(values: narrowcast._types.ArrayLike, type: str, "
                     "overflow: narrowcast._types.Overflow | None = None, "
                     "encoding: narrowcast._types.Encoding = 'dense', "
                     "scale: narrowcast._types.Scale | None = None, offset: bool = False, "
                     "max_error: float | None = None, threads: int | None = None, "
                     "out: PackedArray | narrowcast._types.Buffer | None = None, "
                     "*, " NARROWCAST_LAYOUT_SIGNATURE ", device: object = None, "
                     "stream: object = None) -> PackedArray"),
             "Converts, range-checks and packs an array. A value that does not fit is an Error\n"
             "unless `overflow` says otherwise. On a GPU, the result is a CudaPackedArray.");
  module.def("packed_size", packed_size, "type"_a, "shape"_a, nb::kw_only(), "encoding"_a = "dense",
             "scale"_a = nb::none(), "offset"_a = false, "dtype"_a = "float32",
             NARROWCAST_LAYOUT_ARGUMENTS,
             nb::sig("def packed_size(type: str, shape: narrowcast._types.Shape, *, "
                     "encoding: narrowcast._types.Encoding = 'dense', "
                     "scale: narrowcast._types.Scale | None = None, offset: bool = False, "
                     "dtype: object = 'float32', " NARROWCAST_LAYOUT_SIGNATURE ") -> int"),
             "The bytes that pack writes for an array of `dtype`; for varints, the most.");
}

}  // namespace narrowcast::python
