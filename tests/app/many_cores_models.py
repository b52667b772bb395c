"""Writes the benchmark's architectures, with one block of each transformer, and a model of long rows."""

import sys
from pathlib import Path

import torch
from torch import Tensor, nn
from torchvision import models


class Text(nn.Module):
    """A block of BERT or of GPT-2, and a head over a small vocabulary."""

    def __init__(self, is_causal: bool) -> None:
        super().__init__()
        self.is_causal = is_causal
        self.embedding = nn.Embedding(1000, 768)
        self.projections = nn.ModuleList(nn.Linear(768, 768) for _ in range(4))
        activation = nn.GELU("tanh" if is_causal else "none")
        self.mlp = nn.Sequential(nn.Linear(768, 3072), activation, nn.Linear(3072, 768))
        self.norm = nn.LayerNorm(768)
        self.head = nn.Linear(768, 1000)

    def forward(self, tokens: Tensor) -> Tensor:
        x = self.norm(self.embedding(tokens))
        q, k, v = (self.projections[index](x).unflatten(2, (12, 64)).transpose(1, 2) for index in range(3))
        mask = None if self.is_causal else (tokens > 0)[:, None, None]
        heads = nn.functional.scaled_dot_product_attention(q, k, v, mask, is_causal=self.is_causal)
        x = self.norm(x + self.projections[3](heads.transpose(1, 2).flatten(2)))
        return self.head(self.norm(x + self.mlp(x)))


class LongRows(nn.Module):
    """Reductions with few rows, in planes and with the channels last."""

    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Conv2d(3, 40, 1)
        self.instance_norm = nn.InstanceNorm2d(40, affine=True)
        self.group_norm = nn.GroupNorm(4, 40)

    def forward(self, image: Tensor) -> tuple[Tensor, ...]:
        x = self.stem(image)
        norms = self.instance_norm(x), self.group_norm(x), image.flatten(2).softmax(2)
        return *norms, x.mean((2, 3)), x.sum(), x.var(), x.argmax(), (x > 3).any(), image.amax((2, 3))


def main(folder: Path) -> None:
    torch.manual_seed(0)
    image, tokens = torch.randn(1, 3, 224, 224), torch.randint(1000, (1, 128))
    cases = {
        "resnet18": (models.resnet18(), image),
        "resnet50": (models.ResNet(models.resnet.Bottleneck, [2, 2, 2, 2]), image),
        "mobilenet_v2": (models.mobilenet_v2(), image),
        "efficientnet_b0": (models.efficientnet_b0(), image),
        "vit_b_16": (models.VisionTransformer(224, 16, 1, 12, 768, 3072), image),
        "bert_base": (Text(is_causal=False), tokens),
        "gpt2": (Text(is_causal=True), tokens),
        "mobile_blocks": (models.mobilenet_v2().features[:9], image),
        "long_rows": (LongRows(), torch.randn(1, 3, 301, 299)),
    }
    for name, (model, sample) in cases.items():
        torch.export.save(torch.export.export(model.eval(), (sample,)), folder / f"{name}.pt2")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
