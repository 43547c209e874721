# -Wall makes each model's build the lint of its top module.
set(copy SOURCES ${PROJECT_SOURCE_DIR}/bench/copy/narrowcast_core.sv OPTIONS -Wall)
set(script SOURCES script/narrowcast_core.sv OPTIONS -Wall)
narrowcast_rtl_model(action_copy ${copy} SHELL action_wrapper)
narrowcast_rtl_model(kernel_script ${script} SHELL narrowcast_kernel)
narrowcast_rtl_model(stream_script ${script} SHELL narrowcast_stream BUS_BITS 64)
narrowcast_rtl_model(small_script ${script} BUS_BITS 32 PARAMETERS ReadWords=2 TRACE)

add_library(osnap SHARED libosnap.cc)
target_link_libraries(osnap PRIVATE narrowcast::link action_copy -Wl,--exclude-libs,ALL)

narrowcast_test(rtl_unit
  SOURCES device_test.cc unit_test.cc
  USES narrowcast::link narrowcast::schema action_copy kernel_script stream_script small_script)
add_dependencies(rtl_unit_test osnap)
target_compile_definitions(rtl_unit_test PRIVATE LIBOSNAP_PATH="$<TARGET_FILE:osnap>")

find_package(Xrt QUIET)
find_library(XRT_NOOP xrt_noop)
if(Xrt_FOUND AND XRT_NOOP)
  narrowcast_test(xrt SOURCES xrt_test.cc USES narrowcast::link ${Xrt_LIBRARY} ${Xrt_UUID_LIBRARY})
  if(NOT NARROWCAST_XRT)
    target_sources(xrt_test PRIVATE ${PROJECT_SOURCE_DIR}/src/narrowcast/link/xrt/card.cc)
  endif()
  target_include_directories(xrt_test SYSTEM PRIVATE ${Xrt_INCLUDE_DIR})
  target_compile_definitions(xrt_test PRIVATE
    XRT_NOOP_PATH="${XRT_NOOP}" KERNEL_XML_PATH="${PROJECT_SOURCE_DIR}/rtl/shells/kernel.xml")
endif()

if(NUMPY_PYTHON)
  add_test(NAME cli.send_hardware
    COMMAND ${NUMPY_PYTHON} -B -m unittest test_send_hardware
    WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}/tests/cli)
  set_property(TEST cli.send_hardware PROPERTY ENVIRONMENT NCAST=$<TARGET_FILE:ncast>
    LIBOSNAP_DIR=$<TARGET_FILE_DIR:osnap> VERILATOR_RUNTIME=${CMAKE_BINARY_DIR}/verilator_runtime)
endif()
