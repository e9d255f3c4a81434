"""A Tabular model's later life: more rows, its threshold and importances, sweeps, and loading."""

import copy
import io
import pickle

import numpy as np
import pandas as pd
import percl
import pytest
from percl import _importance
from scipy import sparse
from sklearn.feature_selection import RFE, SelectFromModel
from sklearn.metrics import log_loss

pytestmark = pytest.mark.filterwarnings("ignore::percl.DataWarning")
SMALL = {"hidden_layer_sizes": 8, "max_iter": 12, "n_estimators": 2, "device": "reference"}


def classifier(**parameters):
    return percl.TabularClassifier(**SMALL | parameters)


def regressor(**parameters):
    return percl.TabularRegressor(**SMALL | parameters)


def month(number, stores="abc", rows=160, gaps=0.0):
    """X, and sales that depend on the price, and less on the store."""
    g = np.random.default_rng(number)
    store, price = g.choice(list(stores), rows), g.normal(size=rows).round(3)
    X = pd.DataFrame(
        {
            "id": [f"order {number}-{row}" for row in range(rows)],
            "noise": g.normal(size=rows).round(3),
            "store": store,
            "day": pd.Timestamp(2024, number, 1) + pd.to_timedelta(g.integers(0, 28, rows), "D"),
            "price": np.where(g.random(rows) < gaps, np.nan, price),
        }
    )
    effect = pd.Series(store).map({"a": -2, "b": 0, "c": 2, "d": 6})
    return X, (3 * price + effect + g.normal(size=rows) / 2).round(3).rename("sales")


def busy(X, sales):
    return X, sales.gt(2).map({True: "busy", False: "quiet"})


def reloaded(model, folder):
    model.save(folder / "saved")
    return percl.load(folder / "saved", device="reference")


def test_partial_fit_gives_the_commands_predictions(command, tmp_path):
    first, later = month(1), month(2, "cd", gaps=0.1)
    for name, (X, y) in {"first": first, "later": later}.items():
        X.assign(sales=y).to_csv(tmp_path / f"{name}.csv", index=False)
    flags, old, new = ["--epochs=12", "--device=reference"], tmp_path / "old", tmp_path / "new"
    command("train", tmp_path / "first.csv", "--hidden=8", "--ensemble=2", *flags, "-o", old)
    command("train", tmp_path / "later.csv", "--init", old, *flags, "-o", new)
    printed = command("predict", new, tmp_path / "later.csv", "--device=reference")
    wanted = pd.read_csv(io.StringIO(printed))["prediction"]

    fitted = regressor().partial_fit(*first)
    stale = fitted.score(*later)
    loaded = percl.load(old, device="reference").set_params(max_iter=12)
    X, y = later
    for model in (pickle.loads(pickle.dumps(fitted)), fitted, loaded):
        model.partial_fit(X[X.columns[:0:-1]], y.to_numpy())  # in another order, and with no id
        np.testing.assert_allclose(model.predict(X), wanted, atol=1e-4)
    assert fitted.score(*month(3, "cd", gaps=0.1)) > stale + 0.3


def test_a_few_new_rows_are_not_learned_by_heart():
    g = np.random.default_rng(0)
    X = g.normal(size=(2600, 8))
    y = X[:, 0] + g.normal(size=2600) > 0
    model = percl.TabularClassifier(preset="fast").fit(X[:1000], y[:1000])
    before = log_loss(y[1200:], model.predict_proba(X[1200:]))
    model.partial_fit(X[1000:1200], y[1000:1200])
    assert log_loss(y[1200:], model.predict_proba(X[1200:])) < 1.1 * before


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])
def test_a_class_may_first_occur_in_a_later_call(form):
    y = np.arange(150) % 3 + 9
    X = np.eye(3)[y - 9] + np.random.default_rng(0).normal(size=(150, 3)) / 9
    model = classifier(class_weight={9: 2}, max_iter=30)
    model.partial_fit(form(X[y > 9]), y[y > 9], classes=[9, 10, 11])
    assert model.predict(form(X[y > 9])).tolist() == y[y > 9].tolist()
    assert model.partial_fit(form(X), y.astype(float)).predict(form(X)).tolist() == y.tolist()
    model.set_params(max_iter=1).partial_fit(form(X[y == 10]), y[y == 10])
    assert model.predict(form(X)).tolist() == y.tolist()


def test_a_file_without_a_header_may_have_its_target_first(command, tmp_path):
    X, y = month(1)
    X = X[["id", "store", "price"]]
    pd.concat([y, X], axis=1).to_csv(tmp_path / "rows.csv", index=False, header=False)
    flags = ["--target=1", "--hidden=8", "--epochs=5", "--device=reference"]
    command("train", tmp_path / "rows.csv", *flags, "-o", tmp_path / "model")
    X, y = month(2, "d")
    X = X[["id", "store", "price"]].to_numpy()
    assert percl.load(tmp_path / "model", device="reference").partial_fit(X, y).score(X, y) > 0.9


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda X, y: (X, y.replace("busy", "closed")), "closed, which is not among"),
        (lambda X, y: (X, y, None, ["busy"]), "differs from the model's"),
        (lambda X, y: (X.drop(columns="day"), y), 'needs column "day"'),
        (lambda X, y: (X.assign(price=X["day"]), y), "it holds dates"),
        (lambda X, y: (X, np.ones((len(y), 2))), "y has 2 columns"),
        (lambda X, y: (X, y), "diverged"),
    ],
)
def test_a_failure_leaves_the_estimator_as_it_was(change, words):
    X, y = busy(*month(1))
    model = classifier(max_iter=2).fit(X, y).set_params(learning_rate_init=1e38)
    before, chances = dict(vars(model)), model.predict_proba(X)
    with pytest.raises(ValueError, match=words):
        model.partial_fit(*change(X, y))
    assert all(value is before[name] for name, value in vars(model).items())
    np.testing.assert_array_equal(model.predict_proba(X), chances)


@pytest.mark.parametrize("threshold", [None, 0.2, "f1"])
def test_the_threshold_decides_and_lasts(threshold, tmp_path):
    X, y = busy(*month(1))
    model = classifier(threshold=threshold).fit(X, y)
    assert model.threshold_ == (threshold or 0.5) or (threshold == "f1" and model.threshold_ != 0.5)
    # In the next month, the rarer class is the other one.
    later = copy.deepcopy(model).partial_fit(*busy(*month(2, "cd")))
    loaded = reloaded(model, tmp_path)
    for same in (model, later, loaded, copy.deepcopy(loaded).partial_fit(X[:20], y[:20])):
        assert (same.threshold_, same.positive_class_) == (model.threshold_, "busy")
        positive = same.predict_proba(X)[:, 0] >= same.threshold_
        assert positive.tolist() == (same.predict(X) == "busy").tolist()


def test_rows_that_are_held_out_on_request_tune_the_threshold_again():
    model = classifier(threshold="f1", validation_fraction=0.3).fit(*busy(*month(1)))
    first, (X, y) = model.threshold_, busy(*month(2, "cd"))
    assert model.partial_fit(X[y == "busy"], y[y == "busy"]).threshold_ == first
    assert model.partial_fit(X, y).threshold_ != first
    assert not hasattr(classifier(max_iter=1).fit(X, np.arange(len(X)) % 3), "threshold_")


@pytest.mark.parametrize("device", ["reference", None])
def test_importances_are_in_the_order_of_x(device):
    X, y = month(1)
    model = regressor(device=device).fit(X, y)
    shares = dict(zip(X.columns, model.feature_importances_, strict=True))
    assert shares["price"] > shares["store"] > 0.1 > shares["noise"] >= shares["id"] == 0
    assert sum(shares.values()) == pytest.approx(1)
    model.partial_fit(X[X.columns[::-1]], 9 * X["noise"])
    assert X.columns[model.feature_importances_.argmax()] == "noise"


def test_scikit_learns_selectors_use_the_importances():
    X = np.random.default_rng(0).normal(size=(160, 5))
    y = X[:, 1] - X[:, 3]
    for selector in (SelectFromModel(regressor()), RFE(regressor(), n_features_to_select=2)):
        assert selector.fit(X, y).get_support(indices=True).tolist() == [1, 3]


def test_importances_cost_a_fit_nothing_and_a_pickle_gets_only_the_result(monkeypatch, tmp_path):
    calls, explain = [], _importance._explain
    monkeypatch.setattr(_importance, "_explain", lambda job: calls.append(1) or explain(job))
    model = regressor(max_iter=1).fit(*month(1, rows=3000))
    assert not calls
    content = pickle.dumps(model)
    assert len(content) < len(model._model.to_bytes()) + 3000  # less than a byte a row
    shares = pickle.loads(content).feature_importances_
    assert shares.tolist() == model.feature_importances_.tolist() and len(calls) == 1
    with pytest.raises(AttributeError, match="permutation_importance"):
        _ = reloaded(model, tmp_path).feature_importances_
    monkeypatch.setattr(_importance, "NEGLIGIBLE", 0)  # as for a large table, which is not kept
    model.fit(*month(1))
    assert len(calls) == 2


def test_a_model_that_cannot_be_explained_still_pickles():
    X = sparse.eye(20, 200_000, format="csr")
    model = regressor(max_iter=1, n_estimators=1, hidden_layer_sizes=1).fit(X, np.arange(20))
    with pytest.raises(AttributeError, match="would take too long"):
        _ = pickle.loads(pickle.dumps(model)).feature_importances_


def test_a_sweep_gives_fitted_estimators_that_match_a_fit_alone():
    X, y = busy(*month(1))
    base = classifier(threshold=0.3, options={"l2": 0.001})
    grid = {"learning_rate_init": [1e-6, 0.03], "dropout": [0.1], "options": {"l1": [0, 9]}}
    found = percl.sweep(base, X, y, eval_set=busy(*month(2)), **grid)
    best = {"learning_rate_init": 0.03, "dropout": 0.1, "options": {"l2": 0.001, "l1": 0}}
    assert len(found) == 4 and found[0].params == best
    model, alone = found[0].estimator, base.set_params(**best).fit(X, y)
    assert model.get_params() == alone.get_params() and model.eval_scores_["accuracy"] > 0.8
    np.testing.assert_allclose(model.predict_proba(X), alone.predict_proba(X), atol=1e-4)
    np.testing.assert_allclose(model.feature_importances_, alone.feature_importances_, atol=1e-3)
    assert found[-1].estimator.score(X, y) < model.score(X, y)
    assert percl.sweep(base, X, y, cv=2)[0].estimator.held_out_scores_["rows"] == len(y)


@pytest.mark.parametrize(
    ("model", "task"),
    [
        (classifier(threshold=0.3), busy),
        (regressor(quantiles=[0.1, 0.5, 0.9]), lambda *rows: rows),
        (regressor(loss="huber"), lambda *rows: rows),
    ],
)
def test_a_saved_model_loads_as_its_kind(model, task, tmp_path):
    X, y = task(*month(1))
    loaded = reloaded(model.fit(X, y), tmp_path)
    assert type(loaded) is type(model)
    restored = "classes_ feature_names_in_ n_features_in_ column_roles_ quantiles_ threshold_ loss"
    for name in restored.split():
        np.testing.assert_equal(getattr(loaded, name, None), getattr(model, name, None))
    for name, estimator in (("a.h", model), ("b/a.h", loaded)):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        estimator.export(tmp_path / name)
    assert (tmp_path / "a.h").read_text() == (tmp_path / "b/a.h").read_text()


def test_the_commands_spelling_of_labels_is_kept(command, tmp_path):
    X, y = month(1)
    X.assign(busy=np.where(y > 2, "true", "false")).to_csv(tmp_path / "rows.csv", index=False)
    flags = ["--hidden=8", "--epochs=9", "--device=reference", "-o", tmp_path / "model"]
    command("train", tmp_path / "rows.csv", *flags)
    model = percl.load(tmp_path / "model", device="reference")
    before = model.predict_proba(X)
    model.set_params(learning_rate_init=1e-9, max_iter=1).partial_fit(X, y > 2)
    np.testing.assert_allclose(model.predict_proba(X), before, atol=1e-4)
