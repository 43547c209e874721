# Synthesises kernel.cc into project/solution/syn/verilog. ncast rewrites this file, so the
# environment has the settings:
#
#   NARROWCAST_PART=xcvu3p-ffvc1517-2-e NARROWCAST_PERIOD_NS=4 vitis_hls -f synthesize.tcl
foreach name {NARROWCAST_PART NARROWCAST_PERIOD_NS} {
  if {![info exists ::env($name)]} { error "Set $name in the environment" }
}
cd [file dirname [file normalize [info script]]]

open_project -reset project
add_files kernel.cc -cflags "-std=c++14 -I. -DAP_INT_MAX_W=4096"
set_top narrowcast_hls_kernel
open_solution -reset solution -flow_target vivado
set_part $::env(NARROWCAST_PART)
create_clock -period $::env(NARROWCAST_PERIOD_NS)
# The core is reset between jobs, and static variables must be reset with it.
config_rtl -reset state -reset_level low
csynth_design
exit
