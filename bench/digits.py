"""Fits the digits with percl's and scikit-learn's MLPClassifier, changing only the import.

Prints the median seconds of a warm fit and the mean test accuracy, over five seeds. scikit-learn
runs with one thread and with all, since either may be faster. An argument names another solver.
"""

import sys
import warnings
from statistics import mean, median
from time import perf_counter, sleep

import percl
from sklearn import neural_network
from sklearn.datasets import load_digits
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import train_test_split
from threadpoolctl import threadpool_limits

CONTENDERS = {
    "percl": (percl.MLPClassifier, None),
    "scikit-learn, one thread": (neural_network.MLPClassifier, 1),
    "scikit-learn, all threads": (neural_network.MLPClassifier, None),
}


def main() -> None:
    warnings.simplefilter("ignore", ConvergenceWarning)
    solver = sys.argv[1] if sys.argv[1:] else "adam"
    X, y = load_digits(return_X_y=True)
    X, X_test, y, y_test = train_test_split(X / 16, y, random_state=0)
    runs: dict[str, list[tuple[float, float, int]]] = {name: [] for name in CONTENDERS}
    for seed in range(6):
        for name, (estimator, threads) in CONTENDERS.items():
            sleep(0.3)  # for the last contender's threads to stop spinning
            with threadpool_limits(threads):
                start = perf_counter()
                model = estimator(solver=solver, random_state=seed).fit(X, y)
                seconds = perf_counter() - start
            runs[name].append((seconds, model.score(X_test, y_test), model.n_iter_))
    for name, (_, *warm) in runs.items():
        times, scores, epochs = zip(*warm, strict=True)
        print(f"{name:26} {median(times):.3f} s  {mean(scores):.2%}  {mean(epochs):.0f} epochs")


if __name__ == "__main__":
    main()
