#!/usr/bin/env bash
# Builds the wheel into build/wheel. Then installs it, and the last commit from its git URL, in new
# virtual environments outside the checkout, each beside another protobuf, and runs the tests there.
set -euo pipefail
cd "$(dirname "$0")/../.."
readonly checkout=$PWD
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
unset PYTHONPATH
export PIP_QUIET=1 PIP_DISABLE_PIP_VERSION_CHECK=1

# try NAME REQUIREMENT...
try() {
  local home=$scratch/$1
  shift
  python3 -m venv "$home"
  "$home/bin/pip" install pytest "$@"
  if ldd "$home/bin/ncast" "$home"/lib/*/site-packages/narrowcast/_core*.so |
    grep -E 'not found|^\s*lib(protobuf|hwy|fmt|zip)'; then
    echo "The package does not carry those libraries." >&2
    exit 1
  fi
  (cd "$home" && PATH=$home/bin:$PATH NCAST=$home/bin/ncast NARROWCAST_LARGE_TESTS=1 python -B -m pytest -q \
    -p no:cacheprovider "$checkout/tests/python" "${pytest_options[@]}")
}

readonly pytest_options=("$@")
rm -f build/wheel/*.whl
python3 -m venv "$scratch/builder"
"$scratch/builder/bin/pip" wheel --no-deps --wheel-dir build/wheel \
  --config-settings build-dir=build/wheel-tree .
ls -sh build/wheel/*.whl

try from_wheel build/wheel/*.whl protobuf
try from_git "git+file://$checkout@$(git rev-parse HEAD)" 'protobuf==4.21.*' 'numpy==1.26.*'
