"""scikit-learn's neural-network estimators, on any OpenCL device."""

from ._files import load
from ._library import DivergedError, PerclError, version
from ._messages import DataWarning
from ._mlp import MLPClassifier, MLPRegressor
from ._perceptron import Perceptron
from ._predictor import Predictor
from ._sweep import Candidate, sweep

__version__ = version()
__all__ = [
    "Candidate",
    "DataWarning",
    "DivergedError",
    "MLPClassifier",
    "MLPRegressor",
    "Perceptron",
    "PerclError",
    "Predictor",
    "load",
    "sweep",
]
