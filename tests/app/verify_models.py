"""Writes the models on which Verify must raise no false alarm, or must find an overflow."""

import sys
from collections.abc import Callable
from pathlib import Path

import torch
import torch.nn.functional as F
from torch import Tensor, nn

FLOATS = {name: getattr(torch, name) for name in ("float64", "float32", "float16", "bfloat16")}


class Block(nn.Module):
    """A kernel of each kind."""

    def __init__(self) -> None:
        super().__init__()
        self.conv = nn.Conv2d(3, 16, 3)
        self.norm = nn.LayerNorm(16)
        self.head = nn.Linear(16, 5)

    def forward(self, x: Tensor) -> Tensor:
        x = self.norm(F.avg_pool2d(self.conv(x).relu(), 2).flatten(2).mT)
        x = F.scaled_dot_product_attention(x, x, x)
        return self.head(x.cumsum(1)).softmax(-1).mean(1).exp()


class Orders(nn.Module):
    def forward(self, keys: Tensor) -> tuple[Tensor, ...]:
        scores = keys.float()
        return (
            keys.sort()[1],
            keys.argsort(descending=True) * 2,
            scores.topk(9)[1] + 1,
            *scores.topk(9, largest=False, sorted=False),
            scores.kthvalue(20)[1] * 3,
        )


class Sorting(nn.Module):
    def __init__(self, stable: bool) -> None:
        super().__init__()
        self.stable = stable

    def forward(self, keys: Tensor, x: Tensor) -> Tensor:
        return x[keys.argsort(stable=self.stable)].tanh()


class Sampling(nn.Module):
    def forward(self, x: Tensor, grid: Tensor) -> Tensor:
        return F.grid_sample(x, grid, align_corners=False)


class Cancelling(nn.Module):
    """A large sum, like a transformer's outliers, meets a residual that takes nearly all of it away."""

    def __init__(self) -> None:
        super().__init__()
        self.linear = nn.Linear(1024, 512)

    def forward(self, x: Tensor, residual: Tensor) -> Tensor:
        return self.linear(x) + residual


class Overflowing(nn.Module):
    def __init__(self, sign: int, mask: float) -> None:
        super().__init__()
        self.mask = mask
        self.register_buffer("causal", torch.full((6, 6), mask).triu(1))
        self.wide = nn.Linear(8, 12)
        self.norm = nn.LayerNorm(12)
        nn.init.constant_(self.wide.weight, sign * 1000)

    def forward(self, x: Tensor, padding: Tensor) -> tuple[Tensor, ...]:
        scores = ((x @ x.mT) * -9 + self.causal).masked_fill(padding, self.mask)
        distances = scores[:, :1].masked_fill(padding, float("inf"))
        return scores, distances, self.norm(self.wide(scores.softmax(-1) @ x))


class Statistics(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        values, positions = x.cummax(0)
        return values * 2 + positions


class Drifting(nn.Module):
    """Its last step magnifies whatever the product does not get exactly right."""

    def __init__(self) -> None:
        super().__init__()
        self.linear = nn.Linear(8, 7, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        return F.normalize(self.linear(x))


class Function(nn.Module):
    def __init__(self, function: Callable[..., object]) -> None:
        super().__init__()
        self.function = function

    def forward(self, *inputs: Tensor) -> object:
        return self.function(*inputs)


class Signs(nn.Module):
    """Whole rows of the product are exactly 0, and a kernel of its own takes their sign."""

    def __init__(self) -> None:
        super().__init__()
        self.linear = nn.Linear(8, 7, bias=False)

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        y = self.linear(x)
        return y, y.sign()


def main(folder: Path) -> None:
    def export(name: str, model: nn.Module, *example: Tensor) -> None:
        torch.export.save(torch.export.export(model.eval(), example), folder / f"{name}.pt2")

    torch.manual_seed(0)
    for name, dtype in FLOATS.items():
        export(f"block_{name}", Block().to(dtype), torch.randn(2, 3, 10, 10, dtype=dtype))
    keys = torch.randint(0, 4, (64,))
    export("orders", Orders(), keys)
    export("sorting", Sorting(stable=False), keys, torch.randn(64, 4))
    export("stable_sorting", Sorting(stable=True), keys, torch.randn(64, 4))
    image, grid = torch.randn(1, 3, 90, 90), torch.rand(1, 20, 20, 2) * 2 - 1
    export("sampling", Sampling(), image.bfloat16(), grid.bfloat16())
    cancelling, x = Cancelling().bfloat16(), torch.randn(256, 1024).bfloat16() * 300
    export("cancelling", cancelling, x, torch.randn(256, 512).bfloat16() - cancelling.linear(x).detach())
    padding = torch.arange(6) == 5
    for name, sign, mask in (("up", 1, -float("inf")), ("down", -1, -65504)):
        for size, scale in (("small", 1), ("large", 12)):
            export(f"{size}_{name}", Overflowing(sign, mask).half(), torch.ones(6, 8).half() * scale, padding)
    large = torch.full((3, 8), 400.0).half()
    export("hidden_square", Function(lambda x: x * x.pow(2).mean(-1, True).rsqrt()), large)
    export("hidden_product", Function(lambda x: (x @ x.t()).clamp(-9, 9)), large)
    export("hidden_negative", Function(lambda x: x * 2), torch.tensor([-6.1e4, 1]).half())
    masks = Function(lambda m: (m.half().log(), -m.half().log(), torch.where(m, 0, -65504).half() * 2))
    export("masks", masks, padding)
    export("recurrent", nn.LSTM(64, 64).bfloat16(), torch.randn(32, 8, 64).bfloat16())
    nothing = Function(
        lambda x: (x.softmax(-1).sum().log(), (x - x.mean()).mean(), F.layer_norm(x, (50,)).mean())
    )
    for name in ("float32", "float64"):
        export(f"nothing_{name}", nothing, torch.randn(1, 50, dtype=FLOATS[name]))
    export("signs", Signs(), F.pad(torch.randn(3, 8), (0, 0, 3, 0)))
    export("statistics", Statistics(), torch.randn(9, 4))
    export("drifting", Drifting(), F.pad(torch.randn(3, 8), (0, 0, 1, 0)))


main(Path(sys.argv[1]))
