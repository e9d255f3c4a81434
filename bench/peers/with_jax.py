"""JAX, with a whole epoch or a whole run compiled as one loop, and resident data.

On CUDA it runs in float32 with TF32 off. That path has not been run.

In bfloat16 the rows and the activations are stored as such, and the weights are rounded in each
step. The loss and Adam are in float32. The products' results are bfloat16, or with the form "wide
sums" float32, since XLA has different kernels for the two.
"""

from functools import partial
from operator import itemgetter
from time import perf_counter
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from .workloads import (
    ADAM_RATE,
    MOONS_L2,
    Field,
    Layers,
    Minibatch,
    Run,
    Sweep,
    Workload,
    first_weights,
    load,
    moons,
    photograph,
)

jax.config.update("jax_default_matmul_precision", "highest")
Tree = Any
WIDE_SUMS = ", wide sums"


def device() -> str:
    return "cpu" if jax.default_backend() == "cpu" else "cuda"


def forms(workload: Workload) -> list[str]:
    if isinstance(workload, Field):
        return ["all levels at once", "level by level"]
    if isinstance(workload, Minibatch):
        plain = ["scan"] if workload.networks == 1 else ["vmap", "one by one"]
        return plain + [form + WIDE_SUMS for form in plain if workload.precision == "bf16"]
    return ["vmap", "one by one"] if len(workload.sizes) > 1 else ["vmap"]


@jax.custom_vjp
def wide_product(h: jax.Array, weights: jax.Array) -> jax.Array:
    """All three products take bfloat16. JAX's own derivative would give two a float32 operand."""
    return jnp.dot(h, weights.astype(h.dtype), preferred_element_type=jnp.float32)


def wide_gradients(operands: Tree, delta: jax.Array) -> Tree:
    h, weights = operands
    delta = delta.astype(h.dtype)
    return wide_product(delta, weights.T).astype(h.dtype), wide_product(h.T, delta)


wide_product.defvjp(lambda *operands: (wide_product(*operands), operands), wide_gradients)


def product(h: jax.Array, weights: jax.Array) -> jax.Array:
    return h @ weights.astype(h.dtype)


def cross_entropy(
    layers: Tree,
    h: jax.Array,
    labels: jax.Array,
    activation: str = "tanh",
    masks: Tree = (),
    multiply: Any = product,
) -> jax.Array:
    """The activations keep the type of the rows `h`."""
    for index, (weights, biases) in enumerate(layers[:-1]):
        z = (jax.nn.relu if activation == "relu" else jnp.tanh)(multiply(h, weights) + biases)
        h = (z * masks[index] if masks else z).astype(h.dtype)
    weights, biases = layers[-1]
    log_probabilities = jax.nn.log_softmax(multiply(h, weights) + biases)
    return -(log_probabilities * jax.nn.one_hot(labels, len(biases))).sum(axis=1).mean()


def dropout_masks(workload: Minibatch, rows: int, step: jax.Array) -> list[jax.Array]:
    """XLA's own generator is faster than the default one."""
    if not workload.dropout:
        return []
    key = jax.random.fold_in(jax.random.key(0, impl="rbg"), step.astype(jnp.uint32))
    keep = 1 - workload.dropout
    kept = jax.random.bernoulli(key, keep, (rows, sum(workload.hidden))) / keep
    return list(jnp.split(kept, np.cumsum(workload.hidden[:-1]), axis=1))


def adam_epoch(
    workload: Minibatch,
    multiply: Any,
    state: Tree,
    x: jax.Array,
    labels: jax.Array,
    order: jax.Array,
) -> Tree:
    def step(state: Tree, rows: jax.Array) -> tuple[Tree, None]:
        layers, m, v, n = state
        masks = dropout_masks(workload, len(rows), n)
        g = jax.grad(cross_entropy)(
            layers, x[rows], labels[rows], workload.activation, masks, multiply
        )
        if workload.decay:
            layers = [(w * (1 - ADAM_RATE * workload.decay), b) for w, b in layers]
        n += 1
        m = jax.tree.map(lambda m, g: 0.9 * m + 0.1 * g, m, g)
        v = jax.tree.map(lambda v, g: 0.999 * v + 0.001 * g * g, v, g)
        rate, scale = ADAM_RATE / (1 - 0.9**n), 1 / (1 - 0.999**n)
        layers = jax.tree.map(
            lambda w, m, v: w - rate * m / (jnp.sqrt(v * scale) + 1e-8), layers, m, v
        )
        return (layers, m, v, n), None

    batch = workload.batch
    whole = len(order) // batch * batch
    state, _ = jax.lax.scan(step, state, order[:whole].reshape(-1, batch))
    return step(state, order[whole:])[0] if whole < len(order) else state


def members_of(stacked: Tree, count: int) -> list[Tree]:
    return [jax.tree.map(itemgetter(member), stacked) for member in range(count)]


def prepare_minibatch(workload: Minibatch, form: str) -> Run:
    multiply = wide_product if form.endswith(WIDE_SUMS) else product
    form = form.removesuffix(WIDE_SUMS)
    exact, labels = jax.device_put(load(workload))
    x = exact.astype(jnp.bfloat16) if workload.precision == "bf16" else exact
    layers = jax.device_put(first_weights(workload, x.shape[1]))
    stacked = (workload.networks,) if form == "vmap" else ()
    groups = members_of(layers, workload.networks) if form == "one by one" else [layers]
    zeros = jax.tree.map(jnp.zeros_like, groups[0])
    firsts = [(group, zeros, zeros, jnp.zeros(stacked, jnp.float32)) for group in groups]
    order = np.tile(np.arange(workload.rows, dtype=np.int32), (*stacked, 1))
    function: Any = partial(adam_epoch, workload, multiply)
    function = jax.vmap(function, in_axes=(0, None, None, 0)) if stacked else function
    # "highest" keeps TF32 out of float32 products. With bfloat16 it could only cost time.
    with jax.default_matmul_precision("default" if workload.precision == "bf16" else "highest"):
        epoch = jax.jit(function).lower(firsts[0], x, labels, order).compile()

    def run() -> tuple[float, float]:
        random, states = np.random.default_rng(0), firsts
        start = perf_counter()
        # NumPy shuffles far faster than jax.random.permutation, which sorts.
        for _ in range(workload.epochs):
            states = [epoch(state, x, labels, random.permuted(order, axis=-1)) for state in states]
        jax.block_until_ready(states)
        seconds = perf_counter() - start
        ends = members_of(states[0][0], workload.networks) if stacked else [s[0] for s in states]
        losses = [cross_entropy(end, exact, labels, workload.activation) for end in ends]
        return seconds, float(np.median(losses))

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


def encode(workload: Field, levels: slice, table: jax.Array, points: jax.Array) -> jax.Array:
    """Some levels of the hash grid."""
    grid = workload.grid()
    position = points[:, None] * grid.cells[levels, None].astype(np.float32)  # [rows, levels, 2]
    cell = jnp.floor(position)
    share, corner = position - cell, cell.astype(jnp.uint32)
    stride, first = (array[levels].astype(np.uint32) for array in (grid.stride, grid.first))
    values = jnp.zeros(position.shape)
    for right, above in ((0, 0), (1, 0), (0, 1), (1, 1)):
        i, j = corner[..., 0] + right, (corner[..., 1] + above) * stride
        entry = jnp.where(grid.hashed[levels], (i ^ j) & (workload.size - 1), i + j) + first
        weight = jnp.where(np.array([right, above]), share, 1 - share).prod(-1, keepdims=True)
        values += weight * table.at[entry].get(mode="promise_in_bounds")
    return values.reshape(len(points), -1)


def prepare_field(workload: Field, form: str) -> Run:
    points, colours = jax.device_put(photograph())
    steps = workload.epochs * len(points) // workload.batch
    together = 1 if form == "level by level" else workload.levels
    groups = [slice(level, level + together) for level in range(0, workload.levels, together)]

    def error(parameters: Tree, points: jax.Array, colours: jax.Array) -> jax.Array:
        table, layers = parameters
        h = jnp.concatenate([encode(workload, group, table, points) for group in groups], axis=1)
        for weights, biases in layers[:-1]:
            h = jax.nn.relu(h @ weights + biases)
        return jnp.square(h @ layers[-1][0] + layers[-1][1] - colours).mean()

    def step(state: Tree, rows: jax.Array) -> tuple[Tree, None]:
        parameters, m, v, n = state
        g = jax.grad(error)(parameters, points[rows], colours[rows])
        rate = workload.rate * (1 + jnp.cos(jnp.pi * n / steps)) / 2
        n, beta2 = n + 1, workload.beta2
        m = jax.tree.map(lambda m, g: 0.9 * m + 0.1 * g, m, g)
        v = jax.tree.map(lambda v, g: beta2 * v + (1 - beta2) * g * g, v, g)
        rate, scale = rate / (1 - 0.9**n), 1 / (1 - beta2**n)
        parameters = jax.tree.map(
            lambda w, m, v: w - rate * m / (jnp.sqrt(v * scale) + workload.epsilon),
            parameters,
            m,
            v,
        )
        return (parameters, m, v, n), None

    parameters = jax.device_put((workload.grid().table, workload.layers()))
    zeros = jax.tree.map(jnp.zeros_like, parameters)
    first = (parameters, zeros, zeros, jnp.zeros((), jnp.float32))
    order = np.arange(len(points), dtype=np.int32).reshape(-1, workload.batch)
    epoch = jax.jit(partial(jax.lax.scan, step)).lower(first, order).compile()
    final_error = jax.jit(error).lower(parameters, points, colours).compile()

    def run() -> tuple[float, float]:
        random, state = np.random.default_rng(0), first
        start = perf_counter()
        for _ in range(workload.epochs):
            state, _ = epoch(state, random.permuted(order))
        jax.block_until_ready(state)
        return perf_counter() - start, float(final_error(state[0], points, colours))

    return run


def prepare(workload: Workload, form: str) -> Run:
    if isinstance(workload, Field):
        return prepare_field(workload, form)
    if isinstance(workload, Minibatch):
        return prepare_minibatch(workload, form)
    return prepare_sweep(workload, form)
