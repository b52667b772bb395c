"""Writes the small models whose reports the browser's tests open."""

import sys
from pathlib import Path

import torch
from torch import Tensor, nn


class Block(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(16)
        self.mlp = nn.Sequential(nn.Linear(16, 32), nn.GELU(), nn.Linear(32, 16))

    def forward(self, x: Tensor) -> Tensor:
        return x + self.mlp(self.norm(x))


class Net(nn.Module):
    def __init__(self, blocks: int) -> None:
        super().__init__()
        self.stem = nn.Linear(8, 16)
        self.blocks = nn.ModuleList(Block() for _ in range(blocks))
        self.head = nn.Linear(16, 4)

    def forward(self, x: Tensor) -> Tensor:
        x = self.stem(x)
        for block in self.blocks:
            x = block(x)
        return self.head(x)


class Secretive(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.gain = nn.Parameter(torch.tensor(7.3125))
        self.shift = nn.Parameter(torch.full((8,), 5.8125))

    def forward(self, x: Tensor) -> Tensor:
        return x * self.gain + self.shift.exp() // 2 + len("/home/ada lovelace/private/table.csv")


def save(model: nn.Module, path: Path) -> None:
    torch.export.save(torch.export.export(model.eval(), (torch.randn(32, 8),)), path)


def main(folder: Path) -> None:
    torch.manual_seed(0)
    net = Net(4)
    save(net, folder / "net.pt2")
    torch.save(net.state_dict(), folder / "weights.pt")
    net.blocks[2].mlp[0].weight.data *= 1.5
    save(net, folder / "retrained.pt2")
    save(Net(80), folder / "deep.pt2")
    marked_up = nn.Sequential()
    marked_up.add_module("</script><b id=intruder>@DATA@<!--", Secretive())
    save(marked_up, folder / "marked_up.pt2")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
