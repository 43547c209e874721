// Prints a Schema's Layouts as source files. The same schema always gives the same text.
#pragma once

#include <vector>

#include "narrowcast/schema/schema.h"

namespace narrowcast {

// For "dir/tile.proto": "dir/tile.nc.h", with an owning message, a View and a Writer for each type.
TextFile generate_cpp(const Schema& schema);

// "dir/tile.nc.cuh", which includes the former and adds a typed device view for each array.
TextFile generate_cuda(const Schema& schema);

// The schema's file, and each import whose generated header its own needs, however indirectly.
std::vector<Schema> with_used_imports(const Schema& schema);

}  // namespace narrowcast
