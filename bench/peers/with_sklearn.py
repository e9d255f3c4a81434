"""scikit-learn's MLPClassifier, in float32 and with its input checks off."""

import warnings
from time import perf_counter

import sklearn
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import log_loss
from sklearn.neural_network import MLPClassifier

from .workloads import ADAM_RATE, Minibatch, Run, load


def device() -> str:
    return "cpu"


def forms(workload: Minibatch) -> list[str]:
    return ["fit"]


def prepare(workload: Minibatch, form: str) -> Run:
    warnings.simplefilter("ignore", ConvergenceWarning)
    sklearn.set_config(assume_finite=True)
    x, labels = load(workload)

    def run() -> tuple[float, float]:
        model = MLPClassifier(
            workload.hidden,
            activation="tanh",
            alpha=0,
            batch_size=workload.batch,
            learning_rate_init=ADAM_RATE,
            max_iter=workload.epochs,
            n_iter_no_change=workload.epochs,
            random_state=0,
        )
        start = perf_counter()
        model.fit(x, labels)
        seconds = perf_counter() - start
        return seconds, float(log_loss(labels, model.predict_proba(x)))

    return run
