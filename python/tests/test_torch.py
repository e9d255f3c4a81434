"""percl.torch.MLP behaves as a PyTorch module does."""

import copy
import gc
import io
import os
import pickle
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import percl
import pytest

torch = pytest.importorskip("torch")
from percl.torch import MLP  # noqa: E402

grad = torch.autograd.grad
SGD = {"optimizer": "sgd", "lr": 0.1}
BOTH = pytest.mark.parametrize("update", [{}, SGD], ids=["torch.optim", "on the device"])


@pytest.fixture(autouse=True)
def seed():
    torch.manual_seed(0)


def close(found, expected):
    torch.testing.assert_close(found, expected, rtol=1e-4, atol=1e-5)


class Twin(torch.nn.Module):
    """The same network in PyTorch."""

    def __init__(self, network):
        super().__init__()
        self.layers = torch.nn.ModuleList([torch.nn.Linear(3, 8), torch.nn.Linear(8, 2)])
        self.load_state_dict(network.state_dict())

    def forward(self, x):
        return self.layers[1](self.layers[0](x).tanh())


def pair(**options):
    network = MLP(3, 2, 8, **options)
    return network, Twin(network)


def step(network):
    """One step of SGD, wherever the network's weights are."""
    if list(network.parameters()):
        torch.optim.SGD(network.parameters(), SGD["lr"]).step()
        network.zero_grad()
    else:
        network.update()


def normals(network, x):
    return grad(network(x).sum(), x, create_graph=True)[0]


def twice_in_one_graph(network, x):
    network(torch.cat([network(x), x[:, :1]], 1)).square().mean().backward()


def two_forward_calls_first(network, x):
    first, second = network(x), network(x[:5] + 1)
    second.sum().backward()
    first.square().mean().backward()


def eikonal(network, x):
    (network(x).abs().mean() + (normals(network, x).norm(dim=1) - 1).square().mean()).backward()


def normals_and_hessians_between(network, x):
    """They must neither add to the weights' gradient nor clear it."""
    network(x).mean().backward()
    hessian = grad(normals(network, x)[:, 0].sum(), x)[0]
    network(x).sum().backward(inputs=[x])
    (network(x) * hessian[:, :2]).mean().backward()


def odd_shapes(network, x):
    rows = x.reshape(2, 10, 3).transpose(0, 1)
    assert network(rows).shape == (10, 2, 2) and network(x[0]).shape == (2,)
    assert network(x[:0]).shape == (0, 2)
    parts = rows, x[::2], x[:0], x[0], x[:1].expand(4, 3), x.T.contiguous().T
    sum(network(part).mul_(0.5).sin().sum() for part in parts).mul(0.1).backward()


@BOTH
@pytest.mark.parametrize(
    "work",
    [
        twice_in_one_graph,
        two_forward_calls_first,
        eikonal,
        normals_and_hessians_between,
        odd_shapes,
    ],
)
def test_steps_are_pytorchs(work, update):
    networks = pair(batch=7, **update)
    for _ in range(3):
        rows = torch.randn(20, 3)
        inputs = [rows.clone().requires_grad_() for _ in networks]
        for network, x in zip(networks, inputs, strict=True):
            work(network, x)
            step(network)
        close(inputs[0].grad, inputs[1].grad)
        close(networks[0].state_dict(), networks[1].state_dict())


def test_many_rows_and_none():
    network, twin = pair()
    x = torch.randn(10_000, 3)
    for rows in (x, x[:0]):
        found, expected = (grad(n(rows).sum() / len(x), [*n.parameters()]) for n in (network, twin))
        close(found, expected)


def test_a_frozen_parameter_gets_no_gradient():
    (network, twin), x = pair(), torch.randn(5, 3)
    for each in (network, twin):
        each.layers[0].weight.requires_grad_(False)
        each(x).sum().backward()
    assert network.layers[0].weight.grad is None
    close(network.layers[1].weight.grad, twin.layers[1].weight.grad)


@BOTH
def test_no_grad_and_a_frozen_module(update):
    (network, twin), x = pair(**update), torch.randn(5, 3)
    with torch.no_grad():
        assert not network(x).requires_grad
    with torch.inference_mode():
        close(network(x), twin(x))
    assert not network.requires_grad_(False)(x).requires_grad
    close(normals(network, x.requires_grad_()), normals(twin, x))


def test_every_way_of_changing_a_weight_reaches_the_device():
    (network, twin), x = pair(), torch.randn(5, 3)
    memory = [each.layers[1].bias.detach().numpy() for each in (network, twin)]
    for change in (
        lambda each, _: each.layers[0].weight.data.mul_(2),
        lambda _, array: array.fill(3),
        lambda each, _: setattr(each.layers[1].weight, "data", torch.ones(8, 2).T),
        lambda each, _: setattr(each.layers[0], "bias", torch.nn.Parameter(torch.ones(8))),
        lambda each, _: torch.nn.utils.vector_to_parameters(torch.ones(50) / 9, each.parameters()),
        lambda each, _: each.double().float().layers[1].bias.data.neg_(),
    ):
        before = network(x)
        for each, array in zip((network, twin), memory, strict=True):
            change(each, array)
        assert not torch.allclose(network(x), before)
        close(network(x), twin(x))


@BOTH
def test_a_step_under_a_waiting_graph_is_refused(update):
    network, x = MLP(3, 2, 8, **update), torch.randn(5, 3)
    waiting = network(x).sum()
    network(x).sum().backward()
    step(network)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        waiting.backward()


def through_torch_save(network):
    torch.save(network, file := io.BytesIO())
    return torch.load(io.BytesIO(file.getvalue()), weights_only=False)


@pytest.mark.parametrize("update", [{}, {"optimizer": "adam", "lr": 0.1}])
@pytest.mark.parametrize(
    "duplicate", [copy.deepcopy, lambda n: pickle.loads(pickle.dumps(n)), through_torch_save]
)
def test_a_copy_trains_on_alike_and_apart(duplicate, update):
    def train(network):
        network(x).square().mean().backward()
        step(network)
        return network.state_dict()

    network, x = MLP(2, 1, (8,), embedding="grid", grid_levels=2, **update), torch.rand(9, 2)
    train(network)
    other, before = duplicate(network), network(x)
    expected = train(network)
    assert torch.equal(other(x), before) and not torch.equal(network(x), before)
    del network
    gc.collect()
    torch.testing.assert_close(train(other), expected, rtol=0, atol=0)


def test_a_state_dict_moves_between_the_two_kinds():
    shape = {"hidden": (4, 4), "layer_norm": True, "linear_path": True, "embedding": "periodic"}
    kinds = [torch.nn.Sequential(MLP(3, 2, **shape, **update)) for update in ({}, SGD, {})]
    x = torch.randn(5, 3)
    assert not torch.allclose(kinds[0](x), kinds[1](x))
    kinds[1].load_state_dict(kinds[0].state_dict())
    kinds[2].load_state_dict(kinds[1].state_dict())
    assert torch.equal(kinds[0](x), kinds[1](x)) and torch.equal(kinds[0](x), kinds[2](x))
    state = kinds[0].state_dict() | {"0.other": x, "0.norms.0.bias": x}
    del state["0.layers.0.bias"]
    for kind in kinds[1:]:
        with pytest.raises(RuntimeError, match=r"(?s)Missing.*layers.0.bias.*other.*size mismatch"):
            kind.load_state_dict(state)


def test_zero_grad_clears_the_gradient_on_the_device():
    networks, x = pair(**SGD), torch.randn(5, 3)
    for network in networks:
        network(x).sum().backward()
        network.zero_grad()
        network(x).mean().backward()
        step(network)
    close(networks[0].state_dict(), networks[1].state_dict())


def test_the_first_weights_follow_pytorchs_seed_or_their_own():
    def first(theirs, **options):
        torch.manual_seed(theirs)
        return MLP(3, 2, **options).layers[0].weight

    assert torch.equal(first(1), first(1)) and not torch.equal(first(1), first(2))
    assert torch.equal(first(1, seed=5), first(2, seed=5))


@BOTH
def test_the_saved_file_has_the_modules_tensors_and_outputs(update, tmp_path):
    network, x = MLP(2, 3, embedding="grid", grid_levels=2, **update), torch.rand(9, 2)
    network(x).sum().backward()
    step(network)
    network.save(tmp_path / "model")
    close(torch.tensor(percl.Predictor(tmp_path / "model").predict(x.numpy())).float(), network(x))
    safetensors = pytest.importorskip("safetensors.torch")
    close(safetensors.load_file(tmp_path / "model"), dict(network.state_dict()))


@BOTH
@pytest.mark.parametrize("members", [1, 2])
def test_a_trained_model_keeps_its_units(members, update, command, tmp_path):
    x = 50 + 10 * torch.randn(200, 2)
    rows = torch.cat([x, 1000 + x[:, :1] * x[:, 1:]], 1)
    np.savetxt(tmp_path / "rows.csv", rows, delimiter=",", header="a,b,y", comments="")
    flags = "--hidden=8", "--epochs=5", f"--ensemble={members}"
    command("train", tmp_path / "rows.csv", *flags, "-o", tmp_path / "old")
    network = MLP.load(tmp_path / "old", **update)
    assert ("members.1.layers.0.weight" in network.state_dict()) == (members == 2)
    close(
        network(x)[:, 0].double(),
        torch.tensor(percl.Predictor(tmp_path / "old").predict(x.numpy())),
    )
    network(x).mean().mul(1e-4).backward()
    step(network)
    copy.deepcopy(network).save(tmp_path / "new")
    old, new = (percl.Predictor(tmp_path / name) for name in ("old", "new"))
    assert (
        new.columns == ["a", "b"] and (new.predict(x.numpy()) < old.predict(x.numpy())).mean() > 0.9
    )
    close(network(x)[:, 0].double(), torch.tensor(new.predict(x.numpy())))


@pytest.mark.filterwarnings("ignore:Training reached max_iter")
def test_an_estimator_becomes_a_module(moons):
    pytest.importorskip("sklearn")
    model = percl.MLPClassifier((8,), max_iter=5).fit(*moons)
    chances = MLP.load(model)(torch.tensor(moons[0]).float()).sigmoid()
    close(chances.double(), torch.tensor(model.predict_proba(moons[0])[:, 1:]))


@BOTH
def test_the_third_order_is_refused(update):
    network, x = MLP(3, 2, 8, **update), torch.randn(5, 3, requires_grad=True)
    second = grad(normals(network, x).sum(), x, create_graph=True)[0]
    with pytest.raises(NotImplementedError, match="up to the second order"):
        second.square().sum().backward()


def test_a_failed_pass_leaves_no_gradient_behind():
    (network, twin), x = pair(batch=2), torch.randn(5, 3)
    with pytest.raises(ValueError, match="NaN or infinite"):
        network(x).backward(torch.tensor([[1.0, 1]] * 4 + [[1, np.nan]]))
    close(*(grad(each(x).sum(), [*each.parameters()]) for each in (network, twin)))
    network.layers[0].bias.data[0] = np.inf
    for _ in range(2):
        with pytest.raises(ValueError, match="NaN or infinite"):
            network(x)


def test_other_types_and_devices():
    network, x = MLP(3, 2, 8), torch.randn(5, 3)
    assert torch.equal(network(x.bfloat16()), network(x.bfloat16().float()))
    for other in (x.double(), x.long(), x.to("meta")):
        with pytest.raises(TypeError, match="its input as float32 on PyTorch's cpu"):
            network(other)
    with pytest.raises(TypeError, match="takes a tensor"):
        network(x.numpy())
    for other in (x[:, :2], x[0, 0]):
        with pytest.raises(ValueError, match=r"needs the shape \[..., 3\]"):
            network(other)
    with pytest.raises(RuntimeError, match=r"for torch\.optim"):
        network.update()
    with pytest.raises(TypeError, match=r"layers\.0\.weight as float32"):
        network.double()(x)


@pytest.mark.parametrize(
    ("options", "kind", "message"),
    [
        ({"grid_level": 3}, TypeError, "no option 'grid_level'"),
        ({"target": "y"}, TypeError, "no option 'target'"),
        ({"dropout": 0.1}, ValueError, "no dropout"),
        ({"epochs": 3}, ValueError, '"epochs" does not apply'),
        ({"lr": 0.1}, ValueError, "lr is for the update on the device"),
        ({"embedding": "grid", "grid_levels": 0}, ValueError, "grid_levels"),
        ({"device": 99}, percl.PerclError, "99"),
    ],
)
def test_a_wrong_option_is_named(options, kind, message):
    with pytest.raises(kind, match=message):
        MLP(3, 2, **options)


@pytest.mark.skipif(not hasattr(torch, "compiler"), reason="needs torch.compile")
@pytest.mark.filterwarnings("error:Dynamo does not know how to trace")
def test_torch_compile_goes_around_the_module():
    (network, twin), x = pair(), torch.randn(5, 3, requires_grad=True)
    compiled = torch.compile(lambda x: network(x.sin()).square().sum(), backend="eager")
    close(grad(compiled(x), x), grad(twin(x.sin()).square().sum(), x))


def test_threads_share_a_module():
    network, twin = pair(batch=7)
    batches = list(torch.randn(16, 30, 3))
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda x: grad(network(x).sum(), [*network.parameters()]), batches))
    close(found, [grad(twin(x).sum(), [*twin.parameters()]) for x in batches])


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_is_refused():
    network, x = MLP(3, 2, 8), torch.randn(5, 3)
    if not (child := os.fork()):
        try:
            network(x)
        except percl.PerclError:
            os._exit(0)
        finally:
            os._exit(1)
    assert os.waitpid(child, 0)[1] == 0


def test_the_manuals_examples_run(tmp_path, monkeypatch):
    page = (Path(__file__).resolve().parents[2] / "docs/fields.md").read_text(encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    exec("".join(re.findall(r"(?s)```python\n(.*?)```", page)), names := {})
    assert (names["network"](names["points"]) - names["colours"]).abs().mean() < 0.05
