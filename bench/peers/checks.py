"""Measurements of percl against itself. Each gives the rows of a table."""

import subprocess
import sys
from collections.abc import Callable
from dataclasses import replace
from statistics import median

from .command import Command
from .workloads import ROWS, WORKLOADS, Minibatch, Workload

Rows = list[dict[str, object]]


def interleaved(
    percl: Command, cases: dict[str, tuple[Workload, str]], repeats: int
) -> dict[str, float]:
    """The median seconds of each named (workload, engine), after a warm-up."""
    rounds = [
        {name: percl.run(work, "--engine", engine)[0] for name, (work, engine) in cases.items()}
        for _ in range(repeats + 1)
    ]
    return {name: median(seconds[name] for seconds in rounds[1:]) for name in cases}


def engines(percl: Command, repeats: int) -> Rows:
    """`auto` should be within 10% of the better engine."""
    rows: Rows = []
    shapes = [(1, size, batch) for batch in (32, 256) for size in (4, 16, 64, 256, 1024)]
    shapes += [(networks, size, 128) for networks in (5, 16) for size in (16, 128, 1024)]
    for networks, size, batch in shapes:
        epochs = max(1, min(10, 256 // size) // networks)
        work = Minibatch("engines", "table", (size,), batch, epochs, networks=networks)
        cases = {name: (work, name) for name in ("auto", "layered", "fused")}
        try:
            percl.run(work, "--engine", "fused")
        except subprocess.CalledProcessError as refusal:
            print(refusal.stderr.decode(), end="", file=sys.stderr)
            del cases["fused"]
        seconds = interleaved(percl, dict(cases), repeats)
        ratio = seconds["auto"] / min(seconds[name] for name in cases if name != "auto")
        rows.append(
            {"networks": networks, "hidden": size, "batch": batch}
            | {f"{name}, s": seconds.get(name) for name in ("auto", "layered", "fused")}
            | {"auto / better": ratio, "passed": ratio <= 1.1}
        )
    return rows


def scaling(percl: Command, repeats: int) -> Rows:
    """Ten times the rows should take at most 11 times the time."""
    rows: Rows = []
    for name in ("table-b32", "table-b256"):
        small = WORKLOADS[name]
        assert isinstance(small, Minibatch)
        large = replace(small, rows=10 * small.rows)
        seconds = interleaved(percl, {"small": (small, "auto"), "large": (large, "auto")}, repeats)
        ratio = seconds["large"] / seconds["small"]
        rows.append(
            {"workload": name}
            | {f"{small.rows} rows, s": seconds["small"], f"{large.rows} rows, s": seconds["large"]}
            | {"ratio": ratio, "passed": ratio <= 11}
        )
    return rows


def peak_bytes(line: list[str]) -> int:
    # A child inherits its parent's peak, so a small process stands between this one and percl.
    script = """if True:
        import resource, subprocess, sys
        subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
        print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"""
    done = subprocess.run([sys.executable, "-c", script, *line], capture_output=True, check=True)
    return int(done.stdout) * 1024


def memory(percl: Command, repeats: int) -> Rows:
    """Peak memory, above that of a tiny run, should be at most 1.3 times the float32 data."""
    tiny = Minibatch("tiny", "table", (4,), 32, epochs=1, rows=200)
    # The first run of each may compile kernels, which takes memory of its own.
    floor, peak = (
        [peak_bytes(percl.line(work)) for _ in range(2)][-1]
        for work in (tiny, WORKLOADS["fashion-h256"])
    )
    data = ROWS * 784 * 4
    ratio = (peak - floor) / data
    return [
        {"tiny run, MB": floor / 1e6, "fashion-h256, MB": peak / 1e6, "data, MB": data / 1e6}
        | {"ratio": ratio, "passed": ratio <= 1.3}
    ]


CHECKS: dict[str, Callable[[Command, int], Rows]] = {
    "engines": engines,
    "scaling": scaling,
    "memory": memory,
}
