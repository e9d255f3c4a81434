"""Neural networks for data frames, and scikit-learn's own estimators, on any OpenCL device."""

from ._files import load
from ._library import DivergedError, PerclError, version
from ._messages import DataWarning
from ._mlp import MLPClassifier, MLPRegressor
from ._perceptron import Perceptron
from ._predictor import Predictor
from ._sweep import Candidate, sweep
from ._tabular import TabularClassifier, TabularRegressor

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
    "TabularClassifier",
    "TabularRegressor",
    "load",
    "sweep",
]
