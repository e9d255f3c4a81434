#!/bin/sh
# Trains and predicts through each way of delivering the C library and the command.
#
#   scripts/check-install.sh BUILD_FOLDER
set -eux
root=$(cd "$(dirname "$0")/.." && pwd)
build=$(cd "$1" && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
cp "$root/tests/moons/moons.csv" .

# Someone else's project. It takes percl from PERCL_SOURCE if that is set, else as installed.
mkdir client
cp "$root/examples/xor.c" "$root/examples/example.h" client
cat >client/CMakeLists.txt <<'END'
cmake_minimum_required(VERSION 3.18)
project(client C)
if(PERCL_SOURCE)
  add_subdirectory(${PERCL_SOURCE} percl)
else()
  find_package(percl 0.1 REQUIRED)
endif()
add_executable(client xor.c)
target_link_libraries(client PRIVATE percl::percl)
END

check_command() {
    "$1" train moons.csv --preset plain --hidden 8 --lr 0.5 --quiet -o moons.safetensors
    test "$("$1" predict moons.safetensors moons.csv | wc -l)" = 201
}

check_cmake_client() {
    cmake -S client -B "$1" "$2" >/dev/null
    cmake --build "$1" --target client --parallel "$(nproc)" >/dev/null
    "$1/client"
}

# Moved after installing, so that an absolute path in any file fails.
cmake --install "$build" --prefix "$scratch/first" >/dev/null
mv first prefix
if grep -rlI -e "$root" -e "$build" prefix || ldd prefix/bin/percl | grep "$build"; then
    echo "The installed files refer to the source or build folder." >&2
    exit 1
fi
test -s prefix/share/man/man1/percl.1
check_command prefix/bin/percl
check_cmake_client found -DCMAKE_PREFIX_PATH="$scratch/prefix"
check_cmake_client nested -DPERCL_SOURCE="$root"

PKG_CONFIG_PATH=$(dirname "$(find "$scratch/prefix" -name percl.pc)")
export PKG_CONFIG_PATH
# shellcheck disable=SC2046
cc client/xor.c -o plain $(pkg-config --cflags --libs percl)
LD_LIBRARY_PATH=$(pkg-config --variable=libdir percl) ./plain
for header in prefix/include/percl/*.h; do
    c++ -fsyntax-only -x c++ -DCL_TARGET_OPENCL_VERSION=120 -I prefix/include "$header"
done

cpack --config "$build/CPackConfig.cmake" -B packages >/dev/null
dpkg-deb --extract packages/percl_*.deb deb
check_command deb/usr/bin/percl
tar -xzf packages/percl-*.tar.gz
check_command percl-*-Linux/bin/percl

"$root/scripts/bundle.sh" "$build"
python3 "$root/scripts/check-licenses.py" "$build/percl-bundle.tar.gz"
tar -xzf "$build/percl-bundle.tar.gz"
check_command percl-bundle/percl
LD_DEBUG=libs percl-bundle/percl devices 2>&1 | grep 'calling init: .*/percl-bundle/lib/libOpenCL'
