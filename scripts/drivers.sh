#!/bin/sh
# Runs the conformance suite on each OpenCL implementation that needs no GPU. Each must pass, or be
# refused with a clear message.
#
#   scripts/drivers.sh BUILD_FOLDER [FOLDER_FOR_DRIVERS]
#
# PoCL 7 and Intel's runtime come from conda-forge, through micromamba. Rusticl is Debian's
# mesa-opencl-icd.
set -eu
build=$(cd "${1:?give the build folder}" && pwd)
drivers=${2:-$build/drivers}
failed=0

fetch() {
    [ -d "$drivers/$1" ] || micromamba create --yes --quiet --prefix "$drivers/$1" \
        --channel conda-forge "$2"
}

# Takes a name, then the variables that select the implementation.
try() {
    name=$1
    shift
    if ! refusal=$(env "$@" "$build/percl" gradcheck --layers 9,7,3 2>&1); then
        echo "$name: $refusal"
        case $refusal in *"ends long loops early"*) ;; *) failed=1 ;; esac
    elif env "$@" "$build/tests/engines/test_engines" --filter 'conformance/*'; then
        echo "$name: passed"
    else
        echo "$name: FAILED"
        failed=1
    fi
}

fetch pocl 'pocl-cpu>=7'
fetch intel intel-opencl-rt
try "The system's PoCL" OCL_ICD_VENDORS=pocl.icd
try "PoCL 7" OCL_ICD_VENDORS="$drivers/pocl/etc/OpenCL/vendors" PATH="$drivers/pocl/bin:$PATH"
try "Intel's CPU runtime" OCL_ICD_VENDORS="$drivers/intel/etc/OpenCL/vendors" \
    LD_LIBRARY_PATH="$drivers/intel/lib:$drivers/intel/lib/intel-ocl-cpu"
try "Rusticl on llvmpipe" OCL_ICD_VENDORS=rusticl.icd RUSTICL_ENABLE=llvmpipe,swrast
exit $failed
