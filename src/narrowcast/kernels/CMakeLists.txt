narrowcast_layer(kernels
  SOURCES arrays.cc copy_limit.cc flow_units.cc run.cc staging.cc
  USES narrowcast::channel narrowcast::flow narrowcast::pack
  PRIVATE fmt::fmt)
# A user's stencil is compiled against Highway too.
find_package(hwy 1.0.3 REQUIRED)
target_link_libraries(narrowcast_kernels PUBLIC hwy::hwy)

if(NARROWCAST_HAS_CUDA)
  target_sources(narrowcast_kernels PRIVATE cuda/gpu.cc cuda/staging.cc)
  target_link_libraries(narrowcast_kernels PUBLIC narrowcast::pack_cuda)
  target_compile_definitions(narrowcast_kernels PUBLIC NARROWCAST_KERNELS_CUDA)
else()
  target_sources(narrowcast_kernels PRIVATE no_cuda.cc)
endif()

foreach(kernel stencil advect ax fft gemm gemv heston tti)
  add_subdirectory(${kernel})
endforeach()
