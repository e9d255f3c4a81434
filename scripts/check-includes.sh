#!/bin/sh
# Checks that includes run one way. Each row gives a folder of host/ and those that it may use.
set -eu
cd "$(dirname "$0")/../host"

faults=$(
    while read -r part allowed; do
        pattern=$(echo "$part $allowed" | tr ' ' '|')
        grep -rnE '^# *include +"[^"]*/' "$part" | grep -vE "include +\"($pattern)/" || true
    done <<TABLE
base      base
options   base
data      base options
model     base options data
formats   base options data model
reference base model
runtime   base options kernels
ops       base runtime kernels model
engines   base options runtime ops kernels model reference
train     base options data model formats reference engines
mpi       base train
cli       cli
TABLE
    # No OpenCL type appears above the engines.
    grep -rnE '^# *include +<CL/' . | grep -vE '^\./(runtime|ops|engines)/' || true
)
[ -z "$faults" ] || {
    printf 'These includes run the wrong way:\n%s\n' "$faults" >&2
    exit 1
}
