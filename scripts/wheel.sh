#!/bin/sh
# Builds a manylinux wheel that carries its libraries, ONNX export and the command. It installs
# wherever glibc is as new as its name says. PYTHON must have auditwheel and patchelf.
#
#   scripts/wheel.sh [FOLDER [PYTHON]]        writes into dist/ by default
set -eu
root=$(cd "$(dirname "$0")/.." && pwd)
python=${2:-python3}
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

mkdir "$scratch/licenses"
for package in ocl-icd-opencl-dev libjansson-dev libutf8proc-dev \
    libprotobuf-c-dev libonnx-dev; do
    cp "/usr/share/doc/$package/copyright" "$scratch/licenses/${package%-dev}"
done
cp /usr/share/common-licenses/LGPL-2.1 "$scratch/licenses"

"$python" -m pip wheel --quiet --no-deps --wheel-dir "$scratch" "$root" \
    --config-settings cmake.define.PERCL_WHEEL_LICENSES="$scratch/licenses"
PATH=$(dirname "$(command -v "$python")"):$PATH \
    "$python" -m auditwheel repair --wheel-dir "${1:-$root/dist}" "$scratch"/*.whl
