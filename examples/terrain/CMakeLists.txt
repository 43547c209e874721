add_executable(terrain_demo main.cc slope_filter.cc)
target_link_libraries(terrain_demo PRIVATE narrowcast::link narrowcast::io fmt::fmt)
set_source_files_properties(slope_filter.cc PROPERTIES COMPILE_OPTIONS -O3)  # vectorises the filter

if(NARROWCAST_HAS_CUDA)
  narrowcast_generate(terrain_demo SCHEMAS terrain.proto CUDA)
  target_sources(terrain_demo PRIVATE slope_filter.cu)
else()
  narrowcast_generate(terrain_demo SCHEMAS terrain.proto)
endif()

# Stock protobuf, only to compare with.
target_sources(terrain_demo PRIVATE stock.proto)
protobuf_generate(TARGET terrain_demo)
target_include_directories(terrain_demo SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(terrain_demo PRIVATE protobuf::libprotobuf)

if(NARROWCAST_TESTS)
  foreach(device cpu cuda)
    add_test(NAME example.terrain.${device} COMMAND terrain_demo --device ${device})
  endforeach()
  set_tests_properties(example.terrain.cuda PROPERTIES
    SKIP_REGULAR_EXPRESSION "needs an NVIDIA GPU;has no cuda device")
endif()
