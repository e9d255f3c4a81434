"""Neural networks for data frames, and scikit-learn's own estimators, on any OpenCL device."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ._files import load
    from ._library import DataWarning, DivergedError, PerclError
    from ._mlp import MLPClassifier, MLPRegressor
    from ._perceptron import Perceptron
    from ._predictor import Predictor
    from ._sweep import Candidate, sweep
    from ._tabular import TabularClassifier, TabularRegressor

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
# Names are imported on first use, the lightest module first. scikit-learn takes a second to import,
# and neither the command nor Predictor needs it.
_MODULES = "_library _predictor _mlp _perceptron _sweep _tabular _files"


def __getattr__(name: str) -> object:
    if name == "__version__":
        return import_module("._library", __name__).call("version").decode()
    for module in _MODULES.split() if name in __all__ else ():
        if found := getattr(import_module(f".{module}", __name__), name, None):
            return globals().setdefault(name, found)
    raise AttributeError(f"module 'percl' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
