"""The synthetic tables on which releases are recorded.

Checkpoints hold a checksum of their data, so a table must never change: add another. The values
come from `random()`, whose sequence Python guarantees, and from arithmetic that is the same on
every CPU.
"""

import random
from pathlib import Path


def classes(x):
    return {"class": "low" if x[0] + x[1] < -0.5 else "odd" if x[0] * x[2] < 0 else "even"}


def sign(x):
    return {"sign": "yes" if x[0] - x[1] + x[2] * x[2] > 0.3 else "no"}


def labels(x):
    return {"a": int(x[0] > 0), "b": int(x[1] * x[2] > 0), "c": int(x[0] + x[2] > 0.5)}


def value(x):
    return {"y": f"{20 + 5 * x[0] * x[1] - 3 * x[2]:.3f}"}


def values(x):
    return {"u": f"{0.4 + 0.3 * x[0] * x[1]:.3f}", "v": f"{0.5 + 0.2 * (x[2] - x[0]):.3f}"}


def mixed(x):
    return {
        "colour": "" if x[1] > 0.8 else "red" if x[0] > 0.3 else "grün" if x[2] > 0 else "blue",
        "income": "NA" if x[2] < -0.7 else f"{900 / (1.05 + x[1]):.2f}",
        "weight": f"{1.5 + x[2]:.2f}",
        **classes(x),
    }


# A table's rows, its uniform features, and the further columns that follow from those.
TABLES = {
    "classes": (100, 3, classes),
    "sign": (100, 3, sign),
    "labels": (100, 3, labels),
    "value": (400, 3, value),
    "values": (100, 3, values),
    "mixed": (100, 3, mixed),
    "wide": (100, 101, sign),
    "wide-value": (200, 101, value),
    "large": (5000, 3, sign),
    "large-value": (5000, 3, value),
}


def write_table(path, rows, features, columns, seed):
    source = random.Random(seed)
    lines = []
    for _ in range(rows):
        x = [2 * source.random() - 1 for _ in range(features)]
        row = {f"x{index}": f"{number:.3f}" for index, number in enumerate(x)} | columns(x)
        lines.append(",".join(map(str, row.values())))
    Path(path).write_text("\n".join([",".join(row), *lines, ""]), encoding="utf-8")


def write_tables():
    """Writes NAME.csv, and a few other rows of the same kind as NAME-new.csv."""
    for name, (rows, features, columns) in TABLES.items():
        write_table(f"{name}.csv", rows, features, columns, seed=1)
        write_table(f"{name}-new.csv", 6, features, columns, seed=2)
