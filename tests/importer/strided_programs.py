"""Models whose answer rests on how PyTorch lays out a tensor: on whether a write reaches another one."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn


def written_after(base: Tensor, derived: Tensor) -> tuple[Tensor, Tensor]:
    return base, derived.mul_(3)


def strided_views(x: Tensor) -> object:
    """Each view is contiguous or not only by its strides."""
    results = []
    for view in (
        lambda y: y.unfold(1, 2, 1),
        lambda y: y.unfold(1, 5, 1),
        lambda y: y.unfold(0, 1, 2),
        lambda y: y.as_strided((2, 3), (1, 2), 4),
        lambda y: y.as_strided((2, 3), (3, 1), 4),
        lambda y: y.diagonal(),
        lambda y: y[:1].diagonal(2),
    ):
        for copy in (Tensor.contiguous, Tensor.flatten):
            base = x + 1
            results.append(written_after(base, copy(view(base))))
    return results


class ChannelsLast(nn.Module):
    """A trace records no strides, and each of these ops chooses them by its operands'."""

    def __init__(self) -> None:
        super().__init__()
        self.conv = nn.Conv2d(3, 4, 3).to(memory_format=torch.channels_last)

    def forward(self, x: Tensor) -> object:
        image = x.permute(0, 3, 1, 2)
        made = [
            torch.cat([image, image], 1),
            torch.cat([image, image.contiguous()], 1),
            F.pad(image, (1, 1)),
            F.pad(image, (1, 1, 1, 1), "reflect"),
            image.flip(2),
            image.roll(1, 2),
            F.max_pool2d(image, 2),
            F.interpolate(image, scale_factor=2.0),
            F.group_norm(image, 1),
            image.softmax(1),
            2**image,
            image.cumsum(1),
            self.conv(image.contiguous()),
        ]
        kept = [
            written_after(y, view(y).to(memory_format=wanted))
            for y, view, wanted in [
                (x + 1, lambda y: y.transpose(2, 3), torch.contiguous_format),
                (image + 1, lambda y: y[:, :, ::2], torch.channels_last),
                (image + 2, lambda y: y, torch.contiguous_format),
            ]
        ]
        return [written_after(y, y.flatten(1)) for y in made], kept


class Offsets(nn.Module):
    """Buffers that lie in the middle of a storage, with gaps, and on top of each other."""

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("tail", torch.arange(12.0)[4:])
        self.register_buffer("column", torch.arange(12.0).view(4, 3)[:, 1])
        self.register_buffer("both", torch.zeros(2, 3, 5))
        self.register_buffer("second", self.both[1])

    def forward(self, x: Tensor) -> list[Tensor]:
        self.second.add_(x)
        return [
            x[0] + self.tail.as_strided((5,), (1,), 2),
            x[0] + self.tail.as_strided((5,), (1,)),
            x[0] + self.column.as_strided((5,), (2,)),
            self.both * 2,
        ]


def foreign_views(x: Tensor) -> object:
    """Writes to a part of a complex number, and to copies and views of results of unknown size."""
    z = torch.complex(x, -x)
    z.real.mul_(2)
    z.imag[0] = 7
    rows = x[x[:, 0] > 0.2]
    return (
        torch.view_as_real(z),
        written_after(rows, rows.t().contiguous()),
        rows.clone().add_(1),
        rows.double().add_(1),
        rows.contiguous().add_(1),
    )


def misrecorded_rank(x: Tensor) -> object:
    """PyTorch predicts `[1]` for this loss, and gives `[]`."""
    loss = F.multi_margin_loss(x[0], torch.tensor(1), reduction="none")
    return loss, loss * 2, loss.unsqueeze(0), torch.stack([loss, loss]).digamma()
