#!/bin/sh
# Builds a model: a shared library that simulates nc_unit or one of the shells.
#
#   sh build_model.sh LIBRARY RUNTIME_DIR VERILATOR_ARGUMENT...
#
# The arguments name the sources, the top module and its parameters; --trace allows waveforms.
# Verilator's runtime is compiled once into RUNTIME_DIR, which builds may share, also at the same
# time. LIBRARY appears whole or not at all. $VERILATOR and $CXX choose the tools.
set -eu
library=$1
runtime=$2
shift 2
here=$(cd "$(dirname "$0")" && pwd)
: "${VERILATOR:=verilator}" "${CXX:=c++}"
include=$("$VERILATOR" --getenv VERILATOR_ROOT)/include

work=$(mktemp -d "$library.XXXXXX")
trap 'wait; rm -rf "$work"' EXIT
trap 'exit 1' HUP INT TERM

trace=0
parts="verilated verilated_threads"
case " $* " in *" --trace "*) trace=1 parts="$parts verilated_vcd_c" ;; esac

# A launcher such as ccache may be part of $CXX.
compile() {
  $CXX -std=c++17 -w -fPIC -fvisibility=hidden -fcf-protection=none -fno-stack-protector \
    -I"$include" -I"$include/vltstd" -I"$here" "$@"
}

runtime=$runtime/$({ "$VERILATOR" --version && $CXX --version && cat "$0"; } | cksum | tr ' ' -)
mkdir -p "$runtime"
(
  flock 9
  for part in $parts; do
    [ -f "$runtime/$part.o" ] && continue
    compile -O1 -c "$include/$part.cpp" -o "$runtime/new.o"
    mv "$runtime/new.o" "$runtime/$part.o"
  done
) 9>"$runtime/lock" &
runtime_job=$!

# Short functions, and loops that stay loops, keep the compiler's time down.
"$VERILATOR" --cc --prefix Vtop --Mdir "$work" --assert --x-initial unique --unroll-count 2048 \
  --unroll-stmts 100 --output-split-cfuncs 1000 --timescale 1ns/1ps "$@"

# Verilator puts __SYM__ before a port's name that C++ might know.
port='^ *VL_\(IN\|OUT\)[0-9W]*(&\(\(__SYM__\)\?\([A-Za-z0-9_]*\)\),.*'
{
  echo "constexpr int kPinCount = $(grep -c "$port" "$work/Vtop.h");"
  echo "#define PINS $(sed -n "s/$port/PIN(\4, \2)/p" "$work/Vtop.h" | tr '\n' ' ')"
  echo '#include "model.cc"'
} >"$work/fast.cc"

# Two files, since each takes a second to read Verilator's headers. What runs once is not optimised.
for file in "$work"/Vtop*.cpp; do
  case $file in *__Slow.cpp) speed=slow ;; *) speed=fast ;; esac
  echo "#include \"${file##*/}\"" >>"$work/$speed.cc"
done
compile -DVM_TRACE=$trace -O0 -c "$work/slow.cc" -o "$work/slow.o" &
slow_job=$!
compile -DVM_TRACE=$trace -I"$work" -O1 -c "$work/fast.cc" -o "$work/fast.o"
wait $slow_job
wait $runtime_job

# slow.o comes last, so that the optimised copies of inline functions are the ones kept.
set -- "$work/fast.o"
for part in $parts; do set -- "$@" "$runtime/$part.o"; done
$CXX -shared -pthread -Wl,--no-undefined -o "$work/model.so" "$@" "$work/slow.o"
mv "$work/model.so" "$library"
