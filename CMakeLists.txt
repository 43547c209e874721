cmake_minimum_required(VERSION 3.25)
project(narrowcast VERSION 0.1.0 LANGUAGES CXX)

option(NARROWCAST_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(NARROWCAST_BENCHMARKS "Build the benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(NARROWCAST_EXAMPLES "Build the examples" ${PROJECT_IS_TOP_LEVEL})
option(NARROWCAST_CUDA "Build the CUDA back end if nvcc is found" ON)
option(NARROWCAST_WERROR "Treat compiler warnings as errors" OFF)

include(GNUInstallDirs)
include(cmake/Toolchain.cmake)
include(cmake/Layers.cmake)
include(cmake/NarrowcastGenerate.cmake)
include(cmake/Install.cmake)

add_subdirectory(src/narrowcast/number)

add_subdirectory(src/narrowcast/pack)
if(NARROWCAST_HAS_CUDA)
  add_subdirectory(src/narrowcast/pack/cuda)
endif()

add_subdirectory(src/narrowcast/wire)

add_subdirectory(src/narrowcast/schema)

add_subdirectory(src/narrowcast/gen)

add_subdirectory(src/narrowcast/io)

add_subdirectory(src/narrowcast/cli)

if(NARROWCAST_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()

if(NARROWCAST_BENCHMARKS)
  add_subdirectory(bench)
endif()
