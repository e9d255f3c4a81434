"""Checks and converts the `y` of the Tabular estimators, which may hold objects of any kind."""

from datetime import timedelta
from numbers import Number
from typing import Any

import numpy as np

from ._base import Array, dense
from ._frames import missing_in, unmasked


def complete(values: Any, name: str) -> Array:
    if isinstance(values, str):
        raise ValueError(f"{name} takes a column's values, not its name; give X.pop({values!r})")
    values = dense(unmasked(values))
    if values.ndim == 0:
        raise ValueError(f"fit requires {name} to be passed, but the target {name} is {values}")
    if not values.size:
        raise ValueError(f"{name} is empty")
    if len(rows := np.nonzero(missing_in(values))[0]):
        raise ValueError(f"{name} is NaN or None at position {rows[0]}; drop or fill in such rows")
    return np.asarray(values)


def typed(y: Array) -> Array:
    """Numbers and truth values that are held as objects get their own type."""
    return np.array(y.tolist()) if y.dtype == object and not isinstance(y.flat[0], str) else y


def holds_objects(y: Array) -> bool:
    """Whether the labels are of a kind that scikit-learn does not know, such as bands or dates."""
    return y.dtype == object and not isinstance(y.flat[0], str | Number)


def distinct_labels(y: Array) -> tuple[Array, Array]:
    """The labels in order, and each row's index among them."""
    try:
        return np.unique(y, return_inverse=True)
    except TypeError:  # they have no order, as the members of an Enum
        _, firsts, codes = np.unique(y.astype(str), return_index=True, return_inverse=True)
        return y[firsts], codes


def in_seconds(y: Array) -> Array:
    """Converts time spans and dates, whose unit differs from one array to the next."""
    if y.dtype == object and isinstance(y.flat[0], timedelta):
        y = y.astype("m8[us]")
    return y.astype(f"{y.dtype.kind}8[us]").view(np.int64) / 1e6 if y.dtype.kind in "mM" else y


def text_of_label(label: object) -> str:
    """A model keeps its classes as these texts."""
    return str(label).strip()
