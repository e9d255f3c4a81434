"""Estimators that take data frames as they are, and train as the command does by default."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin
from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils import check_array, column_or_1d
from sklearn.utils.multiclass import check_classification_targets, is_multilabel
from sklearn.utils.validation import check_is_fitted

from ._base import Array, Regressor
from ._columns import column_option
from ._frames import Targets, check_same_order
from ._job import Outcome
from ._library import MULTILABEL
from ._objects import Model
from ._tabular_base import Tabular, listed
from ._targets import complete, distinct_labels, holds_objects, in_seconds, text_of_label, typed

MEASURES = ("f1", "balanced_accuracy", "accuracy")  # those that can choose a threshold


def _text(label: Any, texts: dict[Any, str]) -> str:
    """Finds a label by equality, so that 1.0 is the class 1, or else by its text."""
    return texts.get(label, text_of_label(label))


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

    def _label_texts(self) -> dict[Any, str]:
        """The library's text for each label that the model has, or is about to have."""
        if not self.__sklearn_is_fitted__():
            return {label: text_of_label(label) for label in self.classes_}
        texts = self._model.names("class", self._model.info.classes)
        return dict(zip(self.classes_[self._places], texts, strict=True))

    def _note_classes(self, labels: Array) -> None:
        if len({text_of_label(label) for label in labels} - {""}) < len(labels):
            raise ValueError("y has a blank label, or labels that differ only in spaces")
        if len(labels) < 2:
            raise ValueError("y has only one class, so there is nothing to learn")
        self.classes_: Array = labels

    def _targets(self, y: Array, classes: ArrayLike | None) -> Targets:
        y, first = typed(y), not hasattr(self, "classes_")
        if not holds_objects(y):
            check_classification_targets(y)
        if is_multilabel(y) and (first or y.shape[1] == len(self.classes_)):
            self.classes_ = np.arange(y.shape[1]) if first else self.classes_
            return Targets("multilabel", y.astype(np.float32), [])
        labels, codes = distinct_labels(column_or_1d(y, warn=True))
        if classes is not None:
            classes = distinct_labels(typed(complete(classes, "classes")))[0]
        if first:
            self._note_classes(labels if classes is None else classes)
        elif classes is not None and set(classes) != set(self.classes_):
            raise ValueError(f"classes={classes} differs from the model's {self.classes_}")
        texts = self._label_texts()
        places = {text: place for place, text in enumerate(texts.values())}
        found = [places.get(_text(label, texts), -1) for label in labels]
        if -1 in found:
            raise ValueError(
                f"y has the label {labels[found.index(-1)]}, which is not among the model's "
                f"{np.array(list(texts))}; drop those rows, or train a new model whose first rows "
                "or whose partial_fit(classes=...) include it"
            )
        return Targets("classification", np.array(found)[codes], list(places))

    def _class_weights(self, given: Mapping[Any, Any], targets: Targets) -> list[str]:
        texts, known = self._label_texts(), set(self.classes_)
        for label, weight in given.items():
            if label not in known:
                raise ValueError(f"class_weight has {label!r}, which is not a label of y")
            if not isinstance(weight, Real) or not 0 <= float(weight) < np.inf:
                raise ValueError(f"class_weight[{label!r}] cannot be {weight!r}; give 0 or more")
        # The library refuses the weight of a class that these rows lack.
        present = {targets.classes[index] for index in np.unique(targets.values)}
        pairs = ((_text(label, texts), weight) for label, weight in given.items())
        return [f"{text}={weight}" for text, weight in pairs if text in present]

    def _options(self, names: list[str], targets: Targets) -> dict[str, object]:
        options = super()._options(names, targets)
        if isinstance(self.class_weight, Mapping) and targets.classes:
            options["class-weights"] = self._class_weights(self.class_weight, targets)
        elif self.class_weight not in (None, "balanced"):
            raise ValueError(
                f'class_weight cannot be {self.class_weight!r}; give "balanced" or a dict of '
                "labels and weights, for a y of one class a row"
            )
        if self.positive is not None:
            options["positive"] = _text(self.positive, self._label_texts())
        if hasattr(self, "threshold_"):
            self._keep_decision(options, targets)
        return options

    def _keep_decision(self, options: dict[str, object], targets: Targets) -> None:
        """A model that goes on keeps its positive class and its threshold, unless the parameters
        give others. A measure tunes the threshold again only on held-out rows of both classes."""
        positive = self._label_texts()[self.positive_class_]
        options["positive"] = options["positive"] or positive
        tunes = (self.cv or self.validation_fraction) and len(np.unique(targets.values)) == 2
        keeps = self.threshold is None or (self.threshold in MEASURES and not tunes)
        if keeps and options["positive"] == positive:
            options["threshold"] = self._model.info.threshold or None

    def _record(self, outcome: Outcome, first: bool) -> None:
        super()._record(outcome, first)
        if first:
            # The library sorts labels that spell numbers by value, and NumPy sorts them as text.
            places = {text_of_label(label): index for index, label in enumerate(self.classes_)}
            texts = self._model.names("class", self._model.info.classes)
            self._places = np.array([places[text] for text in texts], np.intp)
        self._model.note_label_type(self.classes_)

    def _restore(self, model: Model) -> None:
        super()._restore(model)
        self._places = np.arange(model.info.classes)
        if model.info.threshold:
            self.threshold, self.positive = self.threshold_, self.positive_class_

    def _model_of_two_classes(self, attribute: str) -> Model:
        check_is_fitted(self)
        if self._model.info.classes != 2:
            raise AttributeError(f"only a model of two classes has {attribute}")
        return self._model

    @property
    def positive_class_(self) -> Any:
        """Of two classes, the one that the threshold and the measures are about."""
        model = self._model_of_two_classes("positive_class_")
        return self.classes_[self._places[model.info.positive]]

    @property
    def threshold_(self) -> float:
        """The probability from which `predict` gives `positive_class_`."""
        threshold = self._model_of_two_classes("threshold_").info.threshold
        return float(str(np.float32(threshold or 0.5)))  # 0.2, and not float32's 0.200000003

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

    def predict_log_proba(self, X: Any) -> Array:
        return np.log(self.predict_proba(X))

    def _contributions(self, X: Any) -> Array:
        values, info = super()._contributions(X), self._model.info
        if info.classes == 2:
            first = self._places[info.positive] < self._places[1 - info.positive]
            return -values if first else values
        if not info.classes:
            return values
        ordered = np.zeros((len(values), len(self.classes_), values.shape[2]))
        ordered[:, self._places] = values
        return ordered

    def __call__(self, X: Any) -> Array:
        """The log odds that `contributions` add up to. Tools such as SHAP call a model for them."""
        chances = np.clip(self.predict_proba(X), 1e-30, None)
        if self._model.info.classes == 2:
            first, second = np.sort(self._places)
            return np.asarray(np.log(chances[:, second] / chances[:, first]))
        return np.asarray(np.log(chances / np.clip(1 - chances, 1e-30, None)))

    def score(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The accuracy on these rows."""
        check_same_order(X, y=y, sample_weight=sample_weight)
        truth, predicted = typed(complete(y, "y")), self.predict(X)
        if holds_objects(truth):
            truth, predicted = column_or_1d(truth) == predicted, np.ones(len(predicted), bool)
        return float(accuracy_score(truth, predicted, sample_weight=sample_weight))


@dataclass(repr=False, eq=False, kw_only=True)
class TabularRegressor(Regressor, Tabular):
    """Predicts numbers from a data frame that holds numbers, text, categories, dates and gaps.

    percl chooses every parameter that is None, as its command does. See docs/python.md for them.
    """

    loss: str | None = None
    quantiles: Sequence[float] | None = None
    tweedie_power: float | None = None
    exposure: str | int | None = None

    def _options(self, names: list[str], targets: Targets) -> dict[str, object]:
        if self.exposure is not None and not isinstance(self.exposure, (str, int, np.integer)):
            raise ValueError("exposure takes the name of a column of X, since predict needs it too")
        chooses = self.exposure is not None and not self.__sklearn_is_fitted__()
        return super()._options(names, targets) | {
            "exposure": column_option(names, self.exposure or 0) if chooses else None,
            "loss": self.loss and str(self.loss).removesuffix("_error"),
            "quantiles": ",".join(map(str, listed(self.quantiles))) or None,
        }

    def _targets(self, y: Array, classes: ArrayLike | None) -> Targets:
        if classes is not None:
            raise ValueError("a regressor has no classes; leave them out, or use TabularClassifier")
        try:
            y = in_seconds(y).reshape(len(y), -1)
            y = check_array(y, dtype=np.float64, input_name="y")
        except ValueError as error:
            hint = "y must hold numbers; for classes, use TabularClassifier"
            error.args = (f"{error}. {hint}",) if "convert string" in str(error) else error.args
            raise
        return Targets("regression", y, [])

    def _adopt(self, model: Model) -> None:
        super()._adopt(model)
        self.quantiles_ = np.array(model.info.quantile_levels[: model.info.quantiles])

    def _restore(self, model: Model) -> None:
        super()._restore(model)
        loss = model.info.loss.decode()
        self.loss = None if loss in ("squared", "pinball") else loss
        self.quantiles = self.quantiles_.tolist() or None
        self.tweedie_power = model.info.power if loss == "tweedie" else None
        roles = list(model.x_roles.values())
        if "exposure" in roles:
            self.exposure = (
                model.info.exposure.decode() if model.columns else roles.index("exposure")
            )

    def __call__(self, X: Any) -> Array:
        """The same as `predict`, for tools such as SHAP that call a model."""
        return self.predict(X)

    def score(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """R² on these rows."""
        check_same_order(X, y=y, sample_weight=sample_weight)
        truth = in_seconds(complete(y, "y"))
        return float(r2_score(truth, self.predict(X), sample_weight=sample_weight))

    def predict_quantiles(self, X: Any) -> Array:
        """[rows, levels], in the order of `quantiles_`."""
        if not self._current_model().info.quantiles:
            raise ValueError("this model has no quantiles; fit with quantiles=[0.1, 0.5, 0.9]")
        return self._run(X, probabilities=True)
