add_executable(write_design write_design.cc)
target_link_libraries(write_design PRIVATE narrowcast::gen test_support fmt::fmt)

# passing_model(<name> <schema> <module's file> <bus bits> [more of narrowcast_rtl_model's])
function(passing_model name schema module_file bus_bits)
  cmake_path(GET module_file STEM module)
  add_custom_command(OUTPUT ${name}.sv
    COMMAND write_design ${module} ${schema} ${bus_bits} ${name}.new
    COMMAND ${CMAKE_COMMAND} -E copy_if_different ${name}.new ${name}.sv
    DEPENDS write_design ${schema} VERBATIM)
  narrowcast_rtl_model(${name} SCHEMA ${schema} INPUT Top BUS_BITS ${bus_bits}
    SOURCES ${module_file} ${CMAKE_CURRENT_BINARY_DIR}/${name}.sv OPTIONS -Wall ${ARGN})
  add_custom_target(${name}_schema DEPENDS ${schema})
  add_dependencies(${name}_generate ${name}_schema)
endfunction()

macro(echo_model name schema bus_bits)
  passing_model(${name} ${schema} staller.sv ${bus_bits})
  list(APPEND echo_models ${name})
  string(APPEND echo_designs
    "{\"${name}\", \"${schema}\", \"${CMAKE_CURRENT_BINARY_DIR}/${name}.so\", ${bus_bits}},\n")
endmacro()

echo_model(every_kind ${CMAKE_CURRENT_SOURCE_DIR}/every_kind.proto 64)

set(last_seed 2)
if(NARROWCAST_SWEEPS)
  set(last_seed 24)
endif()
foreach(seed RANGE 1 ${last_seed})
  set(schema ${CMAKE_CURRENT_BINARY_DIR}/random_${seed}.proto)
  add_custom_command(OUTPUT ${schema} COMMAND write_design schema ${seed} ${schema} DEPENDS write_design VERBATIM)
  math(EXPR bus_bits "32 << ((${seed} * 5 - 5) % 6)")
  echo_model(random_${seed} ${schema} ${bus_bits})
endforeach()
file(CONFIGURE OUTPUT echo_designs.inc CONTENT "${echo_designs}")

set(kernels SCHEMA kernels.proto BUS_BITS 32 OPTIONS -Wall)
narrowcast_rtl_model(side_by_side ${kernels} INPUT Terms OUTPUT Results SOURCES side_by_side.sv)
narrowcast_rtl_model(reverse_cluster ${kernels} INPUT Row CLUSTER 3 SOURCES reverse.sv)
narrowcast_rtl_model(stream_loopback ${kernels} INPUT Log LOOPBACK SHELL narrowcast_stream)

narrowcast_test(rtl_core
  SOURCES design_test.cc echo_test.cc fault_test.cc kernel_test.cc random_message.cc
  USES narrowcast::link narrowcast::gen protobuf::libprotobuf test_support
    ${echo_models} side_by_side reverse_cluster stream_loopback)
target_include_directories(rtl_core_test PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_compile_definitions(rtl_core_test PRIVATE SCHEMA_DIR="${CMAKE_CURRENT_SOURCE_DIR}")
