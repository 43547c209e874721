# The codecs' suites for aarch64, as the ordinary build lists them. Those whose oracle is MPFR or
# libprotobuf need LIBRARIES, a prefix that has both for aarch64, and NCAST, this machine's ncast.
include(GoogleTest)
enable_testing()

function(narrowcast_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;USES")
  add_executable(${name}_test ${arg_SOURCES})
  target_link_libraries(${name}_test PRIVATE ${arg_USES} googletest fmt::fmt)
  # This processor has NEON but no SVE.
  set_property(TARGET ${name}_test PROPERTY CROSSCOMPILING_EMULATOR
    qemu-aarch64 -cpu neoverse-n1 -L /usr/aarch64-linux-gnu)
  gtest_discover_tests(${name}_test TEST_PREFIX ${name}. DISCOVERY_MODE PRE_TEST
    DISCOVERY_TIMEOUT 60 PROPERTIES ENVIRONMENT NARROWCAST_TEST_SIMD=NEON)
endfunction()

set(layers number pack wire)
set(suites support pack file)
if(LIBRARIES)
  list(APPEND layers text schema)
  list(APPEND suites number wire)
  set(CMAKE_PREFIX_PATH ${LIBRARIES})
  set(ENV{PKG_CONFIG_LIBDIR} ${LIBRARIES}/lib/pkgconfig)
  link_directories(${LIBRARIES}/lib)  # for a libstdc++ as new as its libprotobuf needs

  include(${root}/cmake/NarrowcastGenerate.cmake)
  add_executable(ncast IMPORTED GLOBAL)
  set_property(TARGET ncast PROPERTY IMPORTED_LOCATION ${NCAST})
  set_property(GLOBAL PROPERTY NARROWCAST_COMPILER ncast)
endif()

foreach(layer IN LISTS layers)
  add_subdirectory(${root}/src/narrowcast/${layer} src/${layer})
endforeach()
if(LIBRARIES)
  find_program(PROTOC protoc REQUIRED NO_CMAKE_PATH)
  set_target_properties(protobuf::protoc PROPERTIES
    IMPORTED_CONFIGURATIONS "" IMPORTED_LOCATION ${PROTOC})
endif()
foreach(suite IN LISTS suites)
  add_subdirectory(${root}/tests/${suite} tests/${suite})
endforeach()
# As they are shipped, and since the tests spend their time there.
foreach(target narrowcast_number narrowcast_pack test_support)
  target_compile_options(${target} PRIVATE -O2)
endforeach()
