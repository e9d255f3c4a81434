"""Runs one of the library's training jobs, shows its progress and collects its results."""

import ctypes as c
import math
import sys
import threading
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ._library import (
    DivergedError,
    PerclError,
    Progress,
    ProgressFunction,
    Result,
    SolverFunction,
    TrainedFunction,
    call,
    create,
    interruptible,
    listed,
    warn,
)
from ._objects import (
    Data,
    Device,
    Floats,
    Handle,
    Model,
    OpenDevice,
    Options,
    borrow_device,
    notices,
    pointer,
)

# Gives the objective and its gradient at some parameters.
Objective = Callable[[Any], tuple[float, Floats]]
# Takes the objective and the first parameters, and gives the last.
Solver = Callable[[Objective, Floats], Any]

BAR_WIDTH = 24
SWEPT = ("hidden", "lr", "l2", "l1", "weight-elimination", "weight-decay", "dropout", "seed")


class Log:
    """Prints a line an epoch, as scikit-learn does."""

    def __init__(self, before: int = 0) -> None:
        self.before, self.printed = before, 0

    def __call__(self, progress: Progress) -> None:
        if progress.epoch > self.printed:
            self.printed = progress.epoch
            print(f"Iteration {self.before + self.printed}, loss = {progress.loss:.8f}")


class Bar:
    """Redraws one line of standard error. With `shown` None, only a terminal or a notebook gets it,
    and only if the job takes a while."""

    def __init__(self, shown: bool | None) -> None:
        watched = "ipykernel" in sys.modules or (sys.stderr and sys.stderr.isatty())
        delay = 0 if shown else 1 if shown is None and watched else math.inf
        self.due, self.length = time.monotonic() + delay, 0

    def _draw(self, fraction: float, words: str, end: str = "") -> None:
        line = f"{fraction:4.0%} [{'#' * round(BAR_WIDTH * fraction):{BAR_WIDTH}}] {words}"
        print(f"\r{line:{self.length}}", end=end, file=sys.stderr, flush=True)
        self.length = len(line)

    def __call__(self, progress: Progress) -> None:
        if time.monotonic() < self.due:
            return
        self.due = time.monotonic() + 0.2
        facts = {
            "loss {:.4g}": progress.loss,
            "held-out loss {:.4g}": progress.validation_loss,
            "{:.0f} s left": progress.seconds_left,
        }
        words = [text.format(value) for text, value in facts.items() if math.isfinite(value)]
        self._draw(progress.fraction, ", ".join([f"epoch {progress.epoch}", *words]))

    def finish(self, words: str | None) -> None:
        """Ends the line with a summary, which is None if the job has failed."""
        if self.length and words:
            self._draw(1, words, "\n")
        elif self.length:
            print(file=sys.stderr)


def _validation_scores(result: Result, model: Model | None) -> list[float] | None:
    """A score for each epoch: the accuracy, or R² under the squared loss, or minus another loss."""
    if result.curve_validation_accuracy:
        return list(result.curve_validation_accuracy[: result.points])
    if not result.curve_validation_loss or not model:
        return None
    losses, final = result.curve_validation_loss[: result.points], result.validation.contents
    if model.info.loss != b"squared":
        return [-loss for loss in losses]
    if final.r2 == 0:  # its value for targets that do not vary, whatever the error
        return [float(loss == 0) for loss in losses]
    # 1 - R² is proportional to the loss, and both are known for the final weights.
    return [1 - loss * (1 - final.r2) / (final.loss or 1) for loss in losses]


def _scores(metrics: Any) -> dict[str, float] | None:
    """The measures that apply, under the names of the command's JSON."""
    if not metrics or not metrics.contents.rows:
        return None
    names = (name for name, kind in metrics.contents._fields_[1:] if kind is not c.c_void_p)
    values = {name: getattr(metrics.contents, name) for name in names}
    return {name: value for name, value in values.items() if not math.isnan(value)}


class JobHandle(Handle):
    """The library's job. It keeps alive all that the job borrows."""

    _release = "job_free"

    def __init__(self, device: OpenDevice, job: "Job", options: Options) -> None:
        super().__init__(create("job_create", device, job.data, options))
        self.device, self._borrowed = device, (job.data, job.test, job.start, job.init)


class Outcome:
    """A copy of one of a job's results, with its model."""

    failure: str | None = None  # why training ended without converging

    def __init__(self, job: JobHandle, rank: int, result: Result) -> None:
        self.job, self.rank = job, rank
        # None if it diverged
        self.model = None if result.diverged_epoch else Model(create("job_model", job, rank))
        # What a sweep can vary, by the names of the options.
        self.settings = {name: getattr(result, name.replace("-", "_")) for name in SWEPT[1:]}
        self.settings["hidden"] = tuple(result.hidden[: result.hidden_layers])
        self.rows = result.train.contents.rows  # how many it trained on
        self.epochs = result.epochs
        self.converged = bool(result.converged)
        self.loss = result.train.contents.loss
        held_out = result.cross_validation or result.validation
        self.held_out_loss = held_out.contents.loss if held_out else None
        self.curve: list[float] = result.curve_loss[: result.points]
        losses = result.curve_validation_loss
        self.validation_losses = losses[: result.points] if losses else None
        self.validation_scores = _validation_scores(result, self.model)
        self.held_out_scores = _scores(held_out)
        self.test_scores = _scores(result.test)
        # The kind of rows that are best to explain the model on, and how many they are.
        kinds = {"cross-validation": result.cross_validation, "validation": result.validation}
        kinds |= {"test": result.test, "training": result.train}
        counts = ((kind, metrics.contents.rows) for kind, metrics in kinds.items() if metrics)
        self.judged_on = next((pair for pair in counts if pair[1]), ("training", 0))


@dataclass
class Job:
    data: Data
    device: Device
    start: Model | None = None  # a model to continue, with its optimiser's state
    watch: Callable[[Progress], None] | None = None
    solver: Solver | None = None
    test: Data | None = None
    title: str | None = None  # asks for a report
    init: Model | None = None  # in place of `start`: a model to extend to these rows, and fine-tune

    # `run` fills in the rest.
    notices: list[str] = field(default_factory=list)
    data_notices: list[str] = field(default_factory=list)  # those that came before scoring
    report: bytes | Exception = b""  # or why it could not be made
    unscored: Exception | None = None  # why the outcomes lack scores

    def run(self, options: Mapping[str, object]) -> list[Outcome]:
        """Gives every candidate's outcome, the best first."""
        stop = threading.Event()
        outcomes = interruptible(lambda: self._run(options, stop), stop.set)
        if self.unscored:
            warn(
                f"The model is trained, but scoring it failed: {self.unscored}. Do not rely on "
                "a tuned threshold or a sweep's ranking.",
                RuntimeWarning,
            )
        return outcomes

    def _train_and_score(self, job: JobHandle) -> None:
        """Runs the job. If only the scoring fails, the trained model is kept."""
        trained = False

        def note_trained(_: object) -> None:
            nonlocal trained
            trained, self.data_notices = True, notices("job", job)

        callback = TrainedFunction(note_trained)
        call("job_set_trained", job, callback, None)
        self.unscored = None
        try:
            call("job_run", job)
        except (MemoryError, PerclError) as error:
            if not trained:
                raise
            self.unscored = error

    def _report(self, job: JobHandle, title: str) -> bytes | Exception:
        try:
            page = create("job_report", job, title.encode(errors="replace"))
        except (MemoryError, PerclError, ValueError) as error:
            return self.unscored or error
        text = c.string_at(page)
        call("free", page)
        return text

    def _run(self, options: Mapping[str, object], stop: threading.Event) -> list[Outcome]:
        raised: list[BaseException] = []

        def guard(function: Callable[..., None]) -> Callable[..., bool]:
            """An exception cannot pass through C, so it stops the job and is raised afterwards."""

            def guarded(*arguments: object) -> bool:
                try:
                    function(*arguments)
                except BaseException as error:
                    raised.append(error)
                return bool(raised) or stop.is_set()

            return guarded

        def progress(report: Any, _: object) -> None:
            if self.watch:
                self.watch(report.contents)

        def solve(handle: int, first: Any, count: int, _: object) -> None:
            def objective(at: Any) -> tuple[float, Floats]:
                if stop.is_set():
                    raise KeyboardInterrupt
                value, gradient = c.c_double(math.nan), np.empty(count, np.float32)
                call("objective_at", handle, pointer(at), c.byref(value), pointer(gradient))
                return value.value, gradient

            assert self.solver
            parameters = np.ctypeslib.as_array(first, (count,))
            parameters[:] = self.solver(objective, parameters)

        callbacks = ProgressFunction(guard(progress)), SolverFunction(guard(solve))
        with borrow_device(self.device) as device:
            job = JobHandle(device, self, Options(options))
            try:
                call("job_set_progress", job, callbacks[0], None)
                if self.solver:
                    call("job_set_solver", job, callbacks[1], None)
                if self.test:
                    call("job_set_test", job, self.test)
                if self.start:
                    call("job_set_continue", job, self.start)
                if self.init:
                    call("job_set_init", job, self.init)
                self._train_and_score(job)
                self.notices = notices("job", job)
                if self.title:
                    self.report = self._report(job, self.title)
                results = enumerate(listed("job_result", job))
                return [Outcome(job, rank, result.contents) for rank, result in results]
            except DivergedError as error:
                if result := call("job_result", job, 0):
                    error.epoch = result.contents.diverged_epoch
                raise
            finally:
                if raised:
                    raise raised[0] from None
