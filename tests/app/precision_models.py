"""Writes the models on which precision rules are tested, and samples to calibrate them."""

import sys
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn


class Images(nn.Module):
    """A residual, pooling, a concatenation and a depthwise convolution."""

    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Sequential(
            nn.Conv2d(3, 16, 3, padding=1), nn.BatchNorm2d(16), nn.ReLU(), nn.MaxPool2d(2)
        )
        self.first = nn.Conv2d(16, 12, 3, padding=1)
        self.second = nn.Conv2d(12, 16, 3, padding=1)
        self.left = nn.Conv2d(16, 8, 1)
        self.right = nn.Conv2d(16, 20, 3, padding=1)
        self.mix = nn.Conv2d(28, 24, 1)
        self.depthwise = nn.Conv2d(24, 24, 3, padding=1, groups=24)
        self.project = nn.Conv2d(24, 64, 1)
        self.head = nn.Linear(64, 10)

    def forward(self, x: Tensor) -> Tensor:
        x = self.stem(x)
        x = (x + self.second(F.silu(self.first(x)))).relu()
        x = self.mix(torch.cat([self.left(x).relu(), self.right(x).relu()], 1)).relu()
        return self.head(self.project(self.depthwise(x)).mean((2, 3)))


class Transformer(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(64)
        self.qkv = nn.Linear(64, 192)
        self.out = nn.Linear(64, 64)
        self.mlp = nn.Sequential(nn.LayerNorm(64), nn.Linear(64, 128), nn.GELU(), nn.Linear(128, 64))

    def forward(self, x: Tensor) -> Tensor:
        heads = self.qkv(self.norm(x)).unflatten(-1, (3, 4, 16)).permute(2, 0, 3, 1, 4)
        mixed = F.scaled_dot_product_attention(heads[0], heads[1], heads[2], is_causal=True)
        x = x + self.out(mixed.transpose(1, 2).flatten(2))
        return self.mlp(x)


class Groups(nn.Module):
    """Groups that share a vector, and that fill vectors, halves or neither, on inputs of both signs."""

    def __init__(self) -> None:
        super().__init__()
        self.narrow = nn.Conv2d(96, 96, 3, padding=1, groups=24)
        self.wide = nn.Conv2d(96, 160, 3, padding=1, groups=2)
        self.halves = nn.Conv2d(160, 176, 3, padding=1, groups=2)
        self.uneven = nn.Conv2d(176, 42, 3, padding=1, groups=2)

    def forward(self, x: Tensor) -> Tensor:
        return self.uneven(self.halves(self.wide(self.narrow(x))))


class Attention(nn.Module):
    """Its keys go in blocks. One row sees few of them, and is far larger than the typical one."""

    def forward(self, query: Tensor, key: Tensor, value: Tensor) -> Tensor:
        is_early = torch.arange(key.shape[2]) < 3
        is_seen = is_early == (torch.arange(query.shape[2]) == 0)[:, None]
        return F.scaled_dot_product_attention(query, key, value * is_early[:, None], is_seen)


class Activated(nn.Module):
    """Each activation's rows, as they are after int8. Some reach its least value, and some stay near zero."""

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("identity", torch.eye(200))
        self.register_buffer(
            "ramps", torch.linspace(-1, 1, 200) * torch.tensor([[1e-3], [0.1], [0.7], [1.5], [9]])
        )

    def forward(self, x: Tensor) -> Tensor:
        rows = self.ramps + x * 1e-9
        return torch.cat([activation(rows) @ self.identity for activation in (F.relu, F.gelu, F.silu)])


class Coordinates(nn.Module):
    """A product without a weight that is no attention, and an activation that wraps below zero."""

    def __init__(self) -> None:
        super().__init__()
        self.head = nn.Linear(16, 16)

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        return x @ x.T, self.head(x.relu().int().to(torch.int8).float())


class Indexing(nn.Module):
    """What a convolution reads is also an index."""

    def __init__(self) -> None:
        super().__init__()
        self.convolution = nn.Conv2d(1, 4, 1)
        self.table = nn.Embedding(1000, 4)

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        places = x + 1
        return self.table(places.long()), self.convolution(places)


class Pooling(nn.Module):
    """A product reads a view of a value that has another reader."""

    def __init__(self) -> None:
        super().__init__()
        self.pooler = nn.Linear(16, 16)

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        hidden = x.tanh()
        return self.pooler(hidden[:, 0]), hidden.mean(1)


class Control(nn.Module):
    """Products in a branch and in a loop whose number of turns depends on the data."""

    def __init__(self) -> None:
        super().__init__()
        self.taken = nn.Linear(32, 32)
        self.other = nn.Linear(32, 32)
        self.step = nn.Linear(32, 32)
        self.after = nn.Linear(32, 5)

    def forward(self, x: Tensor) -> Tensor:
        x = torch.cond(
            x.abs().sum() > 0, lambda y: self.taken(y).relu(), lambda y: self.other(y).tanh(), (x,)
        )
        (x,) = torch.while_loop(lambda y: y.sum() < 500, lambda y: (y * 3 + self.step(y).abs(),), (x,))
        return self.after(x)


def main(folder: Path) -> None:
    def export(name: str, model: nn.Module, *example: Tensor) -> None:
        with torch.no_grad():
            torch.export.save(torch.export.export(model.eval(), example), folder / f"{name}.pt2")

    for name, kind, shape in (("images", Images, (2, 3, 20, 20)), ("transformer", Transformer, (2, 9, 64))):
        for suffix, dtype in (
            ("", torch.float32),
            ("_bfloat16", torch.bfloat16),
            ("_float16", torch.float16),
        ):
            torch.manual_seed(0)
            export(name + suffix, kind().to(dtype), torch.randn(shape).to(dtype))
    export("control", Control(), torch.randn(3, 32))
    # Its images are too large for the cache, so its three convolutions are one kernel with codes inside.
    widening, depthwise = nn.Conv2d(16, 96, 1), nn.Conv2d(96, 96, 3, padding=1, groups=96)
    bottleneck = nn.Sequential(widening, nn.ReLU6(), depthwise, nn.ReLU6(), nn.Conv2d(96, 16, 1))
    export("bottleneck", bottleneck, torch.randn(1, 16, 112, 112))
    export("groups", Groups(), torch.randn(1, 96, 6, 7))
    heads = [torch.randn(1, 8, 400, 64) for _ in range(3)]
    export("attention", Attention(), *heads)
    export("attention_bfloat16", Attention(), *(x.bfloat16() for x in heads))
    export("activated", Activated(), torch.randn(1))
    export("coordinates", Coordinates(), torch.rand(8, 16) * 250)
    export("indexing", Indexing(), torch.arange(999.0).reshape(1, 1, 1, -1))
    export("pooling", Pooling(), torch.randn(2, 3, 16))
    export("wide", nn.Linear(1024, 512, bias=False), torch.randn(1, 1024))
    loud = nn.Sequential(nn.Linear(8, 16), nn.Linear(16, 4))
    nn.init.constant_(loud[0].weight, 1000)
    export("loud", loud, torch.full((2, 8), 20.0))

    samples = torch.randn(6, 2, 3, 20, 20).numpy()
    np.savez(folder / "samples.npz", x=samples)
    np.savez(folder / "quiet_samples.npz", x=samples / 20)
    np.savez(folder / "nan_samples.npz", x=samples * np.nan)
    np.savez(folder / "nan_input.npz", x=samples[0] * np.nan)
    np.savez(folder / "one_input.npz", x=samples[0])


main(Path(sys.argv[1]))
