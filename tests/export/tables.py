"""Trains on tables with categories and dates, and holds both exports to `percl predict`.

Usage: tables.py PERCL COMPILER [TABLE.csv.gz...]

Without tables it makes its own, and the variable EVERY_SECTION names the program of
every_section.c. A given table gets two epochs of the default recipe, and its first rows are
predicted with unseen categories and missing cells among them.
"""

import csv
import gzip
import io
import json
import os
import random
import shutil
import subprocess
import sys
import tempfile
from datetime import datetime, timedelta
from pathlib import Path

try:
    import numpy as np
    import onnxruntime
except ImportError as missing:
    print(f"skipped: {sys.executable}: {missing}")
    sys.exit(77)

PERCL, COMPILER, *TABLES = sys.argv[1:]
CXX = shutil.which("c++")
TOLERANCE = 1e-5
STRICT = ["-std=c99", "-Wall", "-Wextra", "-Wpedantic", "-Wconversion", "-Wdouble-promotion"]

# Reads a cell a line, and prints a row's class and outputs.
MAIN = """
#include "net.h"
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#ifndef NET_COLUMNS
#define NET_COLUMNS NET_FEATURES
#define net_predict(numbers, texts, outputs) (net_predict(numbers, outputs), (void)texts, -2L)
typedef net_number number;
#else
typedef double number;
#endif
int main(void) {
    static char lines[NET_COLUMNS][256];
    const char *texts[NET_COLUMNS];
    number numbers[NET_COLUMNS];
    net_output outputs[NET_OUTPUTS];
    for (int c = 0; fgets(lines[c], sizeof lines[c], stdin); c = (c + 1) % NET_COLUMNS) {
        lines[c][strcspn(lines[c], "\\n")] = 0;
        texts[c] = lines[c][0] == '@' ? NULL : lines[c];
        numbers[c] = (number)strtod(lines[c][0] ? lines[c] + !texts[c] : "nan", NULL);
        if (c == NET_COLUMNS - 1) {
            printf("%ld", net_predict(numbers, texts, outputs));
            for (int j = 0; j < NET_OUTPUTS; j++) printf(" %.17g", (double)outputs[j]);
            puts("");
        }
    }
    return 0;
}
"""


def run(*command, text=None):
    return subprocess.run(command, input=text, stdout=subprocess.PIPE, text=True, check=True).stdout


def write(path, rows):
    with open(path, "w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)


class Exports:
    def __init__(self, rows, options=None):
        """Without options, the model is a random blend that takes every section of the inputs."""
        write("train.csv", rows)
        if options is None:
            run(os.environ["EVERY_SECTION"], "train.csv", "model")
        else:
            run(PERCL, "train", "train.csv", *options.split(), "--quiet", "-o", "model")
        run(PERCL, "export", "model", "--to", "onnx", "-o", "net.onnx", "--quiet")
        run(PERCL, "export", "model", "--to", "c", "-o", "net.h", "--quiet")
        Path("main.c").write_text(MAIN)
        run(COMPILER, *STRICT, "-Werror", "main.c", "-o", "main")
        if CXX:
            run(CXX, "-std=c++11", *STRICT[1:], "-Werror", "-fsyntax-only", "-x", "c++", "main.c")
        self.session = onnxruntime.InferenceSession("net.onnx")
        notes = self.session.get_modelmeta().custom_metadata_map
        self.columns, self.outputs = json.loads(notes["features"]), json.loads(notes["outputs"])
        self.texts = [port.name for port in self.session.get_inputs() if "string" in port.type]
        assert all(len(values) == 0 for values in self.onnx([]).values()), "no rows, no answers"
        self.classifies = self.session.get_outputs()[0].name.startswith("probabilities")

    def onnx(self, rows):
        feed = {
            name: np.array([row[name] for row in rows], object)[:, None]
            if name in self.texts
            else np.array([float(row[name] or "nan") for row in rows])[:, None]
            for name in self.columns
        }
        if not self.texts:
            feed = {"input": np.hstack(list(feed.values()))}
        for port in self.session.get_inputs():
            if port.type == "tensor(float)":
                feed[port.name] = feed[port.name].astype(np.float32)
        names = [port.name for port in self.session.get_outputs()]
        return dict(zip(names, self.session.run(None, feed), strict=True))

    def header(self, rows):
        cells = "".join(f"{row[name]}\n" for row in rows for name in self.columns)
        table = np.loadtxt(io.StringIO(run("./main", text=cells)), ndmin=2)
        return table[:, 0], table[:, 1:]

    def check(self, title, rows, origin=0):
        write("rows.csv", rows)
        flags = ["--proba"] if self.classifies else []
        printed = run(PERCL, "predict", "model", "rows.csv", "--quiet", *flags)
        lines = list(csv.reader(io.StringIO(printed)))[1:]
        expected = np.array([line[-len(self.outputs) :] for line in lines], float)
        assert len(np.unique(expected, axis=0)) > len(rows) / 4, "a constant model proves little"
        theirs, (classes, ours) = self.onnx(rows), self.header(rows)
        size = abs(expected - origin)
        size = 1 if self.classifies else np.maximum(size, size.mean())
        values = theirs.get("quantiles", next(iter(theirs.values())))
        misses = [(abs(found - expected) / size).max() for found in (values, ours)]
        print(f"{title:20} ONNX {misses[0]:.1e}, C {misses[1]:.1e}", flush=True)
        assert all(miss < TOLERANCE for miss in misses)
        if self.classifies and self.texts:
            assert [self.outputs[int(c)] for c in classes] == [line[0] for line in lines]
        return theirs, classes


def disturbed(rows, texts):
    """Every row has a missing cell, and an unseen value in one of the columns of text."""
    rows = [dict(row) for row in rows]
    for row in rows:
        if texts:
            row[random.choice(texts)] = "never seen"
        row[random.choice(list(row)[:-1])] = ""
    return rows


def check_table(path):
    with gzip.open(path, "rt", encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    exports = Exports(rows, "--epochs 2")
    exports.check(Path(path).name.split(".")[0], rows[:200] + disturbed(rows[:300], exports.texts))


COLOUR = 'a "colour"; */ $@'
COLOURS = ["red", "Blue", "größe", 'a"b\\??/', "", "x, y"]
# fmt: off
LOCAL_TIMES = [
    "2024-02-29", "2023/7/4", "20240105", "2100-03-01", "2024-12-31", " 2025-01-01 ",
    "2023.12.31 23:59", "20240105T093015", "1969-12-31 9:05", "2024-03-01 12:10 AM",
    "2024-03-01 12:10 PM", "2024-03-01 9:10:11 PM", "2024-03-01 24:00",
]
ZONED_TIMES = [
    "2024-03-01T09:30:15.25Z", "2024-03-01 00:30:00+01:00", "2024-03-01T23:30-0800",
    "2024-03-01T0930+01", "2024-03-01 09:30:00 UTC",
]
IMPOSSIBLE = [
    "soon", "2024-13-01", "2024-03-01 x", "2023-02-29", "2100-02-29", "2024-04-31", "20240230",
    "0000-01-01", "2024-03-01 24:30", "2024-03-01 9:60", "2024-03-01 13:00 PM", "2024-03-01 9",
    "2024-03-01T09:30+15:00", "31/04/2024", "04/31/2024", "1/2/202",
]
# fmt: on


def make_rows(spelling):
    rows = []
    for i in range(400):
        day = datetime(2023, 1, 1) + timedelta(minutes=random.randrange(10**6))
        size, colour, shop = random.lognormvariate(0, 1), random.choice(COLOURS), i % 80
        y = size + COLOURS.index(colour) + day.weekday() / 2 + day.hour / 9 + shop % 3
        rows.append(
            {
                COLOUR: colour,
                "day": day.strftime(spelling) if i % 9 else "",
                "predictions": f"{size:.3f}" if i % 7 else "",
                "code": str(i % 4) if i else "9",
                "shop": f"shop {shop}",
                "y": round(y),
            }
        )
    return rows


def check_own_tables():
    quick = "--device reference --epochs 2 --hidden 6 --categorical code"
    rich = f"{quick} --embedding periodic --scale rank --ensemble 2 --bins 3"
    unusual = [{COLOUR: text} for text in ("RED", " blue  ", "N/A", "?", " ")] + [{"code": "2.0"}]
    unusual += [{"day": date} for date in ("NA", "")]
    for title, spelling, options, own_dates in (
        ("quantiles", "%Y-%m-%d %H:%M:%SZ", f"{rich} --quantiles 0.1,0.5,0.6", []),
        ("counts", "%d.%m.%Y %H:%M", f"{quick} --loss poisson", ["1/2/24", "3-4-70 1:02"]),
        ("threshold", "%m/%d/%Y", f"{rich} --threshold 0.47 --loss logistic", ["1/2/2024"]),
        ("threshold", "%m/%d/%Y", f"{rich} --threshold 0.53 --loss logistic --positive no", []),
    ):
        rows = make_rows(spelling)
        if title == "threshold":
            rows = [row | {"y": "yes" if row["y"] > 7 else "no"} for row in rows]
        exports = Exports(rows, options + ("" if title == "threshold" else " --task regression"))
        assert exports.columns == list(rows[0])[:-1]
        times = (ZONED_TIMES, LOCAL_TIMES) if "Z" in spelling else (LOCAL_TIMES, ZONED_TIMES)
        changes = unusual + [{"day": date} for date in own_dates + times[0]]
        tried = rows[:40] + disturbed(rows[:40], [COLOUR, "code", "shop"])
        found, classes = exports.check(title, tried + [rows[1] | change for change in changes])
        if title == "threshold":
            assert list(found["classes"][:, 0]) == list(classes) and len(set(classes)) == 2
        if title == "quantiles":
            assert exports.outputs == ["0.1", "0.5", "0.6"]
            np.testing.assert_array_equal(
                next(iter(found.values()))[:, 0], found["quantiles"][:, 1]
            )

        unreadable = [rows[1] | {"day": day} for day in IMPOSSIBLE + times[1]]
        assert np.isnan(next(iter(exports.onnx(unreadable).values()))).all()
        assert np.all(exports.onnx(unreadable).get("classes", -1) == -1)
        classes, outputs = exports.header(unreadable)
        assert (classes == -1).all() and np.isnan(outputs).all()
        # Only the header takes seconds, and every spelling that percl does.
        days = [day + "Z" * ("Z" in spelling) for day in ("2024-01-02T00:00", "2 Jan 2024 0:00")]
        _, outputs = exports.header([rows[1] | {"day": day} for day in [*days, "@1704153600"]])
        assert (outputs == outputs[0]).all()


def check_lookups():
    """Of the columns that are looked up, one has rare values, one missing cells, one neither."""
    rows = [
        {
            "rare": f"r{i % 30 if i > 9 else 30 + i}",
            "few": f"f{i % 3}",
            "gaps": f"g{i % 23}" if i % 11 else "",
            "size": str(i % 17),
            "full": f"v{i % 19}",
            "y": i % 30 + i % 23 + i % 19 + 0.5,
        }
        for i in range(300)
    ]
    quick = "--device reference --epochs 2 --hidden 6 --embedding periodic --ensemble 2"
    for title, options in (("lookups", "--scale rank"), ("lookups alone", "--ignore size,few")):
        exports = Exports(rows, f"{quick} {options}")
        assert b"embedding.table" in Path("model").read_bytes()
        exports.check(title, rows[:40] + disturbed(rows[:80], exports.texts))


def check_every_section():
    """The ids have missing and rare values, and the tried rows go beyond the numbers and dates."""
    rows = [
        {
            "shop_id": str(random.randrange(20) if i > 9 else 100 + i),
            "zip": f"{random.randrange(18):05}" if i % 11 else "",
            "few": random.choice(["a", "b", ""]),
            "size": f"{random.lognormvariate(0, 1):.3f}" if i % 7 else "",
            "day": f"2024-03-{i % 28 + 1:02}" if i % 9 else "",
            "y": random.gauss(0, 1),
        }
        for i in range(2000)
    ]
    exports = Exports(rows)
    assert Path("model").read_bytes().count(b"least_rows") == 5, "two columns and three pairs"
    beyond = [{"size": "1e9"}, {"size": "-5"}, {"day": "2024-05-01"}, {"day": "2024-02-01"}]
    tried = rows[:200] + disturbed(rows[:100], ["shop_id", "zip", "few"])
    exports.check("every section", tried + [rows[1] | change for change in beyond])


def check_large_numbers():
    """float32 would make each of `stamp` and `y` one value or two."""
    for title, extra, options in (
        ("large numbers", {}, "--scale rank --bins 3"),
        ("large, with dates", {"day": "2024-03-01"}, "--quantiles 0.1,0.9"),
    ):
        rows = [
            extra | {"stamp": 1710000000.25 + i, "x": str(i % 7), "y": 1e10 + i / 3 + i % 7}
            for i in range(60)
        ]
        rows[0] |= dict.fromkeys(extra, "2024-01-31")
        exports = Exports(rows, f"--device reference --epochs 5 --hidden 6 {options}")
        exports.check(title, [*rows, rows[1] | {"stamp": ""}], origin=1e10)


def check_markers():
    """One marker is no float32, and the other is also the index of a category."""
    for title, start, words in (("markers", 0, 0), ("large, marked", 1.7e9, 0), ("mixed", 0, 3)):
        rows = [
            {"word": f"w{i % words}" if words else str(i % 5 + 2)}
            | {"x": str(("-999.9", "1", start + i + 0.25, start + i + 0.5)[i % 4]), "y": i + 0.5}
            for i in range(60)
        ]
        quick = "--device reference --epochs 2 --hidden 6 --missing -999.9 --missing 1"
        Exports(rows, quick).check(title, rows)


def check_text_and_exposure():
    """The words are joined by every kind of separator, and come in several letter cases."""
    words = [
        "good",
        "Bad",
        "größe",
        "ÉTÉ",
        "iPhone",
        "10",
        "naïve",
        "好",
        "ok",
        "dull",
        "fine",
        "a",
    ]
    joints = [" "] * 20 + [
        *"\t!\"#%&'()*+,-./:;<=>?[\\]^_`{|}~\xa0¡«—\u2019“…、。\uff0c\uff1f",
        ", ",
        "  ",
        "--",
    ]

    def sentence():
        chosen = random.choices(words, k=random.randrange(1, 14))
        cases = (random.choice([str, str, str.upper, str.title])(word) for word in chosen)
        return "".join(word + random.choice(joints) for word in cases)

    texts = [sentence() for _ in range(300)]
    odd = ["", " ", "N/A", "unknown words", "gOOd", "...", "good good good", "x x,", "good\x01"]
    quick = "--device reference --epochs 2 --hidden 6 --text note"
    for title, options, target in (
        ("text", "--ignore years", lambda text: "yes" if "good" in text.lower() else "no"),
        (
            "text, classes",
            "--preset plain --ignore years",
            lambda text: f"c{min(text.count('o'), 2)}",
        ),
        ("text, exposure", "--exposure years --loss tweedie", lambda text: text.count("a")),
    ):
        rows = [
            {"years": str(i % 9 / 4 + 0.1), "note": text if i % 13 else "", "y": target(text)}
            for i, text in enumerate(texts)
        ]
        exports = Exports(rows, f"{quick} {options}")
        changes = [{"note": text} for text in odd] + [{"years": ""}, {"years": "0"}]
        exports.check(title, rows[:100] + [rows[1] | change for change in changes])
        exports.check("only words", [rows[1] | {"note": word} for word in words])
    negative = [rows[1] | {"years": "-1"}]
    assert np.isnan(exports.onnx(negative)["predictions"]).all()
    assert np.isnan(exports.header(negative)[1]).all()


if __name__ == "__main__":
    random.seed(1)
    PERCL, TABLES = os.path.abspath(PERCL), [os.path.abspath(table) for table in TABLES]
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for table in TABLES:
            check_table(table)
        if not TABLES:
            check_own_tables()
            check_lookups()
            check_every_section()
            check_large_numbers()
            check_markers()
            check_text_and_exposure()
