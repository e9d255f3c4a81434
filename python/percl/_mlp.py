"""Multilayer perceptrons with the parameters of sklearn.neural_network."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin
from sklearn.utils import check_array

from ._base import Array, Classifier, Estimator, Self, seed_of
from ._job import Outcome
from ._library import REGRESSION, call
from ._objects import Data, Device, Model, Path, pointer

# scikit-learn's words that differ from the library's. The library checks all others.
ACTIVATIONS = {"logistic": "sigmoid", "identity": "linear"}


def hidden_option(sizes: Any) -> str:
    return ",".join(str(size) for size in np.atleast_1d(sizes)) or "none"


@dataclass(repr=False, eq=False)
class MLP(Estimator):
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

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = self.preset == "auto"
        return tags

    def _l2(self, alpha: float, rows: int, mean_weight: float) -> float:
        """scikit-learn divides alpha by the weight of a batch's rows."""
        trained = max(1, round(rows * (1 - self.validation_fraction * self.early_stopping)))
        return alpha / (min(self._batch(), trained) * mean_weight)

    def _batch(self) -> int:
        if self.batch_size == "auto":
            return 200
        if not isinstance(self.batch_size, int | np.integer) or self.batch_size < 1:
            raise ValueError(f'batch_size={self.batch_size!r} is neither "auto" nor 1 or more')
        return int(self.batch_size)

    def _options(self, rows: int, mean_weight: float) -> dict[str, object]:
        self._require(solver=("adam", "sgd"))
        self._require(learning_rate=("constant",), power_t=(MLP.power_t,), max_fun=(MLP.max_fun,))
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
            "shuffle": {"no-shuffle": "false" if self.shuffle else "true"},
            "early_stopping": {"validation": held_out},
            "early_stopping tol n_iter_no_change": self._patience(),
        }
        if self.solver == "sgd":
            by_parameters["solver momentum nesterovs_momentum"] = {
                "momentum": self.momentum,
                "nesterov": "true" if self.nesterovs_momentum and self.momentum else None,
            }
        else:
            by_parameters["beta_1"] = {"beta1": self.beta_1}
            by_parameters["beta_2"] = {"beta2": self.beta_2}
            by_parameters["epsilon"] = {"epsilon": self.epsilon}

        options: dict[str, object] = {"preset": self.preset, "seed": seed_of(self.random_state)}
        for names, values in by_parameters.items():
            kept = (np.array_equal(getattr(self, n), getattr(MLP, n)) for n in names.split())
            if self.preset != "auto" or not all(kept):
                options |= values
        return options

    def _layers(self) -> list[tuple[Array, Array]]:
        pairs = zip(self.coefs_, self.intercepts_, strict=True)
        return [(np.asarray(weights).T, np.asarray(biases)) for weights, biases in pairs]

    def _adopt(self, model: Model) -> None:
        self._model = model
        layers = [model.layer(index) for index in range(model.info.layers)]
        self.coefs_: list[Array] = [weights.T for weights, _ in layers]
        self.intercepts_: list[Array] = [biases for _, biases in layers]
        self.n_layers_ = len(model.widths)
        self.n_outputs_ = model.widths[-1]
        self.out_activation_ = model.info.loss.decode().replace("squared", "identity")

    def _record(self, outcome: Outcome, rows: int, first: bool) -> None:
        super()._record(outcome, rows, first)
        self.loss_ = outcome.loss
        self.best_loss_ = None if self.early_stopping else min(self.loss_curve_, default=None)
        self.validation_scores_ = outcome.validation_accuracies


class MLPClassifier(Classifier, MLP):
    """Takes the parameters of sklearn.neural_network.MLPClassifier, and two more.

    preset: "plain" trains as scikit-learn does. "auto" scales the features, takes missing values,
        and lets percl choose every parameter that is left at its default.
    device: a number from `percl devices`, "cpu", "gpu" or "reference". None takes the best GPU,
        or else a CPU device.

    A value that percl lacks, such as solver="lbfgs", makes `fit` raise ValueError.
    """

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags

    def _options(self, rows: int, mean_weight: float) -> dict[str, object]:
        one_output = len(self.classes_) == 2 and self.preset != "auto"
        return super()._options(rows, mean_weight) | {"loss": "logistic" if one_output else None}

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
class MLPRegressor(RegressorMixin, MLP):
    """Takes the parameters of sklearn.neural_network.MLPRegressor.

    `preset` and `device` are as for MLPClassifier. The auto preset also scales the targets.
    """

    loss: str = "squared_error"

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def _options(self, rows: int, mean_weight: float) -> dict[str, object]:
        self._require(loss=("squared_error",))
        return super()._options(rows, mean_weight)

    def _set_targets(self, data: Data, y: Array, classes: Any, first: bool) -> list[str]:
        y = check_array(y.reshape(len(y), -1), dtype=np.float32, input_name="y")
        call("data_set_targets", data, REGRESSION, pointer(y), y.shape[1])
        return []

    def partial_fit(
        self: Self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Trains for one more epoch."""
        return self._train(X, y, sample_weight, partial=True)

    def predict(self, X: ArrayLike | Path) -> Array:
        """Values for each row of an array, or of a file that the command would read."""
        values = self._run(X).astype(np.float64)
        return values[:, 0] if values.shape[1] == 1 else values
