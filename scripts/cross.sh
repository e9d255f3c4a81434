#!/bin/sh
# Builds percl for another system in build-SYSTEM/, with warnings as errors, and runs what can run.
# It installs what it needs, on Debian. Further arguments go to cmake.
#
#   scripts/cross.sh windows|arm|macos [--compile-only] [CMAKE_ARGUMENT...]
#
# windows    x86-64, with MinGW-w64. It runs under Wine, which passes OpenCL on to this machine's PoCL.
# arm        64-bit Linux. It runs under QEMU, with Debian's PoCL for Arm.
# macos      Apple silicon, and Intel in build-macos/intel/, with zig. Nothing can run.
set -eu
cd "$(dirname "$0")/.."
system=${1:-}
case $system in
windows | arm | macos) shift ;;
*)
    echo "usage: $0 windows|arm|macos [--compile-only] [CMAKE_ARGUMENT...]" >&2
    exit 2
    ;;
esac
run=true
if [ "${1:-}" = --compile-only ]; then
    run=false
    shift
fi
root=$PWD
build=$root/build-$system
export PERCL_TUNING_FILE=/dev/null

# Takes a build folder, and then arguments for cmake.
compile() {
    cmake -S . -DCMAKE_TOOLCHAIN_FILE="$root/cmake/cross/$system.cmake" \
        -DCMAKE_BUILD_TYPE=Release -DPERCL_SOURCES="$sources" -DPERCL_WERROR=ON -B "$@"
    cmake --build "$1" --parallel "$(nproc)"
}

# Takes the name of a program to write into the folder tools/, and the command that it stands for.
tool() {
    mkdir -p "$build/tools"
    printf '#!/bin/sh\nexec %s "$@"\n' "$2" >"$build/tools/$1"
    chmod +x "$build/tools/$1"
}

# Takes the words that start the other system's command, and holds that to this system's.
compare() {
    scripts/packages.sh build python
    cmake -S . -B build -DPERCL_SOURCES="$sources" >/dev/null
    cmake --build build --parallel "$(nproc)" --target percl_command >/dev/null
    python3 tests/cross/check.py build/percl "$@"
}

windows() {
    compile "$build" "$@"
    $run || return 0
    scripts/packages.sh wine
    export WINEPREFIX="$build/wine" WINEDEBUG=-all LC_ALL=C.UTF-8
    compare wine "$build/percl.exe"
    (cd "$build" && ctest --output-on-failure)
}

arm() {
    if [ ! -d "$build/root" ]; then
        rm -rf "$build/packages"
        mkdir -p "$build/packages"
        # shellcheck source=/dev/null
        release=$(. /etc/os-release && echo "$VERSION_CODENAME")
        (cd "$build/packages" && "$root/scripts/download-debian.sh" "$release" arm64 \
            pocl-opencl-icd ocl-icd-opencl-dev)
        for package in "$build"/packages/*.deb; do
            dpkg-deb --extract "$package" "$build/packages/root"
        done
        mv "$build/packages/root" "$build"
        rm -r "$build/packages"
    fi
    # PoCL finds its files from its own path, with a call that QEMU does not redirect into root/.
    echo "$build/root/usr/lib/aarch64-linux-gnu/libpocl.so.2" >"$build/root/etc/OpenCL/vendors/pocl.icd"
    # PoCL runs ld to link each kernel. Under QEMU that would be this machine's, which knows no Arm.
    tool ld "aarch64-linux-gnu-ld -L'$(dirname "$(aarch64-linux-gnu-gcc -print-libgcc-file-name)")'"
    tool emulate "env PATH='$build/tools':\"\$PATH\" qemu-aarch64 -cpu cortex-a72 -L '$build/root'"
    compile "$build" -DPERCL_CROSS_FOLDER="$build" "$@"
    $run || return 0
    scripts/packages.sh qemu
    compare "$build/tools/emulate" "$build/percl"
    # The predictor's tests. The last holds its NEON code to the reference, for every operation.
    (cd "$build" && ctest --output-on-failure -R '^(infer|model|predictor_threads)$')
    "$build/tools/emulate" "$build/tests/engines/test_engines" conformance/layered_cpu
}

macos() {
    [ -x "$build/venv/bin/pip" ] || python3 -m venv "$build/venv"
    "$build/venv/bin/pip" install --quiet ziglang==0.14.1
    zig="'$(echo "$build"/venv/lib/*/site-packages/ziglang/zig)'"
    tool cc-arm64 "$zig cc -target aarch64-macos.11.0 -L'$build/tools'"
    # Unlike Apple's compiler, zig does not take -mavx512f to allow vectors of 512 bits.
    tool cc-x86_64 "$zig cc -target x86_64-macos.11.0 -mevex512 -L'$build/tools'"
    tool ar "$zig ar"
    tool ranlib "$zig ranlib"
    # CMake asks this for the version of macOS, and without an answer would not use @rpath.
    tool sw_vers "sh -c 'echo 11.0.0'"
    # Every Mac has this library, but zig lacks the list of its functions that a linker needs.
    cat >"$build/tools/libiconv.tbd" <<'END'
--- !tapi-tbd
tbd-version: 4
targets: [ arm64-macos, x86_64-macos ]
install-name: '/usr/lib/libiconv.2.dylib'
exports:
  - targets: [ arm64-macos, x86_64-macos ]
    symbols: [ _iconv, _iconv_close, _iconv_open ]
...
END
    compile "$build" -DPERCL_CROSS_FOLDER="$build" -DPERCL_CROSS_PROCESSOR=arm64 "$@"
    # zig also lacks the tables that __builtin_cpu_supports reads. These say that there is no feature.
    echo 'unsigned __cpu_model[4] = {0}, __cpu_features2[4] = {0};' >"$build/tools/features.c"
    "$build/tools/cc-x86_64" -c "$build/tools/features.c" -o "$build/tools/features.o"
    compile "$build/intel" -DPERCL_CROSS_FOLDER="$build" -DPERCL_CROSS_PROCESSOR=x86_64 \
        -DCMAKE_C_STANDARD_LIBRARIES="$build/tools/features.o" "$@"
    echo "percl compiled for macOS. Nothing can run here."
}

scripts/packages.sh cross "$system"
sources=${PERCL_SOURCES:-$(scripts/sources.sh)}
"$system" "$@"
