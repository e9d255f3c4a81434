"""Opens model files as estimators."""

from typing import Any

import numpy as np

from ._library import REGRESSION
from ._mlp import ACTIVATIONS, MLPClassifier, MLPRegressor
from ._objects import Device, Model, Path
from ._perceptron import Perceptron
from ._tabular import TabularRegressor


def load(path: Path, *, device: Device = None) -> Any:
    """Opens a file from `save` or from the percl command, as a fitted estimator.

    It predicts from arrays, from data frames with the training file's columns, and from files.
    """
    model = Model.from_file(path)
    info = model.info
    estimator: Any
    if info.quantiles:
        estimator = TabularRegressor(
            quantiles=info.quantile_levels[: info.quantiles], device=device
        )
    elif info.layers == 1 and info.output_activation == b"step":
        estimator = Perceptron(device=device)
    else:
        kind = MLPRegressor if info.task == REGRESSION else MLPClassifier
        activation = info.activation.decode()
        activation = {ours: theirs for theirs, ours in ACTIVATIONS.items()}.get(
            activation, activation
        )
        estimator = kind(tuple(model.widths[1:-1]), activation, preset="auto", device=device)
        if info.loss == b"poisson":
            estimator.set_params(loss="poisson")
    estimator._adopt(model)
    estimator._loaded = True
    estimator.n_features_in_ = info.features
    estimator.t_, estimator.loss_curve_ = 0, []
    if names := model.names("feature", info.features):
        estimator.feature_names_in_ = np.array(names, dtype=object)
    if info.task != REGRESSION:
        estimator.classes_ = model.classes()
    return estimator
