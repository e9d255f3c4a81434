"""Time percl's predictor beside ONNX Runtime, on one model of 8-128-128-1.

Usage: python bench/serving.py BUILD

The routes take turns, and each figure is the median of its turns. It needs the percl package,
NumPy and ONNX Runtime.
"""

import importlib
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


def main(build: Path, folder: Path) -> None:
    percl, runtime = map(importlib.import_module, ("percl", "onnxruntime"))

    def command(words: str, environment: dict[str, str] | None = None) -> None:
        line = [str(build / "percl"), *words.split()]
        subprocess.run(line, cwd=folder, env=environment, check=True, capture_output=True)

    rows = np.random.default_rng(0).normal(size=(1_000_000, 8)).astype(np.float32)
    table = np.column_stack([rows[:100], np.sin(rows[:100]).sum(1)])
    np.savetxt(folder / "rows.csv", table, "%.6f", ",", header="a,b,c,d,e,f,g,h,y", comments="")
    network = "--preset plain --hidden 128,128 --activation relu --scale standard --epochs 5"
    command(f"train rows.csv {network} --device reference -o model.safetensors")
    command("export model.safetensors --to onnx -o model.onnx")
    predictor = percl.Predictor(folder / "model.safetensors")
    sessions: dict[str, Any] = {}
    for name, threads in (("ONNX Runtime", 0), ("ONNX Runtime, one thread", 1)):
        options = runtime.SessionOptions()
        options.intra_op_num_threads = threads
        sessions[name] = runtime.InferenceSession(folder / "model.onnx", options)
        theirs = sessions[name].run(None, {"input": rows[:100]})[0][:, 0]
        np.testing.assert_allclose(predictor.predict(rows[:100]), theirs, atol=1e-5)

    for count, calls in ((1, 20_000), (100, 500), (len(rows), 1)):
        timers = {
            name: timer(calls, session.run, None, {"input": rows[:count]})
            for name, session in sessions.items()
        }
        timers["percl.Predictor"] = timer(calls, predictor.predict, rows[:count])
        if count == 1:
            program = [build / "bench/percl_bench_one_row", folder / "model.safetensors"]
            timers["percl_predictor_predict"] = lambda: float(subprocess.check_output(program))  # noqa: B023
        compare(f"{count:,} rows", timers)

    (folder / "empty").mkdir()
    bare = os.environ | dict.fromkeys(("OCL_ICD_VENDORS", "POCL_CACHE_DIR"), str(folder / "empty"))
    cold = os.environ | {"POCL_CACHE_DIR": str(folder / "empty")}
    predict = "predict model.safetensors rows.csv"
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
