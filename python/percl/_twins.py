"""Gives a small full batch one form, whatever the order of its rows and however they repeat.

A full batch's gradient is a weighted sum over its rows. In float32 the order of that sum changes
the last bits, and training can enlarge the difference.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse

from ._targets import Targets

MOST_ROWS = 1000  # each partial_fit pays for the sort


def _row_bytes(X: Any, rows: NDArray[Any]) -> Iterator[bytes]:
    if not issparse(X):
        return (X[row].tobytes() for row in rows)
    (X := X[rows]).sum_duplicates()
    X.eliminate_zeros()
    columns = X.indices.astype(np.int64)
    return (columns[a:b].tobytes() + X.data[a:b].tobytes() for a, b in pairwise(X.indptr))


def merge_twins(
    X: Any, targets: Targets, weights: NDArray[Any]
) -> tuple[Any, Targets, NDArray[Any]]:
    """Sorts the rows that have a weight, and keeps one of each set of twins, with their sum."""
    rows = np.flatnonzero(weights)
    pairs = zip(targets.values[rows], _row_bytes(X, rows), strict=True)
    keys = np.array([target.tobytes() + features for target, features in pairs], object)
    _, firsts, sets = np.unique(keys, return_index=True, return_inverse=True)
    kept = rows[firsts]
    return X[kept], replace(targets, values=targets.values[kept]), np.bincount(sets, weights[rows])
