"""The benchmark's seven architectures in plain PyTorch, for a machine that has no other library.

A `small` one keeps each kind of layer, at a size that an interpreter of PTX can run.
"""

from __future__ import annotations

from collections.abc import Callable

import torch
from torch import Tensor, nn

Network = tuple[nn.Module, Tensor]
# The expansion, channels, blocks, stride and window of each stage.
MOBILENET = (
    (1, 16, 1, 1, 3), (6, 24, 2, 2, 3), (6, 32, 3, 2, 3), (6, 64, 4, 2, 3),
    (6, 96, 3, 1, 3), (6, 160, 3, 2, 3), (6, 320, 1, 1, 3),
)  # fmt: skip
EFFICIENTNET = (
    (1, 16, 1, 1, 3), (6, 24, 2, 2, 3), (6, 40, 2, 2, 5), (6, 80, 3, 2, 3),
    (6, 112, 3, 1, 5), (6, 192, 4, 2, 5), (6, 320, 1, 1, 3),
)  # fmt: skip


def convolution(channels: int, filters: int, window: int, stride: int = 1, groups: int = 1) -> nn.Module:
    layer = nn.Conv2d(channels, filters, window, stride, window // 2, groups=groups, bias=False)
    # The default would let the image fade from layer to layer, and every answer would look right.
    nn.init.kaiming_normal_(layer.weight)
    return nn.Sequential(layer, nn.BatchNorm2d(filters))


class Residual(nn.Module):
    def __init__(self, body: nn.Module, shortcut: nn.Module | None = None) -> None:
        super().__init__()
        self.body, self.shortcut = body, shortcut or nn.Identity()

    def forward(self, x: Tensor) -> Tensor:
        return self.body(x) + self.shortcut(x)


class Excitation(nn.Module):
    def __init__(self, channels: int, squeezed: int) -> None:
        super().__init__()
        self.gate = nn.Sequential(
            nn.Conv2d(channels, squeezed, 1), nn.SiLU(), nn.Conv2d(squeezed, channels, 1)
        )

    def forward(self, x: Tensor) -> Tensor:
        return x * self.gate(x.mean((2, 3), keepdim=True)).sigmoid()


def classifier(layers: list[nn.Module], channels: int, small: bool) -> Network:
    """It has no bias, which would outweigh the features of untrained layers, and hide their error."""
    head = [nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(channels, 10 if small else 1000, bias=False)]
    side = 16 if small else 224
    return nn.Sequential(*layers, *head), torch.randn(1, 3, side, side)


def resnet(blocks: tuple[int, ...], has_bottlenecks: bool, small: bool) -> Network:
    channels = first_width = 8 if small else 64
    layers = [convolution(3, channels, 7, 2), nn.ReLU(), nn.MaxPool2d(3, 2, 1)]
    for stage, count in enumerate((1, 1) if small else blocks):
        width = first_width << stage
        filters = 4 * width if has_bottlenecks else width
        for block in range(count):
            stride = 2 if stage > 0 and block == 0 else 1
            if has_bottlenecks:
                body = [convolution(channels, width, 1), nn.ReLU(), convolution(width, width, 3, stride)]
            else:
                body = [convolution(channels, width, 3, stride)]
            body += [nn.ReLU(), convolution(width, filters, 1 if has_bottlenecks else 3)]
            shortcut = None if channels == filters else convolution(channels, filters, 1, stride)
            layers += [Residual(nn.Sequential(*body), shortcut), nn.ReLU()]
            channels = filters
    return classifier(layers, channels, small)


def mobile(stages: tuple[tuple[int, ...], ...], is_efficient: bool, small: bool) -> Network:
    activation = nn.SiLU if is_efficient else nn.ReLU6
    channels, features = 32, 32 if small else 1280
    layers = [convolution(3, channels, 3, 2), activation()]
    for expansion, filters, count, first_stride, window in stages[:2] if small else stages:
        for block in range(count):
            stride, wide = first_stride if block == 0 else 1, channels * expansion
            body = [convolution(channels, wide, 1), activation()] if expansion > 1 else []
            body += [convolution(wide, wide, window, stride, wide), activation()]
            body += [Excitation(wide, channels // 4)] if is_efficient else []
            whole = nn.Sequential(*body, convolution(wide, filters, 1))
            layers.append(Residual(whole) if block > 0 else whole)
            channels = filters
    return classifier([*layers, convolution(channels, features, 1), activation()], features, small)


class Attention(nn.Module):
    def __init__(self, width: int, is_causal: bool) -> None:
        super().__init__()
        self.heads, self.is_causal = max(1, width // 64), is_causal
        self.inputs, self.output = nn.Linear(width, 3 * width), nn.Linear(width, width)

    def forward(self, x: Tensor) -> Tensor:
        query, key, value = self.inputs(x).unflatten(2, (3, self.heads, -1)).permute(2, 0, 3, 1, 4).unbind()
        heads = nn.functional.scaled_dot_product_attention(query, key, value, is_causal=self.is_causal)
        return self.output(heads.transpose(1, 2).flatten(2))


class Transformer(nn.Module):
    """`kind` is vit, bert or gpt2."""

    def __init__(self, kind: str, small: bool) -> None:
        super().__init__()
        self.kind, width = kind, 32 if small else 768
        words = 50 if small else 50257 if kind == "gpt2" else 30522
        if kind == "vit":
            side = 48 if small else 224
            self.example, tokens = torch.randn(1, 3, side, side), (side // 16) ** 2 + 1
            self.embedding = nn.Conv2d(3, width, 16, 16)
            self.class_token = nn.Parameter(torch.randn(1, 1, width))
        else:
            tokens = 16 if small else 128
            self.example = torch.randint(words, (1, tokens))
            self.embedding = nn.Embedding(words, width)
        self.positions = nn.Parameter(torch.randn(1, tokens, width))
        blocks = []
        for _ in range(1 if small else 12):
            activation = nn.GELU("tanh" if kind == "gpt2" else "none")
            mlp = nn.Sequential(nn.Linear(width, 4 * width), activation, nn.Linear(4 * width, width))
            for part in (Attention(width, kind == "gpt2"), mlp):
                norm = nn.LayerNorm(width)
                blocks += [Residual(part), norm] if kind == "bert" else [Residual(nn.Sequential(norm, part))]
        self.blocks = nn.Sequential(*blocks, nn.LayerNorm(width))
        self.head = nn.Identity() if kind == "bert" else nn.Linear(width, words if kind == "gpt2" else 1000)

    def forward(self, x: Tensor) -> Tensor:
        x = self.embedding(x)
        if self.kind == "vit":
            x = torch.cat([self.class_token, x.flatten(2).transpose(1, 2)], 1)
        x = self.blocks(x + self.positions)
        return self.head(x[:, 0] if self.kind == "vit" else x)


def transformer(kind: str, small: bool) -> Network:
    model = Transformer(kind, small)
    return model, model.example


BUILDERS: dict[str, Callable[[bool], Network]] = {
    "resnet18": lambda small: resnet((2, 2, 2, 2), False, small),
    "resnet50": lambda small: resnet((3, 4, 6, 3), True, small),
    "mobilenet_v2": lambda small: mobile(MOBILENET, False, small),
    "efficientnet_b0": lambda small: mobile(EFFICIENTNET, True, small),
    "vit_b_16": lambda small: transformer("vit", small),
    "bert_base": lambda small: transformer("bert", small),
    "gpt2": lambda small: transformer("gpt2", small),
}


def build(name: str, small: bool) -> Network:
    """The same weights and input in every process."""
    torch.manual_seed(0)
    model, example = BUILDERS[name](small)
    return model.eval(), example
