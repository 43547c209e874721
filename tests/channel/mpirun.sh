#!/bin/sh
# Open MPI's mpirun for tests and benchmarks: on this machine's loopback and shared memory alone,
# with any number of ranks, and as root in a container.
# Open MPI leaks from plug-ins that it has unloaded by the end, so no suppression can name them.
export ASAN_OPTIONS="detect_leaks=0:${ASAN_OPTIONS-}"
export PMIX_MCA_ptl_tcp_if_include=lo
exec mpirun --allow-run-as-root --oversubscribe --bind-to none --mca plm isolated \
  --mca pml ob1 --mca btl self,vader --mca oob_tcp_if_include lo "$@"
