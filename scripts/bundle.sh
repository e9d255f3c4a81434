#!/bin/sh
# Packs the command and the libraries that it needs, for a Linux machine that has only a driver.
# That machine's glibc must be no older than this one's.
#
#   scripts/bundle.sh [BUILD_FOLDER]        writes BUILD_FOLDER/percl-bundle.tar.gz
set -eu
root=$(cd "$(dirname "$0")/.." && pwd)
build=$(cd "${1:-$root/build}" && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
bundle=$scratch/percl-bundle
mkdir -p "$bundle/lib"

cp "$build/percl" "$bundle/lib/percl"
# The driver loads into the same process, so glibc stays the other machine's own.
ldd "$build/percl" | awk '$2 == "=>" && $1 !~ /^lib(c|m|dl|rt|pthread|gcc_s|stdc\+\+)\.so/' |
    sed 's/.* => //; s/ (0x.*//' | xargs -d '\n' cp -t "$bundle/lib"
cp "$root/LICENSE" "$root/scripts/device-report.sh" "$root/tests/moons/moons.csv" "$bundle"

cat >"$bundle/percl" <<'LAUNCHER'
#!/bin/sh
# Runs percl with the libraries beside it.
here=$(dirname "$(readlink -f "$0")")
export LD_LIBRARY_PATH="$here/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
# Containers often have NVIDIA's driver without the file that names it.
if [ -z "${OCL_ICD_VENDORS:-}" ] && [ -e /dev/nvidiactl ] &&
    ! grep -qs nvidia /etc/OpenCL/vendors/*.icd; then
    export OCL_ICD_VENDORS="$here/vendors"
    LD_LIBRARY_PATH=$LD_LIBRARY_PATH:/usr/local/nvidia/lib64
fi
exec "$here/lib/percl" "$@"
LAUNCHER
chmod +x "$bundle/percl"
mkdir "$bundle/vendors"
echo libnvidia-opencl.so.1 >"$bundle/vendors/nvidia.icd"

tar -C "$scratch" -czf "$build/percl-bundle.tar.gz" percl-bundle
echo "Unpack $build/percl-bundle.tar.gz on the other machine, and run device-report.sh in it."
