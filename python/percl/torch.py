"""A PyTorch module whose network runs on an OpenCL device."""

import operator
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

try:
    import torch
    from torch import Tensor
except ModuleNotFoundError as missing:
    if missing.name != "torch":
        raise
    raise ModuleNotFoundError(
        "percl.torch needs PyTorch, which is optional; run `pip install torch`", name="torch"
    ) from None

from ._library import call
from ._objects import Floats, Model, Path
from ._stepper import Stepper, option_groups

__all__ = ["MLP"]

# torch.compile, which came with PyTorch 2, must not trace the arrays that the library writes.
_not_compiled: Any = torch.compiler.disable if hasattr(torch, "compiler") else lambda same: same


def _array(tensor: Tensor) -> Floats:
    """Only for use where autograd is off, as it is inside a Function."""
    return np.ascontiguousarray(tensor.numpy())


def _check(tensor: Tensor, name: str) -> None:
    if tensor.dtype != torch.float32 or not tensor.is_cpu:
        raise TypeError(
            f"percl.torch.MLP needs {name} as float32 on PyTorch's cpu, not {tensor.dtype} on "
            f"{tensor.device}; convert with .float().cpu(). The option `device` chooses where the "
            "network runs"
        )


def _updates_on_device(stepper: Stepper) -> bool:
    return "optimizer" in stepper.options


@contextmanager
def _holding(stepper: Stepper, weights: Sequence[Tensor]) -> Iterator[None]:
    """Gives one thread the device, with these weights on it. A pass that fails midway leaves no
    part of a gradient behind for the next one."""
    with stepper.held():
        if _updates_on_device(stepper):
            yield
            return
        stepper.set_parameters([_array(weight) for weight in weights])
        try:
            yield
        except BaseException:
            stepper.clear_gradient()
            raise


def _is_wanted(node: Any) -> bool:
    """Whether the backward pass that is now running needs the gradient that would go to this node.

    `ctx.needs_input_grad` cannot tell, since it is fixed in the forward pass: it is true for the
    weights even in `torch.autograd.grad(y, x)`. PyTorch's own `register_multi_grad_hook` asks the
    engine in this way.
    """
    try:
        return node is not None and bool(torch._C._will_engine_execute_node(node))
    except RuntimeError:  # the node is a leaf whose gradient torch.autograd.grad will return
        return True


def _weight_gradients(stepper: Stepper, count: int, wanted: bool) -> list[Tensor | None]:
    if wanted and not _updates_on_device(stepper):
        return [torch.from_numpy(array) for array in stepper.take_gradient()]
    return [None] * count


def _gradients(
    stepper: Stepper, to_x: bool, to_weights: bool, dy: Tensor, x: Tensor, *weights: Tensor
) -> tuple[Tensor | None, ...]:
    with _holding(stepper, weights):
        dx = stepper.backward(_array(x), _array(dy), to_x, to_weights)
        dw = _weight_gradients(stepper, len(weights), to_weights)
    return None if dx is None else torch.from_numpy(dx), *dw


class _Forward(torch.autograd.Function):
    """Takes x and the weights to y. The library keeps nothing between calls, and so any number of
    forward passes may wait for their backward ones."""

    @staticmethod
    def forward(ctx: Any, stepper: Stepper, x: Tensor, *weights: Tensor) -> Tensor:
        ctx.stepper = stepper
        ctx.save_for_backward(x, *weights)
        with _holding(stepper, weights):
            return torch.from_numpy(stepper.forward(_array(x)))

    @staticmethod
    def backward(ctx: Any, dy: Tensor) -> tuple[Tensor | None, ...]:
        to_x, *to_weights = (_is_wanted(node) for node, _ in ctx.next_functions)
        gradients = _Backward.apply if torch.is_grad_enabled() else _gradients
        return None, *gradients(ctx.stepper, to_x, any(to_weights), dy, *ctx.saved_tensors)


class _Backward(torch.autograd.Function):
    """Takes dy, x and the weights to the gradients dx and dw, under `create_graph`."""

    @staticmethod
    def forward(
        ctx: Any,
        stepper: Stepper,
        to_x: bool,
        to_weights: bool,
        dy: Tensor,
        x: Tensor,
        *weights: Tensor,
    ) -> tuple[Tensor | None, ...]:
        ctx.stepper = stepper
        ctx.save_for_backward(dy, x, *weights)
        ctx.set_materialize_grads(False)
        return _gradients(stepper, to_x, to_weights, dy, x, *weights)

    @staticmethod
    def backward(ctx: Any, *given: Tensor | None) -> tuple[Tensor | None, ...]:
        to_weights = any(_is_wanted(node) for node, _ in ctx.next_functions[2:])
        found = _SecondBackward.apply(ctx.stepper, to_weights, *ctx.saved_tensors, *given)
        return None, None, None, *found


class _SecondBackward(torch.autograd.Function):
    """Takes dy, x, the weights and a loss's derivatives by dx and dw to those by the former."""

    @staticmethod
    def forward(
        ctx: Any, stepper: Stepper, to_weights: bool, dy: Tensor, x: Tensor, *rest: Any
    ) -> tuple[Tensor | None, ...]:
        count = len(rest) // 2
        weights, (by_dx, *by_dw) = rest[:count], rest[count:]
        flat = None
        if any(part is not None for part in by_dw):
            flat = np.zeros(stepper.slots[-1].stop, np.float32)
            for slot, part in zip(stepper.slots, by_dw, strict=True):
                flat[slot.start : slot.stop] = 0 if part is None else _array(part).ravel()
        by_dx = None if by_dx is None else _array(by_dx)
        with _holding(stepper, weights):
            by_x, by_dy = stepper.second_backward(_array(x), _array(dy), by_dx, flat, to_weights)
            by_weights = _weight_gradients(stepper, count, to_weights)
        return torch.from_numpy(by_dy), torch.from_numpy(by_x), *by_weights

    @staticmethod
    def backward(ctx: Any, *given: Tensor) -> None:
        raise NotImplementedError(
            "percl.torch.MLP has derivatives up to the second order, and this needs the third. A "
            "loss may hold first derivatives, but no second ones; give the network further outputs "
            "that stand for its first derivatives, and differentiate those"
        )


def _flags(options: dict[str, Any]) -> dict[str, Any]:
    """The options as the library names and spells them."""
    flags = {}
    for keyword, value in options.items():
        name = keyword.replace("_", "-")
        if option_groups().get(name, "data") == "data":
            raise TypeError(f"percl.torch.MLP has no option {keyword!r}")
        if value is None or (name == "dropout" and not value):
            continue
        if name == "dropout":
            raise ValueError(
                "percl.torch.MLP has no dropout, since eval() could not turn it off; put a "
                "torch.nn.Dropout between two modules"
            )
        flags[name] = ",".join(map(str, value)) or "none" if np.ndim(value) == 1 else value
    return flags


class MLP(torch.nn.Module):
    """A network that takes [..., inputs] to [..., outputs] on an OpenCL device.

    The options are the command's flags, with underscores: activation="sine", embedding="grid",
    grid_levels=8, device="gpu". Without `seed`, the first weights follow `torch.manual_seed`.
    The parameters are named as in a model file. Autograd works up to the second order.

    With optimizer="adam" or "sgd" the weights stay on the device, and the module has no parameters.
    Call `update` after each backward pass, in place of a PyTorch optimiser's step.
    """

    def __init__(
        self, inputs: int, outputs: int, hidden: int | Sequence[int] = (64, 64), **options: Any
    ) -> None:
        super().__init__()
        flags = _flags(options | {"hidden": hidden})
        if "seed" not in flags:
            flags["seed"] = int(torch.randint(2**31, (), device="cpu"))
        self._adopt(Stepper((operator.index(inputs), operator.index(outputs)), flags))

    @classmethod
    def load(cls, source: Any, **options: Any) -> "MLP":
        """Copies a model whose columns are all numbers, from a file's path or a fitted estimator.

        The module scales as the model does. A classifier's outputs come before its softmax or
        sigmoid. A blend, which is the default model, is refused; train with `n_estimators` or
        `--ensemble` instead. The options are those of the device and of the update.
        """
        is_estimator = hasattr(source, "_current_model")
        model = source._current_model() if is_estimator else Model.from_file(source)
        module = cls.__new__(cls)
        torch.nn.Module.__init__(module)
        module._adopt(Stepper(model, _flags(options)))
        return module

    def _adopt(self, stepper: Stepper) -> None:
        self._stepper = stepper
        self.in_features, self.out_features = stepper.inputs, stepper.outputs
        # It stands in autograd's graph for weights that stay on the device. So autograd knows when
        # their gradient is wanted, and when they have changed under a graph.
        self._anchor = torch.empty(0, device="cpu", requires_grad=True)
        if _updates_on_device(stepper):
            return
        for name in stepper.options.keys() - {"batch", "seed", "preset"}:
            if option_groups()[name] == "training":
                raise ValueError(
                    f"{name.replace('-', '_')} is for the update on the device; add "
                    'optimizer="adam" or "sgd", or leave it to torch.optim'
                )
        for name, value in self._read_device().items():
            *path, last = name.split(".")
            owner: torch.nn.Module = self
            for part, child in zip(path, [*path[1:], last], strict=True):
                if not hasattr(owner, part):
                    owner.add_module(part, torch.nn.ModuleList() if child == "0" else _Tensors())
                owner = getattr(owner, part)
            owner.register_parameter(last, torch.nn.Parameter(value))

    def _read_device(self) -> dict[str, Tensor]:
        with self._stepper.held():
            pairs = zip(self._stepper.slots, self._stepper.parameters(), strict=True)
        return {slot.name: torch.from_numpy(array.copy()) for slot, array in pairs}

    def _weights(self) -> list[Tensor]:
        """They are looked up in each call, since PyTorch's tools may replace any of them."""
        if _updates_on_device(self._stepper):
            return [self._anchor]
        weights = []
        for name, shape, _, _ in self._stepper.slots:
            weights.append(weight := operator.attrgetter(name)(self))
            _check(weight, name)
            if weight.shape != shape:
                raise ValueError(f"{name} needs the shape {shape}, not {tuple(weight.shape)}")
        return weights

    @_not_compiled
    def forward(self, x: Tensor) -> Tensor:
        if not isinstance(x, Tensor):
            raise TypeError(f"percl.torch.MLP takes a tensor, not a {type(x).__name__}")
        if x.dtype in (torch.float16, torch.bfloat16):  # as autocast leaves them; nothing is lost
            x = x.float()
        _check(x, "its input")
        if x.shape[-1:] != (self.in_features,):
            raise ValueError(
                f"the input needs the shape [..., {self.in_features}], not {list(x.shape)}"
            )
        rows = x if x.ndim == 2 else x.reshape(-1, self.in_features)
        y: Tensor = _Forward.apply(self._stepper, rows, *self._weights())
        return y if x.ndim == 2 else y.view(*x.shape[:-1], self.out_features)

    def update(self, rate_factor: float = 1.0) -> None:
        """Applies the gradient so far on the device, at `lr` times `rate_factor`, and clears it."""
        if not _updates_on_device(self._stepper):
            raise RuntimeError(
                'update() needs a module made with optimizer="adam" or "sgd"; this one\'s '
                "parameters are for torch.optim"
            )
        with self._stepper.held():
            self._stepper.update(float(rate_factor))
        self._anchor.detach().zero_()

    def save(self, path: Path) -> None:
        """Writes a model file, which the command, `percl.load` and the C library read."""
        with torch.no_grad(), _holding(self._stepper, self._weights()):
            call("model_save", self._stepper.model(), os.fsencode(path))

    def extra_repr(self) -> str:
        options = (f"{name.replace('-', '_')}={v!r}" for name, v in self._stepper.options.items())
        return ", ".join([str(self.in_features), str(self.out_features), *options])

    # The methods below extend PyTorch's own to weights that stay on the device.

    def zero_grad(self, *arguments: Any, **keywords: Any) -> None:
        super().zero_grad(*arguments, **keywords)
        with self._stepper.held():
            self._stepper.clear_gradient()

    def requires_grad_(self, requires_grad: bool = True) -> "MLP":
        self._anchor.requires_grad_(requires_grad)
        super().requires_grad_(requires_grad)
        return self

    def _save_to_state_dict(self, destination: Any, prefix: str, keep_vars: bool) -> None:
        super()._save_to_state_dict(destination, prefix, keep_vars)
        if _updates_on_device(self._stepper):
            destination.update({prefix + name: v for name, v in self._read_device().items()})

    def _load_from_state_dict(
        self,
        state_dict: dict[str, Any],
        prefix: str,
        local_metadata: Any,
        strict: bool,
        missing_keys: list[str],
        unexpected_keys: list[str],
        error_msgs: list[str],
    ) -> None:
        if _updates_on_device(self._stepper):
            state_dict, weights = dict(state_dict), self._read_device()
            for name, weight in weights.items():
                if (given := state_dict.pop(key := prefix + name, None)) is None:
                    missing_keys.append(key)
                elif given.shape != weight.shape:
                    error_msgs.append(f"size mismatch for {key}: {given.shape} for {weight.shape}")
                else:
                    weight.copy_(given.detach())
            with self._stepper.held():
                self._stepper.set_parameters([_array(weight) for weight in weights.values()])
            self._anchor.detach().zero_()
        super()._load_from_state_dict(
            state_dict, prefix, local_metadata, strict, missing_keys, unexpected_keys, error_msgs
        )


class _Tensors(torch.nn.Module):
    """Only holds parameters, so that their names are those of a model file."""

    def extra_repr(self) -> str:
        return ", ".join(
            f"{name}: {list(p.shape)}" for name, p in self.named_parameters(recurse=False)
        )
