"""`transform` gives a hidden layer's outputs."""

import io
import pickle

import numpy as np
import pandas as pd
import percl
import pytest
from scipy import sparse
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


@pytest.mark.parametrize("device", [None, "cpu", "reference"])
@pytest.mark.parametrize("kind", [percl.MLPClassifier, percl.MLPRegressor])
def test_each_layer_is_what_the_weights_give(kind, device, moons):
    X, y = moons
    model = kind((5, 3), "tanh", max_iter=3, device=device).fit(X, y)
    model.intercepts_[0] += 0.5
    first = np.tanh(X @ model.coefs_[0] + model.intercepts_[0])
    last = np.tanh(first @ model.coefs_[1] + model.intercepts_[1])
    np.testing.assert_allclose(model.transform(X), last, atol=1e-5)
    np.testing.assert_allclose(model.transform(sparse.csr_array(X)), last, atol=1e-5)
    np.testing.assert_allclose(model.set_params(transform_layer=1).transform(X), first, atol=1e-5)
    assert len(model.get_feature_names_out()) == 5
    assert model.transform(X.astype(np.float32)).dtype == np.float32


def test_a_frame_gives_what_the_command_writes(command, moons_file, tmp_path):
    table = pd.read_csv(moons_file).assign(side=lambda rows: np.where(rows.x1 < 0, "left", "right"))
    table.to_csv(tmp_path / "rows.csv", index=False)
    X, y = table.drop(columns="label"), table["label"]
    model = percl.TabularClassifier(hidden_layer_sizes=(6, 4), max_iter=3, n_estimators=2).fit(X, y)
    model.save(tmp_path / "model")
    written = pd.read_csv(io.StringIO(command("embed", tmp_path / "model", tmp_path / "rows.csv")))
    assert written.shape == (len(X), 4) and written.std().max() > 0
    for same in (model, percl.load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        for rows in (X, tmp_path / "rows.csv"):
            np.testing.assert_allclose(same.transform(rows), written, atol=1e-6)
    assert model.transform(X[:0]).shape == (0, 4)


def test_a_linear_model_learns_the_moons_from_the_features(moons):
    X, y = pd.DataFrame(moons[0], index=range(7, 207), columns=["a", "b"]), moons[1]
    network = percl.MLPClassifier((16,), learning_rate_init=0.05, random_state=0)
    pipeline = make_pipeline(network, LogisticRegression()).set_output(transform="pandas").fit(X, y)
    assert pipeline.score(X, y) > LogisticRegression().fit(X, y).score(X, y) + 0.05
    features = pipeline[:-1].transform(X)
    assert features.index.equals(X.index) and features.columns[-1] == "mlpclassifier15"


def test_a_missing_layer_is_named(moons):
    with pytest.raises(NotFittedError):
        percl.MLPClassifier().transform(moons[0])
    with pytest.raises(ValueError, match="this model has none"):
        percl.MLPClassifier((), max_iter=1).fit_transform(*moons)
    model = percl.MLPClassifier((4, 4), max_iter=1).fit(*moons)
    for layer in (0, -1, 3, 1.0):
        with pytest.raises(ValueError, match="choose 1 to 2"):
            model.set_params(transform_layer=layer).transform(moons[0])
