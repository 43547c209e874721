# One suite, which each transport's program links with its own transport.cc.
add_library(channel_suite OBJECT collectives_test.cc fault_test.cc point_to_point_test.cc smi_test.cc)
target_include_directories(channel_suite PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(channel_suite PUBLIC narrowcast::channel GTest::gmock fmt::fmt)
target_compile_options(channel_suite PRIVATE -O0)

narrowcast_test(channel_threads SOURCES on_threads.cc USES channel_suite)

if(NARROWCAST_HAS_MPI)
  add_executable(channel_mpi_test on_mpi.cc)
  target_link_libraries(channel_mpi_test PRIVATE channel_suite narrowcast::channel_mpi)
  target_compile_options(channel_mpi_test PRIVATE -O0)
  add_dependencies(channel_mpi_test narrowcast_mpi)
  narrowcast_mpi_test(channel_mpi 8 $<TARGET_FILE:channel_mpi_test>)

  add_executable(mpi_faults mpi_faults.cc)
  target_link_libraries(mpi_faults PRIVATE narrowcast::channel_mpi)
  target_compile_options(mpi_faults PRIVATE -O0)
  foreach(fault absent frozen)
    narrowcast_mpi_test(channel_mpi.${fault} 2 $<TARGET_FILE:mpi_faults> ${fault})
  endforeach()
  set_tests_properties(channel_mpi.absent PROPERTIES PASS_REGULAR_EXPRESSION
    "thrown: rank 0 waits for the other ranks to open the world, and timed out after 0.2 s")
  set_tests_properties(channel_mpi.frozen PROPERTIES FAIL_REGULAR_EXPRESSION thrown
    PASS_REGULAR_EXPRESSION "rank 0: rank 1 stopped in the middle of a transfer")
endif()
narrowcast_test(channel_fabric SOURCES on_fabric.cc USES channel_suite narrowcast::fabric)
