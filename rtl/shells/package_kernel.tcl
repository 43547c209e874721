# Packages narrowcast_kernel for Vitis. It has not been run under Vivado.
#
#   vivado -mode batch -source DIR/shells/package_kernel.tcl -tclargs OUT.xo PART [SOURCE...]
#
# DIR is what `ncast compile --rtl DIR --bus-bits 512` wrote. The sources are the accelerator's.
if {$argc < 2} {
  error "usage: -tclargs OUT.xo PART \[SOURCE...\]"
}
set sources [lassign $argv xo part]
set shells [file dirname [file normalize [info script]]]
set root [file dirname $shells]
set work [file normalize $xo].work

set listing [open $root/files.f]
foreach name [split [string trim [read $listing]] \n] {
  lappend sources $root/$name
}
close $listing
lappend sources $shells/narrowcast_kernel.sv

create_project -force -part $part narrowcast_kernel $work/project
add_files -norecurse $sources
set_property top narrowcast_kernel [current_fileset]
update_compile_order -fileset sources_1

ipx::package_project -root_dir $work/ip -vendor narrowcast -library kernel -taxonomy /KernelIP \
  -import_files -set_current true
set core [ipx::current_core]
foreach bus {s_axi_control m_axi_gmem} {
  ipx::associate_bus_interfaces -busif $bus -clock ap_clk $core
}

# The same arguments as in kernel.xml.
set block [ipx::get_address_blocks -of_objects [ipx::get_memory_maps -of_objects $core]]
foreach {name offset bits} {
  input_address 0x30 64  input_bytes 0x38 32  output_address 0x40 64  output_capacity 0x48 32
} {
  set register [ipx::add_register $name $block]
  set_property address_offset $offset $register
  set_property size $bits $register
  if {$bits == 64} {
    set_property value m_axi_gmem [ipx::add_register_parameter ASSOCIATED_BUSIF $register]
  }
}

set_property sdx_kernel true $core
set_property sdx_kernel_type rtl $core
ipx::create_xgui_files $core
ipx::update_checksums $core
ipx::check_integrity -kernel $core
ipx::save_core $core
close_project

package_xo -force -xo_path $xo -kernel_name narrowcast_kernel -ip_directory $work/ip \
  -kernel_xml $shells/kernel.xml
