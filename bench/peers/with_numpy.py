"""The moons experiment as it is usually written, in plain NumPy."""

from time import perf_counter

import numpy as np

from .workloads import MOONS_L2, Floats, Layers, Run, Sweep, moons


def device() -> str:
    return "cpu"


def forms(workload: Sweep) -> list[str]:
    return ["plain"]


def train(x: Floats, targets: Floats, layers: Layers, rate: float, steps: int) -> float:
    (w1, b1), (w2, b2) = layers

    def forward() -> tuple[Floats, Floats]:
        hidden = np.tanh(x @ w1 + b1)
        scores = np.exp(hidden @ w2 + b2)
        return hidden, scores / scores.sum(axis=1, keepdims=True)

    for _ in range(steps):
        hidden, probabilities = forward()
        delta2 = (probabilities - targets) / len(x)
        delta1 = (delta2 @ w2.T) * (1 - hidden * hidden)
        w2 -= rate * (hidden.T @ delta2 + MOONS_L2 * w2)
        b2 -= rate * delta2.sum(axis=0)
        w1 -= rate * (x.T @ delta1 + MOONS_L2 * w1)
        b1 -= rate * delta1.sum(axis=0)
    loss = -np.log((forward()[1] * targets).sum(axis=1)).mean()
    return float(loss + MOONS_L2 / 2 * (np.square(w1).sum() + np.square(w2).sum()))


def prepare(workload: Sweep, form: str) -> Run:
    x, labels = moons()
    targets = np.eye(2, dtype=np.float32)[labels]

    def run() -> tuple[float, float]:
        models = workload.models()
        start = perf_counter()
        losses = [train(x, targets, layers, rate, workload.epochs) for layers, rate in models]
        return perf_counter() - start, float(np.median(losses))

    return run
