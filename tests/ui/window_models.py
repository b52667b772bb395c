"""Writes the small models that the window's tests open."""

import linecache
import sys
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn


class Block(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.conv = nn.Conv2d(8, 8, 3, padding=1, bias=False)
        self.norm = nn.BatchNorm2d(8)
        self.act = nn.ReLU()

    def forward(self, x: Tensor) -> Tensor:
        y = self.act(self.norm(self.conv(x)))
        return self.act(y + x)


class Net(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Conv2d(3, 8, 3, padding=1)
        self.blocks = nn.ModuleList(Block() for _ in range(6))
        self.head = nn.Linear(8, 4)

    def forward(self, x: Tensor) -> Tensor:
        x = self.stem(x)
        for block in self.blocks:
            x = block(x)
        return self.head(x.mean((2, 3)))


class Summed(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        return x.sum(-1)


class Picky(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        return torch.special.bessel_j0(x)


class Endless(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        while bool(x.abs().sum() >= 0):
            x = x.sin()
        return x


GHOST = """class Ghost(torch.nn.Module):
    def forward(self, x):
        y = x.relu()
        # A line that no op comes from.
        return y.sigmoid()
"""


def ghost() -> nn.Module:
    """A module whose source file is on no machine."""
    path = "/nowhere/ghost.py"
    linecache.cache[path] = (len(GHOST), None, GHOST.splitlines(keepends=True), path)
    names = {"torch": torch, "__name__": "ghost"}
    exec(compile(GHOST, path, "exec"), names)
    return names["Ghost"]()


def save(model: nn.Module, example: Tensor, path: Path) -> None:
    torch.export.save(torch.export.export(model, (example,)), path)


def main(folder: Path) -> None:
    torch.manual_seed(0)
    net = Net().eval()
    save(net, torch.randn(1, 3, 16, 16), folder / "net.pt2")
    torch.save(net.state_dict(), folder / "weights.pt")
    small = nn.Sequential(nn.Linear(4, 8), nn.Dropout(), nn.Linear(8, 2))
    save(small.train(), torch.randn(2, 4), folder / "training.pt2")
    torch.jit.script(small.eval()).save(folder / "scripted.pt")
    marked_up = nn.Sequential()
    marked_up.add_module("<b>bold", Picky())
    torch.jit.trace(marked_up, torch.randn(4)).save(folder / "opaque.pt")
    torch.jit.script(Endless()).save(folder / "endless.pt")
    save(nn.Sequential(nn.Tanh(), Summed(), nn.ReLU()), torch.randn(4, 32), folder / "summed.pt2")
    np.savez(folder / "samples.npz", torch.randn(3, 1, 3, 16, 16).numpy())
    np.savez(folder / "loud_samples.npz", 100 * torch.randn(4, 1, 3, 16, 16).numpy())
    save(ghost(), torch.randn(4), folder / "ghost.pt2")
    (folder / "ghost.txt").write_text(GHOST)
    np.save(folder / "rows.npy", np.ones((7, 4), np.float32))
    np.savez(folder / "rows.npz", np.ones((9, 4), np.float32))
    (folder / "broken.pt2").write_text("This is no model.")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
