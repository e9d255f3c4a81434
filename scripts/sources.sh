#!/bin/sh
# Copies the releases that cmake/Dependencies.cmake pins from Debian 13's archive, for builds that
# should not reach their home pages. It prints the folder, which is the value for PERCL_SOURCES.
# ONNX is not among them, because libonnx-dev has its schema.
#
#   scripts/sources.sh [FOLDER]        build-sources/ by default
set -eu
folder=${1:-$(dirname "$0")/../build-sources}
mkdir -p "$folder"
cd "$folder"
pwd
[ ! -d zlib ] || exit 0

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
chmod a+rx "$scratch"
mkdir -p "$scratch/lists/partial"
echo "deb-src [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg]" \
    "http://deb.debian.org/debian trixie main" >"$scratch/sources.list"
private_apt() {
    (cd "$scratch" && apt-get -qq -o Dir::Etc::SourceList="$scratch/sources.list" \
        -o Dir::Etc::SourceParts=/dev/null -o Dir::State::Lists="$scratch/lists" \
        -o Dir::Cache="$scratch" -o APT::Sandbox::User="$(id -un)" "$@" >&2)
}
private_apt update
private_apt source --download-only jansson utf8proc khronos-opencl-headers protobuf-c zlib

for name in jansson utf8proc opencl-headers protobuf-c; do
    mv "$scratch"/*"$name"_*.orig.tar.gz "$name.tar.gz"
done
# Debian removes some files from zlib's release, so its archive has another hash.
tar -C "$scratch" -xf "$scratch"/zlib_*.orig.tar.gz
mv "$scratch"/zlib-*/ zlib
