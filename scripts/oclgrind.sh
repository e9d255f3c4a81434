#!/bin/sh
# Runs every kernel of the gpu family in Oclgrind, as a large device and as a small one. With
# --quick it runs only the usual launches, as the large device.
#
#   scripts/oclgrind.sh [--quick] BUILD_FOLDER
set -eu
quick=false
if [ "${1:-}" = --quick ]; then
    quick=true
    shift
fi
suite="${1:?give the build folder}/tests/engines/test_engines"
log=$(mktemp)
trap 'rm -f "$log"' EXIT

# Takes a pattern for the tests' names, and then Oclgrind's options. Its findings leave the exit
# status at 0, so any line is a failure, except Criterion's summary and the compiler's count of
# warnings. Its own --log would not do, because each test's process would overwrite that file.
simulate() {
    tests=$1
    shift
    oclgrind --data-races --uninitialized --check-api --max-errors 5 "$@" \
        "$suite" --filter "simulator/$tests" >"$log" 2>&1 || echo "The suite failed." >>"$log"
    cat "$log"
    grep -q 'Passing: [1-9]' "$log" && ! grep -Eqv '^\[====\]|^[0-9]+ warnings? generated' "$log"
}

if $quick; then
    simulate 'usual*'
else
    simulate '*'
    simulate '*' --max-wgsize 64 --local-mem-size 16384
fi
