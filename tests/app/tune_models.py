"""Writes the models on which the search for faster rules is tested, and their samples."""

import sys
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

WIDTH = 256


class Block(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.up = nn.Linear(WIDTH, 2 * WIDTH)
        self.down = nn.Linear(2 * WIDTH, WIDTH)

    def forward(self, x: Tensor) -> Tensor:
        return x + self.down(self.up(x).relu())


class Outliers(nn.Module):
    """One channel into `blocks.2.down` is huge and has no weight, so int8 rounds all the others away."""

    def __init__(self) -> None:
        super().__init__()
        blocks = [Block() for _ in range(4)]
        with torch.no_grad():
            blocks[2].up.bias[0] = 3000
            blocks[2].down.weight[:, 0] = 0
        self.blocks = nn.Sequential(*blocks)

    def forward(self, x: Tensor) -> Tensor:
        return self.blocks(x)


class Noisy(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.linear = nn.Linear(8, 8)

    def forward(self, x: Tensor) -> Tensor:
        return self.linear(x) + torch.rand_like(x)


def save(path: Path, model: nn.Module, *shape: int) -> None:
    torch.export.save(torch.export.export(model.eval(), (torch.randn(shape),)), path)


def main(folder: Path) -> None:
    torch.manual_seed(0)
    save(folder / "outliers.pt2", Outliers(), 64, WIDTH)
    save(folder / "noisy.pt2", Noisy(), 2, 8)
    layers = [nn.Conv2d(16, 64, 1), nn.ReLU(), nn.Conv2d(64, 64, 1), nn.ReLU(), nn.Conv2d(64, 8, 1)]
    save(folder / "images.pt2", nn.Sequential(*layers), 1, 16, 16, 16)
    # The later samples reach further, so it shows whether they have calibrated.
    scales = torch.linspace(1, 1.5, 12).reshape(12, 1, 1, 1, 1)
    np.savez(folder / "images.npz", arr_0=(torch.randn(12, 1, 16, 16, 16) * scales).numpy())


main(Path(sys.argv[1]))
