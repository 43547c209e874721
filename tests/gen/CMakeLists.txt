narrowcast_test(gen SOURCES names_test.cc)
narrowcast_generate(gen_test SCHEMAS schemas/awkward.proto INCLUDE_DIRS schemas)

if(NARROWCAST_HAS_CUDA)
  narrowcast_test(gen_cuda SOURCES kernel_test.cc kernel.cu)
  narrowcast_generate(gen_cuda_test SCHEMAS schemas/awkward.proto schemas/signals.proto
    INCLUDE_DIRS schemas CUDA)
endif()

add_test(NAME gen.installed
  COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/installed_test.sh
    ${PROJECT_BINARY_DIR} $<TARGET_FILE:protobuf::protoc>
    -G ${CMAKE_GENERATOR} -DCMAKE_CXX_COMPILER=${CMAKE_CXX_COMPILER}
    "-DCMAKE_CXX_FLAGS=${CMAKE_CXX_FLAGS} ${CMAKE_CXX_FLAGS_RELEASE}")
