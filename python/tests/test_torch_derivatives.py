"""Holds percl.torch's outputs, and its first and second derivatives, to PyTorch's in float64."""

import itertools
import math

import pytest

torch = pytest.importorskip("torch")
from percl.torch import MLP  # noqa: E402

F = torch.nn.functional
TOLERANCE = 1e-4  # of each array, relative to its largest value
ROWS, OUTPUTS = 37, 3
ACTIVATIONS = {
    "tanh": torch.tanh,
    "sigmoid": torch.sigmoid,
    "gelu": F.gelu,
    "silu": F.silu,
    "mish": F.mish,
    "sine": torch.sin,
}
GRAPH = {"layer_norm": True, "residual": True, "linear_path": True}


def grid_options(inputs):
    """The first level, of 16 cells a side, has an entry for each corner. The last is hashed."""
    size = 2 ** math.ceil(math.log2(17**inputs))
    levels = 3 if inputs < 4 else 2
    return {"embedding": "grid", "grid_levels": levels, "grid_size": size, "grid_resolution": 40}


ENCODINGS = {
    "none": (5, {}),
    "periodic": (3, {"embedding": "periodic"}),
    "fourier": (2, {"embedding": "fourier", "fourier_features": 19, "fourier_scale": 2}),
    **{f"grid{inputs}": (inputs, grid_options(inputs)) for inputs in (1, 2, 3, 4)},
}


def grid(table, x, levels, size, resolution):
    inputs, first, values = x.shape[1], 0, []
    for level in range(levels):
        cells = int(16 * (resolution / 16) ** (level / (levels - 1)) + 1e-6)
        position = x.clamp(0, 1) * cells
        cell = position.detach().floor().clamp(max=cells - 1)
        corners, value = (cells + 1) ** inputs, 0
        for side in map(torch.tensor, itertools.product((0, 1), repeat=inputs)):
            entry = 0
            for d, place in enumerate((cell.long() + side).T):
                if corners > size:
                    entry = (entry ^ place * (1, 2654435761, 805459861, 3674653429)[d]) % size
                else:
                    entry = entry + place * (cells + 1) ** d
            shares = torch.where(side == 1, position - cell, 1 - (position - cell))
            value = value + math.prod(shares.T)[:, None] * table.view(-1, 2)[first + entry]
        values.append(value)
        first += size if corners > size else -(-corners // 8) * 8
    assert 2 * first == table.numel()
    return torch.cat(values, 1)


def exact(weights, options, x):
    def dense(stem, x):
        return x @ weights[f"{stem}.weight"].T + weights[f"{stem}.bias"]

    embedding = options.get("embedding")
    if embedding == "periodic":
        angles = 2 * math.pi * x[:, :, None] * weights["embedding.frequency"]
        waves = (angles + weights["embedding.phase"]).cos()
        values = torch.einsum("rnw,nvw->rnv", waves, weights["embedding.weight"])
        x = torch.cat([(values + weights["embedding.bias"]).flatten(1), x], 1)
    elif embedding == "fourier":
        x = dense("fourier", x).sin()
    elif embedding == "grid":
        shape = (options[f"grid_{name}"] for name in ("levels", "size", "resolution"))
        x = grid(weights["grid.table"], x, *shape)
    path = dense("linear_path", x) if "linear_path" in options else 0
    for i in range(len(options["hidden"])):
        z = dense(f"layers.{i}", x)
        if "layer_norm" in options:
            z = (z - z.mean(1, True)) / (z.var(1, False, keepdim=True) + 1e-5).sqrt()
            z = z * weights[f"norms.{i}.weight"] + weights[f"norms.{i}.bias"]
        h = ACTIVATIONS[options["activation"]](z)
        x = h + x if "residual" in options and h.shape == x.shape else h
    return dense(f"layers.{len(options['hidden'])}", x) + path


def derivatives(network, x, dy, weights, directions):
    """The second derivatives are of the gradient's product with `directions`. The inputs' and the
    weights' parts are kept apart, so that neither can hide an error in the other."""
    given = {"x": x.requires_grad_(), **weights}
    y = network(x)
    first = torch.autograd.grad(y, list(given.values()), dy.requires_grad_(), create_graph=True)
    found = {"y": y} | {f"d {name}": value for name, value in zip(given, first, strict=True)}
    products = [(value * along).sum() for value, along in zip(first, directions, strict=True)]
    given["dy"] = dy
    for part, product in (("dx", products[0]), ("dw", sum(products[1:]))):
        second = torch.autograd.grad(
            product, list(given.values()), retain_graph=True, allow_unused=True
        )
        for (name, by), value in zip(given.items(), second, strict=True):
            found[f"{part} by {name}"] = torch.zeros_like(by) if value is None else value
    return {name: value.detach() for name, value in found.items()}


def check(inputs, options, kernels):
    torch.manual_seed(0)
    # Two calls share the rows, and neither has a whole number of vectors.
    network = MLP(inputs, OUTPUTS, **options, kernels=kernels, batch=ROWS - 10)
    weights = dict(network.named_parameters())
    for weight in weights.values():  # some of them start at or near 0
        weight.data += 0.1 * torch.randn_like(weight)
    x = 1.2 * torch.rand(ROWS, inputs) - 0.1  # some points are outside a grid's cube
    dy = torch.randn(ROWS, OUTPUTS)
    directions = [torch.randn_like(value) for value in (x, *weights.values())]
    doubles = {name: value.detach().double().requires_grad_() for name, value in weights.items()}
    expected = derivatives(
        lambda x: exact(doubles, options, x), x.double(), dy.double(), doubles, directions
    )
    found = derivatives(network, x, dy, weights, directions)
    misses = {
        name: float((found[name] - value).abs().max() / (value.abs().max() or 1))
        for name, value in expected.items()
    }
    assert not {name: miss for name, miss in misses.items() if not miss < TOLERANCE}
    assert expected["dx by x"].abs().max() > 0


@pytest.mark.parametrize("activation", ACTIVATIONS)
@pytest.mark.parametrize("graph", [{}, GRAPH], ids=["plain", "graph"])
@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize("kernels", ["cpu", "gpu"])
def test_derivatives_are_pytorchs(kernels, encoding, graph, activation):
    inputs, options = ENCODINGS[encoding]
    check(inputs, options | graph | {"hidden": (19, 19), "activation": activation}, kernels)
