#!/bin/sh
# Counts the logic of a design within OC-Accel's wrapper, for UltraScale+, with Yosys.
#
#   logic.sh NCAST WORK_DIR [SCHEMA]     by default, a loopback of four dense fields
set -eu
work=$2
"$1" compile "${3:-$(dirname "$0")/four_fields.proto}" --loopback --rtl "$work"
cd "$work"

# Adders become LUTs, so that depth counts like cells, and ABC's balancing maps for depth. Its
# default script would turn them back into ripples.
echo 'strash; &get -n; &sopb -C 16 -R 1; &st; &dch; &if -K 6; &mfs; &put' >depth.abc
yosys -q -l yosys.log -w 'Resizing cell port' -e '.*' -p "
  read_verilog -sv -defer $(tr '\n' ' ' <files.f) shells/action_wrapper.sv
  synth_xilinx -family xcup -flatten -nowidelut -nocarry -nodsp -noiopad -top action_wrapper -run :map_luts
  opt_expr -mux_undef -noclkinv
  abc -lut 6 -script $PWD/depth.abc
  clean
  techmap -map +/xilinx/ff_map.v
  techmap -map +/xilinx/lut_map.v -map +/xilinx/cells_map.v -D LUT_WIDTH=6
  clean
  tee -q -o cells.txt stat
  delete t:FD* t:RAM* t:SRL*
  tee -q -o path.txt ltp -noff"

# A RAM32M16 or a RAM64M8 is the eight LUTs of a slice.
awk '
  $1 ~ /^(LUT[1-6]|INV|SRL.*)$/ { luts += $2 }
  $1 ~ /^RAM(32|64)/ { luts += 8 * $2 }
  $1 ~ /^FD/ { registers += $2 }
  $1 ~ /^RAMB/ { blocks += $2 * ($1 ~ /18/ ? 0.5 : 1) }
  END { printf "%d LUTs (under 40000), %d registers, %g block RAMs of 36 Kbit\n", luts, registers, blocks }
' cells.txt
sed -n 's/^Longest.*length=\([0-9]*\).*/depth \1 (8 or less)/p' path.txt
