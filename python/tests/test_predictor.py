"""percl.Predictor, against the command."""

import io
import os
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import percl
import pytest

QUICK = ["--device", "reference", "--epochs", 2, "--hidden", 8]
NAMES = ["size", "colour", "code"]
ROWS = [[1.5, "red", 123456789], [None, "unseen", 123456790], [np.nan, "", None], ["2", "RED", 5]]


@pytest.fixture
def model(tmp_path, command):
    i = np.arange(90)
    table = {"size": i / 7, "colour": np.array(["red", "blue"])[i % 2], "code": 123456789 + i % 3}
    pd.DataFrame(table | {"kind": np.where(i % 5 < 2, "yes", "no")}).to_csv(
        tmp_path / "train.csv", index=False
    )
    path = tmp_path / "model.safetensors"
    command("train", tmp_path / "train.csv", "--categorical", "code", *QUICK, "-o", path)
    return path


@pytest.mark.filterwarnings("ignore:.*rare or absent in training")
def test_every_form_of_row_gives_what_the_command_does(model, tmp_path, command):
    frame = pd.DataFrame(ROWS, columns=NAMES, dtype=object)
    frame.to_csv(tmp_path / "rows.csv", index=False)
    expected = pd.read_csv(io.StringIO(command("predict", model, tmp_path / "rows.csv", "--proba")))
    predictor = pickle.loads(pickle.dumps(percl.Predictor(model)))
    assert predictor.columns == NAMES and list(predictor.classes) == ["no", "yes"]
    records = [dict(zip(NAMES, row, strict=True), other=1) for row in ROWS]
    forms = [ROWS, np.array(ROWS, object), records, frame[NAMES[::-1]], frame.to_dict("list")]
    for rows in [*forms, ROWS[0], records[0], frame.iloc[0]]:
        found = predictor.predict_proba(rows)
        assert len(found) == (4 if any(rows is form for form in forms) else 1)
        np.testing.assert_allclose(found, expected[["no", "yes"]][: len(found)], atol=1e-7)
        assert list(predictor.predict(rows)) == list(expected["prediction"][: len(found)])
    assert predictor.predict([]).shape == (0,)
    with ThreadPoolExecutor(8) as pool:
        alone = np.vstack(list(pool.map(predictor.predict_proba, ROWS * 50)))
    np.testing.assert_array_equal(alone, predictor.predict_proba(ROWS * 50))


@pytest.mark.parametrize(
    ("rows", "words"),
    [
        ([[1, "red"]], "needs 3 cells"),
        (np.zeros((2, 4)), "need 3 columns"),
        ({"size": 1, "code": 2}, "lacks 'colour'"),
        (pd.DataFrame({"size": [1], "code": [2]}), "colour"),
        ([["big", "red", 1]], 'row 1, column "size": "big" is not a number'),
        ("rows.csv", "not a file"),
    ],
)
def test_wrong_rows_are_explained(model, rows, words):
    with pytest.raises(ValueError, match=words):
        percl.Predictor(model).predict(rows)


def test_arrays_give_what_the_estimator_does(moons, tmp_path):
    X = moons[0]
    for y in (X[:, 0], X):
        estimator = percl.MLPRegressor((5,), max_iter=2, tol=None, device="reference").fit(X, y)
        estimator.save(tmp_path / "model")
        predictor = percl.Predictor(tmp_path / "model")
        for rows in (X, np.asfortranarray(X), np.tile(X, (20, 1)), X[:0], X.astype(int)):
            expected = estimator.predict(rows) if len(rows) else y[:0]
            np.testing.assert_allclose(predictor.predict(rows), expected, atol=1e-5, strict=False)
    with pytest.raises(ValueError, match="no probabilities"):
        predictor.predict_proba(X)


def test_dates_and_quantiles_give_what_the_command_does(tmp_path, command):
    days = pd.date_range("2024-01-20", periods=60, freq="31h")
    table = pd.DataFrame({"day": days.strftime("%d/%m/%Y %H:%M"), "x": np.arange(60) % 7})
    table.assign(y=np.arange(60) / 9).to_csv(tmp_path / "train.csv", index=False)
    path = tmp_path / "model"
    command("train", tmp_path / "train.csv", "--quantiles", "0.1,0.5,0.9", *QUICK, "-o", path)
    expected = pd.read_csv(io.StringIO(command("predict", path, tmp_path / "train.csv")))
    predictor = percl.Predictor(path)
    assert predictor.columns == ["day", "x"] and predictor.quantiles == [0.1, 0.5, 0.9]
    seconds = np.column_stack([(days - pd.Timestamp(0)).total_seconds(), table["x"]])
    for rows in (table, table.assign(day=days), seconds):
        found = predictor.predict_quantiles(rows)
        np.testing.assert_allclose(found, expected.iloc[:, -3:], rtol=1e-6)
        np.testing.assert_array_equal(predictor.predict(rows), found[:, 1])
    assert predictor.predict([pd.NaT, 1]) == predictor.predict([None, 1])
    for day, words in (("soon", "is not a date;"), ("02/13/2024", "not in the order dmy")):
        with pytest.raises(ValueError, match=words):
            predictor.predict([day, 1])


def test_it_predicts_with_no_platform_and_after_a_fork(model, tmp_path):
    script = f"""
import os, pandas, percl
predictor, estimator = percl.Predictor({str(model)!r}), percl.load({str(model)!r})
rows = pandas.DataFrame([[1.5, "red", 5]], columns={NAMES})
if os.fork() == 0:
    print(predictor.predict(rows) == estimator.predict(rows), flush=True)
    os._exit(0)
os.wait()
"""
    (tmp_path / "vendors").mkdir()
    bare = os.environ | {"OCL_ICD_VENDORS": str(tmp_path / "vendors")}
    assert "True" in subprocess.check_output([sys.executable, "-c", script], env=bare, text=True)


@pytest.mark.parametrize(
    "values, parameters",
    [
        (np.array(list("abcd")), {}),
        (np.float32([0.1, 0.2, 0.3, 0.7]), {"categorical": [0]}),
        (np.array([1, 2, 5, "NaT"], "m8[h]"), {}),
        (np.array([-999.9, 1, 2, 3]), {"missing": -999.9}),
    ],
)
def test_it_reads_a_training_frame_as_the_estimator_does(tmp_path, values, parameters):
    y = np.arange(80) % 4
    X = pd.DataFrame({"v ": values[y]})
    fitted = percl.TabularRegressor(hidden_layer_sizes=(8,), device="reference", **parameters)
    fitted.fit(X, y).save(tmp_path / "model")
    expected, predictor = fitted.predict(X[:4]), percl.Predictor(tmp_path / "model")
    np.testing.assert_allclose(expected, range(4), atol=0.4)
    for rows in (X[:4], {"v ": X["v "][:4]}, {"v": values}):
        np.testing.assert_allclose(predictor.predict(rows), expected, atol=1e-5)


@pytest.mark.filterwarnings("ignore:X does not have valid feature names")
@pytest.mark.parametrize("preset", ["auto", "plain"])
def test_a_marker_of_missing_values_holds_in_arrays(tmp_path, preset):
    fitted = percl.TabularRegressor(missing=-999.9, preset=preset, max_iter=2, device="reference")
    fitted.fit(pd.DataFrame({"v": np.arange(40) / 9}), np.arange(40) / 7).save(tmp_path / "model")
    for dtype in (np.float32, np.float64):
        loaded = percl.load(tmp_path / "model")
        found = loaded.predict(np.array([[-999.9], [0]], dtype))
        expected = fitted.predict(pd.DataFrame({"v": [np.nan, 0]}))
        np.testing.assert_allclose(found, expected, atol=1e-5)
