#!/bin/sh
# Checks with clang that every program keeps to what the strictest drivers accept, such as Apple's
# and those of phones' GPUs. Their own compilers cannot run here.
#
#   portable.sh LIST_PROGRAMS
set -eu
command -v clang >/dev/null || exit 77
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
"$1" "$folder" other portable >"$folder/programs"

# OpenCL C 1.2 with no extension, so no doubles or halves. The program's own options follow.
compile() {
    # shellcheck disable=SC2046
    clang -x cl -Qunused-arguments -Xclang -cl-ext=-all -Werror -Wall -pedantic -Wmissing-prototypes \
        -Wno-unused-function -Wno-unused-variable -Wno-constant-logical-operand -Wno-pass-failed \
        $(echo "$options" | sed 's/ -w / /') "$@" "$folder/$label.cl"
}

# Takes the reason, a pattern and a file.
refuse() {
    if grep -E -m 3 "$2" "$3"; then
        echo "$label $1"
        exit 1
    fi
}

while read -r label _ options; do
    # Clang allows most of the names that the specification reserves.
    compile -target spir -cl-no-stdinc -E -P -o "$folder/text"
    refuse "uses a reserved name" \
        '\<(quad|bool[0-9]+|complex|imaginary|ulonglong|generic|pipe|uniform)[0-9]*\>' "$folder/text"
    case $options in
    *-DWIDTH=1\ *)
        # With 32-bit pointers. Local memory is the address space 3.
        compile -target spir -Xclang -disable-llvm-passes -S -emit-llvm -o "$folder/code"
        refuse "forbids inlining" '\<noinline\>' "$folder/code"
        refuse "keeps a pointer in local memory" \
            '\* addrspace\(3\)\*|store ptr[^,]*, ptr addrspace\(3\)' "$folder/code"
        refuse "uses a built-in function of Clang's, or assembly" '__builtin|__asm' "$folder/text"
        ;;
    *)
        for target in spir x86_64-apple-macos aarch64-linux-gnu; do
            compile -target $target -fsyntax-only
        done
        ;;
    esac
done <"$folder/programs"

# The list must have every program that the library embeds.
embedded=$(grep -c '^extern const char percl_.*_source' "$(dirname "$0")/../../host/backend/runtime/kernels.h")
listed=$(cksum "$folder"/*.cl | cut -d ' ' -f 1 | sort -u | wc -l)
echo "Checked $listed of $embedded programs."
test "$listed" = "$embedded"
