#!/bin/sh
# Times percl beside scikit-learn, PyTorch, JAX and NumPy. Run scripts/quickstart.sh first.
#
#   bench/compare.sh [--python PYTHON] [OPTION...]        --help lists the options
#
# Without --python, the peers are installed once from conda-forge into build-peers/.
set -eu
root=$(cd "$(dirname "$0")/.." && pwd)
python=$root/build-peers/bin/python

if [ "${1:-}" = --python ]; then
    python=${2:?--python needs the path of a Python that has the peers}
    shift 2
elif [ ! -x "$python" ]; then
    if ! conda=$(command -v micromamba || command -v mamba || command -v conda); then
        echo "Install micromamba or conda, or give --python a Python that has the peers." >&2
        exit 1
    fi
    # The solver takes the CUDA builds of PyTorch and JAX where there is a driver for them.
    "$conda" create --yes --prefix "$root/build-peers" --override-channels --channel conda-forge \
        python=3.12 pytorch jax scikit-learn pandas pillow
fi
PYTHONPATH=$root/bench exec "$python" -m peers.compare "$@"
