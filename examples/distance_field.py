"""Learns the signed distance to a torus from nothing but points on its surface.

A distance is 0 on the surface, and its gradient has the length 1 everywhere. The second condition
is the eikonal loss, whose own gradient needs the network's second derivatives.

    python distance_field.py [RESULT.ppm]
"""

import sys
from pathlib import Path

import torch
from percl.torch import MLP

STEPS, ROWS = 600, 256
RING, TUBE = 0.55, 0.25  # the torus's two radii

torch.manual_seed(0)
torch.set_num_threads(1)  # PyTorch's idle threads would spin on the cores that percl needs

u, v = 2 * torch.pi * torch.rand(2, 5000)
reach = RING + TUBE * v.cos()
surface = torch.stack([reach * u.cos(), reach * u.sin(), TUBE * v.sin()], dim=1)

network = MLP(3, 1, hidden=(32, 32, 32), activation="gelu")
torch.nn.init.zeros_(network.get_parameter("layers.3.weight"))


def distance(points: torch.Tensor) -> torch.Tensor:
    """The network corrects the distance to a sphere, which settles that the inside is negative."""
    return points.norm(dim=-1) - 0.5 + network(points)[..., 0]


optimizer = torch.optim.Adam(network.parameters(), betas=(0.9, 0.99))
schedule = torch.optim.lr_scheduler.OneCycleLR(
    optimizer, 0.02, total_steps=STEPS, pct_start=0.1, cycle_momentum=False
)
for _ in range(STEPS):
    anywhere = (2 * torch.rand(ROWS, 3) - 1).requires_grad_()
    (normals,) = torch.autograd.grad(distance(anywhere).sum(), anywhere, create_graph=True)
    eikonal = (normals.norm(dim=1) - 1).square().mean()
    loss = distance(surface[torch.randint(len(surface), (ROWS,))]).abs().mean() + eikonal / 2
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    schedule.step()

network.requires_grad_(False)
points = 2 * torch.rand(20_000, 3) - 1
truth = torch.hypot(points[:, :2].norm(dim=1) - RING, points[:, 2]) - TUBE
error = float((distance(points) - truth).abs().mean())
print(f"mean error in the cube from -1 to 1: {error:.4f}")

if sys.argv[1:]:  # two cuts through the field, in bands of 0.05: orange inside, blue outside
    side = torch.linspace(-1, 1, 256)
    across = torch.stack([*torch.meshgrid(side, side, indexing="xy"), torch.zeros(256, 256)], -1)
    cuts = distance(torch.cat([across, across[..., [0, 2, 1]]], dim=1))[..., None]
    colours = torch.where(cuts < 0, torch.tensor([230, 159, 0]), torch.tensor([86, 180, 233]))
    pixels = colours * (1 - 0.2 * ((cuts / 0.05).floor() % 2))
    Path(sys.argv[1]).write_bytes(b"P6 512 256 255\n" + pixels.byte().numpy().tobytes())

sys.exit(0 if error < 0.01 else 1)
