"""Writes models whose answers hang on exact zeros, whole numbers, ties and constant rows."""

import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn, randint, randn

Results = dict[str, Tensor]


class Steps(nn.Module):
    """Sums of whole numbers, and ops that jump at them."""

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("signs", randn(32, 32, 3, 3).sign())
        self.register_buffer("ternary", randint(-1, 2, (32, 32, 3, 3)).float())
        self.norm = nn.BatchNorm2d(32)

    def forward(self, x: Tensor) -> Results:
        def sums(shift: int) -> Tensor:
            return F.conv2d(x.sign().roll(shift, 1), self.signs, padding=1)

        deep = F.conv2d(F.max_pool2d(sums(1).relu(), 2), self.ternary, padding=1)
        return {
            "sums": sums(0),
            "sign": sums(2).sign(),
            "through a convolution": (deep / 2).floor(),
            "through a batch norm": self.norm(sums(3)).sign(),
            "best channel": sums(4).argmax(1),
            "integers": sums(5).int(),
        }


class Regions(nn.Module):
    """Real filters on an image that is partly zero, and on one that is constant."""

    def __init__(self) -> None:
        super().__init__()
        self.plain = nn.ModuleList(nn.Conv2d(32, 32, 3, padding=1, bias=False) for _ in range(3))
        self.reflecting = nn.ModuleList(
            nn.Conv2d(32, 32, 3, padding=1, padding_mode="reflect") for _ in range(4)
        )

    def forward(self, x: Tensor) -> Results:
        padded = F.pad(x[..., :13, :13], (0, 19, 0, 19))
        constant = x[..., :1, :1].expand_as(x)
        return {
            "zeros": self.plain[0](padded)[..., 14:, :],
            "unit pixels": F.normalize(self.plain[2](self.plain[1](padded).relu())),
            "first of equal pixels": self.reflecting[1](self.reflecting[0](constant)).flatten(2).argmax(2),
            "spread": self.reflecting[3](self.reflecting[2](constant)).std((2, 3)),
        }


class Norms(nn.Module):
    def forward(self, x: Tensor) -> Results:
        level = x[:1, :1, :1, :1].expand_as(x) * 1
        variance, mean = torch.var_mean(level, (2, 3), keepdim=True)
        return {
            "layer": F.layer_norm(level, x.shape[1:], eps=1e-12),
            "group": F.group_norm(level, 3, eps=1e-12),
            "instance": F.instance_norm(level, eps=1e-12),
            "batch": F.batch_norm(level, None, None, training=True, eps=1e-12),
            "var": level.var(),
            "std": level.std(1),
            "var_mean": (level - mean) * torch.rsqrt(variance + 1e-12),
            "std_mean": level - torch.std_mean(level)[1],
            "saved mean": level - torch.native_layer_norm(level, x.shape[2:], None, None, 1e-5)[1],
        }


def write(folder: Path, name: str, model: nn.Module, x: Tensor, answer: Callable[[Tensor], Tensor]) -> None:
    program = torch.export.export(model.eval(), (x,))
    torch.export.save(program, folder / f"{name}.pt2")
    torch.export.save(program.run_decompositions(), folder / f"{name}_decomposed.pt2")
    with torch.no_grad():
        np.savez(folder / f"{name}.npz", **{key: answer(value).numpy() for key, value in model(x).items()})


def main(folder: Path) -> None:
    torch.manual_seed(0)
    write(folder, "steps", Steps(), randn(1, 32, 32, 32), torch.clone)
    write(folder, "regions", Regions(), randn(1, 32, 32, 32), torch.clone)
    # Some of PyTorch's own norms leave rounding error where the answer is 0.
    write(folder, "norms", Norms(), torch.full((2, 6, 19, 23), 3.3), torch.zeros_like)


main(Path(sys.argv[1]))
