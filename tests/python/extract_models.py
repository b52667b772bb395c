"""Small models with what makes a layer hard to take out of its model."""

import torch
from torch import Tensor, nn

HOSTILE_NAME = 'a"""\'\nraise SystemExit(7)\r#\\'


class Block(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.conv = nn.Conv2d(2, 2, 3, padding=1)
        self.norm = nn.BatchNorm2d(2)
        self.act = nn.ReLU(inplace=True)

    def forward(self, x: Tensor) -> Tensor:
        y = self.act(self.norm(self.conv(x)))
        y += x
        return self.act(y - 0.5).view(x.size(0), -1, x.size(3) // 2) + 1


class Net(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Conv2d(1, 2, 1)
        self.block = Block()
        self.head = nn.Linear(2, 3)

    def forward(self, x: Tensor) -> Tensor:
        return self.head(self.block(self.stem(x)).mul_(2))


class Overwrite(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        x[0] = -1.0
        return x


class Writes(nn.Module):
    """`first` and `last` are taken together. Others read and write their tensor between them."""

    def __init__(self) -> None:
        super().__init__()
        self.first, self.overwrite, self.last = nn.Tanh(), Overwrite(), nn.ReLU(inplace=True)

    def forward(self, x: Tensor) -> tuple[Tensor, ...]:
        y = self.first(x)
        before = y + 0
        self.last(y)
        between = y + 0
        self.overwrite(y)
        return before, between, self.last(y)


class Lookup(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.table = nn.Embedding(9, 4, dtype=torch.bfloat16)
        self.register_buffer("type_", torch.arange(4.0).to(torch.float8_e4m3fn))

    def forward(self, tokens: Tensor) -> tuple[Tensor, ...]:
        rows = self.table(tokens) * self.type_.to(torch.bfloat16)
        scores = rows.masked_fill(tokens[:, None] == 0, -torch.inf)
        noise = torch.empty(3).uniform_(2, 3)
        return scores, scores.argmax(-1), torch.einsum("ij,kj->ik", rows, rows), noise


class Deciding(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        return x.exp() if bool(x.sum() > 0) else x.neg()


class Counting(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("calls", torch.tensor(4))

    def forward(self, x: Tensor) -> Tensor:
        self.calls += 1
        x.sin()
        return x.cos()


def hostile() -> nn.Module:
    model = nn.Sequential()
    model.add_module(HOSTILE_NAME, nn.Linear(2, 2))
    model.add_module("lambda", nn.Linear(2, 2))
    return model
