add_executable(terrain_demo main.cc slope_filter.cc)
target_link_libraries(terrain_demo PRIVATE narrowcast::link narrowcast::io fmt::fmt)
set_source_files_properties(slope_filter.cc PROPERTIES COMPILE_OPTIONS -O3)  # vectorises the filter
target_compile_definitions(terrain_demo PRIVATE MATPLOTLIB_SAMPLES="${MATPLOTLIB_SAMPLES}")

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

# The filter as hardware. The demo loads it only for the rtl device, so it need not wait for it.
find_program(VERILATOR verilator)
if(VERILATOR AND NARROWCAST_RTL_TESTS)
  narrowcast_rtl_model(terrain_model
    SCHEMA terrain.proto INPUT Tile OUTPUT Slopes SOURCES slope_filter.sv OPTIONS -Wall)
  target_compile_definitions(terrain_demo PRIVATE TERRAIN_MODEL_PATH="${terrain_model_PATH}")
  set_target_properties(terrain_model_library PROPERTIES EXCLUDE_FROM_ALL OFF)
  if(NARROWCAST_TESTS)
    add_test(NAME example.terrain.rtl COMMAND terrain_demo --device rtl)
  endif()
endif()

if(NARROWCAST_TESTS)
  foreach(device cpu cuda)
    add_test(NAME example.terrain.${device} COMMAND terrain_demo --device ${device})
  endforeach()
  set_tests_properties(example.terrain.cuda PROPERTIES
    SKIP_REGULAR_EXPRESSION "needs an NVIDIA GPU;has no cuda device")
endif()
