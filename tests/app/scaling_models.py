"""Writes the models whose cost is swept and estimated. Their sizes are round, and easy to count."""

import sys
from pathlib import Path
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.export import Dim

DEPTH = 32  # Of a head.
VOCABULARY = 64


class Attention(nn.Module):
    key_cache: Tensor
    value_cache: Tensor

    def __init__(self, width: int, capacity: int) -> None:
        super().__init__()
        self.qkv = nn.Linear(width, 3 * width, bias=False)
        for name in ("key_cache", "value_cache") if capacity else ():
            self.register_buffer(name, torch.zeros(1, width // DEPTH, capacity, DEPTH))

    def forward(self, x: Tensor, places: Tensor | None, past: tuple[Tensor, Tensor] | None) -> Any:
        queries, keys, values = (
            part.unflatten(-1, (-1, DEPTH)).transpose(1, 2) for part in self.qkv(x).chunk(3, -1)
        )
        mask = None
        if past:
            keys, values = torch.cat([past[0], keys], 2), torch.cat([past[1], values], 2)
        elif places is not None:
            keys, values = (
                self.key_cache.index_copy_(2, places, keys),
                self.value_cache.index_copy_(2, places, values),
            )
            mask = torch.arange(keys.shape[2], device=x.device) <= places[:, None]
        return F.scaled_dot_product_attention(queries, keys, values, mask).transpose(1, 2).flatten(2)


class Block(nn.Module):
    def __init__(self, width: int, capacity: int) -> None:
        super().__init__()
        self.attention = Attention(width, capacity)
        self.mlp = nn.Sequential(
            nn.Linear(width, 2 * width, bias=False), nn.ReLU(), nn.Linear(2 * width, width, bias=False)
        )

    def forward(self, x: Tensor, places: Tensor | None, past: tuple[Tensor, Tensor] | None) -> Tensor:
        x = x + self.attention(x, places, past)
        return x + self.mlp(x)


class Decoder(nn.Module):
    """A block has 7 * width * width weights. The head is tied to the embedding."""

    def __init__(self, width: int, blocks: int, capacity: int = 0) -> None:
        super().__init__()
        self.embed = nn.Embedding(VOCABULARY, width)
        self.blocks = nn.ModuleList(Block(width, capacity) for _ in range(blocks))
        self.head = nn.Linear(width, VOCABULARY, bias=False)
        self.head.weight = self.embed.weight


class PassedStep(Decoder):
    def forward(self, input_ids: Tensor, past_keys: list[Tensor], past_values: list[Tensor]) -> Tensor:
        x = self.embed(input_ids)
        for block, past in zip(self.blocks, zip(past_keys, past_values, strict=True), strict=True):
            x = block(x, None, past)
        return self.head(x)


class StaticStep(Decoder):
    def forward(self, input_ids: Tensor, position: Tensor) -> Tensor:
        x = self.embed(input_ids)
        places = torch.arange(input_ids.shape[1], device=x.device) + position
        for block in self.blocks:
            x = block(x, places, None)
        return self.head(x)


class Masked(nn.Module):
    """`mask` is one longer than `x`. `other` starts as long as `x`, and is tied to nothing."""

    def __init__(self) -> None:
        super().__init__()
        self.layer = nn.Linear(16, 32, bias=False)

    def forward(self, x: Tensor, mask: Tensor, other: Tensor) -> Tensor:
        return self.layer(x) * mask[1:, None] + other.sum()


def main(folder: Path) -> None:
    def export(name: str, model: nn.Module, inputs: tuple[Any, ...], shapes: Any) -> None:
        with torch.no_grad():
            program = torch.export.export(model.eval(), inputs, dynamic_shapes=shapes, strict=False)
        torch.export.save(program, folder / f"{name}.pt2")

    torch.manual_seed(0)
    keys, values = ([torch.randn(1, 2, 8, DEPTH) for _ in range(3)] for _ in range(2))
    # As in `export --decode`, the keys share a symbol, and only attention ties each of the values to them.
    shapes = (None, [{2: Dim("past")}] * 3, [{2: Dim.DYNAMIC}] * 3)
    export("passed", PassedStep(64, 3), (torch.tensor([[5]]), keys, values), shapes)

    any_tokens = ({1: Dim.DYNAMIC}, None)
    export("static", StaticStep(64, 3, 1024), (torch.tensor([[5, 6]]), torch.tensor(3)), any_tokens)
    with torch.device("meta"):
        # 12 blocks of 30 GB.
        export("huge", StaticStep(32768, 12, 1024), (torch.tensor([[5, 6]]), torch.tensor(3)), any_tokens)

    length = Dim("length", max=64)
    inputs = (torch.randn(8, 16), torch.ones(9), torch.randn(8))
    export("masked", Masked(), inputs, ({0: length}, {0: length + 1}, {0: Dim("other")}))
    np.savez(folder / "longer.npz", x=np.ones((20, 16), np.float32))
    torch.jit.save(torch.jit.script(nn.Linear(16, 32, bias=False)), folder / "scripted.pt")


main(Path(sys.argv[1]))
