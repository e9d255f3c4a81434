"""Passes Python's data to the library: single cells, columns, whole tables, and targets."""

import os
import sys
from collections.abc import Collection, Mapping
from contextlib import closing, suppress
from dataclasses import dataclass
from datetime import timedelta
from decimal import Decimal
from math import nan
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._arrow import Column, Stream, Table
from ._library import MULTILABEL, REGRESSION, call, create, interruptible
from ._objects import Data, Model, Options, pointer

# From this size on, neighbouring whole numbers can round to the same float.
LONG = 2**53


def value_of(cell: object) -> float | str:
    """What a Python object means as a cell: a number, NaN if it is missing, or a text that the
    library reads as it reads a cell of a file.

    A whole number is a text too: that keeps all its digits, and lets 20240301 be a date.
    """
    if isinstance(cell, str):
        return cell
    if isinstance(cell, float):
        return str(int(cell)) if cell.is_integer() and abs(cell) < LONG else cell
    if cell is None:
        return nan
    if isinstance(cell, bytes):
        return cell.decode()
    if isinstance(cell, timedelta | np.timedelta64):
        return float(np.timedelta64(cell, "us") / np.timedelta64(1, "s"))
    if isinstance(cell, bool):
        return str(cell)
    if isinstance(cell, Integral):
        return str(int(cell))
    if isinstance(cell, Decimal) and cell.is_finite() and cell == cell.to_integral_value():
        return str(int(cell))
    if isinstance(cell, Real | Decimal):
        return value_of(float(cell))
    if hasattr(cell, "as_py"):  # one of PyArrow's scalars
        return value_of(cell.as_py())
    text = str(cell)
    return nan if text in ("NaT", "<NA>") else text


def text_of(cell: object) -> str:
    """A cell of a column that mixes numbers and texts. 1.234 is written as 1.2340, since its point
    could otherwise be read as a thousands separator."""
    value = value_of(cell)
    if isinstance(value, str):
        return value
    text = repr(float(value))
    return "" if value != value else f"{text}0" if text[-4:-3] == "." and "e" not in text else text


def _is_pandas(X: object) -> bool:
    return "pandas" in sys.modules and isinstance(X, sys.modules["pandas"].DataFrame)


def is_sparse(X: object) -> bool:
    return "scipy.sparse" in sys.modules and bool(sys.modules["scipy.sparse"].issparse(X))


def _checked(X: Any, **rules: object) -> Any:
    from sklearn.utils import check_array  # which is slow to import, and single rows do not need

    return check_array(X, input_name="X", **rules)


def is_frame(X: object) -> bool:
    return _is_pandas(X) or hasattr(X, "__arrow_c_stream__")


def check_same_order(X: Any, **others: Any) -> None:
    """pandas pairs rows by their index, and percl by their position. Where the two disagree, either
    could be meant."""
    for name, values in others.items():
        if not (_is_pandas(X) and hasattr(values, "iloc")) or X.index.equals(values.index):
            continue
        if len(X) == len(values) and X.index.isin(values.index).all():
            raise ValueError(
                f"{name} has the index of X in another order; pair the rows by index with "
                f"{name}.loc[X.index], or by position with {name}.to_numpy()"
            )


def has_long_codes(values: NDArray[Any]) -> bool:
    """Whether float64 would lose the last digits of an integer."""
    kind = values.dtype.kind
    return kind in "iu" and values.size > 0 and max(int(values.max()), -int(values.min())) >= LONG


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


def unmasked(values: Any) -> Any:
    """Other libraries read the values under the mask of a masked array."""
    if not np.ma.is_masked(values):
        return values
    return np.where(
        np.ma.getmaskarray(values), np.array(None), np.ma.getdata(values).astype(object)
    )


def column_of_array(values: NDArray[Any]) -> Column:
    if values.dtype.kind in "biufmM":
        return Column.of_values(values)
    codes, cells = _distinct(values.astype(object, copy=False))
    kinds = set(map(type, cells))
    if kinds == {str}:
        return Column.of_texts(cells, codes)
    if kinds and all(issubclass(kind, timedelta | np.timedelta64) for kind in kinds):
        return Column.of_values(np.array([*cells, "NaT"], "m8[us]")[codes])
    if bool not in kinds and all(issubclass(kind, Real | Decimal) for kind in kinds):
        meant = [value_of(cell) for cell in cells]
        numbers = np.array([*meant, np.nan], np.float64)
        if not any(isinstance(meant[index], str) for index in np.flatnonzero(abs(numbers) >= LONG)):
            return Column.of_values(numbers[codes])
        with suppress(ValueError, OverflowError):  # a fraction, or more digits than int64 has
            integers = np.array([*(int(str(value)) for value in meant), 0], np.int64)
            return Column.of_values(integers[codes], codes < 0)
    return Column.of_texts(list(map(text_of, cells)), codes)


def _column_of_series(series: Any) -> Column:
    dtype = series.dtype
    if dtype.name == "category":
        codes = series.cat.codes.to_numpy()
        return Column.of_categories(codes, _column_of_series(dtype.categories.to_series()))
    if str(getattr(dtype, "storage", "")).startswith("pyarrow"):
        return Column.of_arrow(series.array.__arrow_array__().combine_chunks())
    if hasattr(dtype, "tz"):
        return Column.of_values(np.asarray(series.dt.tz_convert(None)), zone="UTC")
    if hasattr(dtype, "numpy_dtype"):  # numbers or truth values with a mask
        return Column.of_values(series.to_numpy(dtype.numpy_dtype, na_value=0), series.isna())
    return column_of_array(np.asarray(series))


def _names_of(labels: list[Any], known: Collection[str]) -> list[str]:
    """The labels 0, 1, 2 are no names, unless a model knows its columns by them."""
    names = list(map(str, labels))
    numbered = labels == list(range(len(labels))) and not (known and set(known) <= set(names))
    return [""] * len(labels) if numbered else names


def table_of_columns(columns: Mapping[Any, Any], known: Collection[str]) -> Table:
    def column_of(values: Any) -> Column:
        if hasattr(values, "iloc"):
            return _column_of_series(values)
        values = values.values() if isinstance(values, Mapping) else values
        typed = isinstance(values, np.ndarray)
        cells = unmasked(values) if typed else np.fromiter(values, object, len(values))
        if cells.ndim != 1:
            raise ValueError(f"a column has the shape {cells.shape}; give it one cell a row")
        return column_of_array(cells)

    indexes = [list(values.keys()) for values in columns.values() if hasattr(values, "keys")]
    if any(index != indexes[0] for index in indexes):
        raise ValueError("the columns' indexes differ; make a data frame of them first")
    names = _names_of(list(columns), known)
    return Table.of_columns(names, list(map(column_of, columns.values())))


def table_of(X: Any, known: Collection[str] = ()) -> Table:
    """pandas is converted here, since its own way needs PyArrow and adds the index. `known` has the
    names of the columns that were trained on."""
    if _is_pandas(X):
        names = _names_of(list(X.columns), known)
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
    X = _checked(unmasked(X), dtype=None, order="F", ensure_all_finite=False)
    return Table.of_columns([""] * X.shape[1], [column_of_array(values) for values in X.T])


def read_tables(
    tables: list[Table], options: Mapping[str, object], purpose: str, known: Data | Model | None
) -> Data:
    """Reads the tables side by side, as one. `purpose` ends the name of the library's function:
    "more" to train, from the model `known` if there is one; "like" to test beside the training data
    `known`; and "for" to predict with the model `known`."""
    streams = (Stream * len(tables))(*(table.stream() for table in tables))
    arguments = streams, len(tables), Options(options), known
    return interruptible(lambda: Data(create(f"data_from_arrow_{purpose}", *arguments))).warned()


def sparse_data(X: Any) -> Data:
    return Data.from_array(_checked(X, accept_sparse="csr", ensure_all_finite="allow-nan"))


def check_width(width: int, allowed: list[int], reader: str) -> None:
    """Raises scikit-learn's error, which names the first allowed width."""
    if width not in allowed:
        raise ValueError(
            f"X has {width} features, but {reader} is expecting {allowed[0]} features as input"
        )


def hide_targets(model: Model, table: Table) -> None:
    """Renames the columns that were a target or a weight in training, so that they are not read."""
    if model.columns:
        unused = {name.lower() for name, role in model.roles if role in ("target", "weight")}
        unused -= {name.lower() for name in model.columns}
        for index, name in enumerate(table.names):
            table.names[index] += " (not read)" if name.strip().lower() in unused else ""


def read_for(model: Model, X: Any, reader: str) -> Data | None:
    """The rows to predict, from a file or from any table that training takes. None if there are
    none. `reader` names the caller in a message."""
    if isinstance(X, str | os.PathLike):
        return Data(create("data_read_for", os.fsencode(X), None, model)).warned()
    if is_sparse(X):
        return sparse_data(X)
    with closing(X if isinstance(X, Table) else table_of(X, model.columns)) as table:
        if not any(table.names):
            widths = [model.table_width, model.info.features, model.info.columns]
            check_width(len(table.names), widths, reader)
        hide_targets(model, table)
        return read_tables([table], {}, "for", model) if table.rows else None


@dataclass
class Targets:
    """What the rows are to predict, in the forms that the library takes."""

    task: str
    values: NDArray[Any]  # [rows, targets], or each row's index in `classes`
    classes: list[str]

    def columns(self) -> list[Column]:
        if not self.classes:
            return [Column.of_values(values) for values in self.values.T]
        words = Column.of_texts(self.classes, np.arange(len(self.classes)))
        return [Column.of_categories(self.values, words)]

    def add_to(self, data: Data) -> Data:
        if len(self.values) != data.rows:
            raise ValueError(f"y has {len(self.values)} rows, but X has {data.rows}")
        if self.classes:
            call("data_set_labels", data, pointer(self.values, np.int32), len(self.classes))
            data.set_names((), self.classes)
        else:
            task = REGRESSION if self.task == "regression" else MULTILABEL
            values = pointer(self.values, np.float64)
            call("data_set_targets_f64", data, task, values, self.values.shape[1])
        return data
