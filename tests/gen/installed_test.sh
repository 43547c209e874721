#!/bin/sh
# Installs Narrowcast, moves it, and uses it as a user's project would.
# Arguments: the build folder, protoc, then options for the user's CMake.
set -eu
build=$1
protoc=$2
shift 2
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cp -R "$(dirname "$0")/consumer" "$work/my project"
cd "$work"

expect() {
  [ "$1" = "$2" ] || { echo "expected \"$2\", found \"$1\"" >&2 && exit 1; }
}
status_of() {
  "$@" 2>messages && echo 0 || echo $?
}

cmake --install "$build" --prefix first >/dev/null
mv first prefix
PATH="$work/prefix/bin:$PATH"

cmake -S "my project" -B build -DCMAKE_PREFIX_PATH="$work/prefix" \
  -DCMAKE_EXE_LINKER_FLAGS=-Wl,--no-as-needed "$@"
cmake --build build
expect "$(build/consumer)" "32 bytes, 2 fields in a place"
expect "$(ldd build/consumer | grep -c protobuf)" 0

# A change to an import reaches the program.
sed -i 's/^}/  bool checked = 3;\n}/' "my project/proto/common/place.proto"
cmake --build build
expect "$(build/consumer)" "32 bytes, 3 fields in a place"

# Stock protoc takes the plain form, and its plugin gives the headers that ncast does.
ncast compile "my project/proto/app/tile.proto" -I "my project/proto" --proto plain --cuda by_ncast
mkdir by_protoc
"$protoc" -I plain --narrowcast_out=by_protoc --narrowcast_opt=cuda app/tile.proto common/place.proto
# Only protoc has the comments of protobuf's own files.
diff -r -x google by_ncast by_protoc
test -f by_protoc/google/protobuf/timestamp.nc.h

sed -i 's/ap_uint<4>/ap_uint<40>/' plain/common/place.proto
expect "$(status_of "$protoc" -I plain --narrowcast_out=by_protoc common/place.proto)" 1
grep 'common/place.proto:8:3: field zoom: one ap_uint<40> travels as uint64' messages

# A fault leaves no output, and a schema is never overwritten by its plain form.
expect "$(status_of ncast compile plain/app/tile.proto -I plain --cpp nothing)" 1
test ! -e nothing
expect "$(status_of ncast compile "my project/proto/common/place.proto" --proto "my project/proto/common")" 2
grep -q 'ap_uint<4> zoom' "my project/proto/common/place.proto"
