"""Time percl's predictor beside ONNX Runtime, on a network of 8-128-128-1 and on the default model.

Usage: python bench/serving.py BUILD

The routes take turns, and each figure is the median of its turns. It needs the percl package,
NumPy and ONNX Runtime.
"""

import importlib
import math
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

TURNS = 7
Timer = Callable[[], float]


def timer(calls: int, function: Callable[..., object], *arguments: object) -> Timer:
    def seconds() -> float:
        start = time.perf_counter()
        for _ in range(calls):
            function(*arguments)
        return (time.perf_counter() - start) / calls

    return seconds


def after_a_pause(seconds: Timer) -> float:
    """ONNX Runtime's threads spin for a while after a call, which would slow the next route."""
    time.sleep(0.1)
    return seconds()


def compare(title: str, timers: dict[str, Timer]) -> None:
    """The first route is the one that the others are measured against."""
    turns = [[after_a_pause(seconds) for seconds in timers.values()] for _ in range(1 + TURNS)]
    medians = [statistics.median(column) for column in zip(*turns[1:], strict=True)]
    print(title)
    for name, median in zip(timers, medians, strict=True):
        print(f"  {name:32}{1e6 * median:12.2f} µs{median / medians[0]:8.2f}")


def compare_routes(build: Path, model: Path, batches: list[NDArray[np.float32]]) -> None:
    percl, runtime = map(importlib.import_module, ("percl", "onnxruntime"))
    predictor = percl.Predictor(model)
    sessions: dict[str, Any] = {}
    for name, threads in (("ONNX Runtime", 0), ("ONNX Runtime, one thread", 1)):
        options = runtime.SessionOptions()
        options.intra_op_num_threads = threads
        sessions[name] = runtime.InferenceSession(model.with_suffix(".onnx"), options)

    def from_c() -> float:
        return float(subprocess.check_output([build / "bench/percl_bench_one_row", model]))

    for rows in batches:
        theirs = sessions["ONNX Runtime"].run(None, {"input": rows})[0][:, 0]
        np.testing.assert_allclose(predictor.predict(rows), theirs, atol=1e-5)
        calls = math.ceil(1000 / math.sqrt(len(rows)))
        timers = {
            name: timer(calls, session.run, None, {"input": rows})
            for name, session in sessions.items()
        }
        timers["percl.Predictor"] = timer(calls, predictor.predict, rows)
        if len(rows) == 1:
            timers["percl_predictor_predict"] = from_c
        compare(f"{model.stem}, rows: {len(rows):,}", timers)


def main(build: Path, folder: Path) -> None:
    def command(words: str, environment: dict[str, str] | None = None) -> None:
        line = [str(build / "percl"), *words.split()]
        subprocess.run(line, cwd=folder, env=environment, check=True, capture_output=True)

    rows = np.random.default_rng(0).normal(size=(1_000_000, 8)).astype(np.float32)
    table = np.column_stack([rows[:100], np.sin(rows[:100]).sum(1)])
    np.savetxt(folder / "rows.csv", table, "%.6f", ",", header="a,b,c,d,e,f,g,h,y", comments="")
    plain = "--preset plain --hidden 128,128 --activation relu --scale standard"
    for name, options, counts in (
        ("plain", plain, (1, 100, len(rows))),
        ("default", "", (1, 100)),
    ):
        command(f"train rows.csv {options} --epochs 5 --device reference -o {name}.safetensors")
        command(f"export {name}.safetensors --to onnx -o {name}.onnx")
        compare_routes(build, folder / f"{name}.safetensors", [rows[:count] for count in counts])

    (folder / "empty").mkdir()
    bare = os.environ | dict.fromkeys(("OCL_ICD_VENDORS", "POCL_CACHE_DIR"), str(folder / "empty"))
    cold = os.environ | {"POCL_CACHE_DIR": str(folder / "empty")}
    predict = "predict default.safetensors rows.csv"
    compare(
        "the command, on 100 rows",
        {
            "percl --version": timer(5, command, "--version"),
            "predict, empty kernel cache": timer(5, command, predict, cold),
            "predict, no platform": timer(5, command, predict, bare),
        },
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(sys.argv[1]).resolve(), Path(temporary))
