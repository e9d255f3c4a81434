"""Names the columns of X and y for the library, which reads the two as one table."""

from numbers import Integral
from typing import Any

from ._arrow import Table
from ._frames import Targets, check_width, hide_targets
from ._library import warn
from ._objects import Model


def column_option(names: list[str], column: str | int) -> str:
    """Python counts positions from 0, and the library from 1."""
    if not isinstance(column, Integral):
        return str(column)
    if not -len(names) <= int(column) < len(names):
        raise ValueError(f"there is no column {column}; X has {len(names)}, counted from 0")
    return names[int(column)] or str(int(column) % len(names) + 1)


def _target_names(y: Any, count: int, features: list[str]) -> list[str]:
    """The model's file keeps these, so that the command finds the target in a table."""
    if not any(features):
        return [""] * count
    given = list(getattr(y, "columns", [getattr(y, "name", None)]))
    names, taken = [], {name.strip().lower() for name in features}
    for index in range(count):
        own = given[index] if len(given) == count else None
        name = own.strip() if isinstance(own, str) and own.strip() else "target"
        if own in features:
            warn(f'X has a column "{own}", as y is called; drop it if it gives the answer away')
        while name.lower() in taken:
            name += "_"
        taken.add(name.lower())
        names.append(name)
    return names


def join(
    table: Table, y: Any, targets: Targets, roles: list[tuple[str, str]]
) -> tuple[list[Table], list[str], list[str]]:
    """Puts y beside X, as in the earlier table that had these `roles` if there is one. Also gives
    the texts by which options name the columns of X, and those of y."""
    columns = targets.columns()
    if len(targets.values) != table.rows:
        raise ValueError(f"y has {len(targets.values)} rows, but X has {table.rows}")
    names = [name if any(table.names) else "" for name, role in roles if role == "target"]
    if roles and len(names) != len(columns):
        raise ValueError(f"y has {len(columns)} columns, but training had {len(names)}")
    beside = Table.of_columns(names or _target_names(y, len(columns), table.names), columns)
    # Columns without names go by their positions, and a file may have had its target first.
    y_first = bool(roles) and roles[0][1] == "target"
    tables = [beside, table] if y_first else [table, beside]
    every = tables[0].names + tables[1].names
    texts = [column_option(every, place) for place in range(len(every))]
    before, after = texts[: len(tables[0].names)], texts[len(tables[0].names) :]
    return (tables, after, before) if y_first else (tables, before, after)


def follow_model(table: Table, model: Model, reader: str) -> list[int]:
    """Gives the table names if the model has them, and none if it has none. Returns the places of
    the columns that were left out in training, which need no notice a second time."""
    roles = model.x_roles
    if not model.columns:
        check_width(len(table.names), [model.table_width], reader)
        table.names[:] = [""] * len(table.names)
        return [place for place, role in enumerate(roles.values()) if role == "ignored"]
    if not any(table.names):  # all the training table's columns, or only those that are used
        check_width(len(table.names), [len(roles), len(model.columns)], reader)
        table.names[:] = roles if len(table.names) == len(roles) else model.columns
    hide_targets(model, table)
    given = [name.strip().lower() for name in table.names]
    if absent := [name for name in model.columns if name.lower() not in given]:
        raise ValueError(f'the model needs column "{absent[0]}", which X lacks; add or rename it')
    ignored = {name.lower() for name, role in roles.items() if role == "ignored"}
    return [place for place, name in enumerate(given) if name in ignored]
