#!/bin/sh
# Checks that includes run one way between the folders of host/.
set -eu
cd "$(dirname "$0")/../host"

# The folders and single headers that a folder may use, besides itself.
allowed() {
    case $1 in
    options) echo base model/network.h ;;
    data) echo base options ;;
    model) echo base options data ;;
    formats) echo base options data model ;;
    reference) echo base model ;;
    runtime) echo base options kernels ;;
    ops) echo base runtime kernels model ;;
    engines) echo base options runtime ops kernels model reference ;;
    train) echo base options data model formats reference engines ;;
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
