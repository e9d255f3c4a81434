"""Holds the weights that `percl train` ends with to PyTorch's float64 training."""

import argparse
import copy
import itertools
import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

try:
    import torch
    from safetensors.torch import load_file, save_file
    from torch import nn
except ImportError as missing:
    print(f"skipped: {sys.executable}: {missing}")
    sys.exit(77)

TOLERANCE = 1e-4
# No width is a whole vector or tile, and the last batch is short.
WIDTHS, ROWS, BATCH, EPOCHS = (5, 19, 7, 3), 70, 16, 5
# The first and the third hidden layer are as wide as their inputs.
RESIDUAL_WIDTHS = (5, 5, 19, 19, 3)
SWITCHES = ("layer-norm", "residual", "linear-path")


class Sine(nn.Module):
    def forward(self, z):
        return z.sin()


MODULES = {
    "tanh": nn.Tanh,
    "relu": nn.ReLU,
    "sigmoid": nn.Sigmoid,
    "linear": nn.Identity,
    "gelu": nn.GELU,
    "silu": nn.SiLU,
    "mish": nn.Mish,
    "sine": Sine,
}
OPTIMIZERS = {
    "sgd": (torch.optim.SGD, {"lr": 0.1, "momentum": 0.9}),
    "adam": (torch.optim.Adam, {"lr": 0.02}),
}
REFERENCE = {"device": "reference"}
ENGINES = [
    {"engine": engine, "kernels": kernels}
    for engine in ("layered", "fused")
    for kernels in ("cpu", "gpu")
]


def listed_activations(percl):
    page = subprocess.check_output([percl, "train", "--help"], text=True)
    names = re.search(r"^ +--activation (\S+)", page, re.MULTILINE)[1].split("|")
    unknown = [name for name in names if name not in MODULES]
    assert not unknown, f"add PyTorch's module for {unknown} to MODULES"
    return names


class Network(nn.Module):
    """The network that docs/maths.md describes, with the tensors' names of a model file."""

    def __init__(self, activation, switches):
        super().__init__()
        widths = RESIDUAL_WIDTHS if switches else WIDTHS
        self.activation, self.switches = MODULES[activation](), switches
        self.layers = nn.ModuleList(nn.Linear(*pair) for pair in itertools.pairwise(widths))
        if "layer-norm" in switches:
            self.norms = nn.ModuleList(nn.LayerNorm(width) for width in widths[1:-1])
        if "linear-path" in switches:
            self.linear_path = nn.Linear(widths[0], widths[-1])

    def forward(self, rows):
        x = rows
        for i, layer in enumerate(self.layers[:-1]):
            h = self.activation(self.norms[i](layer(x)) if hasattr(self, "norms") else layer(x))
            x = h + x if "residual" in self.switches and h.shape == x.shape else h
        z = self.layers[-1](x)
        return z + self.linear_path(rows) if hasattr(self, "linear_path") else z


def write_problem(activation, switches):
    """Writes the rows and the first weights, and returns them in float64."""
    torch.manual_seed(1)
    # Wide enough to reach both tails of every activation.
    x = (2 * torch.randn(ROWS, WIDTHS[0])).double()
    y = (x[:, :3] * x[:, 2:]).argmax(1)
    rows = (
        ",".join(map(str, [*row, f"class{k}"]))
        for row, k in zip(x.tolist(), y.tolist(), strict=True)
    )
    Path("rows.csv").write_text("\n".join(["a,b,c,d,e,label", *rows, ""]))
    network = Network(activation, switches)
    save_file(network.state_dict(), "first.safetensors")
    return x, y, network.double()


def train_pytorch(x, y, first, optimizer):
    network = copy.deepcopy(first)
    kind, settings = OPTIMIZERS[optimizer]
    update = kind(network.parameters(), **settings)
    for _ in range(EPOCHS):
        for rows, labels in zip(x.split(BATCH), y.split(BATCH), strict=True):
            update.zero_grad()
            nn.functional.cross_entropy(network(rows), labels).backward()
            update.step()
    return network.state_dict()


def train_percl(percl, activation, switches, optimizer, where):
    options = {"preset": "plain", "init": "first.safetensors", "batch": BATCH, "epochs": EPOCHS}
    options |= {"activation": activation, "optimizer": optimizer, **OPTIMIZERS[optimizer][1]}
    flags = [f"--{name}={value}" for name, value in (options | where).items()]
    flags += [f"--{name}" for name in switches] + ["--scale=none"]
    command = [percl, "train", "rows.csv", "--no-shuffle", "-o", "last.safetensors", *flags]
    result = json.loads(subprocess.check_output([*command, "--json", "--quiet"]))
    assert where.items() <= result.items(), f"asked for {where}, and got {result}"
    return load_file("last.safetensors")


def distance(ours, theirs):
    assert {k: v.shape for k, v in ours.items()} == {k: v.shape for k, v in theirs.items()}
    return torch.cat([(ours[name] - theirs[name]).flatten() for name in theirs]).abs().max().item()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("percl", type=lambda path: Path(path).resolve())
    parser.add_argument("activations", nargs="*", help="by default, all that the command lists")
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    failed = False
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        activations = arguments.activations or listed_activations(arguments.percl)
        networks = [(activation, ()) for activation in activations]
        networks += [("tanh", (switch,)) for switch in SWITCHES]
        networks += [("relu", SWITCHES), ("gelu", SWITCHES)]
        for (activation, switches), optimizer in itertools.product(networks, OPTIMIZERS):
            x, y, first = write_problem(activation, switches)
            theirs = train_pytorch(x, y, first, optimizer)
            assert distance(first.state_dict(), theirs) > 1000 * TOLERANCE, "too little moved"
            for where in (REFERENCE, *ENGINES):
                ours = train_percl(arguments.percl, activation, switches, optimizer, where)
                error = distance(ours, theirs)
                passed = error < TOLERANCE
                failed |= not passed
                line = f"{activation:8}{optimizer:5}{' '.join(where.values()):12}{error:8.1e}"
                print(line, *switches, "" if passed else "FAILED", flush=True)
    sys.exit(failed)


if __name__ == "__main__":
    main()
