import copy
import pickle

import numpy as np
import percl
import pytest
from percl._library import with_parameters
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
        (percl.MLPClassifier(preset="finest"), "preset"),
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


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("solver", ["adam", "sgd", "lbfgs"])
@pytest.mark.parametrize("kind", [percl.MLPClassifier, percl.MLPRegressor])
def test_sample_weights_act_as_repeated_rows(moons, kind, solver, form):
    X, y = moons[0][:60], moons[1][:60]
    counts = np.arange(60) % 4
    repeats = np.random.default_rng(0).permutation(np.arange(60).repeat(counts))

    def outputs(rows, weights=None):
        model = kind((8,), solver=solver, alpha=1, learning_rate_init=0.1, max_iter=8)
        model.set_params(random_state=0).fit(form(X[rows]), y[rows], sample_weight=weights)
        counted = len(rows) if weights is None else np.count_nonzero(weights)
        assert model.t_ == counted * model.n_iter_
        return getattr(model, "predict_proba", model.predict)(X)

    repeated, everything = outputs(repeats), np.arange(60)
    # float32 sums the two in different orders. The largest difference measured on PoCL is 2e-6.
    np.testing.assert_allclose(outputs(everything, counts), repeated, rtol=0, atol=1e-5)
    assert abs(outputs(everything) - repeated).max() > 0.05  # so the weights do matter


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


@pytest.mark.parametrize(
    ("message", "shown"),
    [
        (
            'column "a --lr b": use a lower --lr',
            'column "a --lr b": use a lower learning_rate_init',
        ),
        ("--loss poisson: give --group COLUMN", 'loss="poisson": give groups=...'),
        ("add --validation 0.2 or --folds 5", "add validation_fraction=0.2 or cv=5"),
        (
            "--hidden gives; use --hidden none",
            'hidden_layer_sizes gives; use hidden_layer_sizes="none"',
        ),
        (
            '"größe" is left out (--numeric keeps it)',
            '"größe" is left out (numeric=[...] keeps it)',
        ),
        ('option "beta1" cannot be "--lr"', 'beta_1 cannot be "--lr"'),
        ("or give --decimal comma", 'or give options["decimal"]="comma"'),
        ("--folds and --test do not", "cv and eval_set do not"),
        ("cannot read my--lr.csv -- at all --", "cannot read my--lr.csv -- at all --"),
    ],
)
def test_options_become_parameters_and_the_users_text_stays(message, shown):
    assert with_parameters(message.encode()) == shown
