"""Opens model files as estimators."""

from typing import Any

from ._library import REGRESSION
from ._mlp import ACTIVATIONS, MLPClassifier, MLPRegressor
from ._objects import Device, Model, Path
from ._perceptron import Perceptron
from ._tabular import TabularClassifier, TabularRegressor


def _estimator_for(model: Model) -> Any:
    """A file does not name its estimator. But only the Tabular ones and the command read their
    rows as a table, and only they have thresholds, quantiles and the losses for costs."""
    info = model.info
    if info.layers == 1 and info.output_activation == b"step":
        return Perceptron()
    if model.from_table or info.threshold or info.quantiles or info.power > 1:
        return TabularRegressor() if info.task == REGRESSION else TabularClassifier()
    kind = MLPRegressor if info.task == REGRESSION else MLPClassifier
    activation = info.activation.decode()
    activation = {ours: theirs for theirs, ours in ACTIVATIONS.items()}.get(activation, activation)
    estimator = kind(tuple(model.widths[1:-1]), activation, preset="auto")
    return estimator.set_params(loss="poisson") if info.loss == b"poisson" else estimator


def load(path: Path, *, device: Device = None) -> Any:
    """Opens a file from `save` or from the percl command, as a fitted estimator.

    It predicts from arrays, from data frames with the training file's columns, and from files.
    """
    model = Model.from_file(path)
    estimator = _estimator_for(model).set_params(device=device)
    if model.info.task != REGRESSION:
        estimator.classes_ = model.classes()
    estimator._restore(model)
    return estimator
