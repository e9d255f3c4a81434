"""Estimators that earlier releases pickled or saved, as tests/compat recorded them."""

import lzma
import pickle
import runpy
from pathlib import Path

import numpy as np
import percl
import pytest

COMPAT = Path(__file__).resolve().parents[2] / "tests/compat"
FIRST = pickle.loads((COMPAT / "0.1.0/estimators.pickle").read_bytes())
LATER = {
    path.parent.name: pickle.loads(lzma.decompress(path.read_bytes()))
    for path in sorted(COMPAT.glob("*/estimators.pickle.xz"))
}
SECOND = LATER["0.2.0"]
frame = runpy.run_path(str(COMPAT / "tables.py"))["frame"]


@pytest.mark.parametrize("name", FIRST)
def test_a_pickle_of_0_1_0_predicts_and_trains_on(name):
    case = FIRST[name]
    estimator, X, y = pickle.loads(case["pickle"]), np.array(case["X"]), np.array(case["y"])
    outputs = getattr(estimator, case["method"])
    np.testing.assert_allclose(outputs(X), case["outputs"], rtol=1e-6, atol=1e-6)
    if name != "regressor":
        assert estimator.predict(X).tolist() == case["predictions"]
    estimator.partial_fit(X, y)
    np.testing.assert_allclose(outputs(X), case["later_outputs"], rtol=1e-6, atol=1e-6)


def assert_answers(model, X, answers):
    # A Predictor computes in float32, with this CPU's instructions.
    tolerance = 1e-4 if isinstance(model, percl.Predictor) else 1e-6
    for method, then in answers.items():
        now = getattr(model, method)(X)
        if np.asarray(then).dtype.kind == "f":
            np.testing.assert_allclose(now, then, rtol=tolerance, atol=tolerance)
        else:
            assert now.tolist() == then


@pytest.mark.parametrize(
    ("release", "name"),
    [(release, name) for release in LATER for name in LATER[release]["pickles"]],
)
def test_a_later_pickle_predicts_and_trains_on(release, name):
    case, (table, numbers) = LATER[release]["pickles"][name], frame(12, seed=2)
    model = pickle.loads(case["pickle"])
    assert_answers(model, table if case["on_table"] else numbers, case["answers"])
    if "later_answers" in case:
        model.partial_fit(frame(120, seed=1)[1], np.array(case["y"]))
        assert_answers(model, numbers, case["later_answers"])


@pytest.mark.parametrize("name", SECOND["files"])
def test_a_file_of_0_2_0_keeps_the_type_of_its_labels(name, tmp_path):
    case, path = SECOND["files"][name], tmp_path / "model"
    path.write_bytes(case["file"])
    for model in (percl.load(path, device="reference"), percl.Predictor(path)):
        predictions = model.predict(frame(12, seed=2)[1])
        assert (predictions.dtype.str, predictions.tolist()) == (case["kind"], case["predictions"])
