narrowcast_test(link
  SOURCES buffer_pool_test.cc device_test.cc failure_test.cc job_test.cc records_test.cc
  USES narrowcast::link narrowcast::schema)
narrowcast_generate(link_test SCHEMAS ../wire/schemas/events.proto ../wire/schemas/readings.proto)
if(NARROWCAST_HAS_CUDA)
  target_sources(link_test PRIVATE cuda_kernel_test.cc cuda_kernels.cu)
endif()
