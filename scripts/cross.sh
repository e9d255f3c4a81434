#!/bin/sh
# Builds percl for another system in build-SYSTEM/, with warnings as errors, and runs what can run.
# It installs what it needs, on Debian or Ubuntu. Further arguments go to cmake.
#
#   scripts/cross.sh windows [--compile-only] [CMAKE_ARGUMENT...]
set -eu
cd "$(dirname "$0")/.."
system=${1:-}
case $system in
windows) shift ;;
*)
    echo "usage: $0 windows [--compile-only] [CMAKE_ARGUMENT...]" >&2
    exit 2
    ;;
esac
run=true
if [ "${1:-}" = --compile-only ]; then
    run=false
    shift
fi
build=$PWD/build-$system

scripts/packages.sh cross "$system"
sources=${PERCL_SOURCES:-$(scripts/sources.sh)}
cmake -S . -B "$build" -DCMAKE_TOOLCHAIN_FILE="$PWD/cmake/cross/$system.cmake" \
    -DPERCL_SOURCES="$sources" -DPERCL_WERROR=ON "$@"
cmake --build "$build" --parallel "$(nproc)"
$run || exit 0

scripts/packages.sh build wine
export WINEPREFIX="$build/wine" WINEDEBUG=-all
wine "$build/percl.exe" devices
