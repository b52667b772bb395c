"""Writes models with planted answers for `accuracy`: an overflow, outliers, and changed layers."""

import copy
import sys
from pathlib import Path

import numpy as np
import torch
import torch.ao.quantization.fx._decomposed
import torch.nn.functional as F
from torch import Tensor, nn

WIDTH = 32
OUTLIERS = [7, 19]


class Block(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.up = nn.Linear(WIDTH, 64)
        self.down = nn.Linear(64, WIDTH)
        self.norm = nn.LayerNorm(WIDTH)

    def forward(self, x: Tensor) -> Tensor:
        return self.norm(self.down(F.relu(self.up(x))))


class Stack(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.blocks = nn.Sequential(*(Block() for _ in range(4)))
        self.head = nn.Linear(WIDTH, 10)

    def forward(self, x: Tensor) -> Tensor:
        scores: Tensor = self.head(self.blocks(x))
        return scores


class Wrapper(nn.Module):
    def __init__(self, inner: nn.Module) -> None:
        super().__init__()
        self.module = inner

    def forward(self, features: Tensor) -> Tensor:
        scores: Tensor = self.module(features)
        return scores


class SquareNorm(nn.Module):
    """In float16 its squares overflow, and it then gives zeros and no infinity."""

    def forward(self, x: Tensor) -> Tensor:
        return x * torch.rsqrt((x * x).mean(-1, keepdim=True))


class Masked(nn.Module):
    """It returns scores that are infinite on purpose, and its labels."""

    def __init__(self) -> None:
        super().__init__()
        self.query = nn.Linear(WIDTH, WIDTH)

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        later = torch.ones(x.shape[0], x.shape[0], dtype=torch.bool).triu(1)
        scores = (self.query(x) @ x.T).masked_fill(later, -torch.inf)
        return scores.softmax(-1) @ x, scores, x.argmax(-1)


class Coarse(nn.Module):
    """Rounds to steps of a quarter, as a quantized file does between its layers."""

    def forward(self, x: Tensor) -> Tensor:
        grid = (0.25, 0, -128, 127, torch.int8)
        codes = torch.ops.quantized_decomposed.quantize_per_tensor(x, *grid)
        rounded: Tensor = torch.ops.quantized_decomposed.dequantize_per_tensor(codes, *grid)
        return rounded


def export(path: Path, model: nn.Module, example: Tensor) -> None:
    torch.export.save(torch.export.export(model.eval(), (example,)), path)


def write_stacks(folder: Path, x: Tensor) -> None:
    plain = Stack()
    export(folder / "plain.pt2", plain, x)
    torch.jit.trace(plain, x).save(folder / "traced.pt")

    def scaled(factors: dict[str, float]) -> Stack:
        model = copy.deepcopy(plain)
        for name, parameter in model.named_parameters():
            parameter *= factors.get(name.rpartition(".")[0], 1)
        return model

    export(folder / "overflow.pt2", scaled({"blocks.2.up": 2e5}), x)
    export(folder / "overflow_float16.pt2", scaled({"blocks.2.up": 2e5}).half(), x.half())
    export(folder / "changed.pt2", Wrapper(scaled({"blocks.1.down": 2, "head": 1.25})), x)

    outliers = copy.deepcopy(plain)
    outliers.get_parameter("blocks.1.norm.weight")[OUTLIERS] *= 200
    outliers.get_parameter("blocks.2.up.weight")[:, OUTLIERS] /= 200
    export(folder / "outliers.pt2", outliers, x)


def main(folder: Path) -> None:
    torch.manual_seed(0)
    x = torch.randn(16, WIDTH)
    write_stacks(folder, x)
    export(
        folder / "squares.pt2", nn.Sequential(nn.Linear(WIDTH, WIDTH), SquareNorm()).half(), 1000 * x.half()
    )
    export(folder / "masked.pt2", Masked(), x)
    export(folder / "coarse.pt2", nn.Sequential(nn.Linear(WIDTH, 64), Coarse(), nn.Linear(64, 10)), x)
    export(folder / "narrow.pt2", nn.Linear(8, 10), x[:, :8].clone())
    export(folder / "unrelated.pt2", nn.Sequential(nn.Softplus(), nn.AdaptiveMaxPool1d(4)), x)

    samples = torch.randn(5, 16, WIDTH).numpy()
    np.savez(folder / "samples.npz", x=samples)
    np.savez_compressed(folder / "compressed.npz", x=samples.astype(">f8"))
    np.savez(folder / "fortran.npz", x=np.asfortranarray(samples))
    samples[3] *= 1e5
    np.savez(folder / "one_loud.npz", x=samples)


if __name__ == "__main__":
    with torch.no_grad():
        main(Path(sys.argv[1]))
