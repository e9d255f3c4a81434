#!/bin/sh
# Installs what is missing, builds percl in build/ and runs the quick tests. Arguments go to cmake.
set -eu
cd "$(dirname "$0")/.."

scripts/packages.sh build test
cmake -S . -B build -DPERCL_BUILD_TESTS=ON "$@"
cmake --build build --parallel "$(getconf _NPROCESSORS_ONLN)"
cd build
ctest --output-on-failure --parallel 2 --label-exclude slow
