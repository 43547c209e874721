add_library(cast_units STATIC units.cc)
target_include_directories(cast_units PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(cast_units PUBLIC narrowcast::number fmt::fmt)
target_compile_definitions(cast_units PUBLIC $<$<BOOL:${NARROWCAST_SWEEPS}>:NARROWCAST_SWEEPS>)
target_compile_options(cast_units PUBLIC -O0)

add_executable(write_cast_top write_top.cc)
target_link_libraries(write_cast_top PRIVATE cast_units)
set(top ${CMAKE_CURRENT_BINARY_DIR}/cast_top)
add_custom_command(OUTPUT ${top}.sv ${top}.h COMMAND write_cast_top ${top}.sv ${top}.h
  DEPENDS write_cast_top VERBATIM)

file(GLOB modules CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/rtl/cast/*.sv)
list(FILTER modules EXCLUDE REGEX "_pkg.sv$")
narrowcast_verilate(cast_model TOP cast_top
  SOURCES ${PROJECT_SOURCE_DIR}/rtl/cast/nc_cast_pkg.sv ${modules} ${top}.sv)

narrowcast_test(rtl_cast SOURCES bench.cc cast_test.cc
  USES cast_model cast_units test_support narrowcast::pack)
target_include_directories(rtl_cast_test PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
