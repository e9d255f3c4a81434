#!/bin/sh
# Packs the command, the conformance suite and the benchmarks with the libraries that they need, for
# a Linux machine that has only a driver. That machine's glibc must be no older than this one's.
# Fashion-MNIST goes in too if it is installed, which adds 26 MB. The licences come from the
# packages of this machine, which must run Debian or Ubuntu.
#
#   scripts/bundle.sh [BUILD_FOLDER]        writes BUILD_FOLDER/percl-bundle.tar.gz
set -eu
root=$(cd "$(dirname "$0")/.." && pwd)
build=$(cd "${1:-$root/build}" && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
bundle=$scratch/percl-bundle
mkdir -p "$bundle/lib" "$bundle/vendors" "$bundle/bench/peers" "$bundle/tests/moons"
cp -r "$root/LICENSE" "$root/licenses" "$bundle"
licenses=$bundle/licenses/debian
mkdir "$licenses"

# Takes a file of this machine, and its place in the bundle. It copies the licence of the file's
# package, with the texts that this refers to, and adds a line to the list.
license() {
    real=$(readlink -f "$1")
    # dpkg may know a file of /usr/lib by its other name, in /lib.
    package=$(dpkg --search "$real" "${real#/usr}" 2>/dev/null | sed 's/[:,].*//; q')
    if [ -z "$package" ]; then
        echo "$0: no package owns $1, so its licence is not known" >&2
        exit 1
    fi
    cp "/usr/share/doc/$package/copyright" "$licenses/$package"
    texts=$package
    for text in /usr/share/common-licenses/*; do
        if grep -qE "common-licenses/${text##*/}([^-.0-9]|[.]([^0-9]|$)|$)" "$licenses/$package"; then
            cp "$text" "$licenses"
            texts="$texts ${text##*/}"
        fi
    done
    echo "$2: $texts" >>"$licenses/README"
}

# Takes a library, which is either percl's own or a package's.
pack_library() {
    [ ! -e "$bundle/lib/${1##*/}" ] || return 0
    cp "$1" "$bundle/lib"
    case ${1##*/} in
    libpercl.*) ;;
    *) license "$1" "lib/${1##*/}" ;;
    esac
}

# Takes a program, and its name in the bundle.
pack() {
    cp "$1" "$bundle/lib/$2"
    # The driver loads into the same process, so glibc stays the other machine's own.
    ldd "$1" | awk '$2 == "=>" && $1 !~ /^lib(c|m|dl|rt|anl|resolv|pthread|gcc_s|stdc\+\+)\.so/' |
        sed 's/.* => //; s/ (0x.*//' >"$scratch/libraries"
    while read -r library; do
        pack_library "$library"
    done <"$scratch/libraries"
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

# percl opens the OpenCL loader while it runs, so ldd does not list that.
pack_library "$(dpkg --listfiles "ocl-icd-libopencl1:$(dpkg --print-architecture)" |
    grep 'libOpenCL.so.1$')"
pack "$build/percl" percl
[ ! -x "$build/tests/engines/test_engines" ] || pack "$build/tests/engines/test_engines" conformance
echo libnvidia-opencl.so.1 >"$bundle/vendors/nvidia.icd"
cp "$root/scripts/device-report.sh" "$bundle"
cp "$root"/bench/peers/*.py "$bundle/bench/peers"
cp "$root/tests/moons/moons.csv" "$bundle/tests/moons"
fashion=/usr/share/datasets/fashion-mnist
if [ -d "$fashion" ]; then
    mkdir "$bundle/fashion-mnist"
    cp "$fashion"/train-* "$bundle/fashion-mnist"
    license "$fashion" fashion-mnist
fi

tar -C "$scratch" -czf "$build/percl-bundle.tar.gz" percl-bundle
echo "Unpack $build/percl-bundle.tar.gz on the other machine, and run device-report.sh in it."
