#!/bin/sh
# Compiles the gpu family for NVIDIA sm_90 and AMD gfx906, without a GPU, and fails on a spill.
# It needs clang, the libclc of the same version (Debian 12: libclc-14), and NVIDIA's ptxas.
# CLANG and LIBCLC name others; Mesa's OpenCL driver replaces libclc-14 with libclc-15.
set -eu
cd "$(dirname "$0")/.."
libclc=${LIBCLC:-/usr/lib/clc}
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

compile() {
    library=$1
    shift
    "${CLANG:-clang}" -x cl -cl-std=CL1.2 -O3 -S -w -Ikernels -DWIDTH=1 -DPANEL=32 -Xclang -mlink-builtin-bitcode \
        -Xclang "$libclc/$library" "$@"
}

# Each prints a line a kernel: its name, its registers, and its bytes of spills and stack.
nvidia() {
    compile nvptx64--nvidiacl.bc -target nvptx64-nvidia-nvcl -march=sm_80 -o "$scratch/ptx" "$@"
    ptxas -v -arch=sm_90 -o "$scratch/cubin" "$scratch/ptx" 2>"$scratch/log"
    awk '/Compiling entry/ { split($0, quoted, "\047"); name = quoted[2]; spills = 0 }
         /spill stores/ { spills += $1 + $5 + $9 }
         /Used .* registers/ { print name, $5, spills }' "$scratch/log"
}

amd() {
    compile gfx906-amdgcn-mesa-mesa3d.bc -target amdgcn-mesa-mesa3d -mcpu=gfx906 -nogpulib \
        -o "$scratch/s" "$@"
    awk '/\.amdgpu_hsa_kernel/ { name = $2 }
         /; NumVgprs:/ { registers = $3 }
         /; ScratchSize:/ && name { print name, registers, $3; name = "" }' "$scratch/s"
}

report() {
    for target in nvidia amd; do
        $target "$@" >"$scratch/kernels"
        test -s "$scratch/kernels"
        awk -v prefix="$target $*" '$1 != "long_loop" {
            print prefix, $1 ": " $2 " registers, " $3 " bytes spilled" }' "$scratch/kernels" |
            tee -a "$scratch/report"
    done
}

report kernels/gpu/layered.cl -DGROUP=256
report kernels/gpu/fused.cl -DGROUP=256
report kernels/shared/perceptron.cl
report kernels/shared/predict.cl -DGROUP=256
sed -n 's/^ *{\([0-9]*\), \([0-9]*\), \([0-9]*\)},.*/\1 \2 \3/p' host/ops/tiles.c >"$scratch/tiles"
test -s "$scratch/tiles"
while read -r tile own depth; do
    report kernels/gpu/matmul.cl "-DTILE=$tile" "-DOWN=$own" "-DDEPTH=$depth"
done <"$scratch/tiles"

if grep -v ', 0 bytes spilled' "$scratch/report" >"$scratch/spills"; then
    echo "These kernels spill:"
    cat "$scratch/spills"
    exit 1
fi
