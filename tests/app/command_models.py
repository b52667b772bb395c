"""Writes the small models and arrays that the command line's tests open."""

import sys
from pathlib import Path

import numpy as np
import torch
from torch import nn


class Classifier(nn.Module):
    def __init__(self):
        super().__init__()
        self.stem = nn.Sequential(nn.Conv2d(3, 5, 3), nn.BatchNorm2d(5), nn.ReLU())
        self.head = nn.Linear(5, 2)

    def forward(self, image, offset):
        return {"logits": self.head(self.stem(image).mean((2, 3))) + offset}


class Talker(nn.Module):
    def forward(self, x):
        print("a model may print")
        return x.digamma().to(torch.bfloat16)


class Causal(nn.Module):
    def forward(self, x):
        return x.tril() + x.triu(1) * 2


class Writer(nn.Module):
    def forward(self, x):
        y = (x * 2).relu_()
        flat = y.view(-1)
        y[1].add_(torch.ones_like(x[0]))
        left, right = y.t().chunk(2)
        values, indices = x.max(1)
        return flat + 1, left * right, values, indices


def main(folder):
    torch.manual_seed(0)
    model = Classifier().eval()
    model.stem[1].running_mean.normal_()
    image, offset = torch.randn(1, 3, 8, 8), torch.randn(2)
    torch.export.save(torch.export.export(model, (torch.zeros_like(image), offset)), folder / "model.pt2")
    torch.jit.script(model).save(folder / "script.pt")
    torch.jit.script(Talker()).save(folder / "talker.pt")
    torch.save(model.state_dict(), folder / "weights.pth")
    causal = torch.export.export(Causal(), (torch.randn(4, 4),))
    torch.export.save(causal.run_decompositions(), folder / "causal.pt2")
    torch.export.save(torch.export.export(Writer(), (torch.randn(4, 4),)), folder / "writer.pt2")
    torch.jit.trace(Writer(), torch.randn(4, 4)).save(folder / "writer.pt")

    np.savez(folder / "ordered.npz", image.numpy(), offset.numpy())
    np.savez(folder / "named.npz", offset=offset.double().numpy(), image=image.numpy())
    np.savez(folder / "misnamed.npz", picture=image.numpy())
    np.savez(folder / "expected.npz", model(image, offset)["logits"].detach().numpy())


main(Path(sys.argv[1]))
