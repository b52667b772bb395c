"""Writes the models whose profiles the tests read."""

import sys
from pathlib import Path

import torch
from torch import Tensor, nn


class Mlp(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.up = nn.Linear(width, 4 * width)
        self.act = nn.GELU()
        self.down = nn.Linear(4 * width, width)

    def forward(self, x: Tensor) -> Tensor:
        return self.down(self.act(self.up(x)))


class Block(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.mlp = Mlp(width)

    def forward(self, x: Tensor) -> Tensor:
        return x + self.mlp(self.norm(x))


class Body(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(*(Block(width) for _ in range(6)))

    def forward(self, x: Tensor) -> Tensor:
        return self.layers(x)


class Wrapper(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.model = Body(width)

    def forward(self, x: Tensor) -> Tensor:
        return self.model(x)


def main(folder: Path) -> None:
    """With one row, as in a decoding step, `blocks` uses each weight once."""
    torch.manual_seed(0)
    for name, width in {"blocks": 256, "tiny": 8}.items():
        program = torch.export.export(Wrapper(width).eval(), (torch.randn(1, width),))
        torch.export.save(program, folder / f"{name}.pt2")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
