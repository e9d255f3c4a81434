"""Fits 16 units to 20,000 sparse rows of 200,000 columns, with percl and with scikit-learn.

Each fit has a process of its own. It prints the seconds of five epochs, the last one's loss, and
the process's peak memory. percl runs twice, since the first run may build its kernels.
"""

import resource
import subprocess
import sys
import warnings
from importlib import import_module
from time import perf_counter

import numpy as np
from scipy import sparse

ROWS, COLUMNS, VALUES = 20_000, 200_000, 20


def fit(module: str) -> None:
    random = np.random.default_rng(0)
    indices = random.integers(0, COLUMNS, ROWS * VALUES)
    arrays = random.random(ROWS * VALUES), indices, np.arange(ROWS + 1) * VALUES
    X = sparse.csr_matrix(arrays, (ROWS, COLUMNS))
    y = X @ random.normal(size=COLUMNS) > 0
    model = import_module(module).MLPClassifier((16,), max_iter=5, random_state=0)
    warnings.simplefilter("ignore")
    start = perf_counter()
    model.fit(X, y)
    seconds, peak = perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    print(f"{module:24} {seconds:6.2f} s  loss {model.loss_curve_[-1]:.3f}  {peak / 1e3:.0f} MB")


if __name__ == "__main__":
    if sys.argv[1:]:
        fit(sys.argv[1])
    for name in () if sys.argv[1:] else ("percl", "percl", "sklearn.neural_network"):
        subprocess.run([sys.executable, __file__, name], check=True)
