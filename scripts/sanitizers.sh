#!/bin/sh
# Runs tests under AddressSanitizer and UBSan, in a build of their own.
#
#   scripts/sanitizers.sh [SUITE...]        folders of tests/; all the tests by default
set -eu
cd "$(dirname "$0")/.."
targets=all pattern=.
if [ $# -gt 0 ]; then
    targets=$(printf 'test_%s ' "$@")
    pattern="^($(echo "$@" | tr ' ' '|'))\$"
fi

cmake -S . -B build-sanitize -DCMAKE_BUILD_TYPE=None -DPERCL_WERROR=ON \
    -DCMAKE_C_FLAGS="-Og -g1 -fsanitize=address,undefined -fno-sanitize-recover=all"
# shellcheck disable=SC2086
cmake --build build-sanitize --parallel "$(nproc)" --target $targets
cd build-sanitize
# Criterion ignores a test's exit status once it has passed, so reports are read from files.
rm -f report.*
# LLVM, inside the driver, replaces the signal stack that the sanitizer would free.
export ASAN_OPTIONS="log_path=$PWD/report:allocator_may_return_null=1:use_sigaltstack=0"
# The leak check can crash on the thread-local storage of a library that was loaded later.
ASAN_OPTIONS="$ASAN_OPTIONS:intercept_tls_get_addr=0"
export UBSAN_OPTIONS="log_path=$PWD/report:print_stacktrace=1"
export LSAN_OPTIONS="suppressions=$PWD/../.ci/leaks.txt:print_suppressions=0"
status=0
# That label marks tests that are slow here, or that mostly run other people's code.
ctest --output-on-failure --no-tests=error --tests-regex "$pattern" --label-exclude unsanitized ||
    status=1
if grep -sE -A 40 'ERROR: |runtime error' report.*; then
    status=1
fi
exit "$status"
