"""What the estimators share: checking arrays, and passing them to the library."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from numbers import Integral
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import issparse
from sklearn.base import (
    BaseEstimator,
    ClassifierMixin,
    ClassNamePrefixFeaturesOutMixin,
    RegressorMixin,
    TransformerMixin,
)
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_array, check_random_state, column_or_1d
from sklearn.utils.multiclass import check_classification_targets, is_multilabel
from sklearn.utils.validation import check_is_fitted, validate_data

from ._frames import Targets, has_long_codes, is_frame, read_for
from ._job import Job, Log, Outcome
from ._library import MULTILABEL, DivergedError, call, warn
from ._objects import Data, Model, Path, pointer

Array = NDArray[Any]
# Programs written for scikit-learn look for these words.
NON_FINITE = (
    "Solver produced non-finite parameter weights. The input data may contain large values and "
    "need to be preprocessed."
)
LARGEST = np.finfo(np.float32).max
Self = TypeVar("Self", bound="Estimator")


def dense(array: Any) -> Array:
    return np.asarray(array.toarray() if issparse(array) else array)


def seed_of(random_state: Any) -> int:
    """An integer is the seed itself, as it is for the command's --seed."""
    if isinstance(random_state, Integral):
        return int(random_state)
    return int(check_random_state(random_state).randint(2**31))


def row_weights(weights: Any, rows: int) -> Array:
    if isinstance(weights, str):
        raise ValueError(f"sample_weight takes a column's values, not its name {weights!r}")
    weights = np.full(rows, weights) if np.isscalar(weights) else weights
    weights = check_array(weights, ensure_2d=False, input_name="sample_weight")
    if weights.shape != (rows,):
        raise ValueError(
            f"sample_weight has shape {weights.shape}; give a number to each of {rows} rows"
        )
    if not weights.any():
        raise ValueError("sample_weight must have at least one weight that is not zero")
    return np.asarray(weights)


class Fitted(BaseEstimator):
    """An estimator whose fit leaves it a model of the library's."""

    _model: Model
    _dtype: Any = np.float32  # of the weights that it shows

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_model")

    def _current_model(self) -> Model:
        check_is_fitted(self)
        return self._model

    def _adopt(self, model: Model) -> None:
        """Keeps the model, and sets the public attributes that describe it."""
        self._model = model

    def _forget(self, *attributes: str) -> None:
        for name in attributes:
            self.__dict__.pop(name, None)

    def _restore(self, model: Model) -> None:
        """Becomes the fitted estimator of a model from a file."""
        self._adopt(model)
        self.loss_curve_: list[float] = []

    @contextmanager
    def _all_or_nothing(self) -> Iterator[None]:
        """A fit that fails or is interrupted leaves the estimator as it was."""
        before = dict(vars(self))
        try:
            yield
        except BaseException:
            self.__dict__ = before
            raise

    def _rows(self, model: Model, X: Any) -> tuple[Data | None, Any]:
        """Reads a table or a file for the model. Also gives the type of the results."""
        return read_for(model, X, type(self).__name__), np.float64

    def _run(self, X: Any, probabilities: bool = False) -> Array:
        model = self._current_model()
        data, dtype = self._rows(model, X)
        return model.predict(data, self.device, probabilities).astype(dtype, copy=False)

    def save(self, path: Path) -> None:
        """Writes a model file that `percl.load` and the percl command read."""
        call("model_save", self._current_model(), os.fsencode(path))

    def export(self, path: Path, format: str | None = None) -> None:
        """Writes the model for use without percl: as "onnx", or as "c" for one header. That is the
        default for a path that ends in .h."""
        format = format or ("c" if os.fsdecode(path).endswith(".h") else "onnx")
        call("model_export", self._current_model(), format.encode(), os.fsencode(path))


class Transformer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Fitted):
    """An estimator with layers. Their weights can be read and written, and the outputs of a hidden
    one can be another model's features."""

    transform_layer: int | None

    def _layers(self) -> list[tuple[Array, Array]]:
        check_is_fitted(self)
        return [self._model.layer(index) for index in range(self._model.info.layers)]

    @cached_property
    def coefs_(self) -> list[Array]:
        """The weights [inputs, outputs] of each dense layer of the model's first network."""
        return [weights.T.astype(self._dtype, copy=False) for weights, _ in self._layers()]

    @cached_property
    def intercepts_(self) -> list[Array]:
        """The biases of the same layers."""
        return [biases.astype(self._dtype, copy=False) for _, biases in self._layers()]

    def _current_model(self) -> Model:
        model = super()._current_model()
        if "coefs_" in vars(self) or "intercepts_" in vars(self):  # so they may have been changed
            pairs = zip(self.coefs_, self.intercepts_, strict=True)
            model.update_layers([(np.asarray(w).T, np.asarray(b)) for w, b in pairs])
        return model

    def _adopt(self, model: Model) -> None:
        super()._adopt(model)
        self._forget("coefs_", "intercepts_")

    def _hidden_layer(self, model: Model) -> int:
        hidden = len(model.widths) - 2
        layer = hidden if self.transform_layer is None else self.transform_layer
        if not hidden:
            raise ValueError("transform needs a hidden layer, and this model has none")
        if not isinstance(layer, Integral) or not 1 <= layer <= hidden:
            raise ValueError(f"transform_layer={layer!r} is no hidden layer; choose 1 to {hidden}")
        return int(layer)

    @property
    def _n_features_out(self) -> int:
        model = self._current_model()
        return model.widths[self._hidden_layer(model)]

    def transform(self, X: Any) -> Array:
        """[rows, units]: the outputs of the hidden layer `transform_layer`, counted from 1, or else
        of the last. An ensemble gives its first network's."""
        model = self._current_model()
        layer = self._hidden_layer(model)
        data, dtype = self._rows(model, X)
        return model.embed(data, self.device, layer).astype(dtype, copy=False)


class Estimator(Fitted):
    """A subclass translates its parameters to options."""

    _loaded = False

    def _options(self, rows: int, mean_weight: float) -> dict[str, object]:
        raise NotImplementedError

    def _targets(self, y: Array, classes: Any, first: bool) -> Targets:
        raise NotImplementedError

    def _restore(self, model: Model) -> None:
        super()._restore(model)
        self._loaded, self.n_features_in_, self.t_ = True, model.info.features, 0
        if names := model.names("feature", model.info.features):
            self.feature_names_in_ = np.array(names, dtype=object)

    def _record(self, outcome: Outcome, first: bool) -> None:
        assert outcome.model
        self._adopt(outcome.model)
        self.n_iter_ = outcome.epochs
        self.t_ = (0 if first else self.t_) + outcome.rows * outcome.epochs
        self.loss_curve_ = ([] if first else self.loss_curve_) + outcome.curve

    def _require(self, **allowed: tuple[object, ...]) -> None:
        for name, values in allowed.items():
            if getattr(self, name) not in values:
                raise ValueError(
                    f"percl has no {name}={getattr(self, name)!r}; "
                    f"use {' or '.join(map(repr, values))}"
                )

    def _patience(self) -> dict[str, object]:
        # scikit-learn stops once more than n_iter_no_change epochs have not improved.
        if self.tol is None or self.n_iter_no_change == np.inf:
            return {}
        return {"patience": self.n_iter_no_change + 1, "tolerance": self.tol}

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _validate(self, *arrays: object, **keywords: object) -> Any:
        finite = "allow-nan" if self.__sklearn_tags__().input_tags.allow_nan else True
        keywords |= {"accept_sparse": "csr", "ensure_all_finite": finite}
        keywords |= {"dtype": (np.float64, np.float32)}
        try:
            return validate_data(self, *arrays, **keywords)
        except (TypeError, ValueError) as error:
            if re.search("could not convert string|DateTime64|Timestamp", str(error)):
                hint = "For text, categories and dates, use TabularClassifier or TabularRegressor."
                error.args = (f"{error}. {hint}",)
            raise

    def _training_data(
        self, X: Any, y: Any, weights: Any, classes: Any, first: bool
    ) -> tuple[Data, int, float]:
        """The rows to train on, how many of them have a weight above 0, and the mean of those."""
        X, y = self._validate(X, y, multi_output=True, reset=first)
        self._dtype = X.dtype if first else self._dtype
        if (largest := max(X.max(), -X.min())) > LARGEST:
            raise DivergedError(f"X holds {largest:g}, which overflows float32. {NON_FINITE}")
        targets = self._targets(dense(y), classes, first)
        weights = None if weights is None else row_weights(weights, X.shape[0])
        data = targets.add_to(Data.from_array(X, None if first else self._model))
        data.set_names(getattr(self, "feature_names_in_", ()), targets.classes)
        if weights is None:
            return data, X.shape[0], 1.0
        call("data_set_weights", data, pointer(weights))
        counted = weights[weights > 0]
        return data, len(counted), float(counted.mean())

    def _run_job(self, job: Job, options: dict[str, object], partial: bool) -> Outcome:
        if partial:
            options = options | {"epochs": 1, "patience": None, "tolerance": None}
        return job.run(options)[0]

    def _ran_out(self, outcome: Outcome) -> bool:
        """Whether max_iter ended a fit that was still improving."""
        return (
            self.tol is not None and 0 < self.max_iter == outcome.epochs and not outcome.converged
        )

    def _train(
        self: Self, X: Any, y: Any, weights: Any, partial: bool, classes: ArrayLike | None = None
    ) -> Self:
        if partial and self.early_stopping:
            raise ValueError("partial_fit does not support early_stopping=True")
        continues = (partial or self.warm_start) and self.__sklearn_is_fitted__()
        start = self._current_model() if continues else None
        with self._all_or_nothing():
            data, rows, mean_weight = self._training_data(X, y, weights, classes, not continues)
            job = Job(data, self.device, start, Log() if self.verbose else None)
            outcome = self._run_job(job, self._options(rows, mean_weight), partial)
            self._record(outcome, not continues)
            self._loaded = self._loaded and continues
        for notice in job.data_notices:  # scikit-learn's estimators do not judge their scores
            warn(notice)
        if not partial and not outcome.failure and self._ran_out(outcome):
            outcome.failure = f"reached max_iter ({self.max_iter}) before it converged"
        if outcome.failure:
            warn(f"Training {outcome.failure}.", ConvergenceWarning)
        return self

    def fit(self: Self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Trains from fresh weights, or from the last ones if `warm_start` is set."""
        return self._train(X, y, sample_weight, partial=False)

    def _is_table(self, X: Any) -> bool:
        """Whether X must be read as a table: it is a frame, or its cells do not fit in floats, or
        it has the columns of the training table, not the encoded features."""
        if is_frame(X):
            return True
        if issparse(X) or (cells := np.asarray(X)).ndim != 2:
            return False
        if cells.shape[1] == self.n_features_in_:
            return cells.dtype.kind in "OSUmM" or has_long_codes(cells)
        return cells.shape[1] in (self._model.table_width, self._model.info.columns)

    def _rows(self, model: Model, X: Any) -> tuple[Data | None, Any]:
        """An array of float32 gives float32, and anything else float64."""
        if isinstance(X, str | os.PathLike) or (self._loaded and self._is_table(X)):
            return super()._rows(model, X)
        X = self._validate(X, reset=False)
        return Data.from_array(X, model), X.dtype


class Regressor(RegressorMixin, Fitted):
    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def predict(self, X: ArrayLike | Path) -> Array:
        """Values for each row of a table, or of a file that the command would read. A model of
        quantiles gives its medians."""
        values = self._run(X)
        return values[:, 0] if values.shape[1] == 1 else values


class Classifier(ClassifierMixin, Estimator):
    classes_: Array
    _takes_one_class = False

    def _record(self, outcome: Outcome, first: bool) -> None:
        super()._record(outcome, first)
        self._model.note_label_type(self.classes_)

    def _targets(self, y: Array, classes: Any, first: bool) -> Targets:
        check_classification_targets(y)
        if is_multilabel(y) and self.__sklearn_tags__().classifier_tags.multi_label:
            self.classes_ = np.arange(y.shape[1])
            return Targets("multilabel", y.astype(np.float32), [])
        y = column_or_1d(y, warn=True)
        if first:
            self.classes_ = np.unique(y if classes is None else classes)
        elif classes is not None and not np.array_equal(np.unique(classes), self.classes_):
            raise ValueError(f"classes={classes!r} differs from the first call's {self.classes_}")
        if len(self.classes_) < 2 and not self._takes_one_class:
            raise ValueError("y has only one class, so there is nothing to learn")
        if len(unknown := y[~np.isin(y, self.classes_)]):
            raise ValueError(f"y has {unknown[0]}, which is not among classes_: {self.classes_}")
        order = np.argsort(self.classes_)
        labels = order[np.searchsorted(self.classes_, y, sorter=order)]
        names = [str(label) for label in self.classes_]
        names += [f"not {names[0]}"] if len(names) == 1 else []
        return Targets("classification", labels, names)

    def _partial_fit(self: Self, X: Any, y: Any, classes: Any, weights: Any) -> Self:
        if classes is None and not self.__sklearn_is_fitted__():
            raise ValueError("classes must be passed on the first call to partial_fit")
        return self._train(X, y, weights, partial=True, classes=classes)

    def predict(self, X: ArrayLike | Path) -> Array:
        """A class for each row of an array, or of a file that the command would read."""
        indices = self._run(X).astype(np.intp)
        if self._model.info.task == MULTILABEL:
            return indices
        return self.classes_.take(indices[:, 0], mode="clip")
