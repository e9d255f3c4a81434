"""What the Tabular estimators share: their parameters, and the way from X and y to a model."""

import os
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, closing
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import issparse
from sklearn.utils import column_or_1d
from sklearn.utils.validation import check_is_fitted

from ._arrow import Table
from ._base import Array, Transformer, row_weights, seed_of
from ._columns import column_option, follow_model, join
from ._frames import Targets, check_same_order, check_width, read_tables, sparse_data, table_of
from ._importance import Importances
from ._job import Bar, Job, Outcome
from ._library import PARAMETERS, call, naming, warn
from ._mlp import ACTIVATIONS, hidden_option
from ._objects import Data, Device, Model, Path, pointer
from ._targets import complete

Self = TypeVar("Self", bound="Tabular")
Columns = str | int | Sequence[str | int] | None
EvalSet = tuple[Any, ArrayLike] | None

# What messages say for the options that an argument, a method or the estimator's class stands for.
OTHER_NAMES = {
    "group": "groups",
    "hidden none": "hidden_layer_sizes=()",
    "init": "partial_fit",
    "labels": "y",
    "not-missing": 'options["not-missing"] with',  # the text follows
    "target": "y",
    "task": "the estimator's class",
    "task classification": "TabularClassifier",
    "task multilabel": "TabularClassifier",
    "task regression": "TabularRegressor",
    "test": "eval_set",
    "test-labels": "the y of eval_set",
}


def listed(values: Any) -> list[Any]:
    return [] if values is None else [values] if np.isscalar(values) else list(values)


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
    text: Columns = None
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

    def _parameters(self) -> dict[str, str]:
        """The options that this estimator has a parameter for, with those parameters' names."""
        own = self._get_param_names()
        return {option: name for option, name in PARAMETERS.items() if name in own}

    def _naming(self) -> AbstractContextManager[None]:
        return naming(self._parameters() | OTHER_NAMES)

    def _targets(self, y: Array, classes: ArrayLike | None) -> Targets:
        raise NotImplementedError

    def _checked_targets(self, y: Any, classes: ArrayLike | None) -> Targets:
        values = complete(y, "y")
        width = values.size // len(values)
        if self.__sklearn_is_fitted__() and width != (had := self._model.info.targets):
            raise ValueError(f"y has {width} columns, but the model has {had}; fit a new model")
        return self._targets(values, classes)

    def _options(self, names: list[str], targets: Targets) -> dict[str, object]:
        """`names` are those of the columns of X."""
        if self.cv is not None and not np.isscalar(self.cv):
            raise ValueError(
                f"cv is a number of folds, not a {type(self.cv).__name__}; for splits of your own, "
                "use scikit-learn's cross_validate"
            )
        options = {option: getattr(self, name) for option, name in self._parameters().items()}
        options |= {"device": None, "missing": listed(self.missing)}
        options["activation"] = ACTIVATIONS.get(str(self.activation), self.activation)
        if self.hidden_layer_sizes is not None:
            options["hidden"] = hidden_option(self.hidden_layer_sizes)
        if self.random_state is not None:
            options["seed"] = seed_of(self.random_state)
        for role in ("categorical", "numeric", "text", "ignore"):
            # A model that goes on knows the roles of its columns.
            columns = [] if self.__sklearn_is_fitted__() else listed(getattr(self, role))
            options[role] = [column_option(names, column) for column in columns]
        return options

    def _read(
        self, X: Any, y: Any, classes: ArrayLike | None, group: str | None, like: Data | None
    ) -> tuple[Data, dict[str, object]]:
        """The rows, and the options, which depend on them. For an `eval_set`, `like` is the
        training data."""
        if not isinstance(self.options, Mapping | None):
            raise ValueError(f'options={self.options!r} is no dict, such as {{"l2": 0.001}}')
        if not issparse(X):
            with closing(table_of(X, list(getattr(self, "feature_names_in_", ())))) as table:
                return self._read_table(table, y, classes, group, like)
        named = self.categorical, self.text, self.ignore, getattr(self, "exposure", None)
        if group or any(map(listed, (*named, self.missing))):
            raise ValueError("a sparse X holds only numbers; name no columns or missing values")
        self.n_features_in_: int = getattr(self, "n_features_in_", X.shape[1])
        check_width(X.shape[1], [self.n_features_in_], type(self).__name__)
        targets = self._checked_targets(y, classes)
        return targets.add_to(sparse_data(X)), self._options([], targets) | dict(self.options or {})

    def _read_table(
        self, table: Table, y: Any, classes: ArrayLike | None, group: str | None, like: Data | None
    ) -> tuple[Data, dict[str, object]]:
        start = self._model if self.__sklearn_is_fitted__() else None
        left_out = follow_model(table, start, type(self).__name__) if start else []
        targets, known = self._checked_targets(y, classes), like or start
        if not known:
            self.n_features_in_ = len(table.names)
            if any(table.names):
                self.feature_names_in_ = np.array(table.names, dtype=object)
        tables, x_columns, y_columns = join(table, y, targets, known.roles if known else [])
        options = self._options(table.names, targets)
        options |= {"task": targets.task, "target": y_columns, "group": group}
        if start:
            options["ignore"] = [x_columns[place] for place in left_out]
        options |= dict(self.options or {})
        data = read_tables(tables, options, "like" if like else "more", known)
        if classes is not None and not start:
            for index in np.setdiff1d(np.arange(len(targets.classes)), targets.values):
                call("data_add_class", data, targets.classes[index].encode())
        return data, options

    def _prepare(
        self,
        X: Any,
        y: Any,
        sample_weight: ArrayLike | None,
        groups: ArrayLike | str | None,
        eval_set: EvalSet,
        classes: ArrayLike | None = None,
    ) -> tuple[Job, dict[str, object]]:
        """Reads the arguments of a fit, and gives its job and options. The job starts from the
        estimator's model if it has one."""
        if isinstance(eval_set, list) and len(eval_set) == 1:
            eval_set = eval_set[0]
        if eval_set is not None and len(eval_set) != 2:
            raise ValueError("eval_set must be one pair, (X, y)")
        check_same_order(X, y=y, sample_weight=sample_weight, groups=groups)
        if eval_set:
            check_same_order(eval_set[0], y=eval_set[1])
        init = self._current_model() if self.__sklearn_is_fitted__() else None
        group = groups if isinstance(groups, str) else None
        data, options = self._read(X, y, classes, group, None)
        if groups is not None and group is None:
            codes = np.unique(column_or_1d(complete(groups, "groups")), return_inverse=True)[1]
            if len(codes) != data.rows:
                raise ValueError(f"groups has {len(codes)} values, but X has {data.rows} rows")
            call("data_set_groups", data, pointer(codes, np.int32))
        if sample_weight is not None:
            call("data_set_weights", data, pointer(row_weights(sample_weight, data.rows)))
        test = self._read(*eval_set, None, None, data)[0] if eval_set else None
        if not init:
            self.column_roles_ = {} if issparse(X) else dict(data.roles[: self.n_features_in_])
        return Job(data, self.device, test=test, init=init), options

    def _run_job(self, job: Job, options: dict[str, object]) -> list[Outcome]:
        job.watch = bar = Bar(self.verbose)
        summary = None
        try:
            outcomes = job.run(options)
            summary = f"{outcomes[0].epochs} epochs"
        finally:
            bar.finish(summary)
        return outcomes

    def _record(self, outcome: Outcome, first: bool) -> None:
        assert outcome.model
        self._adopt(outcome.model)
        self.n_iter_ = outcome.epochs
        self.loss_curve_ = ([] if first else self.loss_curve_) + outcome.curve
        self.held_out_scores_, self.eval_scores_ = outcome.held_out_scores, outcome.test_scores
        self._importances = Importances(outcome)

    def _restore(self, model: Model) -> None:
        super()._restore(model)
        self.n_features_in_ = model.table_width
        self.column_roles_ = dict(model.x_roles) if model.from_table else {}
        if model.columns:
            self.feature_names_in_ = np.array(list(model.x_roles), dtype=object)
        self.held_out_scores_ = self.eval_scores_ = None

    def _train(self: Self, arguments: tuple[Any, ...], report: Path | None, first: bool) -> Self:
        """`arguments` are those of `_prepare`."""
        if report:
            call("file_check_output", os.fsencode(report), b"report")
        with self._all_or_nothing(), self._naming():
            if first:
                self._forget("_model", "classes_", "feature_names_in_", "n_features_in_")
            job, options = self._prepare(*arguments)
            job.title = type(self).__name__ if report else None
            self._record(self._run_job(job, options)[0], first)
        for notice in job.notices:
            warn(notice)
        if report:  # the estimator stays fitted if this fails
            if isinstance(job.report, Exception):
                raise job.report
            call("file_write", os.fsencode(report), job.report, len(job.report))
        return self

    def fit(
        self: Self,
        X: Any,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        groups: ArrayLike | str | None = None,
        eval_set: EvalSet = None,
        report: Path | None = None,
    ) -> Self:
        """Trains on a data frame, any table that speaks Arrow, or an array.

        groups: a value for each row, or a column's name. Held-out rows then share no group with
            the rows that are trained on.
        eval_set: (X, y) of rows that are only measured, for `eval_scores_`.
        report: where to write the command's HTML report.
        """
        return self._train((X, y, sample_weight, groups, eval_set), report, first=True)

    def partial_fit(
        self: Self,
        X: Any,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        classes: ArrayLike | None = None,
        *,
        groups: ArrayLike | str | None = None,
        eval_set: EvalSet = None,
        report: Path | None = None,
    ) -> Self:
        """Trains the model further on new rows, which may bring new categories, gaps and later
        dates. It runs for `max_iter` epochs. Without a model so far, it is `fit`.

        classes: for a classifier's first call, every label that later rows may have.
        """
        arguments = X, y, sample_weight, groups, eval_set, classes
        return self._train(arguments, report, first=not self.__sklearn_is_fitted__())

    def _rows(self, model: Model, X: Any) -> tuple[Data | None, Any]:
        with self._naming():
            return super()._rows(model, X)

    def _contributions(self, X: Any) -> Array:
        """[rows, outputs, columns + 1], with the library's outputs."""
        model = self._current_model()
        return model.contributions(self._rows(model, X)[0], self.device)

    def contributions(self, X: Any) -> Array:
        """[rows, columns + 1]: how far each column moves each row's prediction, in the order of
        `feature_names_in_`, and then the base value. They estimate Shapley values, and a row adds
        up to its prediction, or to the log odds of `classes_[1]`. With more classes, or several
        targets, the shape is [rows, those, columns + 1]."""
        values = self._contributions(X)
        return values[:, 0] if values.shape[1] == 1 else values

    @property
    def feature_importances_(self) -> Array:
        """Each column's share of the permutation importance, in the order of `feature_names_in_`.
        It is measured on the rows that the last fit held out, if it held any out."""
        check_is_fitted(self)
        if not hasattr(self, "_importances"):
            raise AttributeError(
                "feature_importances_ comes from training, and was not saved with this model; "
                "call sklearn.inspection.permutation_importance on rows that it has not seen"
            )
        return self._importances.shares()
