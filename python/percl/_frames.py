"""Passes data frames and arrays to the library as tables, with their columns' types."""

import os
import sys
from collections.abc import Mapping
from contextlib import suppress
from numbers import Number
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import check_array

from ._arrow import Column, Stream, Table
from ._library import create
from ._objects import Data, Model, Options
from ._threads import interruptible


def _is_pandas(X: object) -> bool:
    return "pandas" in sys.modules and isinstance(X, sys.modules["pandas"].DataFrame)


def is_frame(X: object) -> bool:
    return _is_pandas(X) or hasattr(X, "__arrow_c_stream__")


def missing_in(values: NDArray[Any]) -> NDArray[np.bool_]:
    if "pandas" in sys.modules:
        return np.asarray(sys.modules["pandas"].isna(values))
    return np.asarray((values != values) | (values == np.array(None)))


def _distinct(values: NDArray[Any]) -> tuple[NDArray[Any], list[Any]]:
    """Codes, negative for a missing value, and the cells that they select."""
    if "pandas" in sys.modules:
        with suppress(TypeError):  # a cell has no hash
            codes, cells = sys.modules["pandas"].factorize(values)
            return codes, cells.tolist()
    present = ~missing_in(values)
    return np.where(present, np.cumsum(present) - 1, -1), values[present].tolist()


def column_of_array(values: NDArray[Any]) -> Column:
    if values.dtype.kind in "biufmM":
        return Column.of_values(values)
    codes, cells = _distinct(values.astype(object, copy=False))
    kinds = set(map(type, cells))
    if not kinds & {bool, complex} and all(issubclass(kind, Number) for kind in kinds):
        return Column.of_values(np.array([*cells, np.nan], np.float64)[codes])
    return Column.of_texts([c.decode() if type(c) is bytes else str(c) for c in cells], codes)


def _column_of_series(series: Any) -> Column:
    dtype = series.dtype
    if dtype.name == "category":
        codes = series.cat.codes.to_numpy()
        return Column.of_categories(codes, _column_of_series(dtype.categories.to_series()))
    if str(getattr(dtype, "storage", "")).startswith("pyarrow"):
        return Column.of_arrow(series.array.__arrow_array__().combine_chunks())
    if hasattr(dtype, "tz"):
        series = series.dt.tz_convert(None)
    elif hasattr(dtype, "numpy_dtype"):  # numbers or truth values with a mask
        return Column.of_values(series.to_numpy(dtype.numpy_dtype, na_value=0), series.isna())
    return column_of_array(np.asarray(series))


def table_of(X: Any) -> Table:
    """pandas is converted here, since its own way needs PyArrow and adds the index."""
    if _is_pandas(X):
        numbered = list(X.columns) == list(range(X.shape[1]))
        names = ["" if numbered else str(name) for name in X.columns]
        return Table.of_columns(names, [_column_of_series(series) for _, series in X.items()])
    if getattr(X, "ndim", None) == 1 and hasattr(X, "iloc"):
        raise ValueError("X is a Series; pass a frame, as X.iloc[[0]] or X[[name]] gives")
    if isinstance(X, str | os.PathLike):
        raise TypeError("X is a path; read it into a data frame first")
    if is_frame(X):
        return Table.of_arrow(X)
    if isinstance(X, list | tuple) and X and type(X[0]) is dict:
        raise TypeError("X is a list of dicts; make a data frame of it first")
    if isinstance(X, list | tuple):  # NumPy would turn the numbers beside a text into texts
        X = np.array(X, dtype=object)
    elif type(X) is dict or hasattr(X, "collect"):
        raise TypeError(f"X is a {type(X).__name__}; make a data frame of it first")
    X = check_array(X, dtype=None, order="F", ensure_all_finite=False, input_name="X")
    return Table.of_columns([""] * X.shape[1], [column_of_array(values) for values in X.T])


def read_tables(
    tables: list[Table], options: Mapping[str, object], like: Data | Model | None = None
) -> Data:
    """Reads them side by side: for training, or like training data, or for a model."""
    streams = (Stream * len(tables))(*(table.stream for table in tables))
    name = "" if like is None else "_like" if isinstance(like, Data) else "_for"
    arguments = [streams, len(tables), Options(options), *([like] if like else [])]
    return interruptible(
        lambda: Data("data", create(f"data_from_arrow{name}", *arguments))
    ).warned()
