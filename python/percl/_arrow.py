"""Arrow's C stream interface, over NumPy's arrays. No Arrow library is needed."""

import ctypes as c
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray


class Schema(c.Structure):
    _fields_ = (
        *((name, c.c_char_p) for name in ("format", "name", "metadata")),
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


Getter = c.CFUNCTYPE(c.c_int, c.c_void_p, c.c_void_p)
Releaser = c.CFUNCTYPE(None, c.c_void_p)


class Stream(c.Structure):
    _fields_ = (
        ("get_schema", Getter),
        ("get_next", Getter),
        *((name, c.c_void_p) for name in ("get_last_error", "release", "private_data")),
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
    owners: object  # of the memory that those point to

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
    def of_values(cls, values: NDArray[Any], missing: Any = None) -> "Column":
        """From numbers, truth values, dates or durations."""
        kind, rows = values.dtype.kind, len(values)
        if kind == "b":
            return cls.of_buffers("b", rows, missing, np.packbits(values, bitorder="little"))
        if kind in "mM":
            ticks = values.astype(f"{kind}8[us]").view(np.int64)
            return cls.of_buffers("tsu:" if kind == "M" else "tDu", rows, np.isnat(values), ticks)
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


@dataclass
class Table:
    """A stream that can be read once."""

    stream: Stream
    names: list[str]  # empty texts if the columns have none
    owners: object

    @classmethod
    def of_columns(cls, names: list[str], columns: list[Column]) -> "Table":
        for name, column in zip(names, columns, strict=True):
            column.schema.name = name.encode(errors="replace")
        schemas = _addresses([c.addressof(column.schema) for column in columns])
        arrays = _addresses([c.addressof(column.array) for column in columns])
        batch = Column.of_buffers("+s", columns[0].array.length if columns else 0, None)
        batch.schema.n_children = batch.array.n_children = len(columns)
        batch.schema.children, batch.array.children = c.addressof(schemas), c.addressof(arrays)
        batches = iter([batch.array])

        def give(struct: c.Structure, address: int) -> int:
            c.memmove(address, c.addressof(struct), c.sizeof(struct))
            return 0

        stream = Stream(
            Getter(lambda _, address: give(batch.schema, address)),
            Getter(lambda _, address: give(next(batches, Array()), address)),
            release=_RELEASE[Stream],
        )
        return cls(stream, names, (columns, schemas, arrays))

    @classmethod
    def of_arrow(cls, source: Any) -> "Table":
        capsule, schema = source.__arrow_c_stream__(), Schema()
        stream = Stream.from_address(_open_capsule(capsule, b"arrow_array_stream"))
        if stream.get_schema(c.addressof(stream), c.addressof(schema)):
            raise ValueError(f"the {type(source).__name__} did not give its columns' types")
        children = (c.POINTER(Schema) * schema.n_children).from_address(schema.children or 0)
        names, records = [(child[0].name or b"").decode() for child in children], schema.format
        Releaser(schema.release)(c.addressof(schema))
        if records != b"+s":
            raise ValueError(f"X is a {type(source).__name__} of one column; pass a table")
        return cls(stream, names, capsule)
