"""Writes the models that the graph's tests need beside those of window_models.py."""

import sys
from pathlib import Path

import torch
from torch import Tensor, nn

LAYERS = 30
Shared = tuple[Tensor, Tensor, Tensor]


class Cell(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.fc = nn.Linear(4, 4)

    def forward(self, x: Tensor) -> Tensor:
        return torch.tanh(self.fc(x))


class Unrolled(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.cell = Cell()

    def forward(self, x: Tensor) -> Tensor:
        for _ in range(3):
            x = self.cell(x) + x
        return x


class Root(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        return torch.sqrt(-1 - x.abs())


class Noise(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        return x + torch.rand_like(x)


class Troubled(nn.Module):
    """Has a layer that matches, one that makes NaN and one that is random."""

    def __init__(self) -> None:
        super().__init__()
        self.cell, self.root, self.noise = Cell(), Root(), Noise()

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        y = self.cell(x)
        return y, self.root(y), self.noise(y)


class Attention(nn.Module):
    """Has rotary positions, a cache, and a mask that every layer prepares anew."""

    def __init__(self) -> None:
        super().__init__()
        self.q_proj, self.k_proj = nn.Linear(16, 16), nn.Linear(16, 16, bias=False)
        self.v_proj, self.out_proj = nn.Linear(16, 16), nn.Linear(16, 16)

    def forward(self, x: Tensor, shared: Shared, past: Tensor) -> tuple[Tensor, Tensor]:
        mask, cos, sin = shared
        q, k, v = (
            layer(x).view(1, -1, 2, 8).transpose(1, 2) for layer in (self.q_proj, self.k_proj, self.v_proj)
        )
        keys = torch.cat([past, k * cos + k * sin], 2)
        scores = q @ keys.transpose(2, 3) + (1 - mask) * -1e4
        y = scores.softmax(-1) @ torch.cat([past, v], 2)
        return self.out_proj(y.transpose(1, 2).reshape(1, -1, 16)), keys


class Layer(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.attn_norm, self.attn, self.mlp_norm = nn.LayerNorm(16), Attention(), nn.LayerNorm(16)
        self.fc1, self.act, self.fc2 = nn.Linear(16, 32), nn.GELU(), nn.Linear(32, 16)

    def forward(self, x: Tensor, shared: Shared, past: Tensor) -> tuple[Tensor, Tensor]:
        y, keys = self.attn(self.attn_norm(x), shared, past)
        x = x + y
        return x + self.fc2(self.act(self.fc1(self.mlp_norm(x)))), keys


class Decoder(nn.Module):
    inv_freq: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.embed = nn.Embedding(10, 16)
        self.layers = nn.ModuleList(Layer() for _ in range(LAYERS))
        self.head = nn.Linear(16, 10)
        self.register_buffer("inv_freq", torch.rand(1, 8))

    def forward(self, ids: Tensor, mask: Tensor, past: list[Tensor]) -> tuple[Tensor, list[Tensor]]:
        angles = torch.arange(4)[:, None] * self.inv_freq
        x, shared, present = self.embed(ids), (mask, angles.cos(), angles.sin()), []
        for layer, cached in zip(self.layers, past, strict=True):
            x, keys = layer(x, shared, cached)
            present.append(keys)
        return self.head(x), present


def main(folder: Path) -> None:
    torch.manual_seed(0)
    example = (torch.randn(2, 4),)
    torch.jit.script(Unrolled().eval()).save(folder / "unrolled.pt")
    torch.export.save(torch.export.export(Troubled().eval(), example), folder / "troubled.pt2")
    past = [torch.randn(1, 2, 3, 8) for _ in range(LAYERS)]
    step = (torch.zeros(1, 4, dtype=torch.int64), torch.ones(1, 7), past)
    torch.export.save(torch.export.export(Decoder().eval(), step), folder / "decoder.pt2")
    marked_up = nn.Sequential()
    marked_up.add_module("<svg>&amp;\x01", Cell())
    marked_up.add_module("last", Cell())
    torch.jit.trace(marked_up, example).save(folder / "marked_up.pt")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
