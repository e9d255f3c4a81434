"""Tables from pandas, Polars and files are read alike, and the Tabular estimators train on them."""

import datetime
import io
import pickle
import tempfile
import warnings
from decimal import Decimal

import numpy as np
import pandas as pd
import percl
import polars as pl
import pytest
from sklearn.metrics import log_loss
from sklearn.utils.estimator_checks import parametrize_with_checks

SMALL = {"hidden_layer_sizes": 8, "max_iter": 20, "device": "reference"}
ROWS = 120


def classifier(**parameters):
    return percl.TabularClassifier(**SMALL | parameters)


def regressor(**parameters):
    return percl.TabularRegressor(**SMALL | parameters)


@pytest.fixture
def frame():
    random = np.random.default_rng(0)
    size = random.normal(size=ROWS).round(2)
    colour = random.choice(["red", "grün", "a rather long shade of blue"], ROWS)
    return pd.DataFrame(
        {
            "size": np.where(random.random(ROWS) < 0.1, np.nan, size),
            "colour": pd.Series(colour).where(random.random(ROWS) > 0.1),
            "count": random.integers(-3, 9, ROWS),
            "new": random.random(ROWS) < 0.5,
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(random.integers(0, 400, ROWS), "D"),
            "sold": np.where(size + (colour == "red") > 0.3, "yes", "no"),
        }
    )


def split(frame):
    return frame[[name for name in frame.columns if name != "sold"]], frame["sold"]


def test_pandas_polars_and_the_command_give_the_same_predictions(frame, command, tmp_path):
    frame.to_csv(path := tmp_path / "rows.csv", index=False)
    flags = ["--hidden", 8, "--epochs", 20, "--device", "reference"]
    command("train", path, *flags, "-o", tmp_path / "model")
    printed = command("predict", tmp_path / "model", path, "--proba", "--device", "reference")
    wanted = pd.read_csv(io.StringIO(printed))
    assert (wanted["prediction"] == frame["sold"]).mean() > 0.8

    polars = pl.read_csv(path, try_parse_dates=True)
    chunked = pl.concat([polars[:37], polars[37:]], rechunk=False)
    typed = frame.convert_dtypes().astype({"colour": "category"})
    objects = frame.astype(object).assign(day=frame["day"].dt.date)
    loaded = percl.load(tmp_path / "model", device="reference")
    for table in (frame, typed, objects, pd.read_csv(path), polars, chunked, pl.read_csv(path)):
        X, y = split(table)
        for model in (classifier().fit(X, y), loaded):
            np.testing.assert_allclose(model.predict_proba(X), wanted[["no", "yes"]], atol=1e-6)
            assert model.predict(X[5:]).tolist() == wanted["prediction"].tolist()[5:]


@pytest.mark.parametrize(
    "kind", [pl.Int8, pl.Int16, pl.Int32, pl.Float32, pl.Decimal(20, 3), pl.Duration("ms")], ids=str
)
def test_every_type_of_number_keeps_its_value(kind):
    plain = pl.DataFrame({"x": [-100, 3, None, 0, 77, -1]})
    model = regressor().fit(plain, [1, 2, 3, 4, 5, 6])
    other = (plain * (1000 if kind == pl.Duration else 1)).cast(kind)
    np.testing.assert_array_equal(model.predict(other), model.predict(plain))


def test_a_columns_type_decides_its_role():
    codes = np.arange(ROWS) % 30
    X = pd.DataFrame(
        {
            "shop": pd.Categorical(codes),
            "zip": [f"{code:05}" for code in codes],
            "serial": [str(7 * row) for row in range(ROWS)],
            "price": [Decimal(int(code)) / 4 for code in codes],
            "at": pd.date_range("2024-01-01", periods=ROWS, freq="7h", tz="Asia/Tokyo"),
            "kind": codes,
        }
    )
    with pytest.warns(percl.DataWarning, match='left out "serial": it looks like an identifier'):
        model = classifier(categorical="kind").fit(X, codes % 2)
    roles = ["category", "category", "ignored", "number", "date", "category"]
    assert model.column_roles_ == dict(zip(X.columns, roles, strict=True))
    in_utc = X.assign(at=X["at"].dt.tz_convert(datetime.timezone.utc))
    np.testing.assert_array_equal(model.predict_proba(in_utc), model.predict_proba(X))


def test_unknown_categories_give_a_warning_that_points_at_the_caller(frame):
    X, y = split(frame)
    model = classifier().fit(X, y)
    with pytest.warns(percl.DataWarning, match='"colour" has 1 value .* such as "pink"') as caught:
        model.predict(X.assign(colour="pink"))
    assert caught[0].filename == __file__


def test_no_temporary_file_is_made(frame, monkeypatch, tmp_path):
    classifier().fit(*split(frame)).save(tmp_path / "model")
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "absent"))
    assert percl.load(tmp_path / "model", device="reference").score(*split(frame)) > 0.8


@pytest.mark.parametrize("labels", [(False, True), ("NA", "?"), ("10", "9"), (2.0, -1.0)], ids=str)
def test_labels_come_back_as_they_were_given(frame, labels, tmp_path):
    X, y = split(frame)[0], np.where(frame["sold"] == "yes", *labels)
    model = classifier().fit(X, y)
    assert model.classes_.tolist() == sorted(labels)
    assert model.score(X, y) > 0.8
    assert (model.classes_[model.predict_proba(X).argmax(1)] == model.predict(X)).all()
    model.save(tmp_path / "model")
    for copy in (
        percl.load(tmp_path / "model", device="reference"),
        pickle.loads(pickle.dumps(model)),
    ):
        assert copy.predict(X).dtype == y.dtype
        assert copy.predict(X).tolist() == model.predict(X).tolist()


@pytest.mark.parametrize("estimator", [classifier(), regressor(quantiles=[0.1, 0.9])])
@pytest.mark.parametrize("columns", [["size", "colour"], ["size", "count"]])
@pytest.mark.parametrize("ignore", [None, 0])
def test_a_loaded_model_takes_the_array_it_was_trained_on(
    frame, estimator, columns, ignore, tmp_path
):
    X, y = frame[columns].to_numpy(), (frame["sold"] == "yes").astype(int)
    model = estimator.set_params(ignore=ignore).fit(X, y)
    model.save(tmp_path / "model")
    loaded = percl.load(tmp_path / "model", device="reference")
    for rows in (X, X.tolist()):
        np.testing.assert_allclose(loaded.predict(rows), model.predict(X))
    with pytest.raises(ValueError, match="X has 3 features"):
        loaded.predict(np.ones((2, 3)))


def test_an_explicit_value_is_honoured_even_if_it_is_scikit_learns_default(frame, tmp_path):
    classifier(hidden_layer_sizes=(100,), max_iter=1).fit(*split(frame)).save(tmp_path / "model")
    assert percl.load(tmp_path / "model").coefs_[0].shape[1] == 100


def test_scores_weights_and_the_progress_bar(frame, capsys):
    X, y = split(frame)
    model = classifier(cv=3, verbose=True).fit(X[:90], y[:90], eval_set=(X[90:], y[90:]))
    assert "100% [" in capsys.readouterr().err
    assert model.held_out_scores_["rows"] == 90
    assert model.eval_scores_["accuracy"] == pytest.approx(model.score(X[90:], y[90:]))
    wanted = log_loss(y[90:], model.predict_proba(X[90:]))
    assert model.eval_scores_["log_loss"] == pytest.approx(wanted, rel=1e-4)

    by_class = classifier(class_weight={"yes": 20}).fit(X, y).predict(X)
    by_row = classifier().fit(X, y, np.where(y == "yes", 20, 1)).predict(X)
    assert min((by_class == "yes").sum(), (by_row == "yes").sum()) > (y == "yes").sum() + 10


def test_groups_are_held_out_whole_and_the_report_is_written(tmp_path):
    random = np.random.default_rng(0)
    people = np.arange(240) % 24
    # Only who it is tells the label, so a model knows nothing of people that it has not met.
    X = pd.DataFrame(random.normal(size=(24, 12))[people] + random.normal(size=(240, 12)) / 99)
    X, y = X.add_prefix("x"), people % 2
    model = classifier(cv=3, hidden_layer_sizes=32)
    assert model.fit(X, y).held_out_scores_["accuracy"] > 0.95
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", percl.DataWarning)
        by_array = model.fit(X, y, groups=people).held_out_scores_["accuracy"]
        model.fit(X.assign(who=people), y, groups="who", report=tmp_path / "report.html")
    assert max(by_array, model.held_out_scores_["accuracy"]) < 0.8
    assert "<svg" in (tmp_path / "report.html").read_text()
    assert model.predict(X).shape == y.shape


def test_quantiles_enclose_most_targets(tmp_path):
    random = np.random.default_rng(0)
    X = random.random((400, 1))
    y = 10 * X[:, 0] + random.normal(size=400)
    regressor(quantiles=[0.1, 0.5, 0.9]).fit(X, y).save(tmp_path / "model")
    model = percl.load(tmp_path / "model", device="reference")
    low, median, high = model.predict_quantiles(X).T
    assert 0.7 < np.mean((low < y) & (y < high)) < 0.9
    np.testing.assert_allclose(model.predict(X), median, rtol=1e-6)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda X: X.drop(columns="size"), 'needs column "size", but the table has "colour"'),
        (lambda X: X.assign(size="big"), 'row 1: column "size": "big" is not a number'),
        (lambda X: X.assign(size=X["day"]), 'column "size": it holds dates'),
        (lambda X: X.assign(size=np.inf), "use NaN for a missing value"),
        (lambda X: X.assign(colour="a\0b"), "NUL character"),
        (lambda X: X.iloc[0], "X is a Series"),
    ],
)
def test_bad_rows_are_named(frame, change, words):
    X, y = split(frame)
    with pytest.raises(ValueError, match=words):
        classifier(max_iter=1).fit(X, y).predict(change(X))


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (lambda X, y: ("rows.csv", y), "X is a path"),
        (lambda X, y: (X.to_dict("records"), y), "X is a list of dicts"),
        (lambda X, y: (X, "colour"), "y takes a column's values, not its name"),
        (lambda X, y: (X, y, "count"), "sample_weight takes a column's values"),
        (lambda X, y: (X[:0], y[:0]), "y is empty"),
    ],
)
def test_arguments_of_the_wrong_form_are_named(frame, arguments, words):
    with pytest.raises((TypeError, ValueError), match=words):
        classifier().fit(*arguments(*split(frame)))


def test_bad_training_tables_are_named(frame):
    X, y = split(frame)
    with pytest.raises(ValueError, match="119 rows"):
        classifier().fit(X, y[1:])
    with pytest.raises(ValueError, match="position 3"):
        classifier().fit(X, y.where(y.index != 3))
    with pytest.raises(ValueError, match='ignore "weight" names no column'):
        classifier(ignore="weight").fit(X, y)
    with pytest.raises(ValueError, match="cv is a number of folds, not a list"):
        classifier(cv=[(np.arange(60), np.arange(60, ROWS))]).fit(X, y)
    with pytest.raises(ValueError, match="TabularClassifier"):
        percl.MLPClassifier().fit(X[["colour"]], y)
    with pytest.warns(percl.DataWarning, match="gives the answer away"):
        classifier().fit(frame, y)
    with pytest.warns(percl.DataWarning, match='left out "tags"'):
        classifier().fit(pl.DataFrame({"tags": [[1]] * ROWS, "x": range(ROWS)}), y)


@pytest.mark.filterwarnings("ignore::percl.DataWarning")
@parametrize_with_checks(
    [
        kind(max_iter=60, device=on)
        for kind in (classifier, regressor)
        for on in ("reference", None)
    ],
    expected_failed_checks=lambda _: {
        f"check_sample_weight_equivalence_on_{kind}_data": "cv takes no list of splits"
        for kind in ("dense", "sparse")
    },
)
def test_scikit_learn_check(estimator, check):
    check(estimator)
