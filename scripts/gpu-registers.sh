#!/bin/sh
# Compiles the gpu family for four GPUs, without a GPU, and reads the machine code. It fails if a
# kernel that a vendor's defaults select spills a register, or if a product's inner loop on sm_90
# makes more than one load for two multiply-adds, or if a TF32 tile's has no matrix instruction.
#
#   scripts/gpu-registers.sh BUILD_FOLDER [sm_90] [gfx90a] [gfx1100] [dg2]
#
# The first run unpacks the compilers into BUILD_FOLDER/gpu-tools, with Debian 12's apt-get and
# conda-forge's micromamba. The machine code stays in BUILD_FOLDER/gpu-code. PROGRAMS is a pattern
# that picks some of the programs, such as "fused|tf32".
set -eu
mkdir -p "${1:?give the build folder}/gpu-tools" "$1/gpu-code"
tools=$(cd "$1/gpu-tools" && pwd)
code=$(cd "$1/gpu-code" && pwd)
shift
targets=${*:-sm_90 gfx90a gfx1100 dg2}
cd "$(dirname "$0")/.."

fetch_tools() {
    if [ ! -x "$tools/root/usr/bin/ocloc" ]; then
        mkdir -p "$tools/debs"
        (cd "$tools/debs" && apt-get download -qq clang-19 libclang-cpp19 libllvm19 \
            libclang-common-19-dev libclc-19 intel-opencl-icd libigc1 libigdfcl1 libigdgmm12 \
            libllvmspirvlib14 libopencl-clang14 libllvm14 libclang-cpp14)
        for package in "$tools"/debs/*.deb; do
            dpkg -x "$package" "$tools/unpacked"
        done
        mv "$tools/unpacked" "$tools/root"
    fi
    if [ ! -x "$tools/conda/bin/nvdisasm" ]; then
        MAMBA_ROOT_PREFIX=$tools/mamba micromamba create -y -q -p "$tools/conda" --no-deps \
            --override-channels -c conda-forge cuda-nvcc-tools=12 cuda-nvdisasm=12 rocm-device-libs=6
    fi
}

unpacked() {
    LD_LIBRARY_PATH=$tools/root/usr/lib/x86_64-linux-gnu:$tools/root/usr/lib "$@"
}

# As host/backend/runtime/program.c and kernels.c build the family.
options='-cl-std=CL1.2 -cl-denorms-are-zero -w -Ikernels -DWIDTH=1 -DPANEL=32'

clang() {
    # shellcheck disable=SC2086
    unpacked "$tools/root/usr/lib/llvm-19/bin/clang" -x cl -O3 -S $options "$@"
}

# Each compiles $source with $defines into $out.*, and prints a line a kernel: its name, its
# registers, and its bytes of spills and stack.
nvidia() {
    # shellcheck disable=SC2086
    clang -target nvptx64-nvidia-nvcl -march=$target -gline-directives-only -fno-dwarf-directory-asm \
        -Xclang -target-feature -Xclang +ptx80 -Xclang -mlink-builtin-bitcode \
        -Xclang "$tools/root/usr/lib/clc/nvptx64--nvidiacl.bc" $defines -o "$out.ptx" "$source"
    # With line numbers clang puts labels inside calls, which ptxas rejects. Nothing refers to them.
    sed -i '/^.L__tmp[0-9]*:$/d' "$out.ptx"
    "$tools/conda/bin/ptxas" -v -lineinfo -arch="$target" -o "$out.cubin" "$out.ptx" 2>"$out.log" ||
        { cat "$out.log" >&2 && false; }
    "$tools/conda/bin/nvdisasm" -c -g "$out.cubin" >"$out.s"
    awk 'function flush() { if (name) print name, registers, spills }
         /Compiling entry/ { flush(); split($0, quoted, "\047"); name = quoted[2]; spills = 0 }
         /spill stores/ { spills += $1 > $5 ? $1 : $5 }
         /Used .* registers/ { registers = $5 }
         END { flush() }' "$out.log"
}

amd() {
    # shellcheck disable=SC2086
    clang -target amdgcn-amd-amdhsa -mcpu=$target \
        --rocm-device-lib-path="$tools/conda/lib/amdgcn/bitcode" $defines -o "$out.s" "$source"
    awk '/^    \.name:/ { name = $2 }
         /\.private_segment_fixed_size:/ { spills = $2 }
         /\.sgpr_spill_count:/ { spills += 4 * $2 }
         /\.vgpr_count:/ { registers = $2 }
         /\.vgpr_spill_count:/ { print name, registers, spills + 4 * $2 }' "$out.s"
}

# A spill prints no warning, and shows only in the dumps. The last dump of a kernel is the one kept.
intel() {
    rm -rf "$out"
    unpacked env IGC_ShaderDumpEnable=1 IGC_DumpToCustomDir="$out" "$tools/root/usr/bin/ocloc" \
        compile -q -device "$target" -file "$source" -options "$options $defines" -out_dir "$out" >&2
    awk '/^\/\/\.kernel / { name = $2; spills[name] = 0 }
         /^\/\/\.thread_config / { split($2, words, /[=,]/); registers[name] = words[2] }
         /^\/\/\.(spill size|private memory size) / { spills[name] += $NF }
         END { for (name in spills) print name, registers[name], spills[name] }' "$out"/*.asm
}

# Prints the innermost loops of $out.s that hold the products of a function of a file. A matrix
# instruction does 32 multiply-adds for each lane.
loops() {
    lines=$(awk -v name="$2" '$0 ~ "^INLINE .* " name "[(]" && !first { first = NR }
                              first && /^}/ { print first, NR; exit }' "kernels/gpu/$1")
    awk -v label="$target $label $2" -v file="/$1\"" -v first="${lines% *}" -v last="${lines#* }" \
        -v matrix="${3:-0}" '
        /^\.text\./ { kernel = substr($1, 7); barred = n }
        /\/\/## File/ { inside = index($3, file) && $5 + 0 >= first && $5 + 0 <= last }
        /^\.L_x_[0-9]+:/ { start[substr($1, 1, length($1) - 1)] = n }
        /^ +\/\*[0-9a-f]+\*\// {
            op = $2 ~ /^@/ ? $3 : $2
            n++
            loads[n] = loads[n - 1] + (op ~ /^U?LD/)
            products[n] = products[n - 1] + (op ~ /^FFMA/) + 32 * (op ~ /^HMMA/)
            hmma[n] = hmma[n - 1] + (op ~ /^HMMA/)
            own[n] = own[n - 1] + (inside && op ~ /^(FFMA|HMMA)/)
            if (op !~ /^BRA/ || !match($0, /\.L_x_[0-9]+/)) next
            to = substr($0, RSTART, RLENGTH)
            if (!(to in start)) next
            s = start[to]
            if (s >= barred && own[n] > own[s]) {
                l = loads[n] - loads[s]; p = products[n] - products[s]; h = hmma[n] - hmma[s]
                printf "%s in %s %d loads to %d multiply-adds%s, in %d instructions%s\n", label,
                    kernel, l, p, matrix ? " (" h " HMMA)" : "", n - s,
                    (2 * l > p || (matrix && !h) ? "  FAILED" : "")
                found = 1
            }
            barred = n
        }
        END { if (!found) print label ": no inner loop  FAILED" }' "$out.s"
}

check_loops() {
    case $label in
    fused | sliced)
        loops forward.cl dense_forward
        loops backward.cl dense_backward
        ;;
    esac
    case $label in
    fused) loops fused.cl dense_gradient ;;
    sliced) loops update.cl sum_products ;;
    *tf32) loops mma.cl multiply_fragments 1 ;;
    esac
}

# Prints a line for each program that the defaults of vendor number $1 select: a label, the source
# and the defines. The tiles are the rows of percl_tiles with a speed for that vendor.
programs() {
    for program in gpu/fused gpu/sliced gpu/wide shared/predict shared/perceptron; do
        echo "${program#*/} kernels/$program.cl -DGROUP=256 -DPARTS=3"
    done
    # With PART_GRAPHS of kernels/shared/abi.h too.
    for program in fused sliced wide; do
        echo "$program-graphs kernels/gpu/$program.cl -DGROUP=256 -DPARTS=7"
    done
    sed -n '/^const percl_tile percl_tiles/,/^};/s/^ *{\(.*\)}},.*/\1/p' host/backend/engines/tiles.c |
        tr -d '{,F' | awk -v vendor="$1" -v vendors="$(vendor_number PERCL_VENDORS)" '
        NF != 6 + vendors { exit }
        { rows++; tf32 = $6 == "true" }
        $(7 + vendor) > 0 {
            printf "%sx%sx%s%s kernels/gpu/matmul.cl -DTILE_ROWS=%s -DTILE_COLUMNS=%s", $1, $2, $5,
                tf32 ? "-tf32" : "", $1, $2
            printf " -DOWN_ROWS=%s -DOWN_COLUMNS=%s -DDEPTH=%s -DTF32=%d\n", $3, $4, $5, tf32
        }
        END { exit rows != '"$(sed -n 's/.*PERCL_TILES = \([0-9]*\).*/\1/p' host/backend/engines/tiles.h)"' }' ||
        { echo "cannot read percl_tiles" >&2 && false; }
}

vendor_number() {
    tr -s ' ,\n' '\n' <host/backend/runtime/runtime.h |
        awk -v name="$1" '$0 == "PERCL_OTHER_VENDOR" { first = NR } first && $0 == name { print NR - first; exit }'
}

fetch_tools
report=$code/report-$$
trap 'rm -f "$report" "$report".*' EXIT
for target in $targets; do
    case $target in
    sm_*) compiler=nvidia vendor=PERCL_NVIDIA ;;
    gfx*) compiler=amd vendor=PERCL_AMD ;;
    *) compiler=intel vendor=PERCL_INTEL ;;
    esac
    programs "$(vendor_number $vendor)" >"$report.programs"
    grep -E "${PROGRAMS:-.}" "$report.programs" >"$report.chosen"
    while read -r label source defines; do
        out=$code/$target-$label
        $compiler >"$report.kernels"
        test -s "$report.kernels"
        {
            sort "$report.kernels" | awk -v label="$target $label" '$1 != "long_loop" && ($1 != "keep_best" || $3) {
                print label, $1 ": " $2 " registers, " $3 " bytes spilled" ($3 ? "  FAILED" : "") }'
            if [ $compiler = nvidia ]; then
                check_loops
            fi
        } | tee -a "$report"
    done <"$report.chosen"
done

if grep FAILED "$report" >"$report.failed"; then
    printf '\nThese failed:\n'
    cat "$report.failed"
    exit 1
fi
