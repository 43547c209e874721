add_library(kernel_support OBJECT support.cc)
target_include_directories(kernel_support PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(kernel_support PUBLIC narrowcast::kernels narrowcast::io GTest::gmock fmt::fmt)
target_compile_options(kernel_support PRIVATE -O1)

narrowcast_test(stencil SOURCES across_test.cc advect_test.cc tti_test.cc USES kernel_support)
narrowcast_test(ax SOURCES ax_test.cc cg_test.cc USES kernel_support)
narrowcast_test(gemm SOURCES gemm_test.cc gemv_test.cc tile_test.cc USES kernel_support)
narrowcast_test(heston SOURCES heston_test.cc USES kernel_support)
narrowcast_test(designs SOURCES flow_stencil_test.cc flow_test.cc USES kernel_support)
narrowcast_test(fft SOURCES fft_test.cc USES kernel_support)
if(NARROWCAST_HAS_CUDA)
  target_sources(stencil_test PRIVATE cuda_stencil_test.cc)

  add_executable(gpu_memory_test gpu_memory_test.cc)
  target_link_libraries(gpu_memory_test PRIVATE
    kernel_support narrowcast::link narrowcast::schema GTest::gtest_main)
  target_compile_options(gpu_memory_test PRIVATE -O0)
  add_test(NAME gpu_memory COMMAND gpu_memory_test)
  set_tests_properties(gpu_memory PROPERTIES
    RUN_SERIAL TRUE SKIP_REGULAR_EXPRESSION "PASSED  . 0 tests")
endif()
