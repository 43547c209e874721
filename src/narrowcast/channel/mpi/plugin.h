// MPI for a program that must also start where there is none: it is loaded when first asked for.
//
//   ProcessWorld(load_mpi_endpoint()).run(program);
#pragma once

#include "narrowcast/channel/mpi/process_world.h"

namespace narrowcast::channel {

// As make_mpi_endpoint(), from a communicator's Fortran handle, such as mpi4py's comm.py2f(), or
// from the world. It loads libnarrowcast_mpi.so from beside the calling program or module, or from
// where that is installed, and throws Error with advice if it cannot.
std::unique_ptr<ProcessEndpoint> load_mpi_endpoint(std::optional<int> fortran_handle = {},
                                                   const Options& options = {});

// What that library exports. A null handle is the world.
extern "C" [[gnu::visibility("default")]] ProcessEndpoint* narrowcast_mpi_endpoint_2(
    const int* fortran_handle, const Options& options);

}  // namespace narrowcast::channel
