"""Small factories of the kinds that users give to the export helper."""

import torch
from torch import Tensor, nn


def with_inputs():
    return nn.Sequential(nn.Linear(4, 6), nn.BatchNorm1d(6), nn.Dropout(), nn.Linear(6, 2)), torch.randn(1, 4)


class Masked(nn.Module):
    def __init__(self):
        super().__init__()
        self.embedding = nn.Embedding(10, 4)
        self.head = nn.Linear(4, 10, bias=False)
        self.head.weight = self.embedding.weight

    def forward(self, tokens, unused=None, mask=None, *, scale=1):
        scores = self.head(self.embedding(tokens)) * scale
        return scores if mask is None else scores * mask[..., None]


def with_keywords():
    return Masked(), {"scale": 2, "mask": torch.ones(1, 5), "tokens": torch.arange(5)[None]}


class Variadic(nn.Module):
    def forward(self, *terms):
        return terms[0] - terms[1]


def with_one_tensor_twice():
    x = torch.ones(3)
    return torch.nn.DataParallel(Variadic()), (x, x)


class Branching(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("calls", torch.zeros(()))

    def forward(self, x: Tensor) -> Tensor:
        self.calls += 1
        return x + self.calls if x.sum() > 0 else -x


class Comparing(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        return x + 1 if torch.equal(x, x.abs()) and x.allclose(x.relu()) else -x


class ScalingByAFloat(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        return x * float(x.max()) if x.sum() > 0 else -x


class BranchingOnThree(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        return x + torch.ones(3) if x.sum() > 0 else -x


class ThroughNumpy(nn.Module):
    def forward(self, x):
        import numpy

        return torch.tensor(numpy.median(x.tolist()).item())


def chatty():
    print("no newline", end="")
    return with_inputs()


def broken():
    raise ValueError("no such layer\nand a second line")


def not_a_model():
    return 7
