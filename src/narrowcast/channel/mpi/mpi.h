// The transport across machines: each rank is an MPI process. Link narrowcast::channel_mpi.
#pragma once

#include <mpi.h>

#include "narrowcast/channel/mpi/process_world.h"

namespace narrowcast::channel {

// All ranks of `communicator` call this together. It works on a duplicate, so the caller's own MPI
// calls go on beside it. If nobody has initialised MPI it does so, and finalises it at exit.
// Throws Timeout if a rank does not come within the options' time.
std::unique_ptr<ProcessEndpoint> make_mpi_endpoint(MPI_Comm communicator,
                                                   const Options& options = {});

// For a code that does not nest its work in one function. Close it before MPI_Finalize.
class MpiWorld : public ProcessWorld {
 public:
  explicit MpiWorld(MPI_Comm communicator = MPI_COMM_WORLD, const Options& options = {})
      : ProcessWorld(make_mpi_endpoint(communicator, options), options) {}
};

// Runs `program` as this process's rank, and returns when all ranks have ended. If any fails, it
// throws in all: that rank's own exception, and PeerFailure in the others.
inline void run_on_mpi(MPI_Comm communicator, const Program& program, const Options& options = {}) {
  MpiWorld(communicator, options).run(program);
}

inline void run_on_mpi(const Program& program, const Options& options = {}) {
  run_on_mpi(MPI_COMM_WORLD, program, options);
}

}  // namespace narrowcast::channel
