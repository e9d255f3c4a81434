"""Holds the step API to PyTorch's autograd, in float64, in each layered form.

Usage: pytorch_steps.py LIBPERCL
"""

import ctypes as c
import math
import os
import sys
import tempfile
from functools import partial

try:
    import torch
    from safetensors.torch import load_file
except ImportError as missing:
    print(f"skipped: {sys.executable}: {missing}")
    sys.exit(77)

TOLERANCE = 1e-5
INPUTS, OUTPUTS, BATCH = 5, 3, 40
LIBRARY = c.CDLL(sys.argv[1])
ACTIVATIONS = {"tanh": torch.tanh, "gelu": torch.nn.functional.gelu}


def as_argument(value):
    if isinstance(value, torch.Tensor):
        return c.c_void_p(value.data_ptr())
    if isinstance(value, str):
        return value.encode()
    return {int: c.c_size_t, float: c.c_double}.get(type(value), lambda same: same)(value)


def call(name, *arguments):
    error = c.create_string_buffer(2048)
    status = LIBRARY[f"percl_{name}"](*map(as_argument, arguments), error)
    assert status == 0, error.value


def create(name, *arguments):
    handle = c.c_void_p()
    call(name, *arguments, c.byref(handle))
    return handle


def options(**values):
    handle = create("options_create")
    for name, value in values.items():
        call("options_set", handle, name.replace("_", "-"), str(value))
    return handle


def weights_of(stepper):
    call("model_save", create("stepper_model", stepper), "model")
    create("model_load", "model")
    return {name: value.double() for name, value in load_file("model").items()}


def forward(stepper, x):
    z = torch.empty(len(x), OUTPUTS)
    call("stepper_forward", stepper, x, len(x), z)
    return z


def backward(stepper, x, output_gradient):
    input_gradient = torch.empty_like(x)
    call("stepper_backward", stepper, x, len(x), output_gradient, input_gradient)
    return input_gradient


def network(weights, shape, x):
    if "embedding.weight" in weights:
        angles = 2 * math.pi * x[:, :, None] * weights["embedding.frequency"]
        waves = (angles + weights["embedding.phase"]).cos()
        values = torch.einsum("rnw,nvw->rnv", waves, weights["embedding.weight"])
        x = torch.cat([(values + weights["embedding.bias"]).flatten(1), x], 1)
    layers = sum(name.startswith("layers.") for name in weights) // 2

    def dense(stem, x):
        return x @ weights[f"{stem}.weight"].T + weights[f"{stem}.bias"]

    path = dense("linear_path", x) if "linear_path" in shape else 0
    for i in range(layers - 1):
        z = dense(f"layers.{i}", x)
        if "layer_norm" in shape:
            affine = weights[f"norms.{i}.weight"], weights[f"norms.{i}.bias"]
            z = torch.nn.functional.layer_norm(z, z.shape[1:], *affine)
        h = ACTIVATIONS[shape["activation"]](z)
        x = h + x if "residual" in shape and h.shape == x.shape else h
    return dense(f"layers.{layers - 1}", x) + path


def loss(z):
    return (z[:, 0] * z[:, 1].sin() + z[:, 2].cosh().log()).mean()


def miss(found, expected):
    return float((found - expected).abs().max() / expected.abs().max())


def check_steps(device, shape, settings, optimizer):
    stepper = create("stepper_create", device, INPUTS, OUTPUTS, options(**shape, **settings))
    weights = {name: value.requires_grad_() for name, value in weights_of(stepper).items()}
    theirs = optimizer([{"params": value} for value in weights.values()])
    misses = []
    for factor in (1.0, 0.5, 2.0):
        # Two calls add up to one step, and neither has a whole number of vectors.
        for rows in (BATCH - 3, 1):
            x = torch.randn(rows, INPUTS)
            exact = x.double().requires_grad_()
            expected = network(weights, shape, exact)
            loss(expected).backward()
            z = forward(stepper, x).requires_grad_()
            loss(z).backward()
            misses += [miss(z, expected), miss(backward(stepper, x, z.grad), exact.grad)]
        for name, group in zip(weights, theirs.param_groups, strict=True):
            group["lr"] = factor * settings["lr"] * (0.1 if name.startswith("embedding") else 1)
        theirs.step()
        theirs.zero_grad()
        call("stepper_update", stepper, factor)
        misses += [miss(value, weights[name]) for name, value in weights_of(stepper).items()]
        # Another stepper goes on from the model, with the optimiser's state.
        model = create("stepper_model", stepper)
        LIBRARY.percl_stepper_close(stepper)
        stepper = create("stepper_open", device, model, options(**settings))
    return max(misses)


def check_dropout(device):
    """A linear network without biases has z = J x, so g · z = (Jᵀ g) · x if the masks agree."""
    settings = options(hidden="19,7", activation="linear", dropout=0.5, batch=BATCH)
    stepper = create("stepper_create", device, INPUTS, OUTPUTS, settings)
    x, g = torch.randn(INPUTS).repeat(BATCH, 1), torch.randn(BATCH, OUTPUTS)
    z = forward(stepper, x) - forward(stepper, 0 * x)
    assert len(z.unique(dim=0)) > BATCH // 2, "each row has its own masks"
    found = (backward(stepper, x, g) * x).sum(1)
    call("stepper_update", stepper, 0.0)
    assert not torch.equal(z, forward(stepper, x) - forward(stepper, 0 * x)), "and so has each step"
    return miss(found, (g * z).sum(1))


def main():
    torch.manual_seed(1)
    adam = (
        {"optimizer": "adam", "lr": 0.01, "epsilon": 1e-3, "batch": BATCH},
        partial(torch.optim.Adam, eps=1e-3),
    )
    sgd = {"lr": 0.1, "momentum": 0.9, "batch": BATCH}, partial(torch.optim.SGD, lr=1, momentum=0.9)
    gentle = sgd[0] | {"lr": 0.01}, sgd[1]  # a wide network diverges at the higher rate
    graph = {"layer_norm": "true", "residual": "true", "linear_path": "true"}
    for kernels in ("cpu", "gpu"):
        device = create("device_open", options(kernels=kernels))
        misses = [check_dropout(device)]
        for shape, optimizer in (
            ({"hidden": "19,7", "activation": "tanh"}, adam),
            ({"hidden": "none", "activation": "tanh", "loss": "softmax"}, adam),
            ({"hidden": "19", "activation": "gelu", "embedding": "periodic"}, sgd),
            ({"hidden": "600", "activation": "gelu", "embedding": "periodic"}, gentle),
            # The first layer adds the rows themselves, and then their embedding.
            ({"hidden": "5,19,19", "activation": "tanh", **graph}, adam),
            ({"hidden": "20,20", "activation": "gelu", "embedding": "periodic", **graph}, gentle),
            ({"hidden": "5,600", "activation": "gelu", **graph}, gentle),
        ):
            misses.append(check_steps(device, shape, *optimizer))
        print(kernels, *(f"{value:.1e}" for value in misses))
        assert all(value < TOLERANCE for value in misses)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        main()
