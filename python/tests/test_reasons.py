"""Contributions, `predict --reasons`, and the mixed rows that they share with `explain`."""

import io
import json
from itertools import permutations

import numpy as np
import pandas as pd
import percl
import pytest

pytestmark = pytest.mark.filterwarnings("ignore::percl.DataWarning")
ROWS = 600
QUICK = {"max_iter": 4, "hidden_layer_sizes": (8, 8), "device": "reference"}


@pytest.fixture(scope="module")
def table():
    """Every kind of column, and a target that depends on each but `id` and `constant`."""
    r = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "id": range(ROWS),
            "size": np.where(r.random(ROWS) < 0.1, np.nan, r.normal(size=ROWS)),
            "colour": r.choice(["red", "green", "blue"], ROWS),
            "shop": [f"s{shop}" for shop in r.integers(20, size=ROWS)],
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(r.integers(400, size=ROWS), "D"),
            "review": [
                " ".join(r.choice(["good", "bad", "so", "it", "is"], 9)) for _ in range(ROWS)
            ],
            "constant": 1.0,
        }
    )
    y = (
        X["size"].fillna(2)
        + (X["colour"] == "red") * X["shop"].str.len()
        + X["day"].dt.day_of_week / 3
    )
    return X, (y + X["review"].str.count("good")).rename("y")


def on_host(estimator):
    return estimator.set_params(device=None)


def test_they_estimate_shapley_values():
    r = np.random.default_rng(1)
    X = r.normal(size=(1500, 4))
    X[:, 1] = 0.7 * X[:, 0] + 0.7 * X[:, 1]
    y = X[:, 0] * X[:, 1] + X[:, 1] * X[:, 2] + abs(X[:, 3])
    model = percl.TabularRegressor(preset="fast").fit(X, y)
    exact, orders = np.zeros((20, 4)), list(permutations(range(4)))
    for order in orders:
        mixed = np.tile(X[:300], (20, 1, 1))
        worth = model.predict(X[:300]).mean()
        for column in order:
            mixed[:, :, column] = X[-20:, column, None]
            before, worth = worth, model.predict(mixed.reshape(-1, 4)).reshape(20, -1).mean(1)
            exact[:, column] += (worth - before) / len(orders)
    found = model.contributions(X[-20:])
    assert np.corrcoef(found[:, :-1].ravel(), exact.ravel())[0, 1] > 0.98
    np.testing.assert_allclose(found[:, -1], y.mean(), atol=0.15)


@pytest.mark.parametrize(
    "network",
    [
        {},
        {"n_estimators": 2, "layer_norm": True, "residual": True},
        {"n_estimators": 1, "linear_path": True},
        {"n_estimators": 1, "options": {"embedding": "fourier"}},
        {"preset": "plain", "hidden_layer_sizes": ()},
    ],
)
def test_the_host_gives_what_whole_passes_on_a_device_do(table, network, command, tmp_path):
    X, y = table
    model = percl.TabularRegressor(**QUICK | network).fit(X, y)
    whole, found = model.contributions(X[:50]), on_host(model).contributions(X[:50])
    np.testing.assert_allclose(found, whole, atol=2e-5)
    np.testing.assert_allclose(found.sum(1), model.predict(X[:50]), atol=1e-9)
    assert np.ptp(found[:, -1]) < 1e-9, "every row has the same base value"
    assert not found[:, 0].any() and abs(found[:, -2]).max() < 1e-5 and found[:, 1:4].all()
    np.testing.assert_array_equal(model.contributions(X[7:8]), found[7:8])

    model.save(tmp_path / "model")
    X[:70].join(y).to_csv(tmp_path / "rows.csv", index=False)
    line = "explain", tmp_path / "model", tmp_path / "rows.csv", "--json", "--repeats=3"
    host, device = (
        {column["name"]: column["importance"] for column in json.loads(output)["columns"]}
        for output in (command(*line), command(*line, "--device=reference"))
    )
    assert host == pytest.approx(device, abs=1e-5)


def test_members_that_read_pairs_of_categories_agree_too():
    r = np.random.default_rng(2)
    shop, kind = r.integers(20, size=3000), r.integers(6, size=3000)
    X = pd.DataFrame({"shop_id": shop, "x": r.normal(size=3000), "kind": kind.astype(str)})
    y = r.normal(size=(20, 6))[shop, kind] + X["x"]
    model = percl.TabularRegressor(**QUICK | {"max_iter": 2}).fit(X, y)
    assert b'\\"second\\"' in model._model.to_bytes()
    whole = model.contributions(X[:20])
    np.testing.assert_allclose(on_host(model).contributions(X[:20]), whole, atol=2e-5)


@pytest.mark.parametrize(
    "labels", [["bad", "good"], ["10", "9"], ["10", "9", "x"], ["10", "2", "9"]]
)
def test_classes_add_up_to_their_log_odds(table, labels):
    X, y = table
    classes = np.array(labels)[np.digitize(y, y.quantile([0.3, 0.6][: len(labels) - 1]))]
    model = on_host(percl.TabularClassifier(**QUICK, n_estimators=2).fit(X, classes))
    chances = model.predict_proba(X[:30])
    odds = np.log(chances / (1 - chances))
    expected = odds[:, 1] if len(labels) == 2 else odds
    found = model.contributions(X[:30])
    assert found.shape == (*expected.shape, 8)
    np.testing.assert_allclose(found.sum(-1), expected, atol=1e-4)
    np.testing.assert_allclose(model(X[:30]), expected, atol=1e-4)
    assert model.contributions(X[:0]).shape == (0, *found.shape[1:])


def test_the_command_gives_the_largest(table, command, tmp_path):
    X, y = table
    X = X.rename(columns={"size": "=size"})
    model = on_host(percl.TabularRegressor(**QUICK).fit(X, y))
    model.save(tmp_path / "model")
    X[:30].to_csv(tmp_path / "rows.csv", index=False)
    line = "predict", tmp_path / "model", tmp_path / "rows.csv", "--reasons"
    printed = pd.read_csv(io.StringIO(command(*line, 2)))
    assert list(printed) == ["prediction", "reason_1", "effect_1", "reason_2", "effect_2"]
    values = model.contributions(X[:30])[:, :-1]
    for rank, columns in enumerate(np.argsort(-abs(values)).T[:2], 1):
        names = [name.replace("=", "'=") for name in X.columns[columns]]
        assert list(printed[f"reason_{rank}"]) == names
        np.testing.assert_allclose(printed[f"effect_{rank}"], values[range(30), columns], 1e-6)
    assert json.loads(command(*line, 99, "--json"))["columns"][-1] == "effect_6"


def test_the_report_shows_effects_and_names_no_id(table, tmp_path):
    X, y = table
    X = X.replace("red", "<red>")
    percl.TabularRegressor(preset="fast").fit(X, y, report=tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text()
    assert all(f"Effect: {name}<" in page for name in ("size", "colour", "shop", "day", "review"))
    assert "Effect: constant" not in page and "<td>s1" not in page
    # Red adds 2 or 3, so it leads its table.
    section = page.split("Effect: colour")[1].split("</section>")[0]
    assert section.index("&#60;red&#62;") < min(section.index("green"), section.index("blue"))


def test_a_perceptrons_reasons_are_in_proportion_to_the_columns(command, tmp_path):
    X = pd.DataFrame(np.random.default_rng(1).normal(size=(200, 2)), columns=["a", "b"])
    X.assign(y=X["a"] + X["b"] > 0).to_csv(tmp_path / "rows.csv", index=False)
    flags = "--algorithm=pocket", "--device=reference", "-o", tmp_path / "model"
    command("train", tmp_path / "rows.csv", *flags)
    printed = command("predict", tmp_path / "model", tmp_path / "rows.csv", "--reasons=2")
    rows = pd.read_csv(io.StringIO(printed))
    of_a = rows["effect_1"].where(rows["reason_1"] == "a", rows["effect_2"])
    assert abs(np.corrcoef(of_a, X["a"])[0, 1]) > 0.9999
