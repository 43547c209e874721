// Faults that end the MPI job, and so each need an mpirun of their own. CTest reads the output.
#include <chrono>
#include <cstdio>
#include <string_view>
#include <thread>
#include <vector>

#include "narrowcast/channel/channel.h"
#include "narrowcast/channel/mpi/mpi.h"

using namespace narrowcast::channel;
using namespace std::chrono_literals;

namespace {

void freeze() { std::this_thread::sleep_for(1min); }

// Rank 1 freezes within its pop, once it has asked for the values.
void send_to_a_frozen_rank(int rank) {
  bool is_waiting = false;
  const auto freeze_if_waiting = [&] {
    if (!is_waiting) return;
    MPI_Barrier(MPI_COMM_WORLD);
    freeze();
  };
  MPI_Barrier(MPI_COMM_WORLD);
  MpiWorld world(MPI_COMM_WORLD, {.timeout = 1s, .check_interrupt = freeze_if_waiting});
  std::vector<int> values(1 << 20);
  is_waiting = rank == 1;
  if (rank == 1) return receive(world.communicator(), values, 0, 0);
  MPI_Barrier(MPI_COMM_WORLD);
  send(world.communicator(), values, 1, 0);
}

}  // namespace

int main(int argc, char** argv) try {
  MPI_Init(&argc, &argv);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (std::string_view(argv[1]) == "frozen") {
    send_to_a_frozen_rank(rank);
  } else if (rank == 0) {
    const MpiWorld world(MPI_COMM_WORLD, {.timeout = 200ms});
  } else {
    freeze();
  }
  return 1;
} catch (const Timeout& timeout) {
  std::printf("thrown: %s\n", timeout.what());
  return 1;
}
