"""Estimators that release 0.1.0 pickled, as tests/compat/record.py recorded them."""

import pickle
from pathlib import Path

import numpy as np
import pytest

RECORD = Path(__file__).resolve().parents[2] / "tests/compat/0.1.0/estimators.pickle"
CASES = pickle.loads(RECORD.read_bytes())


@pytest.mark.parametrize("name", ["classifier", "multilabel", "regressor", "perceptron"])
def test_a_pickled_estimator_predicts_and_trains_on(name):
    case = CASES[name]
    estimator, X, y = pickle.loads(case["pickle"]), np.array(case["X"]), np.array(case["y"])
    outputs = getattr(estimator, case["method"])
    np.testing.assert_allclose(outputs(X), case["outputs"], rtol=1e-6, atol=1e-6)
    if name != "regressor":
        assert estimator.predict(X).tolist() == case["predictions"]
    estimator.partial_fit(X, y)
    np.testing.assert_allclose(outputs(X), case["later_outputs"], rtol=1e-6, atol=1e-6)
