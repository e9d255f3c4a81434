"""Owners of the library's options, data sets, devices and models."""

import ctypes as c
import json
import os
import weakref
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._library import PerclError, call, create, free
from ._messages import reword, warn

Floats = NDArray[np.float32]
Path = str | os.PathLike[str]
Device = str | int | None


def pointer(array: ArrayLike, dtype: type = np.float32) -> c.c_void_p:
    """The result keeps the array, or its converted copy, alive."""
    return np.ascontiguousarray(array, dtype).ctypes.data_as(c.c_void_p)


def notices(kind: str, handle: object) -> list[str]:
    found: list[str] = []
    while notice := call(f"{kind}_notice", handle, len(found)):
        found.append(reword(notice.decode(errors="replace")))
    return found


class Handle:
    def __init__(self, kind: str, handle: c.c_void_p) -> None:
        self._as_parameter_ = handle
        # Not at exit, when a daemon thread may still be training.
        weakref.finalize(self, call, f"{kind}_free", handle).atexit = False


class Options(Handle):
    def __init__(self, values: Mapping[str, object]) -> None:
        """A value of None is left out, and a list gives the points of a sweep."""
        super().__init__("options", create("options_create"))
        for name, value in values.items():
            if isinstance(value, list):
                for point in value:
                    call("options_add", self, name.encode(), str(point).encode())
            elif value is not None:
                call("options_set", self, name.encode(), str(value).encode())


class Data(Handle):
    merged_from: int | None = None  # how many rows these stand for, if twins were merged

    @classmethod
    def from_array(cls, features: Any, model: "Model | None" = None) -> "Data":
        """From NumPy's array or SciPy's sparse one, for `model` if that exists yet."""
        if isinstance(features, np.ndarray) and features.dtype == np.float64:
            values = pointer(features, np.float64)
            return cls("data", create("data_from_array_f64", values, *features.shape, model))
        if isinstance(features, np.ndarray):
            return cls("data", create("data_from_array", pointer(features), *features.shape))
        rows = features.tocsr()
        if not rows.has_canonical_format:
            (rows := rows.copy()).sum_duplicates()
        arrays = (
            pointer(rows.indptr, np.uintp),
            pointer(rows.indices, np.uint32),
            pointer(rows.data),
        )
        return cls("data", create("data_from_sparse", *arrays, *rows.shape))

    @classmethod
    def from_file(cls, path: Path, model: "Model") -> "Data":
        return cls("data", create("data_read_for", os.fsencode(path), None, model)).warned()

    @property
    def rows(self) -> int:
        return int(call("data_about", self).contents.rows)

    def roles(self) -> list[tuple[str, str]]:
        """Each column's name, and what it was read as."""
        roles: list[tuple[str, str]] = []
        while column := call("data_column", self, len(roles)):
            roles.append((column.contents.name.decode(), column.contents.role.decode()))
        return roles

    def warned(self) -> "Data":
        for notice in notices("data", self):
            warn(notice)
        return self

    def set_names(self, features: Iterable[object], classes: Iterable[object]) -> None:
        """Either may be empty."""
        lists = ([str(name).encode() for name in names] for names in (features, classes))
        arrays = ((c.c_char_p * len(texts))(*texts) if texts else None for texts in lists)
        call("data_set_names", self, *arrays)


_idle_devices: dict[Device, list[c.c_void_p]] = {}
_opencl_process: int | None = None


@contextmanager
def borrow_device(name: Device) -> Iterator[c.c_void_p]:
    """Lends an open device to one thread. Devices stay open, with their compiled kernels."""
    global _opencl_process
    if name != "reference":
        _opencl_process = _opencl_process or os.getpid()
        if _opencl_process != os.getpid():
            raise PerclError(
                "this process was forked from one that had used OpenCL, which does not survive a "
                'fork; start workers with multiprocessing\'s "spawn" method, or with joblib'
            )
    idle = _idle_devices.setdefault(name, [])
    try:
        device = idle.pop()
    except IndexError:
        device = create("device_open", Options({"device": name}))
    try:
        yield device
    finally:
        idle.append(device)


class Serving:
    """The library's predictor. It borrows the model, which must outlive its use."""

    def __init__(self, model: "Model", device: Device) -> None:
        self._as_parameter_ = create("predictor_open", model, Options({"device": device}))
        weakref.finalize(self, call, "predictor_close", self._as_parameter_).atexit = False


class Model(Handle):
    _serving: Serving | None = None

    def __init__(self, handle: c.c_void_p) -> None:
        super().__init__("model", handle)
        self.info = call("model_about", self).contents
        self.widths: list[int] = self.info.widths[: self.info.layers + 1]

    @classmethod
    def from_bytes(cls, content: bytes) -> "Model":
        return cls(create("model_from_bytes", content, len(content)))

    def to_bytes(self) -> bytes:
        content, size = c.c_void_p(), c.c_size_t()
        call("model_to_bytes", self, c.byref(content), c.byref(size))
        try:
            return c.string_at(content, size.value)
        finally:
            free(content)

    def __reduce__(self) -> tuple[Any, ...]:
        return Model.from_bytes, (self.to_bytes(),)

    def names(self, kind: str, count: int) -> list[str]:
        """The names of the classes or of the features; none if they are unnamed."""
        names = (call(f"model_{kind}", self, index) for index in range(count))
        return [name.decode() for name in names if name is not None]

    @cached_property
    def columns(self) -> list[str]:
        """The names of a raw row's cells; none if they are unnamed."""
        return self.names("column", self.info.columns)

    @cached_property
    def roles(self) -> list[tuple[str, str]]:
        """The name and the role of each column of the training table."""
        content = self.to_bytes()
        header = json.loads(content[8 : 8 + int.from_bytes(content[:8], "little")])
        columns = json.loads(header["__metadata__"].get("preprocessing", "{}")).get("columns", ())
        return [(column["name"], column["role"]) for column in columns]

    @cached_property
    def table_width(self) -> int:
        """How many columns the training table had beside its targets, with those left out."""
        return sum(role != "target" for _, role in self.roles)

    def layer(self, index: int) -> tuple[Floats, Floats]:
        """Copies of the first member's weights [outputs, inputs] and biases."""
        inputs, outputs = self.widths[index : index + 2]
        weights = np.ctypeslib.as_array(call("model_weights", self, 0, index), (outputs, inputs))
        biases = np.ctypeslib.as_array(call("model_biases", self, 0, index), (outputs,))
        return weights.copy(), biases.copy()

    def update_layers(self, layers: list[tuple[NDArray[Any], NDArray[Any]]]) -> None:
        """Writes only the layers that differ, so threads can share an unchanged model."""
        current = [self.layer(index) for index in range(self.info.layers)]
        if [(w.shape, b.shape) for w, b in layers] != [(w.shape, b.shape) for w, b in current]:
            raise ValueError(f"the weights set do not fit layers of widths {self.widths}")
        for index, (new, old) in enumerate(zip(layers, current, strict=True)):
            if not all(map(np.array_equal, new, old)):
                call("model_set_layer", self, 0, index, *map(pointer, new))
                self._serving = None

    def predict(
        self, data: Data | None, device_name: Device, probabilities: bool
    ) -> NDArray[np.float64]:
        """None stands for no rows."""
        width = (probabilities and (self.info.classes or self.info.quantiles)) or self.info.targets
        if data is None:
            return np.empty((0, width))
        result = np.empty((data.rows, width), np.float64)
        memory = pointer(result, np.float64)
        outputs = (None, memory) if probabilities else (memory, None)
        if device_name is None:
            serving = self._serving = self._serving or Serving(self, None)
            call("predictor_predict_data", serving, data, *outputs)
            return result
        with borrow_device(device_name) as device:
            call("predict_f64", device, self, data, *outputs)
        return result
