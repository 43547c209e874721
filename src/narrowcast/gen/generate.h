// Prints a Schema's Layouts as source files. The same schema always gives the same text.
#pragma once

#include <vector>

#include "narrowcast/schema/schema.h"
#include "narrowcast/wire/hardware/design.h"

namespace narrowcast {

// For "dir/tile.proto": "dir/tile.nc.h", with an owning message, a View and a Writer for each type.
TextFile generate_cpp(const Schema& schema);

// "dir/tile.nc.cuh", which includes the former and adds a typed device view for each array.
TextFile generate_cuda(const Schema& schema);

// narrowcast_core.sv and its parts, every file of rtl/, and files.f, which lists the core's and the
// unit's in order. Throws an Error that names the field and the reason if hardware cannot take one.
std::vector<TextFile> generate_rtl(const HardwareDesign& design);

// "dir/tile.nc_hls.h", with a struct for each record and pack and unpack functions for each dense
// field, in C++14 for HLS; and all that it includes.
std::vector<TextFile> generate_hls_dense(const Schema& schema);

struct HlsKernel {
  std::vector<TextFile> files;  // the ports, narrowcast_accelerator.sv, the Tcl and the library
  TextFile start;               // the kernel itself, which its user goes on to edit
};

// The accelerator of generate_rtl(design), as a kernel for Vitis HLS. Throws as that does.
HlsKernel generate_hls_kernel(const Schema& schema, const HardwareDesign& design);

// The schema's file, and each import whose generated header its own needs, however indirectly.
std::vector<Schema> with_used_imports(const Schema& schema);

}  // namespace narrowcast
