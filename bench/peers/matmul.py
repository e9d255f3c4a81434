"""Times PyTorch's product of two square matrices, which is cuBLAS's on CUDA.

The figures stand beside those of `percl bench --tiles`.
"""

import torch

from .with_torch import clock, device


def gflops(side: int, precision: str) -> float:
    torch.set_float32_matmul_precision(precision)
    a, b = torch.randn(2, side, side, device=device())
    seconds = []
    for _ in range(6):
        start = clock()
        for _ in range(10):
            a @ b
        seconds.append((clock() - start) / 10)
    return 2e-9 * side**3 / sorted(seconds[1:])[2]


if __name__ == "__main__":
    cuda = device() == "cuda"
    side = 4096 if cuda else 1024
    print(f"{side} x {side} x {side} on {device()}, float32: {gflops(side, 'highest'):.0f} GFLOP/s")
    if cuda:
        print(f"{side} x {side} x {side} on cuda, TF32: {gflops(side, 'high'):.0f} GFLOP/s")
