"""Small models whose slow parts are known."""

import time

import torch
from torch import nn


class Pause(nn.Module):
    def __init__(self, seconds):
        super().__init__()
        self.seconds = seconds

    def forward(self, x):
        time.sleep(self.seconds)
        return x


class Pauses(nn.Module):
    """10 ms in `blocks.1.0`, 2 ms in each of three calls of `again`, and 5 ms in no layer."""

    def __init__(self):
        super().__init__()
        self.blocks = nn.ModuleList([nn.Sequential(nn.Linear(4, 4)), nn.Sequential(Pause(0.010))])
        self.again = Pause(0.002)

    def forward(self, x):
        for block in self.blocks:
            x = self.again(block(x))
        time.sleep(0.005)
        return self.again(x)


class Block(nn.Module):
    def __init__(self, hidden):
        super().__init__()
        self.up, self.act, self.down = nn.Linear(32, hidden), nn.ReLU(), nn.Linear(hidden, 32)

    def forward(self, x):
        return self.act(self.down(self.act(self.up(x))) + x)


class Net(nn.Module):
    """`decoder.1` has 500 times the arithmetic of any other block."""

    def __init__(self):
        super().__init__()
        self.encoder = nn.ModuleList([Block(8), Block(8)])
        self.decoder = nn.ModuleList([Block(8), Block(4096)])

    def forward(self, x):
        for block in self.encoder:
            x = block(x)
        for block in self.decoder:
            x = block(x)
        return x


def net():
    return Net().eval(), torch.randn(256, 32)


class Broken(nn.Module):
    """Its graph breaks, so that the graphs of one such module serve the others."""

    def __init__(self):
        super().__init__()
        self.first, self.second = nn.Linear(32, 32), nn.Linear(32, 32)

    def forward(self, x):
        x = self.first(x)
        torch._dynamo.graph_break()
        return self.second(x)


class Counter(nn.Module):
    """A second run would index out of range, were its buffer or its input not put back."""

    def __init__(self):
        super().__init__()
        self.table, self.drop = nn.Embedding(1, 4), nn.Dropout()
        self.register_buffer("position", torch.zeros(1, dtype=torch.int64))

    def forward(self, offset):
        found = self.drop(self.table(self.position + offset))
        self.position += 1
        offset += 1
        return found + torch.rand(4)
