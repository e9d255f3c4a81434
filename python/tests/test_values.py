"""Row weights and float64, from arrays and frames."""

import numpy as np
import pandas as pd
import percl
import pytest

RANDOM = np.random.default_rng(0)
X = RANDOM.uniform(-1, 1, (120, 2))
QUICK = {"device": "reference", "random_state": 0}


def tabular():
    return percl.TabularRegressor(**QUICK, options={"hidden": "8", "epochs": 30, "ensemble": 1})


def test_rows_of_weight_0_are_as_if_absent():
    y, weights = 3 * X[:, 0], np.where(np.arange(120) % 9, 1.0 + np.arange(120) % 2, 0)
    spoiled_x, spoiled_y = np.where(weights[:, None] > 0, X, 1e6), np.where(weights > 0, y, -1e6)
    kept = weights > 0
    for make in (tabular, lambda: percl.MLPRegressor((4,), max_iter=3, tol=None, **QUICK)):
        whole = make().fit(spoiled_x, spoiled_y, sample_weight=weights)
        part = make().fit(X[kept], y[kept], sample_weight=weights[kept])
        np.testing.assert_array_equal(whole.predict(X), part.predict(X))


def test_a_class_without_weight_is_never_predicted():
    y = np.where(np.arange(120) < 10, "gone", np.where(X[:, 0] > 0, "high", "low"))
    model = percl.TabularClassifier(**QUICK, options={"hidden": "8", "epochs": 30})
    model.fit(X, y, sample_weight=y != "gone")
    assert (model.predict(X)[10:] == y[10:]).mean() > 0.9
    assert not model.predict_proba(X)[:, list(model.classes_).index("gone")].any()


@pytest.mark.parametrize("kind", [np.asarray, pd.DataFrame, lambda rows: rows.astype(np.int64)])
def test_large_numbers_keep_their_digits(kind, tmp_path):
    rows = np.round(1.71e9 + 30 * X)
    y = 1e12 + (rows[:, 0] - 1.71e9)
    model = tabular().fit(kind(rows), y)
    found = model.predict(kind(rows))
    assert np.sqrt(np.mean((found - y) ** 2)) < 3
    assert model.predict(kind(rows[:1])) == pytest.approx(found[0], abs=1e-3, rel=0)
    model.save(tmp_path / "model")
    served = percl.Predictor(tmp_path / "model").predict(rows)
    np.testing.assert_allclose(served, found, atol=1e-3, rtol=0)


def test_merged_values_get_a_warning():
    with pytest.warns(UserWarning, match="distinct values .* merged"):
        percl.MLPClassifier((2,), max_iter=1, tol=None, **QUICK).fit(1.71e9 + 30 * X, X[:, 0] > 0)
