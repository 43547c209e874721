// A Python function as the cpu device's kernel.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "module.h"
#include "narrowcast/link/cpu/chunk.h"

namespace narrowcast::python {

// For one job. It calls function(fields, index, first_row) for each chunk, which returns the
// output's fields or None. It keeps `schema` alive, and may be copied and dropped without the GIL.
std::function<void(CpuChunk&)> python_kernel(nb::handle function, nb::handle schema,
                                             const Layout* output, std::vector<std::string> uncut);

}  // namespace narrowcast::python
