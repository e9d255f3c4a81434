"""The permutation importance of a fitted model's columns, found when it is first wanted.

Finding it needs the finished job, with its rows. So that a fit neither waits for it nor leaves much
in memory, a small job is kept until then, and a large one is explained at once, which is quick
beside its training. A pickle gets only the result.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._job import Outcome
from ._library import PerclError, call, create, listed

# Each shuffle of each column predicts a sample of the rows. This many predictions are aimed at.
BUDGET = 100_000
LEAST_ROWS, MOST_REPEATS = 200, 5
# A fit that passed over this many times as many rows hardly notices those predictions.
NEGLIGIBLE = 40


def _plan(outcome: Outcome) -> tuple[int, int, int]:
    """The numbers of columns, of rows in the sample, and of shuffles."""
    assert outcome.model
    info = outcome.model.info
    columns = max(info.columns, info.features)  # a very wide sparse model lists no columns
    rows = max(2, min(outcome.judged_on[1], max(BUDGET // columns, LEAST_ROWS)))
    return columns, rows, min(max(BUDGET // (columns * rows), 1), MOST_REPEATS)


def _explain(outcome: Outcome) -> NDArray[np.float64]:
    """How much worse the model's main measure gets when each column of X is shuffled."""
    assert outcome.model
    _, rows, repeats = _plan(outcome)
    with outcome.job.device.held():
        kind = outcome.judged_on[0].encode()
        evaluation = create("job_evaluation", outcome.job, outcome.rank, kind)
        try:
            call("evaluation_explain", evaluation, None, repeats, rows)
            found = (column.contents for column in listed("evaluation_importance", evaluation))
            by_name = {column.column.decode(): column.mean for column in found}
        finally:
            call("evaluation_free", evaluation)
    return np.array([by_name.get(name, 0.0) for name in outcome.model.x_roles])


class Importances:
    def __init__(self, outcome: Outcome) -> None:
        self._state: Outcome | NDArray[np.float64] | str = outcome  # a text is why there are none
        if NEGLIGIBLE * np.prod(_plan(outcome)) <= outcome.rows * outcome.epochs:
            self._settled()

    def _settled(self) -> NDArray[np.float64] | str:
        """Finds the shares if that has not been tried, and lets go of the job."""
        if isinstance(state := self._state, Outcome):
            try:
                # A loss below 0 is chance, and scikit-learn's selectors would drop its sign.
                losses = np.fmax(_explain(state), 0)
                state = losses / (losses.sum() or 1)
            except (MemoryError, PerclError, ValueError) as error:
                state = str(error)
            self._state = state
        return state

    def shares(self) -> NDArray[np.float64]:
        if isinstance(state := self._settled(), str):
            raise AttributeError(f"feature_importances_ could not be found: {state}")
        return state.copy()

    def __getstate__(self) -> dict[str, Any]:
        return {"_state": self._settled()}
