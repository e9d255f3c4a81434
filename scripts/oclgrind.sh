#!/bin/sh
# Runs every kernel of the gpu family in Oclgrind, as a large device and as a small one.
#
#   scripts/oclgrind.sh BUILD_FOLDER
#
# Oclgrind's findings leave the exit status at 0, so any line in its log is a failure.
set -eu
suite="${1:?give the build folder}/tests/engines/test_engines"
logs=$(mktemp -d)
trap 'rm -rf "$logs"' EXIT

simulate() {
    log=$logs/$1
    shift
    oclgrind --data-races --uninitialized --check-api --max-errors 5 --log "$log" "$@" \
        "$suite" --filter 'simulator/*' || echo "The suite failed." >>"$log"
}

simulate large &
simulate small --max-wgsize 64 --local-mem-size 16384 &
wait
cat "$logs/large" "$logs/small"
test ! -s "$logs/large" && test ! -s "$logs/small"
