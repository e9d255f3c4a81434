"""Measures --preset function on made-up data without noise, for the table in docs/training.md.

Usage: functions.py PERCL FOLDER [PROBLEM...] [-- FLAG...]

It writes each problem's files into the folder once. The error is the RMSE on held-out points, as a
share of the targets' standard deviation. A whole photograph has none, so it gets its PSNR instead.
The flags take the place of `--preset function`. It needs scikit-learn and Pillow.
"""

import json
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from sklearn.datasets import load_sample_image

Array = NDArray[np.float64]
Tables = tuple[int, Array, Array | None]  # the number of inputs, the training and the test rows


def photograph(name: str, height: int, width: int, held_out: float = 0) -> Tables:
    pixels = load_sample_image(name)
    top, left = (pixels.shape[0] - height) // 2, (pixels.shape[1] - width) // 2
    y, x = np.mgrid[:height, :width].reshape(2, -1)
    rows = np.column_stack([x, y, pixels[top + y, left + x]]).astype(float)
    test = np.random.default_rng(0).random(len(rows)) < held_out
    return 2, rows[~test], rows[test] if held_out else None


def sampled(function: Callable[[Array], Array], inputs: int, rows: int) -> Tables:
    """The function takes one array for each input, with values from 0 to 1."""
    points = np.random.default_rng(0).random((rows + 5000, inputs))
    table = np.column_stack([points, function(points.T)])
    return inputs, table[:rows], table[rows:]


def chirp(samples: int) -> Tables:
    """It is tested halfway between the samples."""
    t = np.arange(2 * samples - 1) / (2 * samples)
    table = np.column_stack([t, np.sin(2000 * np.pi * t**2) * np.cos(9 * t) + np.sin(300 * t) / 2])
    return 1, table[::2], table[1::2]


def franke(u: Array) -> Array:
    x, y = 9 * u
    return np.asarray(
        0.75 * np.exp(-((x - 2) ** 2 + (y - 2) ** 2) / 4)
        + 0.75 * np.exp(-((x + 1) ** 2) / 49 - (y + 1) / 10)
        + 0.5 * np.exp(-((x - 7) ** 2 + (y - 3) ** 2) / 4)
        - 0.2 * np.exp(-((x - 4) ** 2) - (y - 7) ** 2)
    )


def distance(u: Array) -> Array:
    """To a torus with a box through it."""
    p = 2 * u - 1
    torus = np.hypot(np.hypot(p[0], p[1]) - 0.6, p[2]) - 0.2
    q = np.abs(p - [[0.4], [0], [0]]) - [[0.2], [0.3], [0.7]]
    box = np.linalg.norm(np.maximum(q, 0), axis=0) + np.minimum(q.max(0), 0)
    return np.asarray(np.minimum(torus, box))


def terrain(u: Array) -> Array:
    """Waves at every scale, in any number of inputs."""
    random = np.random.default_rng(1)
    cycles = np.geomspace(1, 60 if len(u) == 2 else 12, 200)[:, None]
    directions = random.normal(size=(200, len(u)))
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    waves = np.sin(2 * np.pi * (cycles * directions @ u + random.random((200, 1))))
    return np.asarray((waves / cycles**0.7).sum(0))


def ishigami(u: Array) -> Array:
    a, b, c = np.pi * (2 * u - 1)
    return np.asarray(np.sin(a) * (1 + c**4 / 10) + 7 * np.sin(b) ** 2)


def borehole(u: Array) -> Array:
    low = np.array([[0.05, 100, 63070, 990, 63.1, 700, 1120, 9855]]).T
    high = np.array([[0.15, 50000, 115600, 1110, 116, 820, 1680, 12045]]).T
    well, r, upper, head, lower, foot, length, k = low + (high - low) * u
    log = np.log(r / well)
    leak = 2 * length * upper / (log * well**2 * k)
    return np.asarray(2 * np.pi * upper * (head - foot) / (log * (1 + leak + upper / lower)))


def arm(u: Array) -> Array:
    """Where the end of a robot's arm is, from the lengths and angles of its four parts."""
    angles = np.cumsum(np.pi * (u[4:] - 0.5), axis=0)
    return np.column_stack([(u[:4] * np.cos(angles)).sum(0), (u[:4] * np.sin(angles)).sum(0)])


def coupled(u: Array) -> Array:
    """Every input matters, and acts together with the next."""
    return np.asarray((np.sin(3 * u[:-1] * u[1:]) / np.sqrt(np.arange(1, len(u)))[:, None]).sum(0))


PROBLEMS: dict[str, Callable[[], Tables]] = {
    "photo-64": partial(photograph, "flower.jpg", 64, 64),
    "photo-256": partial(photograph, "china.jpg", 256, 256),
    "photo-640": partial(photograph, "flower.jpg", 427, 640),
    "photo-holes": partial(photograph, "flower.jpg", 200, 300, 0.2),
    "chirp": partial(chirp, 20000),
    "terrain-2": partial(sampled, terrain, 2, 30000),
    "terrain-3": partial(sampled, terrain, 3, 100000),
    "distance-5000": partial(sampled, distance, 3, 5000),
    "distance-100000": partial(sampled, distance, 3, 100000),
    "franke-300": partial(sampled, franke, 2, 300),
    "franke-20000": partial(sampled, franke, 2, 20000),
    "ishigami-1000": partial(sampled, ishigami, 3, 1000),
    "borehole-300": partial(sampled, borehole, 8, 300),
    "arm-10000": partial(sampled, arm, 8, 10000),
    "coupled-2000": partial(sampled, coupled, 20, 2000),
    "coupled-100000": partial(sampled, coupled, 20, 100000),
}


def write_tables(name: str, train: Path, test: Path) -> None:
    inputs, *tables = PROBLEMS[name]()
    for path, table in zip((train, test), tables, strict=True):
        if table is not None:
            names = [f"{'x' if c < inputs else 'y'}{c}" for c in range(table.shape[1])]
            np.savetxt(path, table, "%.9g", ",", header=",".join(names), comments="")


def measure(percl: str, folder: Path, name: str, flags: list[str]) -> str:
    train, test = folder / f"{name}.csv", folder / f"{name}-test.csv"
    if not train.exists():
        write_tables(name, train, test)
    with train.open() as lines:
        targets = [column for column in next(lines).strip().split(",") if column[0] == "y"]
    command = [percl, "train", str(train), "--target", ",".join(targets), "--json", "--quiet"]
    command += ["--test", str(test)] if test.exists() else []
    result = json.loads(subprocess.run(command + flags, stdout=subprocess.PIPE, check=True).stdout)
    if "test" not in result:
        return f"{20 * np.log10(255 / result['rmse']):.1f} dB"
    return f"{result['test']['rmse'] / result['test']['constant_guess']['rmse']:.2g}"


def main() -> None:
    end = sys.argv.index("--") if "--" in sys.argv else len(sys.argv)
    percl, folder, *names = sys.argv[1:end]
    flags = sys.argv[end + 1 :] or ["--preset", "function"]
    Path(folder).mkdir(parents=True, exist_ok=True)
    for name in names or PROBLEMS:
        print(f"{name:16} {measure(percl, Path(folder), name, flags)}", flush=True)


if __name__ == "__main__":
    main()
