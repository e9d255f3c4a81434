"""Estimators that take data frames as they are, and train as the command does by default."""

import os
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from datetime import timedelta
from numbers import Integral, Number
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import issparse
from sklearn.base import ClassifierMixin
from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils import check_array, column_or_1d
from sklearn.utils.multiclass import check_classification_targets, is_multilabel

from ._arrow import Table
from ._base import Array, Regressor, Transformer, dense, row_weights, seed_of
from ._frames import (
    Targets,
    check_same_order,
    missing_in,
    read_tables,
    sparse_data,
    table_of,
    unmasked,
)
from ._job import Bar, Job, Outcome
from ._library import MULTILABEL, PARAMETERS, call, warn
from ._mlp import ACTIVATIONS, hidden_option
from ._objects import Data, Device, Model, Path, pointer

Self = TypeVar("Self", bound="Tabular")
Columns = str | int | Sequence[str | int] | None


def _listed(values: Any) -> list[Any]:
    return [] if values is None else [values] if np.isscalar(values) else list(values)


def _column_option(names: list[str], column: str | int) -> str:
    """Python counts positions from 0, and the library from 1."""
    if not isinstance(column, Integral):
        return str(column)
    if not -len(names) <= int(column) < len(names):
        raise ValueError(f"there is no column {column}; X has {len(names)}, counted from 0")
    return names[int(column)] or str(int(column) % len(names) + 1)


def _target_names(y: Any, count: int, features: list[str]) -> list[str]:
    """The model's file keeps these, so that the command finds the target in a table."""
    if not any(features):
        return [""] * count
    given = list(getattr(y, "columns", [getattr(y, "name", None)]))
    names, taken = [], {name.strip().lower() for name in features}
    for index in range(count):
        own = given[index] if len(given) == count else None
        name = own.strip() if isinstance(own, str) and own.strip() else "target"
        if own in features:
            warn(f'X has a column "{own}", as y is called; drop it if it gives the answer away')
        while name.lower() in taken:
            name += "_"
        taken.add(name.lower())
        names.append(name)
    return names


def _complete(values: Any, name: str) -> Array:
    if isinstance(values, str):
        raise ValueError(f"{name} takes a column's values, not its name; give X.pop({values!r})")
    values = dense(unmasked(values))
    if values.ndim == 0:
        raise ValueError(f"fit requires {name} to be passed, but the target {name} is {values}")
    if not values.size:
        raise ValueError(f"{name} is empty")
    if len(rows := np.nonzero(missing_in(values))[0]):
        raise ValueError(f"{name} is NaN or None at position {rows[0]}; drop or fill in such rows")
    return np.asarray(values)


def _typed(y: Array) -> Array:
    """Numbers and truth values that are held as objects get their own type."""
    return np.array(y.tolist()) if y.dtype == object and not isinstance(y.flat[0], str) else y


def _holds_objects(y: Array) -> bool:
    """Whether the labels are of a kind that scikit-learn does not know, such as bands or dates."""
    return y.dtype == object and not isinstance(y.flat[0], str | Number)


def _distinct_labels(y: Array) -> tuple[Array, Array]:
    """The labels in order, and each row's index among them."""
    try:
        return np.unique(y, return_inverse=True)
    except TypeError:  # they have no order, as the members of an Enum
        _, firsts, codes = np.unique(y.astype(str), return_index=True, return_inverse=True)
        return y[firsts], codes


def _in_seconds(y: Array) -> Array:
    """Converts time spans and dates, whose unit differs from one array to the next."""
    if y.dtype == object and isinstance(y.flat[0], timedelta):
        y = y.astype("m8[us]")
    return y.astype(f"{y.dtype.kind}8[us]").view(np.int64) / 1e6 if y.dtype.kind in "mM" else y


@dataclass(repr=False, eq=False, kw_only=True)
class Tabular(Transformer):
    preset: str | None = None
    hidden_layer_sizes: int | Sequence[int] | None = None
    activation: str | None = None
    n_estimators: int | None = None
    learning_rate_init: float | None = None
    max_iter: int | None = None
    batch_size: int | None = None
    weight_decay: float | None = None
    dropout: float | None = None
    layer_norm: bool | None = None
    residual: bool | None = None
    linear_path: bool | None = None
    validation_fraction: float | None = None
    cv: int | None = None
    time_limit: float | None = None
    categorical: Columns = None
    numeric: Columns = None
    ignore: Columns = None
    missing: object = None
    date_order: str | None = None
    options: Mapping[str, object] | None = None
    random_state: int | np.random.RandomState | None = None
    verbose: bool | None = None
    device: Device = None
    transform_layer: int | None = None

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.sparse = True
        return tags

    def _targets(self, y: Array, first: bool) -> Targets:
        raise NotImplementedError

    def _options(self, names: list[str]) -> dict[str, object]:
        if self.cv is not None and not np.isscalar(self.cv):
            raise ValueError(
                f"cv is a number of folds, not a {type(self.cv).__name__}; for splits of your own, "
                "use scikit-learn's cross_validate"
            )
        parameters = self.get_params()
        options = {option: parameters.get(name) for option, name in PARAMETERS.items()}
        options |= {"device": None, "missing": _listed(self.missing)}
        options["activation"] = ACTIVATIONS.get(str(self.activation), self.activation)
        if self.hidden_layer_sizes is not None:
            options["hidden"] = hidden_option(self.hidden_layer_sizes)
        if self.random_state is not None:
            options["seed"] = seed_of(self.random_state)
        for role in ("categorical", "numeric", "ignore"):
            options[role] = [_column_option(names, column) for column in _listed(parameters[role])]
        return options

    def _read(
        self, X: Any, y: Any, group: str | None, like: Data | None
    ) -> tuple[Data, dict[str, object]]:
        """The rows, and the options, which depend on the columns. For an `eval_set`, `like` is the
        training data."""
        if like is None:
            self.__dict__.pop("feature_names_in_", None)
        if issparse(X):
            if group or any(map(_listed, (self.categorical, self.ignore, self.missing))):
                raise ValueError("a sparse X holds only numbers; name no columns or missing values")
            data = self._targets(_complete(y, "y"), like is None).add_to(sparse_data(X))
            self.n_features_in_: int = X.shape[1] if like is None else self.n_features_in_
            return data, self._options([]) | dict(self.options or {})
        with closing(table_of(X, list(getattr(self, "feature_names_in_", ())))) as table:
            return self._read_table(table, y, group, like)

    def _read_table(
        self, table: Table, y: Any, group: str | None, like: Data | None
    ) -> tuple[Data, dict[str, object]]:
        given = self._targets(_complete(y, "y"), like is None)
        task, columns = given.task, given.columns()
        if like is None:
            self.n_features_in_ = len(table.names)
            if any(table.names):
                self.feature_names_in_ = np.array(table.names, dtype=object)
            self._target_names = _target_names(y, len(columns), table.names)
        names = self._target_names if any(table.names) else [""] * len(columns)
        positions = range(len(table.names), len(table.names) + len(columns))
        targets = [_column_option(table.names + names, position) for position in positions]
        options = self._options(table.names) | {"task": task, "target": targets, "group": group}
        options |= dict(self.options or {})
        return read_tables([table, Table.of_columns(names, columns)], options, like), options

    def _adopt(self, model: Model) -> None:
        self._model = model

    def _record(self, outcome: Outcome) -> None:
        assert outcome.model
        self._adopt(outcome.model)
        self.n_iter_, self.loss_curve_ = outcome.epochs, outcome.curve
        self.held_out_scores_, self.eval_scores_ = outcome.held_out_scores, outcome.test_scores

    def fit(
        self: Self,
        X: Any,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        groups: ArrayLike | str | None = None,
        eval_set: tuple[Any, ArrayLike] | None = None,
        report: Path | None = None,
    ) -> Self:
        """Trains on a data frame, any table that speaks Arrow, or an array.

        groups: a value for each row, or a column's name. Held-out rows then share no group with
            the rows that are trained on.
        eval_set: (X, y) of rows that are only measured, for `eval_scores_`.
        report: where to write the command's HTML report.
        """
        if isinstance(eval_set, list) and len(eval_set) == 1:
            eval_set = eval_set[0]
        if eval_set is not None and len(eval_set) != 2:
            raise ValueError("eval_set must be one pair, (X, y)")
        check_same_order(X, y=y, sample_weight=sample_weight, groups=groups)
        if eval_set:
            check_same_order(eval_set[0], y=eval_set[1])
        if report:
            call("file_check_output", os.fsencode(report), b"report")
        bar, summary = Bar(self.verbose), None
        with self._all_or_nothing():
            group = groups if isinstance(groups, str) else None
            data, options = self._read(X, y, group, None)
            if groups is not None and group is None:
                codes = np.unique(column_or_1d(_complete(groups, "groups")), return_inverse=True)[1]
                if len(codes) != data.rows:
                    raise ValueError(f"groups has {len(codes)} values, but X has {data.rows} rows")
                call("data_set_groups", data, pointer(codes, np.int32))
            if sample_weight is not None:
                call("data_set_weights", data, pointer(row_weights(sample_weight, data.rows)))
            test = self._read(*eval_set, None, data)[0] if eval_set else None
            self.column_roles_ = {} if issparse(X) else dict(data.roles()[: self.n_features_in_])
            title = type(self).__name__ if report else None
            job = Job(data, self.device, watch=bar, test=test, title=title)
            try:
                self._record(job.run(options)[0])
                summary = f"{self.n_iter_} epochs"
            finally:
                bar.finish(summary)
        for notice in job.notices:
            warn(notice)
        if report:  # the estimator stays fitted if this fails
            if isinstance(job.report, Exception):
                raise job.report
            call("file_write", os.fsencode(report), job.report, len(job.report))
        return self


@dataclass(repr=False, eq=False, kw_only=True)
class TabularClassifier(ClassifierMixin, Tabular):
    """Classifies the rows of a data frame that holds numbers, text, categories, dates and gaps.

    percl chooses every parameter that is None, as its command does. See docs/python.md for them.
    """

    class_weight: Mapping[Any, float] | str | None = None
    threshold: float | str | None = None
    positive: object = None

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags

    def _options(self, names: list[str]) -> dict[str, object]:
        options = super()._options(names)
        options["positive"] = None if self.positive is None else str(self.positive).strip()
        if isinstance(self.class_weight, Mapping):
            labels = {label: str(label).strip() for label in self.classes_}
            if unknown := [key for key in self.class_weight if key not in labels]:
                raise ValueError(f"class_weight has {unknown[0]!r}, which is not a label of y")
            pairs = self.class_weight.items()
            options["class-weights"] = [f"{labels[key]}={value}" for key, value in pairs]
        return options

    def _targets(self, y: Array, first: bool) -> Targets:
        y = _typed(y)
        if not _holds_objects(y):
            check_classification_targets(y)
        if is_multilabel(y):
            self.classes_: Array = np.arange(y.shape[1])
            return Targets("multilabel", y.astype(np.float32), [])
        labels, codes = _distinct_labels(column_or_1d(y, warn=True))
        names = [str(label).strip() for label in labels]
        if len(set(names) - {""}) < len(names):
            raise ValueError("y has a blank label, or labels that differ only in spaces")
        if first and len(labels) < 2:
            raise ValueError("y has only one class, so there is nothing to learn")
        self.classes_ = labels if first else self.classes_
        return Targets("classification", codes, names)

    def _adopt(self, model: Model) -> None:
        super()._adopt(model)
        # The library sorts labels that spell numbers by value, and NumPy sorts them as text.
        places = {str(label).strip(): index for index, label in enumerate(self.classes_)}
        self._places = np.array([places[name] for name in model.names("class", model.info.classes)])
        model.note_label_type(self.classes_)

    def predict(self, X: Any) -> Array:
        """A class for each row of a table, or of a file that the command would read."""
        indices = self._run(X).astype(np.intp)
        if self._model.info.task == MULTILABEL:
            return indices
        return np.asarray(self.classes_[self._places[indices[:, 0]]])

    def predict_proba(self, X: Any) -> Array:
        """[rows, classes], in the order of `classes_`."""
        chances = self._run(X, probabilities=True)
        if self._model.info.task == MULTILABEL:
            return chances
        ordered = np.zeros((len(chances), len(self.classes_)))  # a class may have had no weight
        ordered[:, self._places] = chances / chances.sum(1, keepdims=True)
        return ordered

    def score(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The accuracy on these rows."""
        check_same_order(X, y=y, sample_weight=sample_weight)
        truth, predicted = _typed(_complete(y, "y")), self.predict(X)
        if _holds_objects(truth):
            truth, predicted = column_or_1d(truth) == predicted, np.ones(len(predicted), bool)
        return float(accuracy_score(truth, predicted, sample_weight=sample_weight))


@dataclass(repr=False, eq=False, kw_only=True)
class TabularRegressor(Regressor, Tabular):
    """Predicts numbers from a data frame that holds numbers, text, categories, dates and gaps.

    percl chooses every parameter that is None, as its command does. See docs/python.md for them.
    """

    loss: str | None = None
    quantiles: Sequence[float] | None = None

    def _options(self, names: list[str]) -> dict[str, object]:
        return super()._options(names) | {
            "loss": self.loss and self.loss.removesuffix("_error"),
            "quantiles": ",".join(map(str, _listed(self.quantiles))) or None,
        }

    def _targets(self, y: Array, first: bool) -> Targets:
        y = check_array(_in_seconds(y).reshape(len(y), -1), dtype=np.float64, input_name="y")
        return Targets("regression", y, [])

    def _adopt(self, model: Model) -> None:
        super()._adopt(model)
        self.quantiles_ = np.array(model.info.quantile_levels[: model.info.quantiles])

    def score(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """R² on these rows."""
        check_same_order(X, y=y, sample_weight=sample_weight)
        truth = _in_seconds(_complete(y, "y"))
        return float(r2_score(truth, self.predict(X), sample_weight=sample_weight))

    def predict_quantiles(self, X: Any) -> Array:
        """[rows, levels], in the order of `quantiles_`."""
        if not self._current_model().info.quantiles:
            raise ValueError("this model has no quantiles; fit with quantiles=[0.1, 0.5, 0.9]")
        return self._run(X, probabilities=True)
