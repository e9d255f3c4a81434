"""--init goes on to learn what only the new rows have."""

import io
import json

import numpy as np
import pandas as pd
import pytest

QUICK = ("--preset", "fast", "--json")


def write_month(path, month, stores, form="store {}", seed=0):
    g = np.random.default_rng([month, seed])
    store, day, x = g.integers(0, stores, 1000), g.integers(0, 28, 1000), g.normal(size=1000)
    effect = np.random.default_rng(1).uniform(-40, 40, 100)[store]
    gap = g.random(1000) < 0.1
    pd.DataFrame(
        {
            "store": [form.format(number) for number in store],
            "day": pd.Timestamp(2024, month, 1) + pd.to_timedelta(day, unit="D"),
            "x": np.where(gap, np.nan, x),
            "sales": np.where(gap, 40, 10 * x) + effect + 3 * day + g.normal(0, 2, 1000),
        }
    ).to_csv(path, index=False)
    return path


@pytest.mark.parametrize(
    ("stores", "form", "month", "flags"),
    [
        (3, "store {}", 5, ()),
        (20, "store {}", 2, ()),
        (3, "{}", 11, ("--categorical=store", "--hidden=64,64")),
    ],
)
def test_new_categories_dates_and_gaps_are_learned(stores, form, month, flags, command, tmp_path):
    first, model = write_month(tmp_path / "first.csv", 4, stores, form), tmp_path / "m"
    pd.read_csv(first).dropna().to_csv(first, index=False)
    command("train", first, *QUICK, *flags, "-o", model)
    later, test = (write_month(tmp_path / f"{n}.csv", month, stores + 3, form, n) for n in (0, 1))
    result = json.loads(command("train", later, *QUICK, "--init", model, "--test", test))
    assert result["test"]["rmse"] < 6  # the noise is 2, and the old model's error is over 20


def test_the_extended_model_starts_as_the_old_one(command, tmp_path):
    def predictions(model):
        return pd.read_csv(io.StringIO(command("predict", model, first)))["prediction"]

    first = write_month(tmp_path / "first.csv", 4, 20)
    pd.read_csv(first).dropna().assign(size=lambda rows: rows.x.gt(0).map({True: "S", False: "L"}))[
        ["size", "store", "day", "x", "sales"]
    ].to_csv(first, index=False)
    later = pd.concat(
        pd.read_csv(write_month(tmp_path / "part.csv", month, 30)) for month in (2, 6)
    )
    later.insert(0, "size", np.resize(["M", "S", None], len(later)))
    later.to_csv(tmp_path / "later.csv", index=False)
    command("train", first, *QUICK, "--epochs=2", "--bins=4", "-o", tmp_path / "old")
    unmoved = ("--init", tmp_path / "old", "--epochs=1", "--lr=1e-12")
    command("train", tmp_path / "later.csv", *QUICK, *unmoved, "-o", tmp_path / "new")
    inner = pd.read_csv(first).day.between("2024-04-03", "2024-04-26")
    old, new = predictions(tmp_path / "old"), predictions(tmp_path / "new")
    assert old.std() > 5
    np.testing.assert_allclose(new[inner], old[inner], atol=1e-2)


def test_a_month_is_read_as_the_model_reads_it(command, tmp_path):
    """By itself it has one store, dates of no plain order, a marker, and targets far away."""
    first = pd.read_csv(write_month(tmp_path / "first.csv", 4, 3), parse_dates=["day"])
    first.fillna(-999).to_csv(tmp_path / "first.csv", index=False, date_format="%d/%m/%Y")
    command("train", tmp_path / "first.csv", *QUICK, "--missing=-999", "-o", tmp_path / "old")
    later = pd.read_csv(write_month(tmp_path / "later.csv", 5, 1, "new {}"), parse_dates=["day"])
    later = later[later.day.dt.day <= 12].fillna(-999).eval("sales = sales + 5000")
    later.to_csv(tmp_path / "later.csv", index=False, date_format="%d/%m/%Y")
    start = ("--init", tmp_path / "old", "--validation=0", "-o", tmp_path / "new")
    trained = json.loads(command("train", tmp_path / "later.csv", *QUICK, *start))
    measured = json.loads(command("eval", tmp_path / "new", tmp_path / "later.csv", "--json"))
    assert measured["rmse"] == pytest.approx(trained["rmse"], rel=1e-4) and trained["rmse"] < 4
