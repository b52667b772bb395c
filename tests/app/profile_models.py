"""Writes the models whose profiles the tests read."""

import sys
from collections.abc import Callable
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


class OneOp(nn.Module):
    def __init__(self, compute: Callable[[Tensor], Tensor]) -> None:
        super().__init__()
        self.compute = compute

    def forward(self, x: Tensor) -> Tensor:
        return self.compute(x)


# All the time of each has one cause, however fast or busy the machine is.
CAUSES: dict[str, tuple[Callable[[Tensor], Tensor], tuple[int, ...]]] = {
    "fallback": (torch.special.airy_ai, (64, 64)),
    "layout": (lambda x: x.t().contiguous(), (512, 512)),
    "copy": (lambda x: torch.cat([x, x]), (512, 512)),
    "tasks": (lambda x: x.cumsum(0), (500_000,)),
    "product": (lambda x: x @ x, (768, 768)),
}


def main(folder: Path) -> None:
    """With one row, as in a decoding step, `blocks` uses each weight once."""
    torch.manual_seed(0)
    for name, width in {"blocks": 256, "tiny": 8}.items():
        program = torch.export.export(Wrapper(width).eval(), (torch.randn(1, width),))
        torch.export.save(program, folder / f"{name}.pt2")
    for name, (compute, shape) in CAUSES.items():
        program = torch.export.export(nn.Sequential(OneOp(compute)), (torch.randn(shape),))
        torch.export.save(program, folder / f"{name}.pt2")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
