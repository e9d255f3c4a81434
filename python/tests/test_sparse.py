"""Sparse input gives what its dense form does, and is never made dense."""

import io
import pickle

import numpy as np
import pandas as pd
import percl
import pytest
from scipy import sparse
from sklearn.datasets import dump_svmlight_file

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def words(rows, columns):
    """Each row has one of ten words that tell its class, the last column, and three at random."""
    random = np.random.default_rng(0)
    telling = random.integers(0, 10, rows)
    noise = random.integers(0, columns, (rows, 3))
    indices = np.column_stack([noise, np.full(rows, columns - 1), telling * (columns // 10)])
    arrays = np.ones(indices.size), indices.ravel(), np.arange(rows + 1) * 5
    return sparse.csr_matrix(arrays, (rows, columns)), telling % 2


@pytest.mark.parametrize(
    "model",
    [
        percl.MLPClassifier((16,), max_iter=5, early_stopping=True, random_state=0),
        percl.MLPRegressor((16,), solver="lbfgs", max_iter=5, random_state=0),
        percl.Perceptron(),
    ],
    ids=type,
)
def test_sparse_and_dense_rows_give_the_same_model(model):
    X, y = words(100, 1500)
    outputs = getattr(model, "predict_proba", model.predict)
    model.fit(X.toarray(), y)
    wanted = outputs(X.toarray())
    np.testing.assert_allclose(outputs(X), wanted, atol=1e-5)
    model.fit(X.tocoo(), y)
    np.testing.assert_allclose(outputs(X), wanted, atol=1e-4)
    np.testing.assert_allclose(outputs(X.toarray()), wanted, atol=1e-4)


def test_millions_of_columns_train_save_and_predict(command, tmp_path):
    X, y = words(20_000, 4_200_000)  # 336 GB if it were dense
    model = percl.MLPClassifier((), learning_rate_init=0.5, batch_size=10_000, max_iter=1)
    assert model.fit(X, y).score(X, y) > 0.95
    model.save(tmp_path / "model")
    dump_svmlight_file(X[:9].sorted_indices(), y[:9], str(tmp_path / "rows"), zero_based=False)
    printed = pd.read_csv(io.StringIO(command("predict", tmp_path / "model", tmp_path / "rows")))
    assert printed["prediction"].tolist() == model.predict(X[:9]).tolist()
    with pytest.raises(ValueError, match="4200000 columns are too many"):
        model.export(tmp_path / "model.h")


def test_a_model_of_unlisted_columns_takes_dense_rows_too():
    X, y = words(50, 60_000)
    model = percl.MLPClassifier((4,), max_iter=2).fit(X, y)
    wanted = model.predict_proba(X[:5])
    np.testing.assert_allclose(model.predict_proba(X[:5].toarray()), wanted, atol=1e-6)


def test_the_default_recipe_takes_sparse_rows():
    X, y = words(400, 2000)
    model = percl.TabularRegressor().fit(X[:300], 1000 + 50 * y[:300])
    assert pickle.loads(pickle.dumps(model)).score(X[300:], 1000 + 50 * y[300:]) > 0.8


def test_a_model_that_scales_its_columns_takes_sparse_rows():
    X, y = words(100, 30)
    model = percl.TabularClassifier(hidden_layer_sizes=8, device="reference")
    wanted = model.fit(X.toarray(), y).predict_proba(X.toarray())
    np.testing.assert_allclose(model.fit(X, y).predict_proba(X), wanted, atol=1e-6)
