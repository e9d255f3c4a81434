#!/bin/sh
# Packs the command, the conformance suite and the benchmarks with the libraries that they need, for
# a Linux machine that has only a driver. That machine's glibc must be no older than this one's.
# Fashion-MNIST goes in too if it is installed, which adds 26 MB.
#
#   scripts/bundle.sh [BUILD_FOLDER]        writes BUILD_FOLDER/percl-bundle.tar.gz
set -eu
root=$(cd "$(dirname "$0")/.." && pwd)
build=$(cd "${1:-$root/build}" && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
bundle=$scratch/percl-bundle
mkdir -p "$bundle/lib" "$bundle/vendors" "$bundle/bench/peers" "$bundle/tests/moons"

# Takes a program, and its name in the bundle.
pack() {
    cp "$1" "$bundle/lib/$2"
    # The driver loads into the same process, so glibc stays the other machine's own.
    ldd "$1" | awk '$2 == "=>" && $1 !~ /^lib(c|m|dl|rt|anl|resolv|pthread|gcc_s|stdc\+\+)\.so/' |
        sed 's/.* => //; s/ (0x.*//' | xargs -d '\n' cp -t "$bundle/lib"
    cat >"$bundle/$2" <<'LAUNCHER'
#!/bin/sh
# Runs the program of this name with the libraries beside it.
self=$(readlink -f "$0")
here=${self%/*}
export LD_LIBRARY_PATH="$here/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
# Containers often have NVIDIA's driver without the file that names it.
if [ -z "${OCL_ICD_VENDORS:-}" ] && [ -e /dev/nvidiactl ] &&
    ! grep -qs nvidia /etc/OpenCL/vendors/*.icd; then
    export OCL_ICD_VENDORS="$here/vendors"
    LD_LIBRARY_PATH=$LD_LIBRARY_PATH:/usr/local/nvidia/lib64
fi
exec "$here/lib/${self##*/}" "$@"
LAUNCHER
    chmod +x "$bundle/$2"
}

pack "$build/percl" percl
[ ! -x "$build/tests/engines/test_engines" ] || pack "$build/tests/engines/test_engines" conformance
echo libnvidia-opencl.so.1 >"$bundle/vendors/nvidia.icd"
cp "$root/LICENSE" "$root/scripts/device-report.sh" "$bundle"
cp "$root"/bench/peers/*.py "$bundle/bench/peers"
cp "$root/tests/moons/moons.csv" "$bundle/tests/moons"
fashion=${FASHION_MNIST:-/usr/share/datasets/fashion-mnist}
if [ -d "$fashion" ]; then
    mkdir "$bundle/fashion-mnist"
    cp "$fashion"/train-* "$bundle/fashion-mnist"
fi

tar -C "$scratch" -czf "$build/percl-bundle.tar.gz" percl-bundle
echo "Unpack $build/percl-bundle.tar.gz on the other machine, and run device-report.sh in it."
