"""ResNet-18 with seeded random weights, on one 224 by 224 image. Needs no download."""

import torch
import torchvision

from spanlight_export.inputs import MadeUp
from spanlight_export.weights import randomize


def build() -> tuple[torch.nn.Module, MadeUp]:
    torch.manual_seed(0)
    image = torch.randn(1, 3, 224, 224)
    return randomize(torchvision.models.resnet18(), image), MadeUp(x=image)
