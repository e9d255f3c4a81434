"""What a Python object means as a cell. Single rows and columns of objects both ask here."""

from datetime import timedelta
from decimal import Decimal
from math import nan
from numbers import Integral, Real

import numpy as np

# From here on, neighbouring whole numbers can be one float.
LONG = 2**53


def value_of(cell: object) -> float | str:
    """A number, which is NaN for a missing value, or a text that is read as a file's cell.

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
    """For a column that also holds texts. A number gets a spelling that means the same whichever
    decimal mark those have, and 1.234 could be a thousand and more."""
    value = value_of(cell)
    if isinstance(value, str):
        return value
    text = repr(float(value))
    return "" if value != value else f"{text}0" if text[-4:-3] == "." and "e" not in text else text
