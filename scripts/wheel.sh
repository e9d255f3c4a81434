#!/bin/sh
# Builds a manylinux wheel on Debian or Ubuntu. It carries its libraries, a spare OpenCL loader, ONNX
# export and the command, and installs wherever glibc is as new as its name says. PYTHON must have
# auditwheel and patchelf.
#
#   scripts/wheel.sh [FOLDER [PYTHON]]        writes into dist/ by default
set -eu
root=$(cd "$(dirname "$0")/.." && pwd)
python=${2:-python3}
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

loader=$(dpkg --listfiles "ocl-icd-libopencl1:$(dpkg --print-architecture)" | grep 'libOpenCL.so.1$')
"$python" -m pip wheel --quiet --no-deps --wheel-dir "$scratch" "$root" \
    --config-settings cmake.define.PERCL_WHEEL_LOADER="$loader"
PATH=$(dirname "$(command -v "$python")"):$PATH \
    "$python" -m auditwheel repair --wheel-dir "$scratch/repaired" "$scratch"/*.whl
"$python" "$root/scripts/check-licenses.py" "$scratch"/repaired/*.whl
mkdir -p "${1:-$root/dist}"
mv "$scratch"/repaired/*.whl "${1:-$root/dist}"
