"""One model and one row give one answer, by every route.

Each seed makes a table with columns of many kinds. A cell has three forms: the object that a frame
holds, the text of a file, and what an export takes.
"""

import csv
import ctypes as c
import io
import json
import random
import subprocess
import unicodedata
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta, timezone

import numpy as np
import onnxruntime
import pandas as pd
import percl
import polars as pl
import pyarrow as pa
import pytest
from percl._library import call

pytestmark = pytest.mark.filterwarnings("ignore::percl.DataWarning")
ROWS, SEEDS = 120, 12


@dataclass
class Cell:
    value: object
    text: str
    exported: object


def number(value, text, mark):
    return Cell(value, text.translate(str.maketrans(".,", mark + ",."[mark == ","])), value)


def word(text, value=None):
    return Cell(text if value is None else value, text, text)


def plain(r, mark):
    value = round(r.uniform(-9, 9), 3)
    return number(value, f"{value:.3f}", mark)


def grouped(r, mark):
    value = r.randrange(10**7) / 4
    return number(value, f"{value:,.2f}", mark)


def large(r, mark):
    value = 1_710_000_000 + r.randrange(4000)
    return number(value, str(value), mark)


def as_text(cell):
    return Cell(cell.text, cell.text, cell.exported)


def amount(r, mark):
    value = r.randrange(40, 4000) / 8
    return (
        Cell("kW", "kW", None) if r.random() < 0.05 else as_text(number(value, f"{value} kW", mark))
    )


def magnitude(r, mark):
    size, (letter, factor) = r.randrange(4, 3000) / 4, r.choice([("K", 1e3), ("M", 1e6), ("", 1)])
    return as_text(number(size * factor, f"${size}{letter}", mark))


def span(r, _):
    value = timedelta(seconds=r.randrange(300_000))
    return Cell(value, str(pd.Timedelta(value)), value.total_seconds())


def truth(r, _):
    value = r.random() < 0.5
    return word(r.choice(["TRUE", "yes", "True"] if value else ["FALSE", "no", "False"]), value)


def town(r, _):
    name = r.choice(["New York", "Liège", "New\xa0York", "ÅRHUS", "São Paulo", "Gießen"])
    name = r.choice([str.lower, str.upper, str.swapcase, str, str])(name)
    return word(
        r.choice(["", " ", "\t", "\xa0"]) + unicodedata.normalize(r.choice(["NFC", "NFD"]), name)
    )


def shop(r, _):
    return word(f"shop {r.randrange(25)}")


def long_code(r, _):
    value = r.choice([1, -1]) * (2**59 + r.randrange(3))
    return word(str(value), value)


def grade(r, mark):
    value = r.choice([1.5, 2.0, 2.25, 1234.0])
    return word(number(value, r.choice([f"{value:g}", f"{value:.2f}"]), mark).text, value)


def band(r, _):
    left = 20 * r.randrange(4)
    return word(f"({left}, {left + 20}]", pd.Interval(left, left + 20))


def version(r, _):
    return word(r.choice(["1.2.10", "1.3.11", "2.1.12", "2.14.13"]))


def day(r, _):
    value = date(2023, 1, 1) + timedelta(r.randrange(700))
    return word(value.strftime("%d.%m.%Y"), value)


def born(r, _):
    value = date(1935, 1, 1) + timedelta(r.randrange(25000))
    return word(value.strftime("%m/%d/%y"), value)


def local(r, _):
    value = datetime(2024, 1, 1) + timedelta(minutes=r.randrange(10**5))
    return word(value.isoformat(r.choice("T ")), value)


def zoned(r, _):
    value = local(r, _).value.replace(tzinfo=timezone(timedelta(hours=r.choice([-8, 0, 5.5]))))
    return word(value.isoformat(), value)


def clock(r, _):
    value = time(r.randrange(24), r.randrange(60))
    return Cell(value, value.strftime("%H:%M"), value.strftime("1970-01-01 %H:%M"))


def doubtful_day(r, _):
    return word("unknown" if r.random() < 0.1 else day(r, _).value.isoformat())


ROLES = {
    "number": [plain, grouped, large, amount, magnitude, span],
    "category": [truth, town, shop, long_code, grade, band, version],
    "date": [day, born, local, zoned, clock, doubtful_day],
}
ROLE_OF = {kind.__name__: role for role, kinds in ROLES.items() for kind in kinds}
KINDS = [kind for kinds in ROLES.values() for kind in kinds]


def make_table(seed, mark):
    """Every kind is in a third of the tables, and in some of them it has gaps."""
    r = random.Random(seed)
    kinds = [
        kind for index, kind in enumerate(KINDS) if (index + seed) % 3 == 0 or r.random() < 0.2
    ]
    r.shuffle(kinds)
    table = {}
    for kind in kinds:
        gaps = r.choice([0, 0.1])
        table[kind.__name__] = [
            Cell(None, r.choice(["", "NA"]), None) if r.random() < gaps else kind(r, mark)
            for _ in range(ROWS)
        ]
    return table, [r.gauss(0, 1) for _ in range(ROWS)]


def write_file(path, columns, mark):
    with open(path, "w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file, delimiter=";" if mark == "," else ",")
        writer.writerows([list(columns), *zip(*columns.values(), strict=True)])
    return path


def typed_frame(objects):
    """With the types that pandas would give the columns, where it has one that loses nothing."""
    frame = objects.copy()
    for name in frame:
        if name == "zoned":
            frame[name] = pd.to_datetime(frame[name], utc=True).dt.tz_convert("Asia/Tokyo")
        elif name == "band":
            frame[name] = frame[name].astype("category")
        elif name == "long_code":
            frame[name] = pd.array(frame[name].tolist(), "Int64")
        else:
            frame[name] = frame[name].infer_objects()
    return frame


def by_c_predictor(predictor, table):
    cells = [table[name][row].text.encode() for row in range(ROWS) for name in predictor.columns]
    answers = (c.c_double * ROWS)()
    call(
        "predictor_predict",
        predictor._handle,
        None,
        (c.c_char_p * len(cells))(*cells),
        ROWS,
        answers,
        None,
    )
    return list(answers)


def by_onnx(path, table):
    session = onnxruntime.InferenceSession(path)
    feed = {}
    for port in session.get_inputs():
        cells = [cell.exported for cell in table[port.name]]
        if port.type == "tensor(string)":
            feed[port.name] = np.array([[cell or ""] for cell in cells], object)
        else:
            feed[port.name] = np.array(cells, "f8" if "double" in port.type else "f4")[:, None]
    return session.run(["predictions"], feed)[0]


def by_c_header(folder, columns, table):
    def literal(cell, role):
        if role == "number":
            return "0.0 / 0.0" if cell is None else repr(float(cell)), "0"
        return "0", json.dumps(cell or "", ensure_ascii=False)

    calls = []
    for row in range(ROWS):
        cells = [literal(table[name][row].exported, ROLE_OF[name]) for name in columns]
        numbers, texts = (", ".join(part) for part in zip(*cells, strict=True))
        calls.append(f"show((double[]){{{numbers}}}, (const char *[]){{{texts}}});")
    (folder / "main.c").write_text(
        '#include "net.h"\n#include <stdio.h>\n'
        "static void show(const double *numbers, const char **texts) {\n"
        '    net_output y; net_predict(numbers, texts, &y); printf("%.9g\\n", y);\n}\n'
        f"int main(void) {{ {' '.join(calls)} }}\n",
        encoding="utf-8",
    )
    subprocess.run(["cc", "main.c", "-o", "main"], cwd=folder, check=True)
    return np.loadtxt(io.BytesIO(subprocess.check_output([folder / "main"])))


@pytest.mark.parametrize("seed", range(SEEDS))
def test_every_route_gives_one_answer(seed, command, tmp_path):
    mark, trained_on_file = ".,"[seed % 2], seed % 4 < 2
    table, y = make_table(seed, mark)
    texts = {name: [cell.text for cell in cells] for name, cells in table.items()}
    values = {name: [cell.value for cell in cells] for name, cells in table.items()}
    objects = pd.DataFrame(values, dtype=object)
    frame = typed_frame(objects)
    rows, path = write_file(tmp_path / "rows.csv", texts, mark), tmp_path / "model"
    declared = [
        name for name in table if name == "grade" or (name == "long_code" and not trained_on_file)
    ]
    options = {"preset": "fast", "embedding": "periodic", "scale": "rank"}
    if trained_on_file:
        target = {"y": [f"{value:.4f}".replace(".", mark) for value in y]}
        flags = [f"--{name}={value}" for name, value in options.items()]
        flags += [f"--categorical={name}" for name in declared]
        data = write_file(tmp_path / "train.csv", texts | target, mark)
        command("train", data, *flags, "--hidden=8", "--epochs=2", "--device=reference", "-o", path)
        estimator = percl.load(path)
    else:
        estimator = percl.TabularRegressor(
            hidden_layer_sizes=8,
            max_iter=2,
            categorical=declared,
            device="reference",
            options=options,
        )
        # A frame of floats does not say how a file would write them.
        estimator.options |= {"decimal": "comma"} if mark == "," else {}
        estimator.fit(frame, y).save(path)
    predictor = percl.Predictor(path)
    assert {name: role for name, role in predictor._model.roles if role != "target"} == {
        name: ROLE_OF[name] for name in table
    }

    expected = np.loadtxt(io.StringIO(command("predict", path, rows)), skiprows=1)
    assert len(set(expected)) > ROWS / 2, "a constant model proves little"
    # A frame shows no order of day and month, and only one spelling of each value. A whole file
    # can show others, but a single row cannot, and an export knows those that training saw.
    for name in () if trained_on_file else {"truth", "grade", "day", "born"} & set(table):
        table[name] = [word("" if cell is None else str(cell)) for cell in values[name]]
    arrow = pa.Table.from_pandas(frame)
    found = {
        "the C predictor": by_c_predictor(predictor, table),
        "rows of objects": predictor.predict(objects.to_dict("records")),
        "rows of a frame": [predictor.predict(row)[0] for row in frame.to_dict("records")],
        "a dict of columns": predictor.predict(values),
    }
    tables = {
        "pandas": frame,
        "objects": objects[objects.columns[::-1]],
        "texts": pd.DataFrame(texts),
        "Arrow in chunks": pa.concat_tables([arrow[:1], arrow[1:1], arrow[1:]]),
        "Polars": pl.DataFrame(
            pa.Table.from_pandas(frame.assign(band=pd.Series(texts.get("band"))))
        ),
    }
    for form, X in tables.items():
        found[f"the estimator on {form}"] = estimator.predict(X)
        found[f"Predictor on {form}"] = predictor.predict(X)

    estimator.export(tmp_path / "net.onnx")
    estimator.export(tmp_path / "net.h")
    found["ONNX"] = by_onnx(tmp_path / "net.onnx", table)
    found["the C header"] = by_c_header(tmp_path, predictor.columns, table)
    for route, answers in found.items():
        np.testing.assert_allclose(np.ravel(answers), expected, rtol=1e-4, atol=1e-4, err_msg=route)
