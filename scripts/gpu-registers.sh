#!/bin/sh
# Compiles every program for several GPUs, without a GPU, and reads the machine code. It fails if
#   - a program does not build;
#   - a kernel that a vendor's defaults select spills a register, in any precision;
#   - in a narrow precision, a product of the two-launch or the wide step has no matrix instruction;
#   - in float32 on sm_90, a product's inner loop makes more than one load for two multiply-adds.
#
#   scripts/gpu-registers.sh BUILD_FOLDER [TARGET...]
#
# The build must have the tests, because tests/kernels/programs.c supplies the sources and options
# that the library gives each vendor's driver. The targets are
#   - nvidia-sm_75 and nvidia-sm_90, by the compiler of NVIDIA's driver;
#   - sm_90, gfx90a, gfx1030, gfx1100 and gfx1200, by clang;
#   - tgllp, which is integrated, and dg2 and pvc, by Intel's compiler.
#
# The first run unpacks the compilers into BUILD_FOLDER/gpu-tools, with Debian 12's apt-get and
# conda-forge's micromamba. The sources and the machine code stay in BUILD_FOLDER/gpu-code.
# PROGRAMS is a pattern that picks some programs, such as "fused|bf16".
set -eu
build=$(cd "${1:?give the build folder}" && pwd)
tools=$build/gpu-tools
mkdir -p "$tools"
shift
targets=${*:-nvidia-sm_75 nvidia-sm_90 sm_90 gfx90a gfx1030 gfx1100 gfx1200 tgllp dg2 pvc}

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
    if [ ! -d "$tools/nvvm" ]; then
        "$(dirname "$0")/unpack-trixie.sh" "$tools/nvvm" download libnvidia-nvvm4
    fi
    if [ ! -x "$tools/conda/bin/nvdisasm" ]; then
        MAMBA_ROOT_PREFIX=$tools/mamba micromamba create -y -q -p "$tools/conda" --no-deps \
            --override-channels -c conda-forge cuda-nvcc-tools=12 cuda-nvdisasm=12 rocm-device-libs=6
    fi
}

unpacked() {
    LD_LIBRARY_PATH=$tools/root/usr/lib/x86_64-linux-gnu:$tools/root/usr/lib "$@"
}

clang() {
    # shellcheck disable=SC2086
    unpacked "$tools/root/usr/lib/llvm-19/bin/clang" -x cl -O3 -S $options "$@"
}

# Each compiler makes $out.* from $source with $options. It prints a line for each kernel: its name,
# its registers, its bytes of spills and stack, and its matrix instructions.
assemble_ptx() {
    "$tools/conda/bin/ptxas" -v -lineinfo -arch="${target#nvidia-}" -o "$out.cubin" "$out.ptx" 2>"$out.log" ||
        { cat "$out.log" >&2 && false; }
    "$tools/conda/bin/nvdisasm" -c -g "$out.cubin" >"$out.s"
    awk 'function flush() { if (name) print name, registers, spills, matrix[name] + 0 }
         FNR == NR && /^\.text\./ { kernel = substr($1, 7, length($1) - 7) }
         FNR == NR { matrix[kernel] += /HMMA/; next }
         /Compiling entry/ { flush(); split($0, quoted, "\047"); name = quoted[2]; spills = 0 }
         /spill stores/ { spills += $1 > $5 ? $1 : $5 }
         /Used .* registers/ { registers = $5 }
         END { flush() }' "$out.s" "$out.log"
}

# The driver's compiler has no documented entry point, so nothing but this check may call it.
nvidia_driver() {
    python3 - "$(find "$tools/nvvm" -type f -name 'lib*nvvm.so.*')" "$source" "$out.ptx" \
        "$options -cl-nv-cstd=CL1.2 -nv-m64 -cl-nv-arch ${target#nvidia-}" <<'PYTHON'
import ctypes as c, pathlib, sys
library, source, result, options = sys.argv[1:]
text, log, ptx = c.c_char_p(pathlib.Path(source).read_bytes()), c.c_char_p(), c.c_char_p()
if c.CDLL(library).NvCliCompileProgram(
        c.byref(text), 1, None, options.encode(), c.byref(log), c.byref(ptx)):
    sys.exit((log.value or b"the build failed").decode())
pathlib.Path(result).write_bytes(ptx.value)
PYTHON
    assemble_ptx
}

nvidia() {
    clang -target nvptx64-nvidia-nvcl -march="$target" -gline-directives-only -fno-dwarf-directory-asm \
        -Xclang -target-feature -Xclang +ptx80 -Xclang -mlink-builtin-bitcode \
        -Xclang "$tools/root/usr/lib/clc/nvptx64--nvidiacl.bc" -o "$out.ptx" "$source"
    # With line numbers clang puts labels inside calls, which ptxas rejects. Nothing refers to them.
    sed -i '/^.L__tmp[0-9]*:$/d' "$out.ptx"
    assemble_ptx
}

amd() {
    clang -target amdgcn-amd-amdhsa -mcpu="$target" \
        --rocm-device-lib-path="$tools/conda/lib/amdgcn/bitcode" -o "$out.s" "$source"
    awk '/^[a-z_]+:/ { kernel = substr($1, 1, length($1) - 1) }
         $1 ~ /^v_(mfma|wmma)_/ { matrix[kernel]++ }
         /^    \.name:/ { name = $2 }
         /\.private_segment_fixed_size:/ { spills = $2 }
         /\.sgpr_spill_count:/ { spills += 4 * $2 }
         /\.vgpr_count:/ { registers = $2 }
         /\.vgpr_spill_count:/ { print name, registers, spills + 4 * $2, matrix[name] + 0 }' "$out.s"
}

# A spill prints no warning, and shows only in the dumps. The last dump of a kernel is the one kept.
intel() {
    rm -rf "$out"
    # This release of the compiler has the extension, but does not yet announce it.
    set -- "$options -Dcl_intel_subgroup_matrix_multiply_accumulate"
    unpacked env IGC_ShaderDumpEnable=1 IGC_DumpToCustomDir="$out" "$tools/root/usr/bin/ocloc" \
        compile -q -device "$target" -file "$source" -options "$1" -out_dir "$out" >&2
    awk '/^\/\/\.kernel / { name = $2; spills[name] = matrix[name] = 0 }
         /^\/\/\.thread_config / { split($2, words, /[=,]/); registers[name] = words[2] }
         /^\/\/\.(spill size|private memory size) / { spills[name] += $NF }
         $1 ~ /^dpas/ { matrix[name]++ }
         END { for (name in spills) print name, registers[name], spills[name], matrix[name] }' "$out"/*.asm
}

# Prints the innermost loops of $out.s that hold the products of the function $1.
loops() {
    lines=$(awk -v name="$1" '$0 ~ "^INLINE .* " name "[(]" && !first { first = NR }
                              first && /^}/ { print first, NR; exit }' "$source")
    awk -v label="$target $label $1" -v file="/$label.cl\"" -v first="${lines% *}" -v last="${lines#* }" '
        /^\.text\./ { kernel = substr($1, 7); barred = n }
        /\/\/## File/ { inside = index($3, file) && $5 + 0 >= first && $5 + 0 <= last }
        /^\.L_x_[0-9]+:/ { start[substr($1, 1, length($1) - 1)] = n }
        /^ +\/\*[0-9a-f]+\*\// {
            op = $2 ~ /^@/ ? $3 : $2
            n++
            loads[n] = loads[n - 1] + (op ~ /^U?LD/)
            products[n] = products[n - 1] + (op ~ /^FFMA/)
            own[n] = own[n - 1] + (inside && op ~ /^FFMA/)
            if (op !~ /^BRA/ || !match($0, /\.L_x_[0-9]+/)) next
            to = substr($0, RSTART, RLENGTH)
            if (!(to in start)) next
            s = start[to]
            if (s >= barred && own[n] > own[s]) {
                l = loads[n] - loads[s]; p = products[n] - products[s]
                printf "%s in %s %d loads to %d multiply-adds, in %d instructions%s\n", label,
                    kernel, l, p, n - s, (2 * l > p ? "  FAILED" : "")
                found = 1
            }
            barred = n
        }
        END { if (!found) print label ": no inner loop  FAILED" }' "$out.s"
}

check_loops() {
    case $label in
    *-bf16 | *-tf32 | *-graphs) ;;
    fused) loops multiply_fragments && loops dense_gradient ;;
    sliced | matmul-*) loops multiply_fragments ;;
    esac
}

# Compiles one program, and prints a line for each of its kernels.
check_program() {
    # Testing the call itself would turn errexit off inside it.
    set +e
    (set -e && $compiler) >"$out.kernels"
    status=$?
    set -e
    if [ $status != 0 ] || [ ! -s "$out.kernels" ]; then
        echo "$target $label: does not build  FAILED"
        return
    fi
    sort "$out.kernels" | awk -v label="$target $label" -v use="$use" -v options="$options" '
        BEGIN { unit = options !~ /PORTABLE/ && label ~ / (sliced|matmul)/ }
        $1 != "long_loop" && ($1 != "keep_best" || $3) {
            print label, $1 ": " $2 " registers, " $3 " bytes spilled" \
                (unit ? ", " $4 " matrix instructions" : "") \
                (($3 && use == "default") || (unit && !$4) ? "  FAILED" : "") }'
    if [ $compiler = nvidia ] && [ "$use" = default ]; then
        check_loops
    fi
}

fetch_tools
report=$(mktemp)
trap 'rm -f "$report"' EXIT
for target in $targets; do
    case $target in
    nvidia-sm_[5-7]?) compiler=nvidia_driver device="nvidia portable" ;;
    nvidia-*) compiler=nvidia_driver device="nvidia nvidia-mma" ;;
    sm_*) compiler=nvidia device="nvidia nvidia-mma" ;;
    gfx90a | gfx9[45]?) compiler=amd device="amd amd-mfma" ;;
    gfx11*) compiler=amd device="amd amd-wmma3" ;;
    gfx12*) compiler=amd device="amd amd-wmma4" ;;
    gfx*) compiler=amd device="amd portable" ;;
    dg2) compiler=intel device="intel intel-dpas8" ;;
    pvc) compiler=intel device="intel intel-dpas16" ;;
    *) compiler=intel device="intel portable" ;;
    esac
    code=$build/gpu-code/$target
    mkdir -p "$code"
    # shellcheck disable=SC2086
    "$build/tests/kernels/list_programs" "$code" $device >"$code/programs"
    awk -v pattern="${PROGRAMS:-.}" '$1 ~ pattern' "$code/programs" | while read -r label use options; do
        # These two targets are here for their matrix units alone.
        case $target/$label in
        */sliced*-bf16 | */matmul-*-bf16) ;;
        gfx12* | pvc/*) continue ;;
        esac
        source=$code/$label.cl out=$code/$label
        check_program
    done | tee -a "$report"
done

if grep -q FAILED "$report" || [ ! -s "$report" ]; then
    printf '\nThese failed:\n'
    grep FAILED "$report"
    exit 1
fi
