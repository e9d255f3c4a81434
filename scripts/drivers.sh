#!/bin/sh
# Runs the conformance suite on OpenCL implementations that need no GPU.
#
#   scripts/drivers.sh BUILD_FOLDER [FOLDER_FOR_DRIVERS [IMPLEMENTATION...]]
#
# The implementations are these, and it runs all of them unless some are named:
#
#   system   the system's PoCL
#   pocl     PoCL 7, from conda-forge through micromamba
#   intel    Intel's CPU runtime, from there too
#   rusticl  Mesa's Rusticl 25 on llvmpipe, from Debian 13. It runs the gpu family alone
#
# The first run unpacks them into FOLDER_FOR_DRIVERS, and changes nothing on the system.
set -eu
build=$(cd "${1:?give the build folder}" && pwd)
mkdir -p "${2:-$build/drivers}"
drivers=$(cd "${2:-$build/drivers}" && pwd)
shift $(($# > 1 ? 2 : 1))
implementations=${*:-system pocl intel rusticl}
export PERCL_TUNING_FILE=/dev/null

fetch() {
    [ -d "$drivers/$1" ] || micromamba create --yes --quiet --prefix "$drivers/$1" \
        --channel conda-forge "$2"
}

# Takes a pattern for the tests' names, and then a command that runs a program on the driver.
suite() {
    tests=$1
    shift
    "$@" "$build/percl" devices && "$@" "$build/tests/engines/test_engines" --filter "conformance/$tests"
}

try() {
    case $1 in
    system) suite '*' env OCL_ICD_VENDORS=pocl.icd ;;
    pocl)
        fetch pocl 'pocl-cpu>=7' &&
            suite '*' env OCL_ICD_VENDORS="$drivers/pocl/etc/OpenCL/vendors" PATH="$drivers/pocl/bin:$PATH"
        ;;
    intel)
        fetch intel intel-opencl-rt &&
            suite '*' env OCL_ICD_VENDORS="$drivers/intel/etc/OpenCL/vendors" \
                LD_LIBRARY_PATH="$drivers/intel/lib:$drivers/intel/lib/intel-ocl-cpu"
        ;;
    rusticl)
        [ -d "$drivers/rusticl" ] ||
            "$(dirname "$0")/unpack-trixie.sh" "$drivers/rusticl" install mesa-opencl-icd || return
        # Rusticl needs Debian 13's C library, and finds its own files at fixed paths. So the suite
        # gets a private view of /usr, in which the unpacked files lie over the system's.
        # shellcheck disable=SC2016
        suite '@(*gpu*|perceptrons)' env OCL_ICD_VENDORS=libRusticlOpenCL.so.1 RUSTICL_ENABLE=llvmpipe \
            unshare --map-root-user --mount sh -c \
            'mount -t overlay overlay -o "lowerdir=$0:/usr" /usr && exec "$@"' "$drivers/rusticl/usr"
        ;;
    *) echo "$0: there is no implementation \"$1\"" >&2 && false ;;
    esac
}

failed=0
for name in $implementations; do
    if try "$name"; then
        echo "$name: passed"
    else
        echo "$name: FAILED"
        failed=1
    fi
done
exit $failed
