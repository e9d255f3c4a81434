#!/bin/sh
# Copies the releases that cmake/Dependencies.cmake pins from Debian 13's archive, for builds that
# should not reach their home pages. It prints the folder, which is the value for PERCL_SOURCES.
# ONNX is not among them, because libonnx-dev has its schema.
#
#   scripts/sources.sh [FOLDER]        build-sources/ by default
set -eu
root=$(cd "$(dirname "$0")/.." && pwd)
mkdir -p "${1:-$root/build-sources}"
cd "${1:-$root/build-sources}"
folder=$PWD
echo "$folder"
[ ! -d zlib ] || exit 0

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
"$root/scripts/download-debian.sh" trixie source \
    jansson utf8proc khronos-opencl-headers protobuf-c zlib
for name in jansson utf8proc opencl-headers protobuf-c; do
    mv ./*"$name"_*.orig.tar.gz "$folder/$name.tar.gz"
done
# Debian removes some files from zlib's release, so its archive has another hash.
tar -xf zlib_*.orig.tar.gz
mv zlib-*/ "$folder/zlib"
