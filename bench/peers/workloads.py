"""What every contender trains, in float32 by default. All but `field` are classifiers."""

import gzip
import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

ROOT = Path(__file__).resolve().parents[2]
MOONS = ROOT / "tests/moons/moons.csv"
FASHION = Path(os.environ.get("FASHION_MNIST", "/usr/share/datasets/fashion-mnist"))
FASHION_IMAGES = FASHION / "train-images-idx3-ubyte.gz"
FASHION_LABELS = FASHION / "train-labels-idx1-ubyte.gz"
ROWS = 60_000
ADAM_RATE = 1e-3
MOONS_L2 = 5e-5

Floats = NDArray[np.float32]
Labels = NDArray[np.int32]
Layers = list[tuple[Floats, Floats]]
# Trains from fresh weights. Gives the seconds of training alone, and the loss at the final weights.
Run = Callable[[], tuple[float, float]]
# Also gives the CPU seconds of the whole run, on all threads.
Metered = Callable[[], tuple[float, float, float]]


@dataclass(frozen=True)
class Minibatch:
    """Networks of one shape, each trained by Adam on its own shuffled batches.

    Times are for one epoch of them all, and the loss is their median.
    """

    name: str
    data: str
    hidden: tuple[int, ...]
    batch: int
    epochs: int
    rows: int = ROWS
    networks: int = 1
    activation: str = "tanh"
    dropout: float = 0
    decay: float = 0  # of the weights, as in AdamW
    # With "bf16", products take bfloat16 operands. The weights and Adam stay in float32.
    precision: str = "float32"

    def shortened(self) -> "Minibatch":
        # Fewer rows would fit the cache, which changes a narrow network's best thread count.
        return replace(self, epochs=1, rows=self.rows // (10 if max(self.hidden) > 256 else 1))


@dataclass(frozen=True)
class Sweep:
    """A grid of one-layer networks on the moons, trained by full-batch gradient descent.

    Times are for the whole grid, and the loss is the median of its objectives.
    """

    name: str
    sizes: tuple[int, ...]
    rates: tuple[float, ...]
    seeds: tuple[int, ...]
    epochs: int

    def shortened(self) -> "Sweep":
        return replace(self, epochs=self.epochs // 20)

    def models(self) -> list[tuple[Layers, float]]:
        """Each model's first weights and its rate."""
        return [
            (initial_layers((2, size, 2), seed), rate)
            for size in self.sizes
            for rate in self.rates
            for seed in self.seeds
        ]


@dataclass(frozen=True)
class Grid:
    """A hash grid over the unit square, as in host/backend/graph/network.c. Arrays go by level."""

    cells: NDArray[np.int64]  # along each side
    first: NDArray[np.int64]  # entry in the table
    stride: NDArray[np.int64]  # of the second coordinate; that of the first is 1
    hashed: NDArray[np.bool_]
    table: Floats  # [entries, 2], with its first values


@dataclass(frozen=True)
class Field:
    """A hash grid and ReLU layers, which learn a photograph's colours from its coordinates.

    Adam's rate follows a cosine. Times are for all the epochs, and the loss is the mean squared
    error of colours from 0 to 1.
    """

    name: str
    epochs: int
    hidden: tuple[int, ...] = (64, 64)
    batch: int = 4096
    levels: int = 16
    size: int = 1 << 14  # the most entries of a level
    resolution: int = 256
    rate: float = 0.01
    beta2: float = 0.99
    epsilon: float = 1e-15
    preset: bool = False  # whether percl is given only `--preset function` and the epochs
    device: str | None = None  # of percl.torch

    def shortened(self) -> "Field":
        return replace(self, epochs=1)

    def grid(self) -> Grid:
        shares = np.linspace(0, 1, self.levels)
        cells = (16 * (self.resolution / 16) ** shares + 1e-6).astype(np.int64)
        corners = (cells + 1) ** 2
        hashed = corners > self.size
        entries = np.where(hashed, self.size, -(-corners // 8) * 8)
        table = np.random.default_rng(0).uniform(-1e-4, 1e-4, (entries.sum(), 2))
        stride = np.where(hashed, 2654435761, cells + 1)
        return Grid(cells, entries.cumsum() - entries, stride, hashed, table.astype(np.float32))

    def layers(self) -> Layers:
        return initial_layers((2 * self.levels, *self.hidden, 3), 0, "relu")

    def options(self) -> dict[str, Any]:
        """percl's options for the network and its batches."""
        return {
            "hidden": ",".join(map(str, self.hidden)),
            "activation": "relu",
            "embedding": "grid",
            "grid_levels": self.levels,
            "grid_size": self.size,
            "grid_resolution": self.resolution,
            "batch": self.batch,
        }

    def adam(self) -> dict[str, Any]:
        """percl's options for the update."""
        return {"optimizer": "adam", "lr": self.rate, "beta2": self.beta2, "epsilon": self.epsilon}


Workload = Minibatch | Sweep | Field

_ALL: list[Workload] = [
    Minibatch("table-b32", "table", (64, 64), 32, epochs=3),
    Minibatch("table-b256", "table", (64, 64), 256, epochs=5),
    Minibatch("table-x16", "table", (128, 128), 256, epochs=1, networks=16),
    Minibatch(
        "table-dropout", "table", (256, 256), 128, 2, activation="relu", dropout=0.1, decay=0.05
    ),
    Minibatch("fashion-h32", "fashion", (32,), 128, epochs=5),
    Minibatch("fashion-h256", "fashion", (256,), 128, epochs=2),
    Minibatch("fashion-h1024x2", "fashion", (1024, 1024), 256, epochs=1),
    Sweep("moons", tuple(range(1, 13)), (2.0,), (0,), epochs=20_000),
    Sweep("moons-1024", (8,), tuple(k / 16 for k in range(1, 33)), tuple(range(32)), epochs=1_000),
    Field("field", epochs=40),
]
WORKLOADS = {workload.name: workload for workload in _ALL}


def initial_layers(widths: tuple[int, ...], seed: int, activation: str = "tanh") -> Layers:
    """Weights of shape [in, out] and zero biases, distributed as percl's are."""
    random = np.random.default_rng(seed)
    layers = []
    for index, (inputs, outputs) in enumerate(pairwise(widths)):
        rectified = activation == "relu" and index < len(widths) - 2
        bound = np.sqrt(6 / (inputs if rectified else inputs + outputs))
        weights = random.uniform(-bound, bound, (inputs, outputs)).astype(np.float32)
        layers.append((weights, np.zeros(outputs, np.float32)))
    return layers


def first_weights(workload: Minibatch, inputs: int) -> Layers:
    """Several networks' tensors are stacked along a first axis."""
    widths = (inputs, *workload.hidden, 10)
    each = [initial_layers(widths, seed, workload.activation) for seed in range(workload.networks)]
    if len(each) == 1:
        return each[0]
    return [
        (np.stack([weights for weights, _ in layer]), np.stack([biases for _, biases in layer]))
        for layer in zip(*each, strict=True)
    ]


def table(rows: int) -> tuple[Floats, Labels]:
    """32 normal features in 10 classes, labelled by a random network plus noise."""
    random = np.random.default_rng(0)
    (first, _), (second, _) = initial_layers((32, 64, 10), seed=1)
    features = random.standard_normal((rows, 32), dtype=np.float32)
    scores = 4 * np.tanh(features @ first) @ second + random.gumbel(size=(rows, 10))
    return features, scores.argmax(axis=1).astype(np.int32)


def load(workload: Minibatch) -> tuple[Floats, Labels]:
    if workload.data == "table":
        return table(workload.rows)
    with gzip.open(FASHION_IMAGES) as images, gzip.open(FASHION_LABELS) as labels:
        pixels = np.frombuffer(images.read(16 + workload.rows * 784), np.uint8, offset=16)
        classes = np.frombuffer(labels.read(8 + workload.rows), np.uint8, offset=8)
    return np.divide(pixels.reshape(-1, 784), 255, dtype=np.float32), classes.astype(np.int32)


def photograph() -> tuple[Floats, Floats]:
    """Each pixel's centre and colour, in the middle 256 by 256 of scikit-learn's china.jpg."""
    from sklearn.datasets import load_sample_image

    pixels = load_sample_image("china.jpg")[85:341, 192:448].reshape(-1, 3)
    centres = (np.indices((256, 256)).reshape(2, -1).T + 0.5) / 256
    return np.ascontiguousarray(centres, np.float32), np.divide(pixels, 255, dtype=np.float32)


def moons() -> tuple[Floats, Labels]:
    rows = np.loadtxt(MOONS, delimiter=",", skiprows=1)
    return rows[:, :2].astype(np.float32), rows[:, 2].astype(np.int32)
