#!/bin/sh
# Installs what is missing, builds percl in build/, checks its gradients on the default device, and
# trains twelve networks on the two moons.
set -eu
cd "$(dirname "$0")/.."

scripts/packages.sh build
cmake -S . -B build
cmake --build build --parallel "$(getconf _NPROCESSORS_ONLN)" --target percl_command

set -x
build/percl devices
build/percl gradcheck --layers 784,256,10
build/percl sweep tests/moons/moons.csv --preset plain --hidden 1..12 \
    --optimizer sgd --lr 2 --l2 5e-5 --batch full --epochs 20000 --report build/moons.html
set +x
echo "Open $PWD/build/moons.html to see what the networks learned."
