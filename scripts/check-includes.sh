#!/bin/sh
# Checks that includes run one way between the folders of host/.
set -eu
cd "$(dirname "$0")/../host"

# The folders and single headers that a folder may use, besides itself.
allowed() {
    case $1 in
    os) echo base ;;
    options) echo base model/network.h ;;
    table) echo base options encode/encoder.h ;;
    encode) echo base table ;;
    model) echo base options table encode reference/backprop.h ;;
    readers) echo base os options table encode model ;;
    formats) echo base os options table encode model ;;
    reference) echo base model ;;
    runtime) echo base os options kernels ;;
    ops) echo base runtime kernels model ;;
    engines) echo base options runtime ops kernels model reference ;;
    infer) echo base model engines measure ;;
    measure) echo base model reference ;;
    train) echo base os options encode model formats engines measure ;;
    check) echo base options model reference engines train ;;
    bench) echo base os options ops engines train ;;
    interop) echo base options ops engines train ;;
    mpi) echo base ;;
    cli) echo report ;;
    esac
}

faults=$(
    for folder in */; do
        part=${folder%/}
        pattern=$(echo "$part $(allowed "$part")" | xargs | tr ' ' '|')
        grep -rnE '^# *include +"[^"]*/' "$part" | grep -vE "include +\"($pattern)[/\"]" || true
    done
    # No OpenCL type appears above the engines.
    grep -rnE '^# *include +<CL/' . | grep -vE '^\./(runtime|ops|engines)/' || true
)
[ -z "$faults" ] || {
    printf 'These includes run the wrong way:\n%s\n' "$faults" >&2
    exit 1
}
