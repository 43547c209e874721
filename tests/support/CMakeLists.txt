add_library(test_support STATIC golden.cc samples.cc)
target_include_directories(test_support PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(test_support PUBLIC narrowcast::number PRIVATE fmt::fmt)

add_library(test_backends STATIC backend.cc)
target_link_libraries(test_backends PUBLIC test_support narrowcast::pack)
if(NARROWCAST_HAS_CUDA)
  target_sources(test_backends PRIVATE cuda_backend.cc)
  target_compile_definitions(test_backends PRIVATE NARROWCAST_TEST_CUDA)
  target_link_libraries(test_backends PUBLIC narrowcast::pack_cuda)
endif()

add_library(simd_choice OBJECT simd_choice.cc)
target_link_libraries(simd_choice PUBLIC narrowcast::pack)
