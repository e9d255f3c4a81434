"""solver="lbfgs": SciPy's L-BFGS, on an objective and a gradient that the device computes."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from typing import Any

import numpy as np
from scipy.optimize import minimize
from sklearn.utils import check_random_state
from threadpoolctl import ThreadpoolController

from ._job import Objective
from ._objects import Floats

# The share of a float32 objective below which a change in it is mostly rounding.
NOISE = 1e-5
_libraries = cache(ThreadpoolController)


def draw_like_sklearn(widths: list[int], count: int, activation: str, seed: Any) -> Any:
    """The first parameters that scikit-learn has for this seed, as each layer's weights [outputs,
    inputs] and then its biases. `widths` lacks the outputs, which follow from `count`."""
    random, parts = check_random_state(seed), []
    body = sum((inputs + 1) * outputs for inputs, outputs in pairwise(widths))
    for inputs, outputs in pairwise([*widths, (count - body) // (widths[-1] + 1)]):
        bound = np.sqrt((2 if activation == "logistic" else 6) / (inputs + outputs))
        parts.append(random.uniform(-bound, bound, (inputs, outputs)).T.ravel())
        parts.append(random.uniform(-bound, bound, outputs))
    return np.concatenate(parts)


@dataclass
class Lbfgs:
    max_iter: int
    max_fun: int
    tol: float
    verbose: bool
    draw: Callable[[int], Any] | None  # draws the first parameters, in place of the job's own
    iterations: int = 0
    failure: str | None = None  # why it stopped before it converged

    def __call__(self, objective: Objective, first: Floats) -> Any:
        last: tuple[Any, float, Any] | None = None

        def smooth(at: Any) -> tuple[float, Any]:
            """Rounding would end the line search early. The gradients at both ends of a short step
            give its change in the objective far more exactly."""
            nonlocal last
            value, narrow = objective(at)
            gradient = narrow.astype(np.float64)
            if last and abs(value - last[1]) < NOISE * abs(value):
                exact = last[1] + (gradient + last[2]) @ (at - last[0]) / 2
                value = exact if abs(value - exact) < NOISE * abs(value) else value
            last = at.copy(), value, gradient
            return value, gradient

        def count(_: object) -> None:
            self.iterations += 1
            if self.verbose and last:
                print(f"Iteration {self.iterations}, loss = {last[1]:.8f}")

        start = self.draw(len(first)) if self.draw else first.astype(np.float64)
        if self.max_iter == 0:
            return start
        limits = {"maxiter": self.max_iter, "maxfun": self.max_fun, "gtol": self.tol}
        # BLAS's idle threads spin, and would take the cores from a CPU device.
        with _libraries().limit(limits=1, user_api="blas"):
            found = minimize(
                smooth, start, method="L-BFGS-B", jac=True, callback=count, options=limits
            )
        if found.status == 1:
            reached = "max_iter" if self.iterations >= self.max_iter else "max_fun"
            self.failure = f"reached {reached} ({getattr(self, reached)}) before it converged"
        elif found.status:
            self.failure = f"found no lower loss after {self.iterations} iterations; scale the data"
        return found.x
