add_executable(write_design write_design.cc)
target_link_libraries(write_design PRIVATE narrowcast::gen test_support fmt::fmt)

# echo_model(<name> <schema> <bus bits>) adds a design to echo_test. -Wall lints each.
macro(echo_model name schema bus_bits)
  add_custom_command(OUTPUT ${name}.sv
    COMMAND write_design echo ${schema} ${bus_bits} ${name}.new
    COMMAND ${CMAKE_COMMAND} -E copy_if_different ${name}.new ${name}.sv
    DEPENDS write_design ${schema} VERBATIM)
  narrowcast_rtl_model(${name} SCHEMA ${schema} INPUT Top BUS_BITS ${bus_bits}
    SOURCES staller.sv ${CMAKE_CURRENT_BINARY_DIR}/${name}.sv OPTIONS -Wall)
  add_custom_target(${name}_schema DEPENDS ${schema})
  add_dependencies(${name}_generate ${name}_schema)
  list(APPEND echo_models ${name})
  string(APPEND echo_designs "{\"${name}\", \"${schema}\", \"${${name}_PATH}\", ${bus_bits}},\n")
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

narrowcast_test(rtl_core
  SOURCES echo_test.cc random_message.cc
  USES narrowcast::link narrowcast::schema protobuf::libprotobuf test_support ${echo_models})
target_include_directories(rtl_core_test PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
