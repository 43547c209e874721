find_package(GTest REQUIRED)
include(GoogleTest)

# narrowcast_test(<name> SOURCES <files> USES <targets>) builds the program <name>_test.
function(narrowcast_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;USES")
  add_executable(${name}_test ${arg_SOURCES})
  target_include_directories(${name}_test PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_link_libraries(${name}_test PRIVATE ${arg_USES} GTest::gmock GTest::gtest_main fmt::fmt)
  # Tests spend their time in the library, so their own code is built for a quick compile.
  target_compile_options(${name}_test PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-O0>)
  gtest_discover_tests(${name}_test TEST_PREFIX ${name}. DISCOVERY_MODE PRE_TEST)
endfunction()

add_test(NAME layers COMMAND ${CMAKE_COMMAND} -P ${CMAKE_CURRENT_SOURCE_DIR}/layers.cmake)

foreach(suite
    support number pack c suggest wire file schema json conformance gen link board flow channel cli)
  add_subdirectory(${suite})
endforeach()
if(NARROWCAST_KERNELS)
  add_subdirectory(kernels)
endif()

find_program(VERILATOR verilator)
if(VERILATOR AND NARROWCAST_RTL_TESTS)
  add_subdirectory(rtl)
endif()

add_subdirectory(hls)
add_subdirectory(fuzz)
