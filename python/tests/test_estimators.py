import copy
import pickle

import numpy as np
import percl
import pytest
from percl._messages import reword
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def small(**options):
    defaults = {"hidden_layer_sizes": (8,), "learning_rate_init": 0.05, "random_state": 0}
    return percl.MLPClassifier(**defaults | options)


@pytest.mark.parametrize(
    ("estimator", "named"),
    [
        (percl.MLPClassifier(solver="newton"), "solver"),
        (percl.MLPClassifier(solver="sgd", learning_rate="cyclic"), "learning_rate"),
        (percl.MLPClassifier(activation="swirl"), "activation"),
        (percl.MLPClassifier(batch_size=0), "batch_size"),
        (percl.MLPClassifier(preset="best"), "preset"),
        (percl.MLPRegressor(loss="hinge"), "loss"),
        (percl.Perceptron(penalty="l2"), "penalty"),
        (percl.Perceptron(fit_intercept=False), "fit_intercept"),
    ],
)
def test_what_percl_lacks_is_refused(estimator, named, moons):
    with pytest.raises(ValueError, match=named):
        estimator.fit(*moons)


def test_a_missing_device_is_an_error(moons):
    with pytest.raises(percl.PerclError, match="99"):
        small(device=99).fit(*moons)


def test_a_failed_fit_leaves_the_last_model(moons):
    X, y = moons
    model = percl.MLPRegressor((8,), random_state=0).fit(X, y)
    before = model.predict(X)
    model.set_params(solver="sgd", momentum=0, learning_rate_init=1e9)
    with pytest.raises(percl.DivergedError):
        model.fit(X[:, :1], y)
    np.testing.assert_array_equal(model.predict(X), before)


def test_tol_stops_training_and_max_iter_warns(moons):
    assert small(tol=10, n_iter_no_change=3).fit(*moons).n_iter_ == 5
    with pytest.warns(ConvergenceWarning):
        small(max_iter=3).fit(*moons)


def test_early_stopping_with_text_labels(moons):
    X, y = moons
    model = small(early_stopping=True, validation_fraction=0.2, max_iter=5000)
    model.fit(X, np.array(["upper", "lower"])[y])
    assert len(model.validation_scores_) == model.n_iter_ < 5000
    assert model.score(X, np.array(["upper", "lower"])[y]) > 0.8


def test_coefs_give_the_predictions(moons):
    X, y = moons
    model = small().fit(X, y)
    model.coefs_[1][:4] = 0
    hidden = np.maximum(X @ model.coefs_[0] + model.intercepts_[0], 0)
    logits = (hidden @ model.coefs_[1] + model.intercepts_[1])[:, 0]
    np.testing.assert_allclose(model.predict_proba(X)[:, 1], 1 / (1 + np.exp(-logits)), atol=1e-5)


def test_partial_fit_keeps_the_optimiser_through_a_pickle(moons):
    whole = small(max_iter=6).fit(*moons)
    parts = small()
    for _ in range(6):
        parts = pickle.loads(pickle.dumps(parts.partial_fit(*moons, classes=[0, 1])))
    np.testing.assert_allclose(parts.coefs_[0], whole.coefs_[0], atol=1e-5)
    np.testing.assert_allclose(parts.loss_curve_, whole.loss_curve_, atol=1e-5)


def test_a_declared_class_may_first_appear_later(moons):
    X, y = moons
    model = small().partial_fit(X[y == 0], y[y == 0], classes=[0, 1])
    for _ in range(50):
        model.partial_fit(X, y)
    assert model.score(X, y) > 0.8
    with pytest.raises(ValueError, match="not among"):
        model.partial_fit(X, y + 1)


def test_sample_weights_act_as_repeated_rows(moons):
    X, y = moons[0][:60], moons[1][:60]
    counts = np.arange(60) % 4
    weighted = small(max_iter=20, alpha=1).fit(X, y, sample_weight=counts)
    repeated = small(max_iter=20, alpha=1).fit(X.repeat(counts, axis=0), y.repeat(counts))
    np.testing.assert_allclose(weighted.predict_proba(X), repeated.predict_proba(X), atol=1e-5)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("solver", ["adam", "sgd", "lbfgs"])
@pytest.mark.parametrize("kind", [percl.MLPClassifier, percl.MLPRegressor])
def test_one_batch_gives_the_same_bits_however_its_rows_are_listed(moons, kind, solver, form):
    # Some rows have the same features and another target, and so are not twins.
    X, y = np.tile(moons[0][:30], (2, 1)), moons[1][:60]
    counts = np.arange(60) % 4
    order = np.random.default_rng(0).permutation(np.arange(60).repeat(counts))
    options = {"solver": solver, "alpha": 1, "learning_rate_init": 0.1, "max_iter": 8}
    weighted, repeated, apart = (kind((8,), random_state=0, **options) for _ in range(3))
    weighted.fit(form(X), y, sample_weight=counts)
    repeated.fit(form(X[order]), y[order])
    np.testing.assert_array_equal(weighted.coefs_[0], repeated.coefs_[0])
    assert (weighted.t_, repeated.t_) == (45 * weighted.n_iter_, 90 * repeated.n_iter_)
    apart._is_one_batch = lambda _: False
    apart.fit(form(X[order]), y[order])
    np.testing.assert_allclose(repeated.coefs_[0], apart.coefs_[0], atol=1e-4)
    assert repeated.loss_ == pytest.approx(apart.loss_, rel=1e-4)


def test_a_bad_weight_or_target_is_named_by_its_place(moons):
    X, y = moons
    seventh = np.arange(len(y)) == 7
    with pytest.raises(ValueError, match=r"weights\[7\]"):
        small().fit(X, y, sample_weight=np.where(seventh, -1, 1))
    with pytest.raises(ValueError, match=r"targets\[7\]"):
        percl.MLPRegressor().fit(X, np.where(seventh, 1e300, y))


def test_a_copy_trains_apart(moons):
    model = small(max_iter=2).fit(*moons)
    before = model.predict_proba(moons[0])
    assert copy.deepcopy(model).partial_fit(*moons).t_ == 600
    np.testing.assert_array_equal(model.predict_proba(moons[0]), before)


def test_the_auto_preset_scales_and_takes_missing_values(moons):
    X, y = moons[0] * [1e6, 1e-3] + [0, 1], moons[1]
    X[::20, 0] = np.nan
    model = percl.MLPClassifier(hidden_layer_sizes=(32,), preset="auto", random_state=0).fit(X, y)
    assert model.coefs_[0].shape[1] == 32
    assert model.score(X, y) > 0.85
    with pytest.raises(ValueError, match="NaN"):
        small().fit(X, y)


def test_the_perceptron_rule():
    X, y = [[1, 1], [1, 2], [0, 0], [-1, 0]], [1, 1, 0, 0]
    model = percl.Perceptron(shuffle=False).fit(X, y)
    assert (model.coef_.tolist(), model.intercept_.tolist(), model.n_iter_) == ([[1, 1]], [-1], 3)
    assert model.decision_function(X).tolist() == [1, 2, -1, -2]


def test_an_activation_may_have_the_librarys_name(moons):
    theirs, ours = (small(activation=word).fit(*moons) for word in ("logistic", "sigmoid"))
    np.testing.assert_array_equal(ours.coefs_[0], theirs.coefs_[0])


def test_a_sweep_ranks_its_models_and_each_matches_a_fit_alone(moons):
    base = small(activation="tanh", max_iter=100, n_iter_no_change=np.inf)
    found = percl.sweep(base, *moons, hidden_layer_sizes=[1, (8,)], alpha=[0.001, 100.0], cv=2)
    assert found[0].params == {"hidden_layer_sizes": (8,), "alpha": 0.001}
    assert [c.held_out_loss for c in found] == sorted(c.held_out_loss for c in found)
    assert len(found) == 4
    alone = base.set_params(**found[0].params).fit(*moons)
    np.testing.assert_allclose(
        found[0].estimator.predict_proba(moons[0]), alone.predict_proba(moons[0]), atol=1e-3
    )


def test_a_sweep_marks_a_model_that_diverged(moons):
    base = percl.MLPRegressor((8,), solver="sgd", momentum=0, random_state=0)
    good, bad = percl.sweep(base, *moons, learning_rate_init=[1e9, 0.1])
    assert good.estimator.score(*moons) > 0.5
    assert (bad.params, bad.estimator) == ({"learning_rate_init": 1e9}, None)


def test_early_stopping_counts_only_training_rows_and_scores_regression(moons):
    X, y = moons
    model = percl.MLPRegressor((8,), early_stopping=True, validation_fraction=0.25, max_iter=300)
    model.set_params(learning_rate_init=0.05, random_state=0).fit(X, y)
    assert model.t_ == 150 * model.n_iter_
    assert model.best_validation_score_ == max(model.validation_scores_)
    assert 0.3 < model.best_validation_score_ < 1


@pytest.mark.filterwarnings("error::sklearn.exceptions.ConvergenceWarning")
def test_validation_targets_that_do_not_vary_score_0(moons):
    model = percl.MLPRegressor((8,), early_stopping=True, max_iter=15, random_state=0)
    assert model.fit(moons[0], np.full(200, 5)).validation_scores_ == [0] * 15


def test_an_adaptive_rate_falls_to_its_floor_before_training_stops(moons):
    # Each rate from 0.05 down to 0.05 / 5**7 lasts 3 epochs, and the first epoch always improves.
    model = small(solver="sgd", learning_rate="adaptive", tol=10, n_iter_no_change=2)
    assert model.fit(*moons).n_iter_ == 1 + 8 * 3


@pytest.mark.parametrize(
    ("estimator", "words"),
    [
        (small(learning_rate_init=-1), "learning_rate_init"),
        (small(solver="sgd", activation="identity", learning_rate_init=1e30), "lower learning_r"),
        (small(beta_1=2), "beta_1"),
        (small(hidden_layer_sizes=0), "hidden_layer_sizes"),
        (percl.Perceptron(eta0=-1), "eta0"),
    ],
)
def test_messages_name_parameters(estimator, words, moons):
    with pytest.raises(ValueError, match=words) as raised:
        estimator.fit(*moons)
    assert "--" not in str(raised.value)


def test_rewording_keeps_quoted_text_and_drops_remedies_that_python_lacks():
    message = 'column "--lr; x": "1,5" is odd; use a lower --lr, or give --decimal comma'
    assert reword(message) == 'column "--lr; x": "1,5" is odd; use a lower learning_rate_init'
    assert reword("too large; use --engine layered, or another device") == (
        "too large; use another device"
    )
    assert reword("--loss poisson: give --group COLUMN") == 'loss="poisson": give groups=...'
