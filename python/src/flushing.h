// The warning for values that all become zero, where no packed array is at hand to look at.
#pragma once

#include <string_view>

#include "narrowcast/pack/pack.h"

namespace narrowcast::python {

// Needs the GIL. Values that do not fit are left for the real packing to report.
void warn_if_flushed(const ArrayRef& values, const Format& format, const PackOptions& options,
                     std::string_view name);

}  // namespace narrowcast::python
