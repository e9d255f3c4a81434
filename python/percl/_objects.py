"""Python objects that own the library's options, data sets, devices and models.

Pickles name the module of each class that they hold, so `Model` must stay in this one.
"""

import ctypes as c
import json
import os
import sys
import weakref
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cached_property
from threading import RLock
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._library import MULTILABEL, PerclError, call, create, listed, warn, with_parameters

Floats = NDArray[np.float32]
Path = str | os.PathLike[str]
Device = str | int | None


def pointer(array: ArrayLike, dtype: type = np.float32) -> c.c_void_p:
    """The result keeps the array, or its converted copy, alive."""
    return np.ascontiguousarray(array, dtype).ctypes.data_as(c.c_void_p)


def notices(kind: str, handle: object) -> list[str]:
    return [with_parameters(notice) for notice in listed(f"{kind}_notice", handle)]


class Handle:
    """Owns one of the library's handles, and can be passed to `call` in its place."""

    _release: str  # the library's function that frees it

    def __init__(self, handle: c.c_void_p) -> None:
        self._as_parameter_ = handle
        # Not at exit, when a daemon thread may still be training.
        weakref.finalize(self, call, self._release, handle).atexit = False


class Options(Handle):
    _release = "options_free"

    def __init__(self, values: Mapping[str, object]) -> None:
        """A value of None is left out, and a list gives the points of a sweep."""
        super().__init__(create("options_create"))
        for name, value in values.items():
            if isinstance(value, list):
                for point in value:
                    call("options_add", self, name.encode(), str(point).encode())
            elif value is not None:
                text = str(value).lower() if isinstance(value, bool | np.bool_) else str(value)
                call("options_set", self, name.encode(), text.encode())


class Data(Handle):
    _release = "data_free"

    @classmethod
    def from_array(cls, features: Any, model: "Model | None" = None) -> "Data":
        """From NumPy's array or SciPy's sparse one, for `model` if that exists yet."""
        if isinstance(features, np.ndarray) and features.dtype == np.float64:
            values = pointer(features, np.float64)
            return cls(create("data_from_array_f64", values, *features.shape, model))
        if isinstance(features, np.ndarray):
            return cls(create("data_from_array", pointer(features), *features.shape))
        rows = features.tocsr()
        if not rows.has_canonical_format:
            (rows := rows.copy()).sum_duplicates()
        arrays = (
            pointer(rows.indptr, np.uintp),
            pointer(rows.indices, np.uint32),
            pointer(rows.data),
        )
        return cls(create("data_from_sparse", *arrays, *rows.shape))

    @property
    def rows(self) -> int:
        return int(call("data_about", self).contents.rows)

    @property
    def roles(self) -> list[tuple[str, str]]:
        """Each column's name, and what it was read as."""
        columns = (column.contents for column in listed("data_column", self))
        return [(column.name.decode(), column.role.decode()) for column in columns]

    def warned(self) -> "Data":
        """Issues a warning for each notice that reading gave, and returns the same data."""
        for notice in notices("data", self):
            warn(notice)
        return self

    def set_names(self, features: Iterable[object], classes: Iterable[object]) -> None:
        """Names the features and the classes. Either list may be empty."""
        lists = ([str(name).encode() for name in names] for names in (features, classes))
        arrays = ((c.c_char_p * len(texts))(*texts) if texts else None for texts in lists)
        call("data_set_names", self, *arrays)


class OpenDevice:
    """A device that stays open, with its compiled kernels. One thread uses it at a time."""

    def __init__(self, options: Mapping[str, object]) -> None:
        self._as_parameter_ = create("device_open", Options(options))
        self._lock, self._process = RLock(), os.getpid()

    @contextmanager
    def held(self) -> Iterator[None]:
        if os.getpid() != self._process:
            raise PerclError('OpenCL does not survive fork; start processes with "spawn"')
        with self._lock:
            yield


_idle_devices: dict[Device, list[OpenDevice]] = {}
# OpenCL does not survive a fork. A child opens its own device, and the library refuses if it must.
if sys.platform != "win32":
    os.register_at_fork(after_in_child=_idle_devices.clear)


@contextmanager
def borrow_device(name: Device) -> Iterator[OpenDevice]:
    """Lends an open device that no other thread has borrowed."""
    idle = _idle_devices.setdefault(name, [])
    try:
        device = idle.pop()
    except IndexError:
        device = OpenDevice({"device": name})
    try:
        with device.held():
            yield device
    finally:
        idle.append(device)


class Serving(Handle):
    """The library's predictor. It borrows the model, which must outlive its use."""

    _release = "predictor_close"

    def __init__(self, model: "Model", device: Device) -> None:
        super().__init__(create("predictor_open", model, Options({"device": device})))


def _guess_labels(names: NDArray[Any]) -> NDArray[Any]:
    """Text becomes truth values or numbers only if that loses nothing."""
    if sorted(names) in (["False", "True"], ["false", "true"], ["FALSE", "TRUE"]):
        return np.asarray(np.char.lower(names) == "true")
    for kind in (np.int64, np.float64):
        with suppress(ValueError, OverflowError):
            if np.array_equal(names.astype(kind).astype(str), names):
                return names.astype(kind)
    return names


class Model(Handle):
    _release = "model_free"
    _serving: Serving | None = None

    def __init__(self, handle: c.c_void_p) -> None:
        super().__init__(handle)
        self.info = call("model_about", self).contents
        self.widths: list[int] = self.info.widths[: self.info.layers + 1]

    @classmethod
    def from_file(cls, path: Path) -> "Model":
        return cls(create("model_load", os.fsencode(path)))

    @classmethod
    def from_bytes(cls, content: bytes) -> "Model":
        return cls(create("model_from_bytes", content, len(content)))

    def to_bytes(self) -> bytes:
        content, size = c.c_void_p(), c.c_size_t()
        call("model_to_bytes", self, c.byref(content), c.byref(size))
        try:
            return c.string_at(content, size.value)
        finally:
            call("free", content)

    def __reduce__(self) -> tuple[Any, ...]:
        return Model.from_bytes, (self.to_bytes(),)

    def names(self, kind: str, count: int) -> list[str]:
        """The names of the classes or of the features; none if they are unnamed."""
        names = (call(f"model_{kind}", self, index) for index in range(count))
        return [name.decode() for name in names if name is not None]

    def classes(self) -> NDArray[Any]:
        """The labels with the type that they had in training, although a file keeps only text."""
        if self.info.task == MULTILABEL:
            return np.arange(self.info.targets)
        names = np.array(self.names("class", self.info.classes))
        kind = self.info.label_type.decode()
        if kind == "bool":
            return np.asarray(names == "True")
        # Another language's program may have noted a type that NumPy does not know.
        with suppress(TypeError, ValueError, OverflowError, SyntaxError):
            if kind and np.dtype(kind).kind in "iufmM":
                return names.astype(kind)
        return names if kind == "str" else _guess_labels(names)

    def note_label_type(self, classes: NDArray[Any]) -> None:
        """Notes the type only where the text would not tell it, so that most files are just as the
        command writes them."""
        if self.info.task == MULTILABEL:
            return
        labels = np.array(classes.tolist()) if classes.dtype == object else classes
        guessed = _guess_labels(np.array(self.names("class", self.info.classes))).dtype
        kind = labels.dtype.name if labels.dtype.kind in "biufM" else "str"
        plain = kind == ("str" if guessed.kind == "U" else guessed.name)
        call("model_set_label_type", self, b"" if plain else kind.encode())

    @cached_property
    def columns(self) -> list[str]:
        """The names of a raw row's cells; none if they are unnamed."""
        return self.names("column", self.info.columns)

    def _preprocessing(self) -> Any:
        content = self.to_bytes()
        header = json.loads(content[8 : 8 + int.from_bytes(content[:8], "little")])
        return json.loads(header["__metadata__"].get("preprocessing", "{}"))

    @cached_property
    def from_table(self) -> bool:
        """Whether its rows were read as a table, from a file or in memory, and not as an array."""
        preprocessing = self._preprocessing()
        return "columns" in preprocessing and not preprocessing.get("from_arrays")

    @cached_property
    def roles(self) -> list[tuple[str, str]]:
        """The name and the role of each column of the training table."""
        columns = self._preprocessing().get("columns", ())
        return [(column["name"], column["role"]) for column in columns]

    @cached_property
    def x_roles(self) -> dict[str, str]:
        """The same without the targets, so for the columns of X, also those that were left out."""
        return {name: role for name, role in self.roles if role != "target"}

    @property
    def table_width(self) -> int:
        """How many columns X had."""
        return len(self.x_roles) or int(self.info.features)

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
        """Predicts on the named device, or else on the host. `data` is None for no rows."""
        width = (probabilities and (self.info.classes or self.info.quantiles)) or self.info.targets
        if data is None:
            return np.empty((0, width))
        result = np.empty((data.rows, width), np.float64)
        memory = pointer(result, np.float64)
        outputs = (None, memory) if probabilities else (memory, None)
        self._run("predictor_predict_data", "predict_f64", device_name, data, *outputs)
        return result

    def embed(self, data: Data | None, device_name: Device, layer: int) -> Floats:
        """The same for the outputs of a hidden layer, counted from 1."""
        result = np.empty((data.rows if data else 0, self.widths[layer]), np.float32)
        if data:
            self._run("predictor_embed", "embed", device_name, data, layer, pointer(result))
        return result

    def contributions(self, data: Data | None, device_name: Device) -> NDArray[np.float64]:
        """[rows, outputs, the columns of X and the base value]. A column left out has 0."""
        outputs = self.info.classes if self.info.classes > 2 else self.info.targets
        found = np.empty((data.rows if data else 0, outputs, self.info.columns + 1), np.float64)
        if data:
            serving = Serving(self, device_name)
            call("predictor_contributions", serving, data, pointer(found, np.float64))
        used = [role not in ("ignored", "weight") for role in self.x_roles.values()]
        result = np.zeros((*found.shape[:2], len(used) + 1))
        result[:, :, [*used, True]] = found
        return result

    def _run(self, on_host: str, on_device: str, device_name: Device, *arguments: object) -> None:
        if device_name is None:
            serving = self._serving = self._serving or Serving(self, None)
            call(on_host, serving, *arguments)
        else:
            with borrow_device(device_name) as device:
                call(on_device, device, self, *arguments)
