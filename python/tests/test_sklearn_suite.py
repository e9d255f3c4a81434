"""scikit-learn's own tests of its MLPs, from its installed package, with percl's classes."""

import percl
import pytest
from sklearn.neural_network.tests import test_mlp as theirs
from sklearn.neural_network.tests.test_mlp import *  # noqa: F403

# docs/python.md lists these too.
PRIVATE = {
    "test_fit": "_coef_grads",
    "test_gradient": "_loss_grad_lbfgs",
    "test_learning_rate_warmstart": "_optimizer",
    "test_adaptive_learning_rate": "_optimizer",
    "test_n_iter_no_change": "_no_improvement_count",
    "test_n_iter_no_change_inf": "_no_improvement_count",
}
for name in PRIVATE:
    globals().pop(name, None)

OURS = {theirs.MLPClassifier: percl.MLPClassifier, theirs.MLPRegressor: percl.MLPRegressor}


@pytest.fixture
def global_random_seed():
    return 42


@pytest.fixture(autouse=True)
def swap_classes(monkeypatch, request):
    for original, ours in OURS.items():
        monkeypatch.setattr(theirs, original.__name__, ours)
    # Some tests are given the class as a parameter.
    given = request.node.callspec.params if hasattr(request.node, "callspec") else {}
    for parameter, value in given.items():
        if isinstance(value, type) and value in OURS:
            request.node.funcargs[parameter] = OURS[value]
