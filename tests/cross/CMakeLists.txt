# Some of the suites for another processor, which ./dev builds and runs under QEMU. MACHINE names
# one of the .cmake files beside this one.
#
# It needs no library built for that processor: fmt and Highway serve as headers, and GoogleTest as
# source.
cmake_minimum_required(VERSION 3.25)
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR ${MACHINE})
set(CMAKE_CXX_COMPILER ${MACHINE}-linux-gnu-g++)
project(narrowcast_cross LANGUAGES CXX)

cmake_path(SET root NORMALIZE ${PROJECT_SOURCE_DIR}/../..)
set(GOOGLETEST_DIR /usr/src/googletest CACHE PATH "GoogleTest's sources")
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)
list(APPEND CMAKE_MODULE_PATH ${PROJECT_SOURCE_DIR})
include(GNUInstallDirs)
include(${root}/cmake/Layers.cmake)
find_package(Threads REQUIRED)

add_compile_options(-ffp-contract=off -ffunction-sections -Wno-psabi)
# What the tests never call is dropped, and with it the need for the other layers.
add_link_options(LINKER:--gc-sections)
include_directories(${root}/src ${root}/tests)
foreach(part googletest googlemock)
  include_directories(SYSTEM ${GOOGLETEST_DIR}/${part}/include ${GOOGLETEST_DIR}/${part})
endforeach()

add_library(googletest STATIC
  ${GOOGLETEST_DIR}/googletest/src/gtest-all.cc ${GOOGLETEST_DIR}/googletest/src/gtest_main.cc
  ${GOOGLETEST_DIR}/googlemock/src/gmock-matchers.cc
  ${GOOGLETEST_DIR}/googlemock/src/gmock-internal-utils.cc ${GOOGLETEST_DIR}/googlemock/src/gmock.cc)
add_library(fmt STATIC fmt.cc)
add_library(fmt::fmt ALIAS fmt)

include(${MACHINE}.cmake)
