"""Serving a model file, with as little as possible between the caller and the library."""

import ctypes as c
import os
from collections.abc import Sized
from math import nan
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._frames import (
    has_long_codes,
    is_frame,
    is_sparse,
    read_for,
    table_of_columns,
    unmasked,
    value_of,
)
from ._library import CLASSIFICATION, MULTILABEL, REGRESSION, call, warn
from ._objects import Device, Model, Path, Serving

# Copying this few bytes is quicker than asking NumPy for their address.
_SMALL = 1 << 14

# What the library takes as raw rows: their numbers, their texts, and how many they are.
RawRows = tuple[object, object, int]


def _holds_cells(value: object) -> bool:
    return not isinstance(value, str | bytes | float) and isinstance(value, Sized)


class Predictor:
    """Opens a model file once, and predicts raw rows in microseconds, from any number of threads.

    `rows` is an array or a list of rows in the order of `columns`, a list of dicts, a dict of
    columns, or any table that the estimators' `fit` takes. One row may stand alone. A cell is a
    number, a text or a date; None, NaN and "" are missing. Unless a `device` is named, it needs no
    OpenCL driver and survives `fork`.
    """

    def __init__(self, path: Path, *, device: Device = None) -> None:
        self._open(Model.from_file(path), device)

    def _open(self, model: Model, device: Device) -> None:
        self._model, self._device = model, device
        self._handle = Serving(model, device)
        info = model.info
        self._task: int = info.task
        self._width: int = info.columns
        self._shape: tuple[int, ...] = (info.targets,) if info.targets > 1 else ()
        self._has_categories = any(role == "category" for _, role in model.roles)
        self.columns: list[str] = list(model.columns)
        self.quantiles: list[float] = info.quantile_levels[: info.quantiles]
        self.classes = model.classes() if info.task == CLASSIFICATION else None

    def __getstate__(self) -> tuple[Model, Device]:
        return self._model, self._device

    def __setstate__(self, state: tuple[Model, Device]) -> None:
        self._open(*state)

    def _in_order(self, row: Any) -> Any:
        """A row's cells in the order of `columns`."""
        dtype = getattr(row, "dtype", None)
        fields = getattr(row, "_fields", None) or getattr(dtype, "names", None)
        if fields and self.columns and set(self.columns) <= set(fields):  # a named tuple or record
            row = dict(zip(fields, row, strict=True))
        if not hasattr(row, "keys"):
            if isinstance(row, str | bytes) or len(row) != self._width:
                raise ValueError(f"a row needs {self._width} cells, and {row!r:.80} has not")
            return row
        if not self.columns:
            raise ValueError("the model's columns have no names; give each row as a list")
        try:
            return [row[name] for name in self.columns]
        except KeyError:
            cells = {str(name).strip(): cell for name, cell in dict(row).items()}  # as in training
        if lacking := [name for name in self.columns if name not in cells]:
            raise ValueError(f"a row lacks {lacking[0]!r}; give None where it is missing")
        return [cells[name] for name in self.columns]

    def _raw_numbers(self, rows: NDArray[Any]) -> RawRows:
        if rows.ndim not in (1, 2) or rows.shape[-1] != self._width:
            raise ValueError(f"the rows need {self._width} columns, but have shape {rows.shape}")
        numbers = np.ascontiguousarray(rows, np.float64)
        memory = numbers.tobytes() if numbers.nbytes <= _SMALL else numbers.ctypes
        return memory, None, numbers.size // self._width

    def _raw_cells(self, rows: Any) -> RawRows:
        values = [value_of(cell) for row in rows for cell in self._in_order(row)]
        texts = [value.encode() if isinstance(value, str) else None for value in values]
        numbers = [nan if isinstance(value, str) else value for value in values]
        count = len(values)
        return (c.c_double * count)(*numbers), (c.c_char_p * count)(*texts), len(rows)

    def _has_table_width(self, width: int) -> bool:
        """Whether a row also has the columns that training left out."""
        return self._width != width == self._model.table_width

    def _raw_or_table(self, rows: Any) -> tuple[RawRows | None, Any]:
        """Single rows go to the library as they are, which is quickest. A table goes the way that
        it would in training. Both ways read a cell alike."""
        if isinstance(rows, np.ma.MaskedArray):
            rows = unmasked(rows)
        if isinstance(rows, np.ndarray) and rows.dtype.kind in "fiu" and rows.ndim > 0:
            if self._has_table_width(rows.shape[-1]) or has_long_codes(rows):
                return None, np.atleast_2d(np.asarray(rows))
            return self._raw_numbers(rows), None
        if isinstance(rows, str | os.PathLike):
            raise ValueError("a Predictor takes rows, not a file; use percl.load for that")
        is_table = type(rows) not in (dict, list) and (is_frame(rows) or is_sparse(rows))
        if is_table and getattr(rows, "ndim", None) != 1:  # a Series is one row
            return None, rows
        if hasattr(rows, "keys"):
            cells = dict(rows)
            if _holds_cells(next(iter(cells.values()), None)):
                return None, table_of_columns(cells, self.columns)
            return self._raw_cells([cells]), None
        if len(rows) and not _holds_cells(rows[0]):
            rows = [rows]
        plain = len(rows) and type(rows[0]) in (list, tuple, np.ndarray)
        if plain and self._has_table_width(len(rows[0])):
            return None, rows
        return self._raw_cells(rows), None

    def _warn_of_unseen(self, raw: RawRows) -> None:
        counts = (c.c_size_t * self._width)()
        if not call("predictor_count_unseen", self._handle, *raw, counts):
            return
        for index, count in enumerate(counts):
            name = self.columns[index] if self.columns else f"column {index + 1}"
            if count:
                warn(f'"{name}" has a value that was rare or absent in training')

    def _run(self, rows: Any, shape: tuple[int, ...], probabilities: bool) -> NDArray[Any]:
        raw, table = self._raw_or_table(rows)
        data = None if raw else read_for(self._model, table, "the model")
        count = raw[2] if raw else data.rows if data else 0
        result = np.empty((count, *shape), np.float64)
        if not count:
            return result
        memory = c.byref(c.c_char.from_buffer(result.data))
        outputs = (None, memory) if probabilities else (memory, None)
        if not raw:
            call("predictor_predict_data", self._handle, data, *outputs)
            return result
        call("predictor_predict", self._handle, *raw, *outputs)
        if self._has_categories:
            self._warn_of_unseen(raw)
        return result

    def predict(self, rows: Any) -> NDArray[Any]:
        """A class or a value for each row; with several targets, a column for each."""
        result = self._run(rows, self._shape, False)
        if self.classes is not None:
            return self.classes[result.astype(np.intp)]
        return result.astype(np.intp) if self._task == MULTILABEL else result

    def predict_proba(self, rows: Any) -> NDArray[Any]:
        """A column for each of `classes`, or for each label of a multi-label model."""
        if self._task == REGRESSION:
            raise ValueError("a regression model has no probabilities; use predict")
        return self._run(rows, (self._model.info.classes or self._model.info.targets,), True)

    def predict_quantiles(self, rows: Any) -> NDArray[Any]:
        """A column for each of `quantiles`."""
        if not self.quantiles:
            raise ValueError("the model has no quantiles; train one with --quantiles")
        return self._run(rows, (len(self.quantiles),), True)
