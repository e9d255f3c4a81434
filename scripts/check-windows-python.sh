#!/bin/bash
# Builds the wheel for Windows, and runs the Python tests on it under Wine, in conda-forge's Python
# for Windows. It needs micromamba. Arguments go to pytest.
#
#   scripts/check-windows-python.sh [PYTEST_ARGUMENT...]
set -euo pipefail
cd "$(dirname "$0")/.."
build=$PWD/build-windows
python=$build/python

scripts/packages.sh build cross windows wine python
if [ ! -d "$python/Lib/site-packages/pytest" ]; then
    micromamba create --quiet --yes --platform win-64 --prefix "$python" -c conda-forge python=3.11
    rm -rf "${python:?}/lib" # micromamba's folder for Linux, which Wine could take for Lib
    python3 -m venv "$build/venv"
    # pip reads this system's markers, so it would miss the last two.
    "$build/venv/bin/pip" install --quiet --target "$python/Lib/site-packages" --no-compile \
        --platform win_amd64 --python-version 3.11 --only-binary :all: \
        scikit-learn pandas polars pyarrow safetensors pytest colorama tzdata
fi

rm -rf "$build"/percl-*.whl "$python"/Lib/site-packages/percl*
PERCL_SOURCES=${PERCL_SOURCES:-$(scripts/sources.sh)} \
    "$build/venv/bin/pip" wheel --quiet --no-deps --wheel-dir "$build" . \
    --config-settings build-dir="$build/wheel" \
    --config-settings cmake.define.CMAKE_TOOLCHAIN_FILE="$PWD/cmake/cross/windows.cmake"
python3 scripts/check-licenses.py "$build"/percl-*.whl
# The wheel's name has this system's tag, so it is unpacked and not installed.
python3 -m zipfile --extract "$build"/percl-*.whl "$python/Lib/site-packages"

export WINEPREFIX="$build/wine" WINEDEBUG=-all LC_ALL=C.UTF-8
export WINEPATH="Z:$python/Library/bin" PERCL_COMMAND="Z:$python/Lib/site-packages/percl/command.exe"
winecfg -v win10
export WINEDLLOVERRIDES=ucrtbase=n,b # NumPy needs functions that only Microsoft's copy has
# Under Wine, Python cannot start if a standard stream is a file, so all three are pipes.
true | wine "$python/python.exe" -m pytest "$@" 2>&1 | cat
