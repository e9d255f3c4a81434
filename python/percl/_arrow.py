"""Arrow's C stream interface, over NumPy's arrays. No Arrow library is needed."""

import ctypes as c
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray


class Schema(c.Structure):
    _fields_ = (
        *((name, c.c_char_p) for name in ("format", "name")),
        ("metadata", c.c_void_p),
        *((name, c.c_int64) for name in ("flags", "n_children")),
        *((name, c.c_void_p) for name in ("children", "dictionary", "release", "private_data")),
    )


class Array(c.Structure):
    _fields_ = (
        *((name, c.c_int64) for name in ("length", "null_count", "offset", "n_buffers")),
        ("n_children", c.c_int64),
        *((name, c.c_void_p) for name in ("buffers", "children", "dictionary", "release")),
        ("private_data", c.c_void_p),
    )


Struct = TypeVar("Struct", Schema, Array)
Getter = c.CFUNCTYPE(c.c_int, c.c_void_p, c.c_void_p)
Releaser = c.CFUNCTYPE(None, c.c_void_p)


class Stream(c.Structure):
    _fields_ = (
        ("get_schema", Getter),
        ("get_next", Getter),
        ("get_last_error", c.CFUNCTYPE(c.c_char_p, c.c_void_p)),
        *((name, c.c_void_p) for name in ("release", "private_data")),
    )


def _releaser(kind: Any) -> Any:
    """Python owns the memory, so releasing a struct only marks it."""
    return Releaser(lambda address: setattr(kind.from_address(address), "release", None))


_RELEASERS = {kind: _releaser(kind) for kind in (Schema, Array, Stream)}
_RELEASE = {kind: c.cast(function, c.c_void_p) for kind, function in _RELEASERS.items()}
_NUMBERS = dict(
    zip(
        ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8"],
        "cCsSiIlLefg",
        strict=True,
    )
)
_open_capsule = c.PYFUNCTYPE(c.c_void_p, c.py_object, c.c_char_p)(
    ("PyCapsule_GetPointer", c.pythonapi)
)


def _addresses(addresses: Sequence[int | None]) -> Any:
    return (c.c_void_p * len(addresses))(*addresses)


@dataclass
class Column:
    schema: Schema
    array: Array
    owners: object  # keeps alive the memory that the two structs point to

    @classmethod
    def of_buffers(cls, form: str, rows: int, missing: Any, *buffers: NDArray[Any]) -> "Column":
        nulls = 0 if missing is None else np.count_nonzero(missing)
        present = np.packbits(~np.asarray(missing), bitorder="little") if nulls else None
        arrays = [present, *map(np.ascontiguousarray, buffers)]
        pointers = _addresses([None if a is None else a.ctypes.data for a in arrays])
        array = Array(rows, nulls, 0, len(arrays), 0, c.addressof(pointers))
        array.release = _RELEASE[Array]
        return cls(Schema(form.encode(), release=_RELEASE[Schema]), array, (arrays, pointers))

    @classmethod
    def of_values(cls, values: NDArray[Any], missing: Any = None, zone: str = "") -> "Column":
        """From numbers, truth values, dates or durations."""
        kind, rows = values.dtype.kind, len(values)
        if kind == "b":
            return cls.of_buffers("b", rows, missing, np.packbits(values, bitorder="little"))
        if kind in "mM":
            unit = "n" if np.datetime_data(values.dtype)[0] == "ns" else "u"
            ticks = values.astype(f"{kind}8[{unit}s]").view(np.int64)
            form = f"ts{unit}:{zone}" if kind == "M" else f"tD{unit}"
            return cls.of_buffers(form, rows, np.isnat(values), ticks)
        code = f"{kind}{min(values.itemsize, 8)}"
        return cls.of_buffers(_NUMBERS[code], rows, missing, values.astype(code, copy=False))

    @classmethod
    def of_texts(cls, texts: list[str], codes: NDArray[Any]) -> "Column":
        """Each row has the text that its code selects, or none if that is negative."""
        content = np.frombuffer("\0".join([*texts, "", ""]).encode(errors="replace"), np.uint8)
        ends = np.flatnonzero(content == 0)
        if len(ends) != len(texts) + 1:
            bad = next(text for text in texts if "\0" in text)
            raise ValueError(f"{bad[:60]!r} holds a NUL character; remove that")
        # A view is a length and a text of up to 12 bytes, or else 4 bytes, a buffer and an offset.
        starts = np.append(0, ends[:-1] + 1)
        views = np.empty((len(ends), 4), np.int32)
        views[:, 0] = ends - starts
        for byte in range(12):
            views.view(np.uint8)[:, 4 + byte] = content[np.minimum(starts + byte, ends)]
        long = views[:, 0] > 12
        views[long, 2], views[long, 3] = 0, starts[long]
        sizes = np.array([len(content)], np.int64)
        return cls.of_buffers("vu", len(codes), codes < 0, views.take(codes, 0), content, sizes)

    @classmethod
    def of_categories(cls, codes: NDArray[Any], categories: "Column") -> "Column":
        """A negative code is a missing value."""
        column = cls.of_values(codes, codes < 0)
        column.schema.dictionary = c.addressof(categories.schema)
        column.array.dictionary = c.addressof(categories.array)
        column.owners = column.owners, categories
        return column

    @classmethod
    def of_arrow(cls, source: Any) -> "Column":
        schema, array = capsules = source.__arrow_c_array__()
        # The schema is copied, since it will get another name.
        original = Schema.from_address(_open_capsule(schema, b"arrow_schema"))
        shared = Array.from_address(_open_capsule(array, b"arrow_array"))
        return cls(Schema.from_buffer_copy(original), shared, capsules)


def _release(struct: Schema | Array | Stream) -> None:
    if struct.release:
        Releaser(struct.release)(c.addressof(struct))


def _borrowed(struct: Struct) -> Struct:
    """A copy that the library may release, while the memory stays its owner's."""
    copy = type(struct).from_buffer_copy(struct)
    copy.release = _RELEASE[type(struct)]
    return copy


@dataclass
class Table:
    """Batches of rows, and their columns' names and types. It is closed after use."""

    names: list[str]  # empty texts if the columns have none
    columns: list[Schema]
    batches: list[Array]
    metadata: int | None = None  # the address of the table's own metadata
    owners: object = None
    foreign: list[Schema | Array] = field(default_factory=list)  # what closing releases

    @classmethod
    def of_columns(cls, names: list[str], columns: list[Column]) -> "Table":
        if len({column.array.length for column in columns}) > 1:
            raise ValueError("the columns differ in length; give each as many rows")
        arrays = _addresses([c.addressof(column.array) for column in columns])
        batch = Column.of_buffers("+s", columns[0].array.length if columns else 0, None)
        batch.array.n_children, batch.array.children = len(columns), c.addressof(arrays)
        schemas = [column.schema for column in columns]
        return cls(names, schemas, [batch.array], owners=(columns, arrays, batch))

    @classmethod
    def of_arrow(cls, source: Any) -> "Table":
        """Reads the whole stream now. Its source may work only on this thread, and may hold a lock
        until it is released."""
        capsule, schema = source.__arrow_c_stream__(), Schema()
        stream = Stream.from_address(_open_capsule(capsule, b"arrow_array_stream"))
        table = cls([], [], [], foreign=[schema])

        def fetch(getter: Any, struct: Schema | Array) -> bool:
            if getter(c.addressof(stream), c.addressof(struct)):
                struct.release = None
                cause = stream.get_last_error(c.addressof(stream)) or b"no cause was given"
                raise ValueError(f"the {type(source).__name__} failed: {cause.decode()}")
            return bool(struct.release)

        try:
            fetch(stream.get_schema, schema)
            if schema.format != b"+s":
                raise ValueError(f"X is a {type(source).__name__} of one column; pass a table")
            while fetch(stream.get_next, batch := Array()):
                table.foreign.append(batch)
                table.batches.append(_borrowed(batch))
        except BaseException:
            table.close()
            raise
        finally:
            _release(stream)
        children = (c.POINTER(Schema) * schema.n_children).from_address(schema.children or 0)
        table.columns = [_borrowed(child[0]) for child in children]
        table.names = [(column.name or b"").decode() for column in table.columns]
        table.metadata = schema.metadata
        return table

    @property
    def rows(self) -> int:
        return sum(batch.length for batch in self.batches)

    def stream(self) -> Stream:
        """The table as a stream for the library, which can be read once, on any thread."""
        for name, column in zip(self.names, self.columns, strict=True):
            column.name = name.encode(errors="replace")
        children = _addresses([c.addressof(column) for column in self.columns])
        schema = Schema(b"+s", None, self.metadata, 0, len(children), release=_RELEASE[Schema])
        batches = iter(self.batches)

        def give(struct: c.Structure, address: int) -> int:
            c.memmove(address, c.addressof(struct), c.sizeof(struct))
            return 0

        def give_schema(_: int, address: int) -> int:
            schema.children = c.addressof(children)
            return give(schema, address)

        return Stream(
            Getter(give_schema),
            Getter(lambda _, address: give(next(batches, Array()), address)),
            release=_RELEASE[Stream],
        )

    def close(self) -> None:
        while self.foreign:
            _release(self.foreign.pop())
