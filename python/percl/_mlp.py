"""Multilayer perceptrons with the parameters of sklearn.neural_network."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.model_selection import train_test_split
from sklearn.utils import check_array
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import unique_labels

from ._base import NON_FINITE, Array, Classifier, Estimator, Regressor, Self, Transformer, seed_of
from ._frames import Targets
from ._job import Job, Outcome
from ._lbfgs import Lbfgs, draw_like_sklearn
from ._library import DivergedError
from ._objects import Device, Model, Path
from ._schedules import Course, Schedule

# Under these, percl chooses every parameter that is left at its default.
CHOOSING_PRESETS = ("auto", "best")
# scikit-learn's words that differ from the library's. The library checks all others.
ACTIVATIONS = {"logistic": "sigmoid", "identity": "linear"}
OUTPUTS = {"softmax": "softmax", "logistic": "logistic", "poisson": "exp"}


def hidden_option(sizes: Any) -> str:
    widths = np.atleast_1d(sizes)
    if widths.size and widths.dtype.kind != "U" and (widths.dtype.kind == "f" or widths.min() < 1):
        raise ValueError(
            f"hidden_layer_sizes cannot be {sizes!r}; give widths of 1 or more, such as "
            "(256, 128), or () for no hidden layer"
        )
    return ",".join(map(str, widths)) or "none"


@dataclass(repr=False, eq=False)
class MLP(Transformer, Estimator):
    hidden_layer_sizes: int | Sequence[int] = (100,)
    activation: str = "relu"
    _: KW_ONLY
    solver: str = "adam"
    alpha: float = 0.0001
    batch_size: int | str = "auto"
    learning_rate: str = "constant"
    learning_rate_init: float = 0.001
    power_t: float = 0.5
    max_iter: int = 200
    shuffle: bool = True
    random_state: int | np.random.RandomState | None = None
    tol: float = 1e-4
    verbose: bool = False
    warm_start: bool = False
    momentum: float = 0.9
    nesterovs_momentum: bool = True
    early_stopping: bool = False
    validation_fraction: float = 0.1
    beta_1: float = 0.9
    beta_2: float = 0.999
    epsilon: float = 1e-8
    n_iter_no_change: float = 10
    max_fun: int = 15000
    preset: str = "plain"
    device: Device = None
    transform_layer: int | None = None

    _course = None  # where the learning rate's schedule stands, for partial_fit

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = self.preset in CHOOSING_PRESETS
        return tags

    def _is_stochastic(self) -> bool:
        if self.solver == "lbfgs":
            raise AttributeError('partial_fit needs solver="adam" or "sgd"')
        return True

    def _has_schedule(self) -> bool:
        return self.solver == "sgd" and self.learning_rate != "constant"

    def _validates(self) -> bool:
        return self.early_stopping and self.solver != "lbfgs"

    def _l2(self, alpha: float, rows: int, mean_weight: float) -> float:
        """scikit-learn divides alpha by the weight of a batch's rows."""
        trained = max(1, round(rows * (1 - self.validation_fraction * self._validates())))
        batch = trained if self.solver == "lbfgs" else min(self._batch(), trained)
        return alpha / (batch * mean_weight)

    def _check_split(self, rows: int, strata: Array | None) -> None:
        """Raises scikit-learn's own error if no row would be held out."""
        fraction = self.validation_fraction
        if self._validates() and 0 < fraction * rows < 0.5:
            train_test_split(np.arange(rows), test_size=fraction, stratify=strata)
            raise ValueError(
                f"The validation set is too small: validation_fraction={fraction} of {rows} rows "
                "is none. Raise it, or add rows."
            )

    def _batch(self) -> int:
        if self.batch_size == "auto":
            return 200
        if not isinstance(self.batch_size, int | np.integer) or self.batch_size < 1:
            raise ValueError(f'batch_size={self.batch_size!r} is neither "auto" nor 1 or more')
        return int(self.batch_size)

    def _options(self, rows: int, mean_weight: float) -> dict[str, object]:
        self._require(solver=("adam", "sgd", "lbfgs"))
        self._require(learning_rate=("constant", "invscaling", "adaptive"))
        held_out = self.validation_fraction if self.early_stopping else None
        activation = str(self.activation)
        by_parameters: dict[str, dict[str, object]] = {
            "hidden_layer_sizes": {"hidden": hidden_option(self.hidden_layer_sizes)},
            "activation": {"activation": ACTIVATIONS.get(activation, activation)},
            "solver": {"optimizer": self.solver},
            "alpha": {"l2": self._l2(self.alpha, rows, mean_weight)},
            "batch_size": {"batch": self._batch()},
            "learning_rate_init": {"lr": self.learning_rate_init},
            "max_iter": {"epochs": self.max_iter},
            "shuffle": {"no-shuffle": not self.shuffle},
            "early_stopping": {"validation": held_out},
            "early_stopping tol n_iter_no_change": self._patience(),
        }
        if self.solver == "sgd":
            by_parameters["solver momentum nesterovs_momentum"] = {
                "momentum": self.momentum,
                "nesterov": True if self.nesterovs_momentum and self.momentum else None,
            }
        else:
            by_parameters["beta_1"] = {"beta1": self.beta_1}
            by_parameters["beta_2"] = {"beta2": self.beta_2}
            by_parameters["epsilon"] = {"epsilon": self.epsilon}

        options: dict[str, object] = {"preset": self.preset, "seed": seed_of(self.random_state)}
        for names, values in by_parameters.items():
            kept = (np.array_equal(getattr(self, n), getattr(MLP, n)) for n in names.split())
            if self.preset not in CHOOSING_PRESETS or not all(kept):
                options |= values
        if self.solver == "lbfgs":
            kept_options = ("preset", "seed", "hidden", "activation")
            options = {name: options.get(name) for name in kept_options}
            options |= by_parameters["alpha"] | {"batch": "full", "epochs": 0}
            options |= {"ensemble": 1, "validation": 0, "dropout": 0}
        return options

    def _run_job(self, job: Job, options: dict[str, object], partial: bool) -> Outcome:
        try:
            return self._solve(job, options, partial, 1 if partial else self.max_iter)
        except DivergedError as error:
            if not self._validates() or error.epoch < 2:
                error.args = (f"{error}. {NON_FINITE}",)
                raise
            epoch = error.epoch
        # A run repeats exactly, so one that ends just before has the same best epoch.
        shorter = options | {"epochs": epoch - 1}
        outcome = self._solve(replace(job, watch=None), shorter, partial, epoch - 1)
        outcome.validation_scores = [*(outcome.validation_scores or ()), float("nan")]
        outcome.failure = (
            f"diverged in epoch {epoch}, and keeps its best weights from before; lower "
            "learning_rate_init, or scale the data"
        )
        outcome.epochs, outcome.curve = epoch, [*outcome.curve, float("nan")]
        return outcome

    def _draw(self, count: int) -> Any:
        widths = [self.n_features_in_, *map(int, np.atleast_1d(self.hidden_layer_sizes))]
        return draw_like_sklearn(widths, count, self.activation, self.random_state)

    def _solve(self, job: Job, options: dict[str, object], partial: bool, epochs: int) -> Outcome:
        if self.solver == "lbfgs":
            draw = self._draw if self.preset == "plain" and not job.start else None
            solver = Lbfgs(self.max_iter, self.max_fun, self.tol, bool(self.verbose), draw)
            outcome = replace(job, solver=solver).run(options)[0]
            outcome.epochs, outcome.failure = solver.iterations, solver.failure
            outcome.converged = True
            return outcome
        if not self._has_schedule() or epochs == 0:
            return super()._run_job(job, options, partial)
        rate = self.learning_rate_init
        course = replace(self._course) if partial and self._course else Course(rate)
        adaptive, seen = self.learning_rate == "adaptive", self.t_ if job.start else 0
        stopping = self.tol or 0, self.n_iter_no_change
        schedule = Schedule(adaptive, rate, self.power_t, *stopping, course, seen)
        outcome = schedule.train(job, options, epochs)
        self._course = course
        return outcome

    def _ran_out(self, outcome: Outcome) -> bool:
        # scikit-learn would have stopped once the score was steady, even as the loss fell.
        scores = outcome.validation_scores
        steady = scores and len(scores) - 1 - np.argmax(scores) > self.n_iter_no_change
        return super()._ran_out(outcome) and not steady

    def _adopt(self, model: Model) -> None:
        super()._adopt(model)
        self.n_layers_ = len(model.widths)
        self.n_outputs_ = model.widths[-1]
        self.out_activation_ = OUTPUTS.get(model.info.loss.decode(), "identity")

    def _record(self, outcome: Outcome, first: bool) -> None:
        earlier = [] if first else getattr(self, "validation_scores_", None) or []
        super()._record(outcome, first)
        self.loss_ = outcome.loss
        self.best_loss_ = None if self.early_stopping else min(self.loss_curve_, default=None)
        scores = outcome.validation_scores and earlier + outcome.validation_scores
        self.validation_scores_ = scores
        self.best_validation_score_ = float(np.nanmax(scores)) if scores else None


class MLPClassifier(Classifier, MLP):
    """Takes the parameters of sklearn.neural_network.MLPClassifier, and three more.

    preset: "plain" trains as scikit-learn does. "auto" scales the features, takes missing values,
        and lets percl choose every parameter that is left at its default.
    device: a number from `percl devices`, "cpu", "gpu" or "reference". None takes the best GPU,
        or else a CPU device.
    transform_layer: the hidden layer whose outputs `transform` gives, from 1. None is the last.
    """

    _takes_one_class = True

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags

    def _options(self, rows: int, mean_weight: float) -> dict[str, object]:
        one_output = len(self.classes_) <= 2 and self.preset not in CHOOSING_PRESETS
        return super()._options(rows, mean_weight) | {"loss": "logistic" if one_output else None}

    def _targets(self, y: Array, classes: Any, first: bool) -> Targets:
        targets = super()._targets(y, classes, first)
        binary = len(targets.classes) == 2
        self._check_split(len(y), y.reshape(-1, 1) == self.classes_[-1] if binary else None)
        return targets

    def fit(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> "MLPClassifier":
        """Trains from fresh weights, or from the last ones if `warm_start` is set."""
        continues = self.warm_start and self.__sklearn_is_fitted__()
        if continues and set(labels := unique_labels(y)) != set(self.classes_):
            raise ValueError(
                "warm_start can only be used where `y` has the same classes as in the previous "
                f"call to fit. Previously got {self.classes_}, `y` has {labels}"
            )
        return super().fit(X, y, sample_weight)

    @available_if(MLP._is_stochastic)
    def partial_fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        classes: ArrayLike | None = None,
    ) -> "MLPClassifier":
        """Trains for one more epoch. The first call needs all the `classes`."""
        return self._partial_fit(X, y, classes, sample_weight)

    def predict_proba(self, X: ArrayLike | Path) -> Array:
        """[rows, classes], in the order of `classes_`."""
        return self._run(X, probabilities=True)

    def predict_log_proba(self, X: ArrayLike | Path) -> Array:
        return np.log(self.predict_proba(X))


@dataclass(repr=False, eq=False, kw_only=True)
class MLPRegressor(Regressor, MLP):
    """Takes the parameters of sklearn.neural_network.MLPRegressor.

    The three added parameters are as for MLPClassifier. The auto preset also scales the targets.
    """

    loss: str = "squared_error"

    def _options(self, rows: int, mean_weight: float) -> dict[str, object]:
        self._require(loss=("squared_error", "poisson"))
        loss = "poisson" if self.loss == "poisson" else None
        return super()._options(rows, mean_weight) | {"loss": loss}

    def _targets(self, y: Array, classes: Any, first: bool) -> Targets:
        y = check_array(y.reshape(len(y), -1), dtype=np.float64, input_name="y")
        self._check_split(len(y), None)
        return Targets("regression", y, [])

    @available_if(MLP._is_stochastic)
    def partial_fit(
        self: Self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Trains for one more epoch."""
        return self._train(X, y, sample_weight, partial=True)
