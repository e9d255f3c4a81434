"""The Tabular estimators' scores mean what they say, and a fit does not depend on them."""

import numpy as np
import percl
import pytest
from percl import _job
from sklearn.metrics import average_precision_score

SMALL = {"hidden_layer_sizes": 8, "max_iter": 20, "device": "reference"}


@pytest.fixture
def payments():
    random = np.random.default_rng(0)
    X = random.normal(size=(300, 2))
    return X, np.where(X[:, 0] + random.normal(size=300) > 1.5, "fraud", "legit")


@pytest.mark.filterwarnings("ignore:.*exact twin")
@pytest.mark.parametrize(("given", "column"), [(None, 0), ("legit", 1)])
def test_scores_and_the_threshold_are_for_the_positive_class(payments, given, column):
    X, y = payments
    model = percl.TabularClassifier(positive=given, threshold=0.3, **SMALL)
    chances = model.fit(X, y, eval_set=(X, y)).predict_proba(X)[:, column]
    positive = model.classes_[column]
    expected = average_precision_score(y == positive, chances)
    assert model.eval_scores_["average_precision"] == pytest.approx(expected, abs=1e-6)
    np.testing.assert_array_equal(model.predict(X) == positive, chances >= 0.3)


def test_a_fit_outlives_a_failure_in_scoring(payments, monkeypatch):
    X, y = payments
    expected = percl.TabularClassifier(**SMALL).fit(X, y).predict_proba(X)
    call = _job.call

    def fail_after_training(name, *arguments):
        result = call(name, *arguments)
        if name == "job_run":
            raise MemoryError("out of memory")
        return result

    monkeypatch.setattr(_job, "call", fail_after_training)
    with pytest.warns(RuntimeWarning, match="scoring it failed"):
        model = percl.TabularClassifier(**SMALL).fit(X, y)
    np.testing.assert_array_equal(model.predict_proba(X), expected)
