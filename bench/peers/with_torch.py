"""PyTorch with fused Adam and resident data.

On CUDA it runs in float32 with TF32 off, eagerly and as CUDA graphs. That path has not been run.

In bfloat16 the weights and Adam stay in float32, and there are two forms. "autocast" stores the
rows and the activations as bfloat16. On a CPU, "oneDNN" keeps all tensors in float32, and lets the
library round the products' operands if the processor has instructions for that.
"""

from collections.abc import Callable
from math import cos, pi
from statistics import median
from time import perf_counter
from typing import Any

import torch
from torch.nn.functional import cross_entropy, dropout, embedding_bag, mse_loss

from .workloads import ADAM_RATE, Field, Minibatch, Run, first_weights, load, photograph

Step = Callable[[torch.Tensor], None]


def device() -> str:
    return "cuda" if torch.cuda.is_available() else "cpu"


def forms(workload: Minibatch | Field) -> list[str]:
    if isinstance(workload, Field):
        return ["index_select", "embedding_bag"]
    plain = "autocast" if workload.precision == "bf16" else "eager"
    if device() == "cuda":
        return [plain, "graphs"]
    return [plain, "oneDNN"] if workload.precision == "bf16" else [plain]


def clock() -> float:
    if device() == "cuda":
        torch.cuda.synchronize()
    return perf_counter()


def as_graphs(step: Step, shapes: set[tuple[int, ...]]) -> Step:
    """Captures one graph for each shape of batch. It makes some steps on the way."""
    graphs = {}
    for shape in shapes:
        indices = torch.zeros(shape, device="cuda", dtype=torch.int64)
        stream = torch.cuda.Stream()
        stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(stream):
            for _ in range(3):
                step(indices)
        torch.cuda.current_stream().wait_stream(stream)
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            step(indices)
        graphs[shape] = graph, indices

    def replay(rows: torch.Tensor) -> None:
        graph, indices = graphs[tuple(rows.shape)]
        indices.copy_(rows)
        graph.replay()

    return replay


def prepare_minibatch(workload: Minibatch, form: str) -> Run:
    casts = workload.precision == "bf16" and form != "oneDNN"
    features, classes = load(workload)
    exact = torch.tensor(features, device=device())
    x = exact.bfloat16() if casts else exact
    labels = torch.tensor(classes, device=device(), dtype=torch.int64)
    stacked = (workload.networks,) if workload.networks > 1 else ()
    layers = first_weights(workload, x.shape[1])
    initial = [torch.tensor(array, device=device()) for layer in layers for array in layer]
    parameters = [tensor.clone().requires_grad_() for tensor in initial]
    weights, biases = parameters[::2], parameters[1::2]
    groups: list[dict[str, Any]] = [{"params": parameters}]
    if workload.decay:
        groups = [{"params": weights, "weight_decay": workload.decay}, {"params": biases}]
    optimizer = torch.optim.AdamW(
        groups, ADAM_RATE, weight_decay=0, fused=True, capturable=form == "graphs"
    )
    activate = torch.relu_ if workload.activation == "relu" else torch.tanh_

    def logits(h: torch.Tensor, training: bool) -> torch.Tensor:
        for w, b in zip(weights, biases, strict=True):
            h = torch.baddbmm(b.unsqueeze(1), h, w) if stacked else torch.addmm(b, h, w)
            if w is not weights[-1]:
                h = activate(h)
                h = dropout(h, workload.dropout) if training and workload.dropout else h
        return h

    def loss_of(rows: torch.Tensor) -> torch.Tensor:
        if stacked:
            z = logits(x[rows], True).flatten(0, 1)
            return cross_entropy(z, labels[rows].flatten()) * workload.networks
        return cross_entropy(logits(x.index_select(0, rows), True), labels.index_select(0, rows))

    # A step uses each weight once, and a graph cannot capture autocast's cache.
    autocast = torch.autocast(device(), torch.bfloat16, cache_enabled=False)
    forward = autocast(loss_of) if casts else loss_of

    def eager(rows: torch.Tensor) -> None:
        optimizer.zero_grad()
        forward(rows).backward()
        optimizer.step()

    def shuffled() -> torch.Tensor:
        orders = [torch.randperm(workload.rows, device=device()) for _ in range(workload.networks)]
        return torch.stack(orders) if stacked else orders[0]

    sizes = {workload.batch, workload.rows % workload.batch} - {0}
    step = as_graphs(eager, {(*stacked, size) for size in sizes}) if form == "graphs" else eager

    def run() -> tuple[float, float]:
        # In place, because a captured graph holds these tensors' addresses.
        for parameter, first in zip(parameters, initial, strict=True):
            parameter.detach().copy_(first)
            for state in optimizer.state[parameter].values():
                state.zero_()
        torch.manual_seed(0)
        torch.set_float32_matmul_precision("medium" if form == "oneDNN" else "highest")
        start = clock()
        for _ in range(workload.epochs):
            for rows in shuffled().split(workload.batch, dim=-1):
                step(rows)
        seconds = clock() - start
        torch.set_float32_matmul_precision("highest")
        with torch.no_grad():
            z = logits(exact.expand(*stacked, *x.shape), False).reshape(
                workload.networks, len(x), -1
            )
            return seconds, median(float(cross_entropy(own, labels)) for own in z)

    return run


class HashGrid(torch.nn.Module):
    """All the levels at once. The form says how it reads the corners' entries."""

    def __init__(self, workload: Field, form: str) -> None:
        super().__init__()
        grid = workload.grid()
        self.form, self.mask = form, workload.size - 1
        self.table = torch.nn.Parameter(torch.tensor(grid.table))
        for name in ("cells", "first", "stride", "hashed"):
            self.register_buffer(name, torch.tensor(getattr(grid, name))[:, None])

    def forward(self, points: torch.Tensor) -> torch.Tensor:
        # The rows come last, so that each elementwise operation has long runs to work on.
        position = points.T.contiguous()[:, None] * self.cells  # [2, levels, rows]
        cell = position.floor()
        (u, v), (i, j) = position - cell, cell.long()
        i, j = torch.stack([i, i + 1]), (torch.stack([j, j + 1]) * self.stride)[:, None]
        entries = torch.where(self.hashed, (i ^ j) & self.mask, i + j) + self.first
        weights = torch.stack([1 - u, u]) * torch.stack([1 - v, v])[:, None]
        if self.form == "embedding_bag":
            entries, weights = entries.view(4, -1).T, weights.view(4, -1).T
            values = embedding_bag(entries, self.table, mode="sum", per_sample_weights=weights)
        else:
            corners = self.table.index_select(0, entries.flatten()).view(4, -1, 2)
            values = (corners * weights.view(4, -1, 1)).sum(0)
        return values.view(-1, len(points), 2).transpose(0, 1).flatten(1)


# Gives a fresh network, and the function that updates it with a factor on the rate.
Start = Callable[[], tuple[torch.nn.Module, Callable[[float], None]]]


def with_adam(
    workload: Field, network: torch.nn.Module
) -> tuple[torch.nn.Module, Callable[[float], None]]:
    optimizer = torch.optim.Adam(
        network.parameters(), betas=(0.9, workload.beta2), eps=workload.epsilon, fused=True
    )

    def update(factor: float) -> None:
        optimizer.param_groups[0]["lr"] = workload.rate * factor
        optimizer.step()
        optimizer.zero_grad()

    return network, update


def field_run(workload: Field, start: Start, place: str) -> Run:
    points, colours = (torch.tensor(array, device=place) for array in photograph())
    steps = workload.epochs * -(-len(points) // workload.batch)

    def run() -> tuple[float, float]:
        torch.manual_seed(0)
        network, update = start()
        began = clock()
        orders = (torch.randperm(len(points), device=place) for _ in range(workload.epochs))
        for step, rows in enumerate(rows for o in orders for rows in o.split(workload.batch)):
            mse_loss(
                network(points.index_select(0, rows)), colours.index_select(0, rows)
            ).backward()
            update((1 + cos(pi * step / steps)) / 2)
        seconds = clock() - began
        with torch.no_grad():
            found = torch.cat([network(part) for part in points.split(workload.batch)])
            return seconds, float(mse_loss(found, colours))

    return run


def field_network(workload: Field, form: str) -> torch.nn.Module:
    parts: list[torch.nn.Module] = [HashGrid(workload, form)]
    for weights, biases in workload.layers():
        layer = torch.nn.Linear(*weights.shape)
        layer.load_state_dict({"weight": torch.tensor(weights.T), "bias": torch.tensor(biases)})
        parts += [layer, torch.nn.ReLU(inplace=True)]
    return torch.nn.Sequential(*parts[:-1]).to(device())


def prepare(workload: Minibatch | Field, form: str) -> Run:
    if isinstance(workload, Minibatch):
        return prepare_minibatch(workload, form)
    return field_run(workload, lambda: with_adam(workload, field_network(workload, form)), device())
