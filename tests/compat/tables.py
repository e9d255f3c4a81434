"""The synthetic tables on which releases are recorded.

Checkpoints hold a checksum of their data, so a table must never change: add another. The values
come from `random()`, whose sequence Python guarantees, and from arithmetic that is the same on
every CPU.
"""

import random
from datetime import datetime, timedelta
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


def pick(choices, number):
    return choices[int((number + 1) / 2 * len(choices))]


def moment(number, year, days):
    return datetime(year, 1, 1) + timedelta(minutes=int((number + 1) * 720 * days))


def fraud(x):
    return {"kind": "fraud" if x[0] + x[1] * x[2] > 0.6 else "legit"}


def dates(x):
    return {
        "day_first": f"{moment(x[0], 2023, 500):%d/%m/%Y}",
        "short_year": f"{moment(x[1], 1935, 30000):%m/%d/%y}",
        "zoned": f"{moment(x[2], 2024, 90):%Y-%m-%dT%H:%M}{pick(['Z', '+01:00', '-0800'], x[0])}",
        "clock": "" if x[2] > 0.8 else f"{moment(x[1], 2024, 1):%H:%M}",
        **value(x),
    }


def amounts(x):
    return {
        "price": f"${12 + 9 * x[0]:.2f}",
        "mass": f"{70 + 20 * x[1]:.1f} kg",
        "share": f"{50 + 45 * x[2]:.0f}%",
        "depth": "-999" if x[0] > 0.6 else "unknown" if x[1] > 0.6 else f"{5 + x[2]:.2f}",
        "region": pick(["NA", "EU", "AS"], x[1]),
        **sign(x),
    }


def commas(x):
    """Every cell of the first column could also be a thousand times as large."""
    numbers = {"length": f"{5 + 4 * x[0]:.3f}", "cost": f"{3000 + 2500 * x[1]:,.2f}", **value(x)}
    return {name: text.translate(str.maketrans(",.", ".,")) for name, text in numbers.items()}


def stamps(x):
    return {"start": 1710000000 + int(90 * x[0]), "end": f"{1710000500 + 70 * x[0] + 9 * x[1]:.1f}"}


def spellings(x):
    towns = ["New York", "new york", "NEW YORK", "Li\u00e8ge", "Lie\u0300ge", "Oslo"]
    return {
        "town": pick(towns, x[0]),
        "member": pick(["TRUE", "yes", "T", "no", "False"], x[1]),
        "code": pick(["250.1", "250.10", "V45"], x[2]),
        **classes(x),
    }


def counts(x):
    return {"visits": int(30 * (x[0] + 1) * (x[1] + 1))}


def sales(x, first_shop=0, year=2023, colours=("red", "blue", "green")):
    return {
        "shop": f"shop {pick(range(first_shop, first_shop + 20), x[0])}",
        "colour": pick(colours, x[1]),
        "sold": f"{moment(x[2], year, 300):%Y-%m-%d}",
        "customer": f"c{pick(range(25), x[1])}",
        "weight": f"{max(0, 1 + 1.2 * x[0] * x[1] - 0.5 * x[2]):.1f}",
        **value(x),
    }


def later_sales(x):
    return sales(x, first_shop=8, year=2024, colours=("red", "blue", "black", "white"))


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
    "fraud": (200, 3, fraud),
    "counts": (100, 3, counts),
}


def guessed(x):
    """Columns that later releases guess differently."""
    return {
        "Unnamed: 0": pick(range(50), x[1]),
        "email": f"person{pick(range(6), x[0])}@example.org",
        "version": pick(["1.2.10", "1.3.11", "2.1.12", "2.14.13"], x[1]),
        "code": 2**59 + 2**50 * pick(range(3), x[2]),
        "volume": f"{pick(range(1, 9), x[0])}{pick('KM', x[2])}",
        **classes(x),
    }


def policies(x):
    years = 0.6 + 0.5 * x[2]
    claims = int(max(0, 3 * years * (x[0] + x[1])))
    moods = ["awful", "Dull", "fine", "tr\u00e8s bien", "GREAT"]
    note = f"the {pick(['car', 'van', 'bike', 'boat'], x[1])} was {pick(moods, x[0])}"
    return {
        "note": f"{note}: or so we {pick(['said', 'heard', 'wrote', 'thought', 'felt'], x[2])}.",
        "age": int(50 + 30 * x[1]),
        "years": f"{years:.2f}",
        "cost": f"{claims * (200 + 90 * x[1]):.2f}",
    }


def shops(x):
    """Enough rows for target means of ids, and a target that goes on rising with a number."""
    shop, kind = pick(range(20), x[0]), pick("abc", x[1])
    y = 40 * x[2] + shop % 3 * (kind == "a")
    return {"shop_id": shop, "kind": kind, "size": f"{x[2]:.3f}", "y": f"{y:.3f}"}


# The uniform numbers are not written into these, so a model depends on every other column.
TEXT_TABLES = {
    "dates": (100, dates, ","),
    "amounts": (100, amounts, ","),
    "commas": (100, commas, ";"),
    "stamps": (100, stamps, ","),
    "spellings": (100, spellings, ","),
    "guessed": (100, guessed, ","),
    "sales": (160, sales, ","),
    "later-sales": (160, later_sales, ","),
    "policies": (160, policies, ","),
    "shops": (400, shops, ","),
}


def uniform_rows(rows, features, seed):
    source = random.Random(seed)
    return [[2 * source.random() - 1 for _ in range(features)] for _ in range(rows)]


def write_rows(path, rows, separator=","):
    lines = [rows[0], *(row.values() for row in rows)]
    text = "".join(separator.join(map(str, line)) + "\n" for line in lines)
    Path(path).write_text(text, encoding="utf-8")


def with_features(x, columns):
    return {f"x{index}": f"{number:.3f}" for index, number in enumerate(x)} | columns(x)


def sparse_line(x):
    """A LIBSVM row with six of 1,200 columns, of which the last is always there."""
    entries = {pick(range(1 + 200 * i, 1 + 200 * i + 8), x[i]): x[i - 1] for i in range(5)}
    cells = (f"{index}:{number:.2f}" for index, number in (entries | {1200: 1}).items())
    return f"{int(x[0] + x[1] > 0)} {' '.join(cells)}\n"


def write_tables():
    """Writes NAME.csv, and a few other rows of the same kind as NAME-new.csv."""
    for suffix, seed in (("", 1), ("-new", 2)):
        for name, (rows, features, columns) in TABLES.items():
            numbers = uniform_rows(6 if suffix else rows, features, seed)
            write_rows(f"{name}{suffix}.csv", [with_features(x, columns) for x in numbers])
        for name, (rows, columns, separator) in TEXT_TABLES.items():
            numbers = uniform_rows(16 if suffix else rows, 3, seed)
            write_rows(f"{name}{suffix}.csv", [columns(x) for x in numbers], separator)
        lines = map(sparse_line, uniform_rows(6 if suffix else 100, 5, seed))
        Path(f"sparse{suffix}.svm").write_text("".join(lines))


def frame(rows, seed):
    """A pandas frame with a column of each type, and the numbers that it was made from."""
    import pandas as pd  # the command's tests run without it

    x = pd.DataFrame(uniform_rows(rows, 6, seed))
    columns = {
        "number": x[0].round(3).where(x[1] < 0.8),
        "word": [pick(["red", "Red", "gr\u00fcn", "blue"], number) for number in x[1]],
        "size": pd.Categorical([pick("SML", number) for number in x[2]], list("SML")),
        "floor": pd.Categorical([pick([1, 2, 10], number) for number in x[3]]),
        "band": pd.cut(40 + 30 * x[4], [0, 30, 50, 100]),
        "wait": pd.to_timedelta((5000 * (x[5] + 1)).round(), unit="s"),
        "clock": [moment(number, 2024, 1).time() for number in x[0]],
        "day": [moment(number, 2020, 900).date() for number in x[1]],
        "seen": pd.to_datetime([moment(number, 2023, 200) for number in x[2]]),
        "zoned": pd.DatetimeIndex([moment(number, 2024, 50) for number in x[3]], tz="+02:00"),
        "flag": x[4] > x[5],
    }
    return pd.DataFrame(columns), x.to_numpy()
