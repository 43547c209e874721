#include <fmt/format.h>

#include "narrowcast/channel/mpi/calls.h"
#include "narrowcast/channel/mpi/mpi.h"
#include "narrowcast/channel/mpi/plugin.h"

namespace narrowcast::channel {

ProcessEndpoint* narrowcast_mpi_endpoint_2(const int* fortran_handle, const Options& options) {
  mpi::start();
  MPI_Comm communicator = fortran_handle ? MPI_Comm_f2c(*fortran_handle) : MPI_COMM_WORLD;
  if (fortran_handle && communicator == MPI_Comm{}) {
    throw Error(fmt::format("no MPI communicator has the handle {}", *fortran_handle));
  }
  return make_mpi_endpoint(communicator, options).release();
}

}  // namespace narrowcast::channel
