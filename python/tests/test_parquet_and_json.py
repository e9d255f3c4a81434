"""The formats that the library reads with DuckDB: Parquet and JSON Lines.

Most of these are skipped if DuckDB is not found, unless PERCL_DUCKDB says where it should be.
"""

import csv
import gzip
import io
import json
import os
import subprocess
import sys
from datetime import date, timedelta
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import percl
import polars as pl
import pyarrow.parquet as pq
import pytest

pytestmark = pytest.mark.filterwarnings("ignore::percl.DataWarning")
COMMAND = os.environ.get("PERCL_COMMAND", Path(__file__).resolve().parents[2] / "build/percl")
ROWS = 2100  # more than DuckDB gives in one batch
QUICK = {"epochs": 2, "hidden": "8", "seed": 1, "device": "reference", "ensemble": 1}
PLAIN = ["--preset", "plain", "--epochs", "1"]


def run(*words, piped=b"", folder=None, **environment):
    """The command's exit status, its output and its messages."""
    done = subprocess.run(
        [COMMAND, *map(str, words)],
        input=piped,
        capture_output=True,
        cwd=folder,
        env=os.environ | {name: str(value) for name, value in environment.items()},
    )
    return done.returncode, done.stdout.decode(), " ".join(done.stderr.decode().split())


def train(file, model, *words):
    flags = [f"--{name}={value}" for name, value in QUICK.items()]
    status, _, messages = run("train", file, "--target", "y", "-o", model, *flags, *words)
    assert status == 0, messages
    return messages


def predict(model, file, *words, **how):
    status, output, messages = run("predict", model, file, *words, **how)
    assert status == 0, messages
    return output


def refusal(file, *words, **how):
    status, _, messages = run("train", file, "--device", "reference", *words, **how)
    assert status > 0, messages
    return messages


@pytest.fixture(scope="module")
def duckdb():
    if "PERCL_DUCKDB" not in os.environ and "did not load" in refusal("-", piped=b'{"a": 1}'):
        pytest.skip("DuckDB's library is not installed")


@pytest.fixture(scope="module")
def frame():
    r = np.random.default_rng(1)
    x, minutes = r.normal(size=ROWS), r.integers(0, 500_000, ROWS)
    moments = pd.Timestamp("2024-01-01") + pd.to_timedelta(minutes, unit="min")
    columns = {
        "x": x,
        "X": np.where(r.random(ROWS) < 0.1, np.nan, r.normal(size=ROWS)).astype(np.float32),
        "count": pd.array(r.choice([1, 2, 7, None], ROWS), "Int16"),
        "flag": r.random(ROWS) < 0.5,
        "colour": r.choice(["red", "green", None], ROWS),
        "size": pd.Categorical(r.choice(["1.5", "2.5", "NA"], ROWS)),
        "floor": pd.Categorical(r.choice([1, 2, 9], ROWS)),
        "area": r.choice(["02134", "10001", "99501"], ROWS),
        "digits until late": [*map(str, r.integers(1, 90, ROWS - 1)), "2.5"],
        "price": [Decimal(int(cents)) / 100 for cents in r.integers(0, 9999, ROWS)],
        "day": [date(2024, 1, 1) + timedelta(int(days)) for days in r.integers(0, 300, ROWS)],
        "local": moments.as_unit("ms"),
        "zoned": moments[::-1].tz_localize("UTC").tz_convert("Asia/Tokyo").as_unit("ns"),
        "wait": pd.to_timedelta(r.integers(0, 9000, ROWS), unit="s").as_unit("ms"),
        "lap": pd.to_timedelta(r.integers(0, 10**10, ROWS), unit="ns"),
        "nested": [{"a": [1], "b": {"c": 2}}] * ROWS,
        "nothing": None,
        "y": 3 * x + r.normal(size=ROWS),
    }
    return pd.DataFrame(columns, index=pd.Index(r.permutation(ROWS) / 2, name="rank"))


def fitted(estimator, X, y):
    return estimator(options=QUICK, device="reference").fit(X, y)


def test_parquet_gives_the_model_that_its_frame_does(duckdb, frame, tmp_path):
    file, model = tmp_path / "rows", tmp_path / "model"
    frame.to_parquet(file, row_group_size=500)
    messages = train(file, model)
    assert 'left out "nested"' in messages
    assert 'left out "rank"' in messages
    read, table = pd.read_parquet(file).drop(columns="nested"), pq.read_table(file)
    for X in read.drop(columns="y"), table.drop_columns("y"):
        estimator = fitted(percl.TabularRegressor, X, read["y"])
        estimator.save(tmp_path / "other")
        expected = percl.Predictor(tmp_path / "other").predict(X)
        np.testing.assert_array_equal(percl.Predictor(model).predict(X), expected)


def test_parquet_from_polars_does_too(duckdb, frame, tmp_path):
    file, model = tmp_path / "rows", tmp_path / "model"
    rows = pl.from_pandas(frame.drop(columns=["floor", "nothing"]))
    rows = rows.with_columns(pl.col("colour").cast(pl.Categorical), y=pl.col("y") > 0)
    rows.write_parquet(file)
    train(file, model)
    read = pl.read_parquet(file)
    estimator = fitted(percl.TabularClassifier, read.drop("y"), read["y"])
    estimator.save(tmp_path / "other")
    assert predict(model, file, "--proba") == predict(tmp_path / "other", file, "--proba")


@pytest.fixture(scope="module")
def records():
    r = np.random.default_rng(2)
    rows = [
        {
            "x": round(r.normal(), 3),
            "X": str(r.integers(90)),
            "it's a/b~\"": bool(r.integers(2)),
            "day": f"2024-03-{r.integers(1, 29):02}",
            "changes": int(r.integers(3)),
            "y": ["café", "tea"][r.integers(2)],
        }
        for _ in range(ROWS)
    ]
    rows[3]["x"], rows[4]["x"] = None, float("nan")
    del rows[5]["x"]
    rows[6] = dict(reversed(rows[6].items()))
    rows[-1]["changes"] = "NA"
    for row in rows[-30:]:
        row["late"] = round(r.normal(), 3)
    return rows


def lines_of(rows, ending="\n"):
    return "".join(json.dumps(row, ensure_ascii=False) + ending for row in rows)


@pytest.fixture(scope="module")
def from_csv(duckdb, records, tmp_path_factory):
    """A model that was trained on the records as CSV, and its predictions for that file."""
    file = tmp_path_factory.mktemp("csv") / "rows.csv"
    with file.open("w", newline="", encoding="utf-8") as out:
        writer = csv.DictWriter(out, records[-1])
        writer.writeheader()
        writer.writerows(records)
    train(file, file.with_name("model"))
    return file.with_name("model"), predict(file.with_name("model"), file, "--proba")


def test_json_lines_give_the_model_that_csv_does(records, from_csv, tmp_path):
    file, model = tmp_path / "rows", tmp_path / "model"
    file.write_bytes(lines_of([*records[:-1], records[-1] | {"tags": ["a"]}]).encode())
    assert 'left out "tags"' in train(file, model)
    assert predict(model, file, "--proba") == from_csv[1]


@pytest.mark.parametrize(
    ("write", "words"),
    [
        (lambda rows: lines_of(rows, "\r\n \r\n").encode("utf-8-sig"), []),
        (lambda rows: gzip.compress(lines_of(rows).rstrip().encode()), []),
        (lambda rows: lines_of(rows).encode("utf-16"), ["--encoding", "utf-16"]),
        (lambda rows: b"a title\n" + lines_of(rows).encode(), ["--skip-rows", "1"]),
        (lambda rows: json.dumps(rows, indent=1).encode(), []),
    ],
    ids=["windows", "gzip", "utf-16", "title", "array"],
)
def test_json_may_be_written_in_other_ways(records, from_csv, tmp_path, write, words):
    (tmp_path / "rows").write_bytes(write(records))
    assert predict(from_csv[0], tmp_path / "rows", "--proba", *words) == from_csv[1]


def test_a_pipe_is_read_and_leaves_no_file(records, from_csv, tmp_path):
    parquet = pd.DataFrame(records).astype({"changes": str}).to_parquet()
    for piped in parquet, lines_of(records).encode():
        how = {"piped": piped, "folder": tmp_path}
        how |= dict.fromkeys(["TMPDIR", "TMP", "HOME"], tmp_path)
        assert predict(from_csv[0], "-", "--proba", **how) == from_csv[1]
        assert not list(tmp_path.iterdir())


def test_a_path_is_no_pattern_and_no_sql(records, from_csv, tmp_path):
    folder = tmp_path / "x=5"
    folder.mkdir()
    file = folder / ("[a]');--.gz" if os.name == "nt" else "[a]*?');--.gz")
    file.write_bytes(lines_of(records).encode())
    (folder / file.name.replace("[a]", "a")).write_text('{"x": 1}')
    assert predict(from_csv[0], file, "--proba") == from_csv[1]


def test_duckdb_loads_beside_a_driver(duckdb, tmp_path):
    """It fails if the driver comes first, and brings a C++ library that is too old for DuckDB."""
    file, model = tmp_path / "rows", tmp_path / "model"
    pd.DataFrame({"x": [0.5, 1.5] * 9, "y": ["a", "b"] * 9}).to_parquet(file)
    for words in ["train", file, "-o", model], ["predict", model, file], ["eval", model, file]:
        status, _, messages = run(*words, "--device", "0", *(PLAIN if "train" in words else []))
        assert status == 0, messages


def test_a_later_file_is_read_in_parts(duckdb, tmp_path):
    pd.DataFrame({"x": [0.5, 1.5] * 9, "y": ["a", "b"] * 9}).to_parquet(tmp_path / "rows")
    train(tmp_path / "rows", tmp_path / "model", "--test", tmp_path / "rows")
    later = pd.DataFrame({"id": np.arange(70_000), "x": 0.5})
    output = predict(tmp_path / "model", "-", "--keep", "id", piped=later.to_parquet())
    assert pd.read_csv(io.StringIO(output))["id"].equals(later["id"])


def test_kept_dates_are_written_as_dates(duckdb, tmp_path):
    moments = pd.to_datetime(["2024-03-01", "1969-03-01 09:30:10.25", None] * 6, format="ISO8601")
    rows = {"local": moments, "zoned": moments.tz_localize("UTC"), "y": ["a", "b"] * 9}
    pd.DataFrame(rows).to_parquet(tmp_path / "rows")
    train(tmp_path / "rows", tmp_path / "model")
    output = predict(tmp_path / "model", tmp_path / "rows", "--keep", "local,zoned")
    assert [line.split(",")[:2] for line in output.splitlines()[1:4]] == [
        ["2024-03-01", "2024-03-01 00:00:00Z"],
        ["1969-03-01 09:30:10.25", "1969-03-01 09:30:10.25Z"],
        ["", ""],
    ]


@pytest.mark.parametrize(
    ("text", "words", "cause"),
    [
        ('{"x": 1, "y": 2}\n{"x": 2, "y": 3}\n{"x": 3, "y', [], "row 3 is not a whole JSON object"),
        ('{"x": 1, "y": 2}\n{"x": 2}{"x": 3}\n', [], "row 2 is not a whole JSON object"),
        ('{"x": 1, "y": 2}\n[1, 2]\n', [], "row 2 is not a whole JSON object"),
        ('{\n "x": 1,\n "y": 2\n}\n', [], "write each object on one line"),
        ('[{"x": 1, "y": 2}, {"x": 2', [], "cannot read this as JSON"),
        ('{"x": {"0": 1}, "y": {"0": 2}}', [], "write one object for each row"),
        ('{"x": 1, "y": [2]}', ["--target", "y"], 'column "y": its Arrow type'),
        ("x,y\n1,2\n", ["--format", "jsonl"], "row 1 is not a whole JSON object"),
        ("x,y\n1,2\n3,4\n5,6\n", ["--format", "parquet"], "cannot read this as Parquet"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(duckdb, tmp_path, text, words, cause):
    (tmp_path / "rows").write_text(text)
    message = refusal(tmp_path / "rows", *words)
    assert cause in message
    assert "/dev/fd" not in message


def test_damaged_parquet_is_never_read_in_part(duckdb):
    rows = pd.DataFrame({"x": np.arange(200_000) / 7, "y": 1.5})
    whole = rows.to_parquet(row_group_size=10_000)
    last = pq.read_metadata(io.BytesIO(whole)).row_group(19).column(0).data_page_offset
    for damaged in whole[:-9], whole[:last] + b"\xff" * 20 + whole[last + 20 :]:
        assert "cannot read this as Parquet" in refusal("-", piped=damaged)


@pytest.mark.parametrize(("name", "start"), [("Parquet", b"PAR1\x15"), ("JSON Lines", b'{"a":1}')])
def test_without_duckdb_the_message_names_the_format_and_the_remedy(tmp_path, name, start):
    message = refusal("-", piped=start, PERCL_DUCKDB=tmp_path / "absent")
    assert f"this is {name}, and it needs DuckDB" in message
    assert "conda install -c conda-forge libduckdb" in message


@pytest.mark.skipif(sys.platform != "linux", reason="the library's name and folder are Linux's")
def test_duckdb_is_looked_for_in_the_conda_environment(tmp_path):
    (tmp_path / "lib").mkdir()
    (tmp_path / "lib/libduckdb.so").write_text("not a library")
    message = refusal("-", piped=b'{"a":1}', PERCL_DUCKDB="", CONDA_PREFIX=tmp_path)
    assert f"{tmp_path}/lib/libduckdb.so" in message
