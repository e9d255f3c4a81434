"""PyTorch with fused Adam and resident data.

On CUDA it runs in float32 with TF32 off, eagerly and as CUDA graphs. That path has not been run.
"""

from collections.abc import Callable
from time import perf_counter

import torch
from torch.nn.functional import cross_entropy

from .workloads import ADAM_RATE, Minibatch, Run, initial_layers, load

Step = Callable[[torch.Tensor], None]


def device() -> str:
    return "cuda" if torch.cuda.is_available() else "cpu"


def forms(workload: Minibatch) -> list[str]:
    return ["eager", "graphs"] if device() == "cuda" else ["eager"]


def clock() -> float:
    if device() == "cuda":
        torch.cuda.synchronize()
    return perf_counter()


def as_graphs(step: Step, batch_sizes: set[int]) -> Step:
    """Captures one graph for each batch size. It makes some steps on the way."""
    graphs = {}
    for size in batch_sizes:
        indices = torch.arange(size, device="cuda")
        stream = torch.cuda.Stream()
        stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(stream):
            for _ in range(3):
                step(indices)
        torch.cuda.current_stream().wait_stream(stream)
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            step(indices)
        graphs[size] = graph, indices

    def replay(rows: torch.Tensor) -> None:
        graph, indices = graphs[len(rows)]
        indices.copy_(rows)
        graph.replay()

    return replay


def prepare(workload: Minibatch, form: str) -> Run:
    torch.set_float32_matmul_precision("highest")
    features, classes = load(workload)
    x = torch.tensor(features, device=device())
    labels = torch.tensor(classes, device=device(), dtype=torch.int64)
    layers = initial_layers((x.shape[1], *workload.hidden, 10), seed=0)
    initial = [torch.tensor(array, device=device()) for layer in layers for array in layer]
    parameters = [tensor.clone().requires_grad_() for tensor in initial]
    optimizer = torch.optim.Adam(parameters, ADAM_RATE, fused=True, capturable=form == "graphs")

    def logits(h: torch.Tensor) -> torch.Tensor:
        for i in range(0, len(parameters) - 2, 2):
            h = torch.addmm(parameters[i + 1], h, parameters[i]).tanh_()
        return torch.addmm(parameters[-1], h, parameters[-2])

    def eager(rows: torch.Tensor) -> None:
        optimizer.zero_grad()
        cross_entropy(logits(x.index_select(0, rows)), labels.index_select(0, rows)).backward()
        optimizer.step()

    sizes = {workload.batch, workload.rows % workload.batch} - {0}
    step = as_graphs(eager, sizes) if form == "graphs" else eager

    def run() -> tuple[float, float]:
        # In place, because a captured graph holds these tensors' addresses.
        for parameter, first in zip(parameters, initial, strict=True):
            parameter.detach().copy_(first)
            for state in optimizer.state[parameter].values():
                state.zero_()
        torch.manual_seed(0)
        start = clock()
        for _ in range(workload.epochs):
            for rows in torch.randperm(workload.rows, device=device()).split(workload.batch):
                step(rows)
        seconds = clock() - start
        with torch.no_grad():
            return seconds, float(cross_entropy(logits(x), labels))

    return run
