"""The library's stepper on NumPy arrays, for any number of rows."""

import ctypes as c
import os
import weakref
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from ._library import SecondOrder, call, create, naming
from ._objects import Floats, Model, OpenDevice, Options

BATCH = 4096  # the most rows of one call, unless the option says otherwise


@cache
def option_groups() -> dict[str, str]:
    """The group of each of the library's options."""
    groups: dict[str, str] = {}
    while option := call("option_at", len(groups)):
        groups[option.contents.name.decode()] = option.contents.group.decode()
    return groups


# Messages name each option as a keyword, such as grid_size.
KEYWORDS = {name: name.replace("-", "_") for name in option_groups()}


class SharedDevice(OpenDevice):
    """An open device, whose steppers share its compiled kernels."""

    @contextmanager
    def held(self) -> Iterator[None]:
        with super().held(), naming(KEYWORDS):
            yield

    def close_stepper(self, stepper: c.c_void_p) -> None:
        if os.getpid() == self._process:
            with self._lock:
                call("stepper_close", stepper)


@cache
def shared_device(process: int, options: frozenset[tuple[str, object]]) -> SharedDevice:
    """`process` keeps a forked child from finding its parent's device."""
    return SharedDevice(dict(options))


class Slot(NamedTuple):
    """A tensor's place among the parameters."""

    name: str
    shape: tuple[int, ...]
    start: int
    stop: int


def _address(array: Floats | None) -> int | None:
    return None if array is None else array.ctypes.data


class Stepper:
    """One network on a device: a copy of a model, or a new one with these (inputs, outputs).

    Every array is contiguous float32. Call the methods inside `held()`.
    """

    def __init__(self, origin: Model | tuple[int, int], options: Mapping[str, Any]) -> None:
        self._origin, self.options = origin, {"batch": BATCH, **options}
        groups = option_groups()
        of_device = frozenset(item for item in options.items() if groups[item[0]] == "device")
        with naming(KEYWORDS):
            device = shared_device(os.getpid(), of_device)
        self.held = device.held
        with self.held():
            settings = Options(self.options)
            if isinstance(origin, Model):
                self._handle = create("stepper_open", device, origin, settings)
                self.inputs, self.outputs = int(origin.info.features), origin.widths[-1]
            else:
                self._handle = create("stepper_create", device, *origin, settings)
                self.inputs, self.outputs = origin
        weakref.finalize(self, device.close_stepper, self._handle).atexit = False
        self.slots = self._list_slots(origin.info.members if isinstance(origin, Model) else 1)
        self._batch = int(self.options["batch"])
        self._sent: bytearray | None = None  # the parameters that the device has, if that is known

    def _list_slots(self, members: int) -> list[Slot]:
        slots: list[Slot] = []
        while found := call("stepper_tensor", self._handle, len(slots)):
            tensor = found.contents
            shape, stop = tuple(tensor.shape[: tensor.rank]), tensor.offset + tensor.count
            slots.append(Slot(tensor.name.decode(), shape, tensor.offset, stop))
        size = slots[-1].stop
        return slots + [
            Slot(f"members.{member}.{name}", shape, start + member * size, stop + member * size)
            for member in range(1, members)
            for name, shape, start, stop in slots
        ]

    def __reduce__(self) -> tuple[Any, ...]:
        """Only a stepper that has an optimiser owns its weights, so only that one stores them."""
        if "optimizer" not in self.options:
            return Stepper, (self._origin, self.options)
        groups = option_groups()
        options = {name: value for name, value in self.options.items() if groups[name] != "network"}
        with self.held():
            return Stepper, (self.model(), options)

    def _read(self, function: str) -> list[Floats]:
        flat = np.empty(self.slots[-1].stop, np.float32)
        call(function, self._handle, _address(flat))
        return [flat[slot.start : slot.stop].reshape(slot.shape) for slot in self.slots]

    def parameters(self) -> list[Floats]:
        return self._read("stepper_get_parameters")

    def take_gradient(self) -> list[Floats]:
        return self._read("stepper_take_gradient")

    def clear_gradient(self) -> None:
        call("stepper_take_gradient", self._handle, None)

    def set_parameters(self, tensors: Sequence[Floats]) -> None:
        """Sends them unless the device has them already. Only comparing the values can tell that,
        since memory can be written without PyTorch's knowledge. `startswith` is a plain memcmp."""
        sent, self._sent = self._sent, None
        pairs = list(zip(self.slots, tensors, strict=True))
        if not (sent and all(sent.startswith(new.data, 4 * slot.start) for slot, new in pairs)):
            sent = sent or bytearray(4 * self.slots[-1].stop)
            flat = np.frombuffer(sent, np.float32)
            for slot, new in pairs:
                flat[slot.start : slot.stop] = new.ravel()
            call("stepper_set_parameters", self._handle, _address(flat))
        self._sent = sent

    def update(self, rate_factor: float) -> None:
        self._sent = None
        call("stepper_update", self._handle, rate_factor)

    def model(self) -> Model:
        return Model(create("stepper_model", self._handle))

    def _chunks(self, x: Floats, *others: Floats | None) -> Iterator[tuple[int | None, ...]]:
        """For each batch of rows: their address, their number, and their address in `others`."""
        for start in range(0, len(x), self._batch):
            rows = x[start : start + self._batch]
            rest = (None if array is None else array[start:] for array in others)
            yield _address(rows), len(rows), *map(_address, rest)

    def forward(self, x: Floats) -> Floats:
        y = np.empty((len(x), self.outputs), np.float32)
        for chunk in self._chunks(x, y):
            call("stepper_forward", self._handle, *chunk)
        return y

    def backward(self, x: Floats, dy: Floats, to_inputs: bool, to_weights: bool) -> Floats | None:
        """Gives the inputs' gradient, adds to the weights' gradient, or does both."""
        dx = np.empty_like(x) if to_inputs else None
        for chunk in self._chunks(x, dy, dx):
            call(
                "stepper_backward" if to_weights else "stepper_input_gradient", self._handle, *chunk
            )
        return dx

    def second_backward(
        self, x: Floats, dy: Floats, by_dx: Floats | None, by_dw: Floats | None, to_weights: bool
    ) -> tuple[Floats, Floats]:
        """From a loss's derivatives by the two gradients of `backward`, gives those by x and dy."""
        by_x, by_dy = np.empty_like(x), np.empty_like(dy)
        for *chunk, given, to_x, to_dy in self._chunks(x, dy, by_dx, by_x, by_dy):
            derivatives = SecondOrder(
                c.sizeof(SecondOrder), given, _address(by_dw), to_x, to_dy, not to_weights
            )
            call("stepper_second_backward", self._handle, *chunk, c.byref(derivatives))
        return by_x, by_dy
