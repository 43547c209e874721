# -Wall makes each model's build the lint of its top module.
set(copy SOURCES ${PROJECT_SOURCE_DIR}/bench/copy/narrowcast_core.sv OPTIONS -Wall)
set(script SOURCES script/narrowcast_core.sv OPTIONS -Wall)
narrowcast_rtl_model(action_copy ${copy} SHELL action_wrapper)
narrowcast_rtl_model(kernel_script ${script} SHELL narrowcast_kernel)
narrowcast_rtl_model(stream_script ${script} SHELL narrowcast_stream BUS_BITS 64)
narrowcast_rtl_model(small_script ${script} BUS_BITS 32 PARAMETERS ReadWords=2 TRACE)

narrowcast_test(rtl_unit
  SOURCES unit_test.cc
  USES narrowcast::link action_copy kernel_script stream_script small_script)
