#!/bin/sh
# Runs threads that share one predictor under ThreadSanitizer, in a build of its own.
set -eu
cd "$(dirname "$0")/.."

cmake -S . -B build-threads -DCMAKE_BUILD_TYPE=None -DPERCL_WITH_ONNX=OFF \
    -DCMAKE_C_FLAGS="-O1 -g1 -fsanitize=thread" >/dev/null
cmake --build build-threads --parallel "$(getconf _NPROCESSORS_ONLN)" --target predictor_threads \
    >/dev/null
TSAN_OPTIONS=halt_on_error=1 build-threads/tests/infer/predictor_threads
