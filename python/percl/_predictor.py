"""Serving a model file, with as little as possible between the caller and the library."""

import ctypes as c
import os
from collections.abc import Sized
from datetime import timedelta
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._labels import classes_of
from ._library import CLASSIFICATION, MULTILABEL, REGRESSION, call, create
from ._objects import Device, Model, Path, Serving

# Copying this few bytes is quicker than asking NumPy for their address.
_SMALL = 1 << 14


def _text(cell: object) -> bytes:
    """The library reads a text as each column needs it, so one form serves every kind of cell."""
    if isinstance(cell, bytes):
        return cell
    if isinstance(cell, timedelta):
        cell = cell.total_seconds()
    elif isinstance(cell, np.timedelta64):
        cell = cell / np.timedelta64(1, "s")
    text = "" if cell is None else str(cell)
    return b"" if text == "NaT" and not isinstance(cell, str) else text.encode()


def _holds_cells(value: object) -> bool:
    return not isinstance(value, str | bytes | float) and isinstance(value, Sized)


class Predictor:
    """Opens a model file once, and predicts raw rows in microseconds, from any number of threads.

    `rows` is an array or a list of rows in the order of `columns`, a list of dicts, a dict of
    columns or a data frame. One row may stand alone. A cell is a number, a text or a date; None,
    NaN and "" are missing. Unless a `device` is named, it needs no OpenCL driver and survives
    `fork`.
    """

    def __init__(self, path: Path, *, device: Device = None) -> None:
        self._open(Model(create("model_load", os.fsencode(path))), device)

    def _open(self, model: Model, device: Device) -> None:
        self._model, self._device = model, device
        self._handle = Serving(model, device)
        info = model.info
        self._task: int = info.task
        self._width: int = info.columns
        self._shape: tuple[int, ...] = (info.targets,) if info.targets > 1 else ()
        self.columns: list[str] = model.names("column", info.columns)
        self.quantiles: list[float] = info.quantile_levels[: info.quantiles]
        self.classes = classes_of(model) if info.task == CLASSIFICATION else None

    def __getstate__(self) -> tuple[Model, Device]:
        return self._model, self._device

    def __setstate__(self, state: tuple[Model, Device]) -> None:
        self._open(*state)

    def _in_order(self, row: Any) -> Any:
        if not hasattr(row, "keys"):
            if isinstance(row, str | bytes) or len(row) != self._width:
                raise ValueError(f"a row needs {self._width} cells, and {row!r:.80} has not")
            return row
        if not self.columns:
            raise ValueError("the model's columns have no names; give each row as a list")
        try:
            return [row[name] for name in self.columns]
        except KeyError as name:
            raise ValueError(f"a row lacks {name}; give None where it is missing") from None

    def _cells(self, rows: Any) -> tuple[int, object, object]:
        """The number of rows, and the library's numbers and texts."""
        if hasattr(rows, "columns"):
            return self._cells(self._rows_of(rows, rows.columns))
        if isinstance(rows, np.ndarray) and rows.dtype.kind in "fiu":
            if rows.ndim not in (1, 2) or rows.shape[-1] != self._width:
                raise ValueError(
                    f"the rows need {self._width} columns, but have shape {rows.shape}"
                )
            numbers = np.ascontiguousarray(rows, np.float64)
            memory = numbers.tobytes() if numbers.nbytes <= _SMALL else numbers.ctypes
            return numbers.size // self._width, memory, None
        if isinstance(rows, str | os.PathLike):
            raise ValueError("a Predictor takes rows, not a file; use percl.load for that")
        if hasattr(rows, "keys"):
            cells = dict(rows)
            by_column = _holds_cells(next(iter(cells.values()), None))
            rows = self._rows_of(cells, cells) if by_column else [cells]
        elif len(rows) and not _holds_cells(rows[0]):
            rows = [rows]
        texts = [_text(cell) for row in rows for cell in self._in_order(row)]
        return len(rows), None, (c.c_char_p * len(texts))(*texts)

    def _rows_of(self, frame: Any, columns: Any) -> Any:
        given = {str(name).strip(): name for name in columns}  # as training names them
        if lacking := [name for name in self.columns if name not in given]:
            raise ValueError(f"the rows lack the columns {lacking}")
        names = [given[name] for name in self.columns] or list(columns)
        return list(zip(*(frame[name] for name in names), strict=True))

    def _run(self, rows: Any, shape: tuple[int, ...], probabilities: bool) -> NDArray[Any]:
        count, numbers, texts = self._cells(rows)
        result = np.empty((count, *shape), np.float64)
        if count:
            memory = c.byref(c.c_char.from_buffer(result.data))
            outputs = (None, memory) if probabilities else (memory, None)
            call("predictor_predict", self._handle, numbers, texts, count, *outputs)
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
