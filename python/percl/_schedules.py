"""scikit-learn's learning_rate="invscaling" and "adaptive", which set the rate between epochs."""

import json
import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from ._job import Job, Log, Outcome
from ._objects import Model

LEAST_RATE = 1e-6


@dataclass
class Course:
    """The state of a schedule, which partial_fit carries on. Pickles hold it by this name."""

    rate: float
    best_loss: float = math.inf
    stale_epochs: int = 0


def _scale_velocity(model: Model, factor: float) -> Model:
    """scikit-learn's velocity includes the rate and percl's does not. So that a step already under
    way keeps its length when the rate falls, the velocity grows by as much."""
    content = bytearray(model.to_bytes())
    start = 8 + int.from_bytes(content[:8], "little")
    header = json.loads(content[8:start])
    first, end = header["optimizer.moments"]["data_offsets"]
    np.frombuffer(content, "<f4", (end - first) // 4, start + first)[:] *= factor
    del header["__metadata__"]["checksum"]
    text = json.dumps(header).encode()
    return Model.from_bytes(len(text).to_bytes(8, "little") + text + content[start:])


@dataclass
class Schedule:
    adaptive: bool
    first_rate: float
    power: float
    tolerance: float
    patience: float  # n_iter_no_change
    course: Course
    rows_seen: int  # t_

    def _advance(self, outcome: Outcome, loss: float) -> bool:
        """Takes in an epoch, and gives whether training is over."""
        course = self.course
        fell = loss <= course.best_loss - self.tolerance
        course.stale_epochs = 0 if fell else course.stale_epochs + 1
        course.best_loss = min(course.best_loss, loss)
        self.rows_seen += outcome.rows
        stalled = course.stale_epochs > self.patience
        if not self.adaptive:
            course.rate = self.first_rate / (self.rows_seen + 1) ** self.power
        elif stalled and course.rate > LEAST_RATE:
            course.rate, course.stale_epochs, stalled = course.rate / 5, 0, False
        return stalled

    def train(self, job: Job, options: Mapping[str, object], epochs: int) -> Outcome:
        """Runs a job an epoch. With validation rows, the model is that of the best one."""
        options = {**options, "epochs": 1, "schedule": "constant"}
        options |= {"patience": None, "tolerance": None}
        curve: list[float] = []
        scores: list[float] = []
        kept, model, over = None, job.start, False
        while not over and len(curve) < epochs:
            rate, watch = self.course.rate, Log(len(curve)) if job.watch else None
            outcome = replace(job, start=model, watch=watch).run({**options, "lr": rate})[0]
            loss = (outcome.validation_losses or outcome.curve)[0]
            if not kept or not outcome.validation_losses or loss < self.course.best_loss:
                kept = outcome
            curve += outcome.curve
            scores += outcome.validation_scores or []
            over = self._advance(outcome, loss)
            if outcome.model and self.course.rate != rate:
                outcome.model = _scale_velocity(outcome.model, rate / self.course.rate)
            model = outcome.model
        assert kept
        kept.epochs, kept.converged = len(curve), over
        kept.curve, kept.validation_scores = curve, scores or None
        return kept
