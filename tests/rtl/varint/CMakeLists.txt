file(GLOB modules CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/rtl/varint/*.sv)
set(sweep "1'b0")
if(NARROWCAST_SWEEPS)
  set(sweep "1'b1")
endif()
narrowcast_verilate(varint_model TOP varint_bench PARAMETERS Sweep=${sweep}
  SOURCES ${CMAKE_CURRENT_SOURCE_DIR}/bench.vlt ${CMAKE_CURRENT_SOURCE_DIR}/varint_bench.sv
    ${modules})

narrowcast_test(rtl_varint
  SOURCES bench.cc compactor_test.cc decoder_test.cc encoder_test.cc
  USES varint_model narrowcast_pack)
