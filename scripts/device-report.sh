#!/bin/sh
# Checks percl's gradients on one device, tries the candidate tiles and runs the benchmark. It
# prints a summary to send in, which holds no user or machine name.
#
#   device-report.sh [--device N] [--kernels cpu|gpu] | tee report.txt
set -u
here=$(dirname "$0")
percl=${PERCL_COMMAND:-$here/percl} # in a bundle
[ -x "$percl" ] || percl=$here/../build/percl
summary=
failed=0

step() {
    printf '\n$ percl %s\n' "$*"
    result=ok
    "$percl" "$@" --quiet 2>&1 || result=FAILED failed=1
    summary=$(printf '%s\n%-6s  %s' "$summary" $result "$*")
}

"$percl" --version || exit 1
uname -srm
step devices
for activation in tanh relu sigmoid; do
    step gradcheck --layers 784,257,31,10 --batch 67 --activation $activation --engine layered "$@"
    step gradcheck --layers 13,17,5,3 --batch 37 --activation $activation --engine fused "$@"
done
# Speed means nothing on a device that gives wrong answers.
if [ $failed = 0 ]; then
    step bench --tiles "$@"
    step bench --hidden 16..4096x2 "$@"
fi
printf '\nSummary%s\n' "$summary"
exit $failed
