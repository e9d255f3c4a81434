"""Layer normalisation, residual connections and the linear path, from training to prediction."""

import io
import json
import pickle

import numpy as np
import pandas as pd
import percl
import pytest
from scipy import sparse
from sklearn.datasets import load_digits

SWITCHES = {"layer_norm": True, "residual": True, "linear_path": True}
FLAGS = ("--layer-norm", "--residual", "--linear-path")


def write_shops(path, shops, rows=400):
    """With three shops, the rows are encoded as four inputs."""
    g = np.random.default_rng(shops)
    shop, x = g.integers(0, shops, rows), g.normal(size=rows)
    frame = pd.DataFrame({"shop": [f"shop {n}" for n in shop], "x": x, "y": 3 * shop + x})
    frame.to_csv(path, index=False)
    return path


def test_twenty_layers_learn_only_with_normalisation_and_residual_connections():
    X, y = load_digits(return_X_y=True)

    def score(**switches):
        model = percl.TabularClassifier(hidden_layer_sizes=(32,) * 20, max_iter=10, **switches)
        return model.fit(X[::2], y[::2]).score(X[1::2], y[1::2])

    assert score(layer_norm=True, residual=True) > 0.9
    assert score() < 0.8


def test_a_pickle_keeps_the_structure():
    X = np.random.default_rng(0).normal(size=(200, 3))
    model = percl.TabularRegressor(hidden_layer_sizes=(8, 8), max_iter=3, **SWITCHES)
    model.fit(X, X[:, 0] * X[:, 1])
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model)).predict(X), model.predict(X))


def test_sparse_rows_give_the_model_of_dense_ones():
    """The first layer is as wide as the rows, so it adds them, and the linear path reads them."""
    X = sparse.random(60, 1024, density=0.01, format="csr", random_state=0)
    y = np.arange(60) % 3
    settings = {"preset": "plain", "hidden_layer_sizes": (1024,), "max_iter": 2, "random_state": 0}
    thin, full = (
        percl.TabularClassifier(**settings, **SWITCHES).fit(rows, y).predict_proba(rows)
        for rows in (X, X.toarray())
    )
    np.testing.assert_allclose(thin, full, atol=1e-5)


@pytest.mark.parametrize("hidden", ["4,4", "6,6", "9,9"])
def test_new_categories_leave_the_old_rows_predictions(hidden, command, tmp_path):
    """Two more inputs would break the first residual connection, make one, or do neither."""
    first, later = write_shops(tmp_path / "a.csv", 3), write_shops(tmp_path / "b.csv", 5)
    old, new = tmp_path / "old", tmp_path / "new"
    command("train", first, "--hidden", hidden, *FLAGS, "-o", old)
    command("train", later, "--init", old, "--epochs=1", "--lr=1e-12", "-o", new)
    before, after = (
        pd.read_csv(io.StringIO(command("predict", model, first)))["prediction"]
        for model in (old, new)
    )
    assert before.std() > 1
    np.testing.assert_allclose(after, before, atol=1e-3)


def test_the_saved_model_scores_as_the_trained_one(command, tmp_path):
    """A rare shop is missing from some folds, so the networks that train together are padded."""
    data, model = write_shops(tmp_path / "a.csv", 3), tmp_path / "model"
    data.write_text(data.read_text() + "rare,0,1\n")
    for hidden in ("4,4", "5,5"):
        flags = ("--preset=plain", "--epochs=5", "--folds=3", "--hidden", hidden, *FLAGS)
        trained = json.loads(command("train", data, *flags, "--json", "-o", model))
        measured = json.loads(command("eval", model, data, "--json"))
        assert measured["rmse"] == pytest.approx(trained["rmse"], rel=1e-4)


@pytest.mark.parametrize("hidden", ["4", "5"])
def test_folds_predict_with_the_operations_that_trained(hidden, command, tmp_path):
    """One fold lacks the rare shop, so it has one input fewer than the others."""
    data, predictions = write_shops(tmp_path / "a.csv", 3), tmp_path / "folds.csv"
    data.write_text(data.read_text() + "rare,0,1\n")
    flags = ("--preset=plain", "--epochs=5", "--folds=3", "--hidden", hidden, "--residual")
    trained = json.loads(command("train", data, *flags, "--json", "--out-of-fold", predictions))
    misses = pd.read_csv(predictions)["prediction"] - pd.read_csv(data)["y"]
    assert np.sqrt(np.mean(misses**2)) == pytest.approx(trained["cross_validation"]["rmse"], 1e-4)


def test_switches_that_cannot_apply_are_reported():
    X = np.random.default_rng(0).normal(size=(50, 3))
    with pytest.raises(ValueError, match=r"layer_norm.* does not apply without a hidden layer"):
        percl.TabularRegressor(hidden_layer_sizes=(), layer_norm=True).fit(X, X[:, 0])
    with pytest.warns(percl.DataWarning, match=r"residual.* had no effect"):
        percl.TabularRegressor(hidden_layer_sizes=(4,), residual=True).fit(X, X[:, 0])
    with pytest.warns(percl.DataWarning) as warned:
        percl.TabularRegressor(hidden_layer_sizes=(8, 2), layer_norm=True).fit(X, X[:, 0])
    assert any("under 3 units" in str(warning.message) for warning in warned)


def test_the_preset_for_functions_learns_a_picture_that_a_pickle_keeps():
    X = np.indices((32, 32)).reshape(2, -1).T
    y = np.random.default_rng(0).integers(0, 256, (len(X), 3))
    model = percl.TabularRegressor(preset="function").fit(X, y)
    assert model.score(X, y) > 0.97
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model)).predict(X), model.predict(X))
