"""percl.torch, in the same PyTorch loop as PyTorch's own hash grid."""

from collections.abc import Callable

import torch
from percl.torch import MLP

from .with_torch import field_run, with_adam
from .workloads import Field, Run


def device() -> str:
    """Where the loss and torch.optim run."""
    return "cpu"


def forms(workload: Field) -> list[str]:
    return ["torch.optim", "update on the device"]


def prepare(workload: Field, form: str) -> Run:
    def start() -> tuple[torch.nn.Module, Callable[[float], None]]:
        options = workload.options()
        options["device"] = workload.device
        if form == "torch.optim":
            return with_adam(workload, MLP(2, 3, **options))
        network = MLP(2, 3, **options, **workload.adam())
        return network, network.update

    return field_run(workload, start, device())
