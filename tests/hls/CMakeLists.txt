# ./dev installs hls4ml's wheel there, for its copy of Xilinx's open headers.
set(NARROWCAST_AP_TYPES ${PROJECT_SOURCE_DIR}/build/hls4ml/hls4ml/templates/vivado/ap_types
  CACHE PATH "The folder of Xilinx's open ap_int.h, for the HLS tests")
file(GLOB ap_int CONFIGURE_DEPENDS ${NARROWCAST_AP_TYPES}/ap_int.[h])

set(here ${CMAKE_CURRENT_SOURCE_DIR})
set(out ${CMAKE_CURRENT_BINARY_DIR})

add_test(NAME hls.compile
  COMMAND ${NUMPY_PYTHON} -B -m unittest test_compile
  WORKING_DIRECTORY ${here})
set(environment NCAST=$<TARGET_FILE:ncast> PYTHONPATH=${here}/../cli CXX=${CMAKE_CXX_COMPILER}
  AP_TYPES=${NARROWCAST_AP_TYPES})
set_tests_properties(hls.compile PROPERTIES ENVIRONMENT "${environment}")
if(NOT NUMPY_PYTHON)
  set_tests_properties(hls.compile PROPERTIES DISABLED TRUE)
endif()

if(NOT ap_int)
  add_test(NAME hls.simulation COMMAND ${CMAKE_COMMAND} -E echo "No ap_int.h in NARROWCAST_AP_TYPES")
  set_tests_properties(hls.simulation PROPERTIES SKIP_REGULAR_EXPRESSION "No ap_int.h")
  return()
endif()

# packer(<type> <bus bits> <lanes, or 0 for bare values> <Bus> [<field options>])
set(number 0)
macro(packer type bus_bits lanes bus)
  math(EXPR number "${number} + 1")
  string(REGEX REPLACE "[^A-Za-z0-9]+" _ field "${type}_on_${bus_bits}_by_${lanes}")
  string(APPEND fields "  repeated ${type} ${field} = ${number} ${ARGN};\n")
  string(APPEND packers "PACKER(${field}, ${bus_bits}, ${lanes}, ${bus})\n")
endmacro()

packer(ap_uint<1> 32 0 kStream)
packer(ap_int<5> 1024 208 kStream)
packer(uint8 512 8 kMemory)
packer(uint8 1024 128 kAxi)
packer(int16 32 2 kAxi)
packer(ap_int<64> 32 0 kMemory)
packer(ap_fixed<11,4,AP_RND,AP_SAT_SYM> 32 3 kStream)
packer(ap_ufixed<8,-3> 32 0 kStream)
packer(probe.parts.Hit 32 3 kStream "[encoding = DENSE]")
foreach(type float16 bfloat16 float32 float64 float8_e4m3fn float8_e4m3fnuz float8_e8m0fnu mxfp4
    posit<8,1>)
  packer(${type} 32 0 kStream)
endforeach()
if(NARROWCAST_SWEEPS)
  set(buses kStream kAxi kMemory)
  foreach(width RANGE 1 64)
    math(EXPR bus_bits "32 << ${width} % 6")
    math(EXPR lanes "${width} * 7 % 23 + 1")
    math(EXPR bus "${width} / 6 % 3")
    list(GET buses ${bus} bus)
    packer(ap_int<${width}> ${bus_bits} ${lanes} ${bus})
    math(EXPR lanes "(${bus_bits} + ${width} - 1) / ${width}")
    packer(ap_uint<${width}> ${bus_bits} ${lanes} kStream)
  endforeach()
  foreach(type float8_e5m2 float8_e5m2fnuz float6_e2m3fn float6_e3m2fn floatx<2,1> floatx<7,23>
      floatx<8,23> floatx<10,5> floatx<11,4> floatx<3,52> ap_fixed<53,60> ap_fixed<1,1>)
    packer(${type} 64 5 kStream)
  endforeach()
endif()
file(CONFIGURE OUTPUT packers.inc CONTENT "${packers}")
file(CONFIGURE OUTPUT arrays.proto CONTENT
  "syntax = \"proto3\";\nimport \"hit.proto\";\nmessage Arrays {\n${fields}}\nmessage Other {}\n")

set(generated ${out}/generated)
set(design core decoder encoder accelerator)
list(TRANSFORM design REPLACE ".+" "${generated}/narrowcast_\\0.sv")
add_custom_command(OUTPUT ${generated}/kernel.cc ${generated}/arrays.nc_hls.h ${design}
  COMMAND ${CMAKE_COMMAND} -E rm -f ${generated}/kernel.cc
  COMMAND ncast compile ${out}/arrays.proto -I ${here} --hls ${generated}
  COMMAND ncast compile ${here}/probe.proto --hls ${generated} --rtl ${generated}
    --input Question --output Answer --bus-bits 32
  DEPENDS ncast ${out}/arrays.proto hit.proto probe.proto
  VERBATIM)

# As Vitis HLS would compile them. Xilinx's headers shift past their words' ends.
add_library(hls_subjects STATIC packers.cc ${generated}/arrays.nc_hls.h)
set_target_properties(hls_subjects PROPERTIES CXX_STANDARD 14)
target_include_directories(hls_subjects PRIVATE .. stand_ins ${out} ${generated})
target_include_directories(hls_subjects SYSTEM PRIVATE ${NARROWCAST_AP_TYPES})
target_compile_options(hls_subjects PRIVATE -O0 -Wno-unknown-pragmas -fno-sanitize=undefined)

narrowcast_test(hls SOURCES dense_test.cc USES narrowcast::schema hls_subjects)
target_compile_definitions(hls_test PRIVATE
  ARRAYS_SCHEMA="${out}/arrays.proto" PROBE_SCHEMA="${here}/probe.proto" SCHEMA_DIR="${here}")

if(TARGET verilated)
  set(rtl ${PROJECT_SOURCE_DIR}/rtl)
  file(GLOB parts CONFIGURE_DEPENDS ${rtl}/decode/*.sv ${rtl}/encode/*.sv ${rtl}/varint/*.sv)
  narrowcast_verilate(probe_core TOP narrowcast_core
    SOURCES ${rtl}/nc_codec_pkg.sv ${parts} ${design} stand_ins/narrowcast_hls_kernel.sv)
  target_sources(hls_subjects PRIVATE kernels.cc)
  target_sources(hls_test PRIVATE core_test.cc)
  target_link_libraries(hls_test PRIVATE probe_core hls_subjects)
endif()
