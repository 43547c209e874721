#include "packed_array.h"

#include "arguments.h"
#include "narrowcast/number/text.h"

namespace narrowcast::python {

using namespace nb::literals;

nb::object unpack_into(const PackedView& packed, OutputArray out, const UnpackOptions& options) {
  if (out.type().narrow) throw nb::type_error("values cannot be unpacked into this type yet");
  {
    const ReleaseGil release(packed.count());
    packed.unpack(out.ref(), options);
  }
  return out.finish();
}

void bind_packed_array(nb::module_& module) {
  nb::class_<Packed>(module, "PackedArray")
      .def_prop_ro("type", [](const Packed& p) { return nb::str(to_string(p.format()).c_str()); })
      .def_prop_ro("shape", [](const Packed& p) { return tuple_of(p.shape()); })
      .def_prop_ro("nbytes", [](const Packed& p) { return p.array().size_bytes(); })
      .def("__bytes__",
           [](const Packed& p) {
             return nb::bytes(p.array().payload().data(), p.array().payload().size());
           })
      .def(
          "unpack",
          [](const Packed& p, nb::handle dtype, nb::handle out, nb::handle threads) {
            const ValueType type =
                dtype.is_none() ? natural_dtype(p.format()) : ValueType::from(dtype);
            return unpack_into(
                p.array(),
                out.is_none() ? OutputArray(type, p.shape()) : OutputArray(out, p.shape()),
                {.threads = threads_from(threads)});
          },
          "dtype"_a = nb::none(), "out"_a = nb::none(), "threads"_a = nb::none());
}

}  // namespace narrowcast::python
