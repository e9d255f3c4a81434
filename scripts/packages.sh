#!/bin/sh
# Installs those of the Debian or Ubuntu packages in the named groups that are missing.
#
#   scripts/packages.sh build [test] [optional] [ci] [bench] [torch]
set -eu

group() {
    case $1 in
    build)
        echo gcc libc6-dev make cmake pkg-config ocl-icd-opencl-dev \
            libjansson-dev libutf8proc-dev zlib1g-dev
        # ONNX export needs these.
        echo libprotobuf-c-dev protobuf-c-compiler libonnx-dev
        # PoCL is the driver that runs on any CPU.
        echo pocl-opencl-icd
        ;;
    test) echo libcriterion-dev ;;
    optional) echo libopenmpi-dev openmpi-bin ;;
    ci)
        echo git g++ clang clang-format clang-tidy shellcheck oclgrind python3-venv dpkg-dev file \
            locales ccache
        ;;
    bench) echo libopenblas-dev libclblast-dev ;;
    torch) echo python3-torch ;;
    cross) echo make cmake debian-archive-keyring protobuf-c-compiler libonnx-dev ;;
    windows) echo gcc-mingw-w64-x86-64-posix ;;
    wine) echo wine wine64 ;;
    arm) echo gcc-aarch64-linux-gnu libc6-dev-arm64-cross ;;
    qemu) echo qemu-user ;;
    macos | python) echo python3-venv ;;
    *)
        echo "$0: there is no group \"$1\"" >&2
        exit 2
        ;;
    esac
}

wanted=$(for name; do group "$name"; done)

if ! command -v apt-get >/dev/null; then
    echo "This is not Debian or Ubuntu. percl needs your system's equivalents of these packages:"
    echo "$wanted" | xargs -n 6 echo "   "
    exit 0
fi

missing=
for package in $wanted; do
    # shellcheck disable=SC2016
    dpkg-query --show --showformat='${db:Status-Status}\n' "$package" 2>/dev/null |
        grep -qx installed || missing="$missing $package"
done
[ -n "$missing" ] || exit 0

if [ "$(id -u)" = 0 ]; then
    root=
elif command -v sudo >/dev/null; then
    root=sudo
else
    echo "Some packages are missing. Run this as root, then try again:" >&2
    echo "    apt-get update && apt-get install --no-install-recommends$missing" >&2
    exit 1
fi

echo "Installing$missing"
apt="$root env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300"
# One unreachable repository fails the update, though the others may have all that is needed.
$apt update || true
# shellcheck disable=SC2086
$apt install --yes --no-install-recommends $missing
