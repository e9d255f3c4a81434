"""The perceptron rule, with the parameters of sklearn.linear_model.Perceptron."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.class_weight import compute_sample_weight
from sklearn.utils.validation import check_is_fitted

from ._base import Array, Classifier, seed_of
from ._job import Job, Outcome
from ._library import PARAMETERS, naming
from ._objects import Device, Model

UNSUPPORTED = ("penalty", "alpha", "l1_ratio", "fit_intercept", "early_stopping", "n_jobs")


@dataclass(repr=False, eq=False, kw_only=True)
class Perceptron(Classifier):
    """Takes the parameters of sklearn.linear_model.Perceptron, and two more.

    pocket: keep the weights with the fewest errors, instead of the last.
    device: as for MLPClassifier.

    A value that percl lacks, such as a penalty, makes `fit` raise ValueError.
    """

    penalty: None = None
    alpha: float = 0.0001
    l1_ratio: float = 0.15
    fit_intercept: bool = True
    max_iter: int = 1000
    tol: float | None = 1e-3
    shuffle: bool = True
    verbose: int = 0
    eta0: float = 1.0
    n_jobs: None = None
    random_state: int | np.random.RandomState | None = 0
    early_stopping: bool = False
    validation_fraction: float = 0.1
    n_iter_no_change: int = 5
    class_weight: Mapping[Any, float] | str | None = None
    warm_start: bool = False
    pocket: bool = False
    device: Device = None

    def _options(self, rows: int, mean_weight: float) -> dict[str, object]:
        self._require(**{name: (getattr(Perceptron, name),) for name in UNSUPPORTED})
        return self._patience() | {
            "preset": "plain",
            "algorithm": "pocket" if self.pocket else "perceptron",
            # The library scales the rows' weights to a mean of 1.
            "lr": self.eta0 * mean_weight,
            "epochs": self.max_iter,
            "no-shuffle": not self.shuffle,
            "seed": seed_of(self.random_state),
        }

    def _training_data(self, X: Any, y: Any, weights: Any, classes: Any, first: bool) -> Any:
        if self.class_weight is not None:
            factors = compute_sample_weight(self.class_weight, y)
            weights = factors if weights is None else factors * np.asarray(weights)
        return super()._training_data(X, y, weights, classes, first)

    def _run_job(self, job: Job, options: dict[str, object], partial: bool) -> Outcome:
        with naming(PARAMETERS | {"lr": "eta0"}):
            return super()._run_job(job, options, partial)

    def _current_model(self) -> Model:
        model = super()._current_model()
        model.update_layers([(np.asarray(self.coef_), np.asarray(self.intercept_))])
        return model

    def _adopt(self, model: Model) -> None:
        self._model = model
        self.coef_, self.intercept_ = model.layer(0)

    def partial_fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        classes: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> "Perceptron":
        """Trains for one more epoch. The first call needs all the `classes`."""
        return self._partial_fit(X, y, classes, sample_weight)

    def decision_function(self, X: ArrayLike) -> Array:
        """w·x + b for each row: one number with two classes, else one a class."""
        check_is_fitted(self)
        scores = np.asarray(self._validate(X, reset=False) @ self.coef_.T + self.intercept_)
        return scores[:, 0] if scores.shape[1] == 1 else scores
