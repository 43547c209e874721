#include "narrowcast/pack/pack.h"

#include <nanobind/stl/optional.h>

#include "arguments.h"
#include "packed_array.h"

namespace narrowcast::python {

using namespace nb::literals;

void bind_pack(nb::module_& module) {
  module.def(
      "pack",
      [](nb::handle values, nb::handle type, nb::handle overflow, nb::handle encoding,
         nb::handle scale, bool offset, std::optional<double> max_error, nb::handle threads) {
        const Format format = format_from(type, scale, offset);
        const PackOptions options = {encoding_from(encoding).value_or(Encoding::kDense),
                                     overflow_from(overflow).value_or(Overflow::kError), max_error,
                                     threads_from(threads)};
        const InputArray input(values);
        const ReleaseGil release(input.ref().count());
        return Packed(pack(input.ref(), format, options));
      },
      "values"_a, "type"_a, "overflow"_a = nb::none(), "encoding"_a = "dense",
      "scale"_a = nb::none(), "offset"_a = false, "max_error"_a = nb::none(),
      "threads"_a = nb::none());
}

}  // namespace narrowcast::python
