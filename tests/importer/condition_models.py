"""Saves models that hold only for some inputs: by a guard on shapes, or an assertion on values."""

import sys
import warnings
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn, ones
from torch.export import Dim


class Function(nn.Module):
    def __init__(self, function: Callable[[Tensor], Tensor]) -> None:
        super().__init__()
        self.function = function

    def forward(self, x: Tensor) -> Tensor:
        return self.function(x)


class Nested(nn.Module):
    def forward(self, batch: dict[str, Tensor], *, extra: list[Tensor]) -> Tensor:
        return batch["ids"].sum() if batch["ids"].shape[0] > extra[0].shape[0] else extra[0].sum()


class Outer(nn.Module):
    def __init__(self, inner: nn.Module) -> None:
        super().__init__()
        self.inner = inner

    def forward(self, x: Tensor) -> Tensor:
        return self.inner(x) + 1


class Raising(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        if bool(x.min() < 0):
            raise ValueError("x must be positive")
        return x.sqrt()


class RaisingInALoop(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        for _ in range(40):
            assert bool(x.min() > -40), "x must be positive"
            x = x - 1
        return x


def positive(x: Tensor) -> Tensor:
    torch._assert_async((x > 0).all(), "x must be positive")
    return x * 2


def counted(x: Tensor) -> Tensor:
    torch._check((x > 0).sum().item() >= 2)
    return x * 2


def pinned(x: Tensor) -> Tensor:
    torch._check(x[x > 0].shape[0] == 3)
    return x * 2


def in_a_branch(x: Tensor) -> Tensor:
    return torch.cond(x.sum() != 0, positive, torch.neg, (x,))


def write_guards(folder: Path) -> None:
    both = ({0: Dim.AUTO, 1: Dim.AUTO},)
    for name, function in {
        "even": lambda x: (F.pad(x, (0, 1)) if x.shape[0] % 2 else x).mean(),
        "tall": lambda x: x.t() if x.shape[0] > x.shape[1] else x,
        "oblong": lambda x: x.sum(0) if x.shape[0] != x.shape[1] else x.trace(),
    }.items():
        program = torch.export.export(Function(function), (ones(6, 4),), dynamic_shapes=both)
        torch.export.save(program, folder / f"{name}.pt2")
    shapes = {"batch": {"ids": {0: Dim.DYNAMIC}}, "extra": [{0: Dim.DYNAMIC}]}
    nested = torch.export.export(Nested(), ({"ids": ones(6)},), {"extra": [ones(4)]}, dynamic_shapes=shapes)
    torch.export.save(nested, folder / "nested.pt2")


def write_assertions(folder: Path) -> None:
    for function in (positive, counted, pinned, in_a_branch):
        program = torch.export.export(Outer(Function(function)), (ones(3),))
        torch.export.save(program, folder / f"{function.__name__}.pt2")
        torch.export.save(program.run_decompositions(), folder / f"{function.__name__}_core.pt2")
    torch.jit.script(Outer(Raising())).save(folder / "raising.pt")
    torch.jit.script(Outer(RaisingInALoop())).save(folder / "raising_in_a_loop.pt")
    np.save(folder / "positive.npy", np.full(3, 4, np.float32))
    np.save(folder / "negative.npy", np.full(3, -4, np.float32))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    write_guards(Path(sys.argv[1]))
    write_assertions(Path(sys.argv[1]))
