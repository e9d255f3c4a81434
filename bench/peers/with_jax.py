"""JAX, with a whole epoch or a whole run compiled as one loop, and resident data.

On CUDA it runs in float32 with TF32 off. That path has not been run.
"""

from functools import partial
from time import perf_counter
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from .workloads import (
    ADAM_RATE,
    MOONS_L2,
    Layers,
    Minibatch,
    Run,
    Sweep,
    Workload,
    initial_layers,
    load,
    moons,
)

jax.config.update("jax_default_matmul_precision", "highest")
Tree = Any


def device() -> str:
    return "cpu" if jax.default_backend() == "cpu" else "cuda"


def forms(workload: Workload) -> list[str]:
    if isinstance(workload, Minibatch):
        return ["scan"]
    return ["vmap", "one by one"] if len(workload.sizes) > 1 else ["vmap"]


def cross_entropy(layers: Tree, h: jax.Array, labels: jax.Array) -> jax.Array:
    for weights, biases in layers[:-1]:
        h = jnp.tanh(h @ weights + biases)
    weights, biases = layers[-1]
    log_probabilities = jax.nn.log_softmax(h @ weights + biases)
    return -(log_probabilities * jax.nn.one_hot(labels, len(biases))).sum(axis=1).mean()


@partial(jax.jit, static_argnames="batch")
def adam_epoch(state: Tree, x: jax.Array, labels: jax.Array, order: jax.Array, batch: int) -> Tree:
    def step(state: Tree, rows: jax.Array) -> tuple[Tree, None]:
        layers, m, v, n = state
        g = jax.grad(cross_entropy)(layers, x[rows], labels[rows])
        n += 1
        m = jax.tree.map(lambda m, g: 0.9 * m + 0.1 * g, m, g)
        v = jax.tree.map(lambda v, g: 0.999 * v + 0.001 * g * g, v, g)
        rate, scale = ADAM_RATE / (1 - 0.9**n), 1 / (1 - 0.999**n)
        layers = jax.tree.map(
            lambda w, m, v: w - rate * m / (jnp.sqrt(v * scale) + 1e-8), layers, m, v
        )
        return (layers, m, v, n), None

    whole = len(order) // batch * batch
    state, _ = jax.lax.scan(step, state, order[:whole].reshape(-1, batch))
    return step(state, order[whole:])[0] if whole < len(order) else state


def prepare_minibatch(workload: Minibatch) -> Run:
    x, labels = jax.device_put(load(workload))
    layers = jax.device_put(initial_layers((x.shape[1], *workload.hidden, 10), seed=0))
    zeros = jax.tree.map(jnp.zeros_like, layers)
    first = (layers, zeros, zeros, jnp.zeros((), jnp.float32))
    order = np.arange(workload.rows, dtype=np.int32)
    epoch = adam_epoch.lower(first, x, labels, order, workload.batch).compile()

    def run() -> tuple[float, float]:
        random, state = np.random.default_rng(0), first
        start = perf_counter()
        # NumPy shuffles far faster than jax.random.permutation, which sorts.
        for _ in range(workload.epochs):
            state = epoch(state, x, labels, random.permutation(order))
        jax.block_until_ready(state)
        return perf_counter() - start, float(cross_entropy(state[0], x, labels))

    return run


def descend(layers: Tree, rate: jax.Array, steps: int) -> jax.Array:
    x, labels = map(jnp.asarray, moons())

    def objective(layers: Tree) -> jax.Array:
        penalty = sum(jnp.square(weights).sum() for weights, _ in layers)
        return cross_entropy(layers, x, labels) + MOONS_L2 / 2 * penalty

    def step(_: int, layers: Tree) -> Tree:
        return jax.tree.map(lambda w, g: w - rate * g, layers, jax.grad(objective)(layers))

    return objective(jax.lax.fori_loop(0, steps, step, layers))


def widened(layers: Layers, units: int) -> Layers:
    """Adds hidden units with zero weights. Their gradients are zero, so they change nothing."""
    (w1, b1), (w2, b2) = layers
    more = (0, units - len(b1))
    return [(np.pad(w1, ((0, 0), more)), np.pad(b1, more)), (np.pad(w2, (more, (0, 0))), b2)]


def prepare_sweep(workload: Sweep, form: str) -> Run:
    train = partial(descend, steps=workload.epochs)
    groups: list[Tree] = workload.models()
    if form == "vmap":
        padded = [(widened(layers, max(workload.sizes)), rate) for layers, rate in groups]
        groups = [jax.tree.map(lambda *leaves: np.stack(leaves), *padded)]
    function = jax.jit(jax.vmap(train) if form == "vmap" else train)
    calls = [(function.lower(*group).compile(), group) for group in jax.device_put(groups)]

    def run() -> tuple[float, float]:
        start = perf_counter()
        losses = jax.block_until_ready([call(*group) for call, group in calls])
        return perf_counter() - start, float(np.median(losses))

    return run


def prepare(workload: Workload, form: str) -> Run:
    if isinstance(workload, Minibatch):
        return prepare_minibatch(workload)
    return prepare_sweep(workload, form)
