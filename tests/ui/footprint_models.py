"""Writes models with state, tied weights, dead ops and many equal problems, for the window's tests."""

import sys
from pathlib import Path

import torch
from torch import Tensor, nn

WIDTH = 64
WORDS = 256


class Cell(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.mix = nn.Linear(WIDTH, WIDTH, bias=False)
        self.cache = nn.Buffer(torch.zeros(10, WIDTH))
        self.scale = nn.Buffer(torch.ones(WIDTH))

    def forward(self, x: Tensor) -> Tensor:
        self.cache.add_(x)
        return self.mix(self.cache.sum(0, keepdim=True)) * self.scale


class Decoder(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.embed = nn.Embedding(WORDS, WIDTH)
        self.cell = Cell()
        self.head = nn.Linear(WIDTH, WORDS, bias=False)
        self.head.weight = self.embed.weight

    def forward(self, word: Tensor) -> Tensor:
        return self.head(self.cell(self.embed(word)))


class Wave(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        torch.special.airy_ai(x)  # Nothing reads it.
        return torch.special.bessel_j0(x)


def waves() -> nn.Module:
    model = nn.Sequential()
    model.add_module(
        "a_name_that_is_far_too_long_for_its_column_" * 2, nn.Sequential(*(Wave() for _ in range(5)))
    )
    return model


def main(folder: Path) -> None:
    with torch.no_grad():
        decoder = torch.export.export(Decoder().eval(), (torch.tensor([3]),))
    torch.export.save(decoder, folder / "decoder.pt2")
    torch.export.save(decoder.run_decompositions(), folder / "functional_decoder.pt2")
    torch.save(Decoder().bfloat16().state_dict(), folder / "decoder.pt")
    torch.export.save(torch.export.export(waves(), (torch.randn(4),)), folder / "waves.pt2")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
