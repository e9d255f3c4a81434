#!/bin/sh
# Checks, tunes and times percl on one device, in under ten minutes. It needs only a driver; the
# comparison also needs a Python that has PyTorch and JAX. The results hold no user or machine name.
#
#   device-report.sh [FOLDER]      default: percl-report
#
# DEVICE is a number from `percl devices`, and PYTHON that Python. Each stage writes its own file as
# it goes and has its own share of the time, so a run that is cut off keeps what it has.
set -u
here=$(cd "$(dirname "$0")" && pwd)
root=$here build=$here suite=$here/conformance # in a bundle
if [ ! -x "$here/percl" ]; then
    root=$here/.. build=${PERCL_BUILD:-$here/../build}
    suite=$build/tests/engines/test_engines
fi
percl=$build/percl
python=${PYTHON:-python3}
out=${1:-percl-report}
end=$(($(date +%s) + 570))
failed=0
mkdir -p "$out" && : >"$out/summary.txt" || exit 1
[ ! -d "$here/fashion-mnist" ] || export FASHION_MNIST="$here/fashion-mnist"
[ -z "${DEVICE:-}" ] || export PERCL_TEST_DEVICE="$DEVICE"
# Naming the device keeps a small job from moving to the CPU.
device=${DEVICE:-$("$percl" gradcheck --layers 2,2 --device gpu >/dev/null 2>&1 && echo gpu || echo cpu)}

note() {
    printf '%-12s %s\n' "$1" "$2" | tee -a "$out/summary.txt"
}

# Takes a name, the most seconds that it may have, and a command.
stage() {
    name=$1 seconds=$2 start=$(date +%s)
    shift 2
    [ "$seconds" -le $((end - start)) ] || seconds=$((end - start))
    if [ "$seconds" -le 0 ]; then
        note "$name" "left out: no time"
        return
    fi
    timeout --kill-after 5 "$seconds" "$@" >"$out/$name.txt" 2>&1
    case $? in
    0) note "$name" "ok, $(($(date +%s) - start)) s" ;;
    124 | 137) note "$name" "cut off after $seconds s" ;;
    *) note "$name" FAILED && failed=1 ;;
    esac
}

{ "$percl" --version && uname -srm && "$percl" devices; } | tee "$out/devices.txt"
stage gradcheck 200 "$percl" gradcheck --device "$device"
stage gradcheck-wide 30 "$percl" gradcheck --layers 784,257,31,10 --batch 67 --device "$device"
if [ -x "$suite" ]; then
    stage conformance 100 "$suite" --verbose --filter 'conformance/@(*gpu*|perceptrons)'
else
    note conformance "left out: the tests were not built"
fi
# Speed means nothing on a device that gives wrong answers.
[ $failed = 0 ] || exit 1

stage tune 90 "$percl" tune --device "$device"
stage tiles 30 "$percl" bench --tiles --device "$device"
for precision in float32 bf16 tf32; do
    set -- --device "$device" --precision $precision
    if "$percl" bench --hidden 1 --inputs 1 "$@" 2>&1 | grep -q 'needs an NVIDIA GPU'; then
        note "wide-$precision" "left out: the device has no TF32"
    else
        stage "wide-$precision" 20 "$percl" bench --hidden 1024,1024 --batch 1024 --profile "$@"
        stage "narrow-$precision" 10 "$percl" bench --hidden 128,128 --inputs 32 --batch 2048 \
            --profile "$@"
    fi
done

export PYTHONPATH="$root/bench"
if "$python" -c 'import torch, jax' 2>/dev/null; then
    stage matmul 30 "$python" -m peers.matmul
    workloads="table-b256 table-x16 table-b32 table-dropout"
    if [ -d "${FASHION_MNIST:-/usr/share/datasets/fashion-mnist}" ]; then
        workloads="$workloads fashion-h256 fashion-h1024x2 fashion-h32"
    else
        note fashion "left out: Fashion-MNIST is not installed"
    fi
    # shellcheck disable=SC2086
    stage compare 570 "$python" -m peers.compare --peer percl jax torch --device "$device" \
        --build "$build" --output "$out" --workload $workloads moons moons-1024
else
    note compare "left out: $python lacks PyTorch or JAX"
fi
echo "The results are in $out."
exit $failed
