"""Models whose structure is the point: control flow, state, fused layers and fallbacks."""

import random

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch._higher_order_ops import map as map_rows
from torch._higher_order_ops import while_loop


class Layers(nn.Module):
    """Recurrent layers, and the transformer layers that PyTorch fuses in eval mode."""

    def __init__(self) -> None:
        super().__init__()
        self.lstm = nn.LSTM(8, 4, 2, batch_first=True, bidirectional=True, proj_size=3)
        self.gru, self.rnn = nn.GRU(8, 4, bias=False), nn.RNN(8, 4, nonlinearity="relu")
        self.cell = nn.LSTMCell(8, 4)
        self.attention = nn.MultiheadAttention(8, 2, batch_first=True)
        self.post = nn.TransformerEncoderLayer(8, 2, 12, batch_first=True)
        self.pre = nn.TransformerEncoderLayer(8, 2, 12, activation="gelu", batch_first=True, norm_first=True)

    def forward(self, x: Tensor) -> object:
        padding = torch.arange(3) > torch.arange(1, 3)[:, None]
        recurrent = (self.lstm(x), self.gru(x), self.rnn(x), self.cell(x[0]))
        return recurrent, self.attention(x, x, x), self.post(x, src_key_padding_mask=padding), self.pre(x)


class TransposedConvolutions(nn.Module):
    """Seeded layers of one to three axes, on an input with a NaN."""

    def __init__(self) -> None:
        super().__init__()
        draw = random.Random(0)
        self.layers = nn.ModuleList()
        for kind, axes in (
            [(nn.ConvTranspose1d, 1)] * 12 + [(nn.ConvTranspose2d, 2)] * 8 + [(nn.ConvTranspose3d, 3)] * 2
        ):
            taps, stride, dilation = ([draw.randint(1, most) for _ in range(axes)] for most in (5, 4, 3))
            padding = [draw.randint(0, size // 2 + 1) if size > 2 else 0 for size in taps]
            extra = [draw.randrange(step) for step in stride]
            groups, has_bias = draw.choice([1, 2]), draw.random() < 0.7
            self.layers.append(kind(4, 6, taps, stride, padding, extra, groups, has_bias, dilation))
        self.double()  # PyTorch hands float32 to a library that pads with zeros itself.

    def forward(self, x: Tensor) -> list[Tensor]:
        x = x.double()
        x[0, 0, 0, 0, 2] = torch.nan
        return [layer(x[:, :, *[0] * (3 - len(layer.stride))]) for layer in self.layers]


class Stateful(nn.Module):
    """Writes a buffer and its input."""

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("cache", torch.randn(4, 5))
        self.register_buffer("position", torch.tensor([1]))

    def forward(self, x: Tensor) -> Tensor:
        self.cache.index_copy_(0, self.position, x[:1])
        self.position.add_(1)
        self.cache[3] = x[1]
        return x.mul_(2) @ self.cache.float().t() + self.position


class ExportedControl(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.up, self.down = nn.Linear(5, 5), nn.Linear(5, 5)

    def forward(self, x: Tensor) -> object:
        y = torch.cond(x.sum() > 0, lambda v: self.up(v), lambda v: self.down(v).tanh(), (x,))
        grown = while_loop(lambda n, v: v.abs().sum() < 50, lambda n, v: (n + 1, v * 2), (torch.tensor(0), y))
        return grown, map_rows(lambda row: row.cumsum(0), x)


class ScriptedControl(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.cell = nn.Linear(5, 5)

    def clipped(self, x: Tensor) -> Tensor:
        if bool(x.sum() > 0):
            return x.clamp(max=0.5)
        return x - 1

    def forward(self, x: Tensor) -> dict[str, Tensor]:
        state, rows = torch.zeros(5), torch.zeros(40, 5)
        for step in range(40):
            state = torch.tanh(self.cell(state + x[step % 3]))
            rows[step] = state
        turns, grown = 0, x
        while float(grown.abs().max()) < 100:
            turns, grown = turns + 1, grown * 3
            if turns == 4:
                break
        for step in range(35):
            state = state + rows[step : step + 2].mean(0)
        written = x.clone()
        if x[0, 0] > 0:
            written[1].add_(self.cell(state))
        assert bool(x.isfinite().all())
        return {"rows": rows, "grown": grown * turns, "written": written, "clipped": self.clipped(x)}


class ScriptedPython(nn.Module):
    """Lists, dicts, strings and numbers, all of which fold."""

    def forward(self, x: Tensor) -> list[Tensor]:
        sizes = list(x.shape[::-1])
        sizes.insert(0, -1)
        parts: dict[str, Tensor] = {}
        for index, row in enumerate(x.unbind(0)):
            parts[f"row{index}"] = row * (index**2 + 7 // -2 + max(sizes) % 3)
        total = 0
        for number in range(1, 200, 3):
            total += number
        del parts["row1"]
        results = [part + 1 for part in parts.values()]
        results += [
            x.reshape(sizes) / total,
            torch.tensor([[len(parts), x.dim()]]),
            x.clone().t_().unsqueeze_(0),
        ]
        out = torch.empty(0)
        torch.add(x, x.size(1) / 2, out=out)
        results.extend([out, F.interpolate(x[None], scale_factor=2.0), F.normalize(x)])
        return results


class Fallbacks(nn.Module):
    """Ops without a converter, complex numbers, and sizes that depend on the values."""

    def forward(self, x: Tensor) -> object:
        picked = x[x > 0.2]
        base = x.clone()
        base[1].digamma_()
        spectrum = (torch.fft.rfft(x) * 2j).abs()
        rows = x[x[:, 0] > 0.2]
        rows[:, 1].neg_()
        rows.view(-1).add_(1)
        return (
            rows,
            picked.exp() * picked.shape[0],
            base,
            spectrum,
            x.cummax(1)[1],
            F.kl_div(x, x.abs(), reduction="sum"),
        )


class GrowingList(nn.Module):
    """The IR cannot hold a list whose length only a run tells."""

    def __init__(self) -> None:
        super().__init__()
        self.cell = nn.Linear(5, 5)
        self.register_buffer("calls", torch.zeros(()))

    def forward(self, x: Tensor) -> tuple[Tensor, int, dict[str, Tensor]]:
        self.calls.add_(1)
        kept = [x[0]]
        for row in x:
            if bool(row.sum() > 0):
                kept.append(self.cell(row))
        return torch.stack(kept), len(kept), {"calls": self.calls, "first": kept[0]}


class CarriedAliases(nn.Module):
    """Long loops whose variables share memory with what they write, so that they must be unrolled."""

    def forward(self, x: Tensor) -> list[Tensor]:
        state, previous, total = x.clone(), x * 0, x * 0
        for _ in range(34):
            state.add_(1)
            total, previous = total + state - previous, state
        rows, current = x.clone(), x[0].clone()
        for _ in range(34):
            current.add_(1)
            current = rows[0]
        start = x.clone()
        grown = start
        for _ in range(34):
            grown += start * 0.01
        return [total, rows, grown]


class BranchAliases(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        if x.sum() > 0:
            y = x * 2
            row = y[0]
        else:
            y = x * 3
            row = y[1]
        row.add_(10)
        return y


class ForeignWrites(nn.Module):
    """Writes by an op whose name does not say so, and through views that LibTorch makes."""

    def __init__(self) -> None:
        super().__init__()
        self.observer = torch.ao.quantization.FusedMovingAvgObsFakeQuantize(averaging_constant=0.5)
        self.observer(torch.tensor([0.0, 0.1]))

    def forward(self, x: Tensor) -> object:
        picked, bits, pairs = x[x > -9], x * 2, torch.stack([x, -x], -1)
        picked.view(1, -1).permute(-1, 0).add_(1)
        picked.narrow(0, 1, 2).zero_()
        bits.view(torch.int32).bitwise_and_(-65536)
        torch.view_as_complex(pairs).mul_(2j)
        return picked, bits, pairs, self.observer(x), self.observer.scale * 100


def size_arithmetic(x: Tensor) -> object:
    rows, columns = x.shape
    return x.view(rows * (columns // 2), -1), F.pad(x, (0, (5 - columns % 5) % 5)), x.long() * 0.5 / rows


def in_training() -> nn.Module:
    return nn.Sequential(nn.Linear(5, 4), nn.BatchNorm1d(4), nn.Dropout(0.5)).train()
