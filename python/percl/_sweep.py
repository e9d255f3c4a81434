"""Trains a grid of networks side by side, on one copy of the data."""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass
from typing import Any

from numpy.typing import ArrayLike
from sklearn.base import clone

from ._base import seed_of
from ._job import Job, Log
from ._mlp import MLP, hidden_option


@dataclass(frozen=True)
class Candidate:
    """One point of a sweep."""

    params: dict[str, Any]
    estimator: Any  # fitted, or None if it diverged
    loss: float  # the objective over the training rows
    held_out_loss: float | None  # over the folds, or else over the validation rows


def sweep(
    estimator: MLP,
    X: ArrayLike,
    y: ArrayLike,
    *,
    hidden_layer_sizes: Sequence[int | Sequence[int]] = (),
    learning_rate_init: Sequence[float] = (),
    alpha: Sequence[float] = (),
    random_state: Sequence[int] = (),
    cv: int | None = None,
    sample_weight: ArrayLike | None = None,
) -> list[Candidate]:
    """Fits a copy of `estimator` for each combination of the values, and lists the best first.

    They are ranked on `cv` folds, or else on the validation rows of `early_stopping`, or else on
    the training rows.
    """
    if not isinstance(estimator, MLP):
        raise TypeError("sweep takes a percl.MLPClassifier or a percl.MLPRegressor")
    base = clone(estimator)
    if base.solver == "lbfgs" or base._has_schedule():
        raise ValueError(
            'sweep takes solver="adam", or "sgd" with learning_rate="constant"; for others, use '
            "scikit-learn's GridSearchCV"
        )
    data, rows, mean_weight = base._training_data(X, y, sample_weight, None, True)
    alphas = {base._l2(value, rows, mean_weight): value for value in alpha}
    axes: dict[str, list[Any]] = {
        "hidden": [hidden_option(sizes) for sizes in hidden_layer_sizes],
        "lr": [float(rate) for rate in learning_rate_init],
        "l2": list(alphas),
        "seed": [seed_of(state) for state in random_state],
    }
    options = base._options(rows, mean_weight) | {"folds": cv}
    options |= {name: points for name, points in axes.items() if points}

    candidates = []
    for outcome in Job(data, base.device, watch=Log() if base.verbose else None).run(options):
        values = {
            "hidden": ("hidden_layer_sizes", outcome.hidden),
            "lr": ("learning_rate_init", outcome.lr),
            "l2": ("alpha", alphas.get(outcome.l2)),
            "seed": ("random_state", outcome.seed),
        }
        params = dict(values[name] for name, points in axes.items() if points)
        fitted = copy(base).set_params(**params) if outcome.model else None
        if fitted:
            fitted._record(outcome, True)
        candidates.append(Candidate(params, fitted, outcome.loss, outcome.held_out_loss))
    return candidates
