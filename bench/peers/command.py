"""percl's side: the command, as a user runs it."""

import json
import resource
import subprocess
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np

from .workloads import (
    ADAM_RATE,
    FASHION_IMAGES,
    FASHION_LABELS,
    MOONS,
    MOONS_L2,
    Field,
    Minibatch,
    Workload,
    photograph,
    table,
)


def cpu_seconds_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def json_of(line: Sequence[object]) -> dict[str, Any]:
    """Raises CalledProcessError, which holds percl's message, if the command fails."""
    done = subprocess.run(list(map(str, line)), capture_output=True, check=True)
    return dict(json.loads(done.stdout))


@dataclass(frozen=True)
class Command:
    path: Path
    scratch: Path
    flags: tuple[str, ...]

    def _saved(self, name: str, make: Callable[[], tuple[Any, Any]]) -> list[object]:
        paths = [self.scratch / f"{name}-{part}.npy" for part in "xy"]
        if not paths[0].exists():
            for path, array in zip(paths, make(), strict=True):
                np.save(path, array)
        return [paths[0], "--labels", paths[1]]

    def _data(self, workload: Minibatch | Field) -> list[object]:
        if isinstance(workload, Field):
            return self._saved("field", photograph)
        if workload.data == "fashion":
            return [FASHION_IMAGES, "--labels", FASHION_LABELS]
        files = self._saved(f"table-{workload.rows}", partial(table, workload.rows))
        return [*files, "--task", "classification"]

    def line(self, workload: Workload, *flags: str) -> list[str]:
        words: list[object]
        preset = "plain"
        if isinstance(workload, Minibatch):
            words = ["sweep" if workload.networks > 1 else "train", *self._data(workload)]
            words += [f"--seed={seed}" for seed in range(workload.networks)]
            words += ["--batch", workload.batch, "--activation", workload.activation]
            words += ["--dropout", workload.dropout, "--weight-decay", workload.decay]
            words += ["--hidden", ",".join(map(str, workload.hidden))]
            words += ["--optimizer", "adam", "--lr", ADAM_RATE]
            words += ["--precision", workload.precision]
        elif isinstance(workload, Field):
            words = ["train", *self._data(workload), "-o", self.scratch / "field"]
            if workload.preset:
                preset = "function"
            else:
                options = workload.options() | workload.adam() | {"schedule": "cosine"}
                words += [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
        else:
            words = ["sweep", MOONS, "--batch", "full", "--optimizer", "sgd", "--l2", MOONS_L2]
            words += [f"--hidden={size}" for size in workload.sizes]
            words += [f"--lr={rate}" for rate in workload.rates]
            words += [f"--seed={seed}" for seed in workload.seeds]
        words += ["--preset", preset, "--epochs", workload.epochs, "--json", "--quiet"]
        return [str(word) for word in (self.path, *words, *self.flags, *flags)]

    def report(self, workload: Workload, *flags: str) -> dict[str, Any]:
        return json_of(self.line(workload, *flags))

    def run(self, workload: Workload, *flags: str) -> tuple[float, float, float]:
        """The CPU seconds are those of the whole command, with its reading and writing."""
        line, start = self.line(workload, *flags), cpu_seconds_of_children()
        report = json_of(line)
        cpu_seconds = cpu_seconds_of_children() - start
        if isinstance(workload, Field):  # on every pixel, whichever rows a preset trained on
            data = self._data(workload)
            loss = (
                json_of([self.path, "eval", self.scratch / "field", *data, "--json"])["rmse"] ** 2
            )
        else:
            loss = median(model["loss"] for model in report.get("models", [report]))
        return report["seconds"]["train"], loss, cpu_seconds
