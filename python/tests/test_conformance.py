"""The estimators against scikit-learn's own checks, tools and numbers."""

import numpy as np
import percl
import pytest
from sklearn import linear_model, neural_network
from sklearn.datasets import load_digits, load_iris
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def exceptions(estimator):
    """docs/python.md lists these too."""
    reason = (
        "the check allows a relative error of 1e-7, and float32 sums in another order differ by up "
        "to 4e-7; test_sample_weights_act_as_repeated_rows holds the difference to 1e-5"
    )
    if isinstance(estimator, percl.Perceptron):
        reason = "a weighted row is one update and a repeated row is several, as in scikit-learn's"
    names = (f"check_sample_weight_equivalence_on_{kind}_data" for kind in ("dense", "sparse"))
    return dict.fromkeys(names, reason)


def estimators_on(device):
    return [
        percl.MLPClassifier((16,), learning_rate_init=0.02, max_iter=60, device=device),
        percl.MLPRegressor((16,), learning_rate_init=0.02, max_iter=60, device=device),
        percl.Perceptron(device=device),
    ]


@parametrize_with_checks(
    estimators_on("reference") + estimators_on(None), expected_failed_checks=exceptions
)
def test_scikit_learn_check(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    "theirs", [neural_network.MLPClassifier, neural_network.MLPRegressor, linear_model.Perceptron]
)
def test_parameters_have_scikit_learns_names_and_defaults(theirs):
    assert theirs().get_params().items() <= getattr(percl, theirs.__name__)().get_params().items()


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    ("name", "classes", "options"),
    [
        ("MLPClassifier", 3, {"solver": "adam", "activation": "tanh", "beta_1": 0.5}),
        ("MLPClassifier", 2, {"solver": "sgd", "nesterovs_momentum": False}),
        ("MLPClassifier", 3, {"solver": "sgd"}),
        ("MLPClassifier", 3, {"solver": "sgd", "learning_rate": "invscaling", "power_t": 0.2}),
        ("MLPRegressor", 3, {"solver": "adam", "activation": "logistic", "beta_2": 0.9}),
    ],
)
def test_updates_from_the_same_weights_are_scikit_learns(name, classes, options, weighted):
    X, y = load_iris(return_X_y=True)
    X, y = StandardScaler().fit_transform(X), y % classes
    # Each batch has the same total weight, by which scikit-learn divides.
    weights = np.tile([1.0, 4.0], 75) if weighted else None
    options = options | {"hidden_layer_sizes": (5,), "alpha": 2.0, "batch_size": 50}
    options |= {"shuffle": False, "learning_rate_init": 0.01, "random_state": 0}
    first = {"classes": np.arange(classes)} if name == "MLPClassifier" else {}
    theirs = getattr(neural_network, name)(**options).partial_fit(X, y, **first)
    del theirs._optimizer
    theirs.t_ = 0
    ours = getattr(percl, name)(**options, max_iter=0).fit(X, y)
    ours.coefs_ = [layer.copy() for layer in theirs.coefs_]
    ours.intercepts_ = [layer.copy() for layer in theirs.intercepts_]
    for _ in range(5):
        for estimator in (ours, theirs):
            estimator.partial_fit(X, y, sample_weight=weights)
    for got, wanted in zip(ours.coefs_, theirs.coefs_, strict=True):
        np.testing.assert_allclose(got, wanted, atol=1e-4)


@pytest.mark.parametrize("name", ["MLPClassifier", "MLPRegressor"])
def test_lbfgs_takes_scikit_learns_steps(name):
    X, y = load_iris(return_X_y=True)
    options = {"solver": "lbfgs", "activation": "tanh", "alpha": 1.0, "max_iter": 8}
    ours, theirs = (
        getattr(library, name)(hidden_layer_sizes=(6, 4), random_state=3, **options).fit(X, y)
        for library in (percl, neural_network)
    )
    assert ours.loss_ == pytest.approx(theirs.loss_, rel=1e-3)
    np.testing.assert_allclose(ours.coefs_[0], theirs.coefs_[0], atol=1e-3)


def test_digits_reach_scikit_learns_accuracy():
    X, y = load_digits(return_X_y=True)
    X, X_test, y, y_test = train_test_split(X / 16, y, random_state=0)
    ours, theirs = (
        library.MLPClassifier(random_state=0).fit(X, y) for library in (percl, neural_network)
    )
    assert ours.score(X_test, y_test) == pytest.approx(theirs.score(X_test, y_test), abs=0.01)
    assert len(ours.loss_curve_) == ours.n_iter_
    assert ours.loss_curve_[-1] == pytest.approx(theirs.loss_curve_[-1], rel=0.3)


def test_grid_search_over_a_pipeline_in_two_processes(moons):
    estimator = percl.MLPClassifier((8,), random_state=0)
    estimator.fit(*moons)  # so that the workers start from a process that has used OpenCL
    grid = {"mlpclassifier__learning_rate_init": [1e-6, 0.05]}
    search = GridSearchCV(
        make_pipeline(StandardScaler(), estimator), grid, cv=2, n_jobs=2, error_score="raise"
    ).fit(*moons)
    assert search.best_params_ == {"mlpclassifier__learning_rate_init": 0.05}
    assert search.best_score_ > 0.85
