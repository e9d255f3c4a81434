"""Runs one of the library's training jobs."""

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from threading import Event
from typing import Any

from ._library import ProgressFunction, Result, call, create
from ._objects import Data, Device, Model, Options, borrow_device


@dataclass
class Outcome:
    model: Model | None  # None if it diverged
    hidden: tuple[int, ...]
    lr: float
    l2: float
    seed: int
    epochs: int
    converged: bool
    loss: float
    held_out_loss: float | None
    curve: list[float]
    validation_accuracies: list[float] | None


def _outcome(result: Result, model: Model | None) -> Outcome:
    held_out = result.cross_validation or result.validation
    accuracies = result.curve_validation_accuracy
    return Outcome(
        model=model,
        hidden=tuple(result.hidden[: result.hidden_layers]),
        lr=result.lr,
        l2=result.l2,
        seed=result.seed,
        epochs=result.epochs,
        converged=bool(result.converged),
        loss=result.train.contents.loss if result.train else float("nan"),
        held_out_loss=held_out.contents.loss if held_out else None,
        curve=result.curve_loss[: result.points],
        validation_accuracies=accuracies[: result.points] if accuracies else None,
    )


def train(
    data: Data, options: Mapping[str, object], device_name: Device, start: Model | None, log: bool
) -> list[Outcome]:
    """Gives every candidate's outcome, the best first. With `start`, that model is continued."""
    stop = Event()
    printed = 0

    def progress(report: Any, _: object) -> bool:
        nonlocal printed
        if log and report.contents.epoch > printed:
            printed = report.contents.epoch
            print(f"Iteration {printed}, loss = {report.contents.loss:.8f}")
        return stop.is_set()

    def work() -> list[Outcome]:
        callback = ProgressFunction(progress)
        with borrow_device(device_name) as device:
            job = create("job_create", device, data, Options(options))
            try:
                call("job_set_progress", job, callback, None)
                if start:
                    call("job_set_continue", job, start)
                call("job_run", job)
                outcomes: list[Outcome] = []
                while result := call("job_result", job, rank := len(outcomes)):
                    diverged = result.contents.diverged_epoch
                    model = None if diverged else Model(create("job_model", job, rank))
                    outcomes.append(_outcome(result.contents, model))
                return outcomes
            finally:
                call("job_free", job)

    # Python raises KeyboardInterrupt in the main thread, and ctypes would swallow it inside a
    # callback. So the job runs in a thread that owns it, while this one waits.
    with ThreadPoolExecutor(1) as pool:
        try:
            return pool.submit(work).result()
        finally:
            stop.set()
