"""Writes the models on which accuracy, tensors and limits are tested."""

import itertools
import json
import sys
import zipfile
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

CHAIN_LENGTH = 100_000


class Stack(nn.Module):
    """Each layer has a width of its own, so that no two share a kernel."""

    def __init__(self) -> None:
        super().__init__()
        self.conv = nn.Conv2d(3, 20, 3)
        self.norm = nn.BatchNorm2d(20)
        self.first = nn.Linear(20, 37)
        self.second = nn.Linear(37, 11)
        self.third = nn.Linear(11, 4)

    def forward(self, x: Tensor) -> Tensor:
        x = self.norm(self.conv(x)).relu().flatten(2).transpose(1, 2)
        return self.third(self.second(self.first(x).tanh()).tanh())


class Root(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        return x.sqrt()


class MakesNan(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.root = Root()
        self.after = nn.Linear(8, 3)

    def forward(self, x: Tensor) -> Tensor:
        return self.after(self.root(x))


class Noisy(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.before = nn.Linear(8, 6)
        self.drop = nn.Dropout()
        self.after = nn.Linear(6, 3)

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        clean = self.before(x)
        return clean, self.after(self.drop(clean))


class Looping(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.step = nn.Linear(5, 5)

    def forward(self, x: Tensor) -> dict[str, Tensor]:
        rows = []
        for index in range(x.size(0)):
            rows.append(x[index].softmax(0))
        total = torch.stack(rows) * torch.tensor([[x.size(0) / 3]])
        while bool(total.abs().sum() < 50):
            total = total * 2 + self.step(total).abs()
        return {"total": total}


class Branching(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        half = x[: x.shape[0] // 2]
        return torch.cond(x.sum() > 0, lambda y: y.sin(), lambda y: y.cos(), (half.clone(),))


class Loud(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.wide = nn.Linear(8, 16)
        self.norm = nn.LayerNorm(16)
        self.head = nn.Linear(16, 3)

    def forward(self, x: Tensor) -> Tensor:
        return self.head(self.norm(self.wide(x * 1e5)))


class Stepped(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.before = nn.Linear(8, 40)
        self.after = nn.Linear(40, 3)

    def forward(self, x: Tensor) -> Tensor:
        return self.after(self.before(x).round())


class Outer(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        return x[:, None, None] * x[None, :, None] * x


def overflowing() -> nn.Module:
    """The convolution overflows in PyTorch, but not once the norm is folded into its weights."""
    model = nn.Sequential(nn.Conv2d(1, 1, 1, bias=False), nn.BatchNorm2d(1)).eval()
    nn.init.constant_(model[0].weight, 1e30)
    nn.init.constant_(model[1].weight, 1e-30)
    return model


def export(model: nn.Module, example: Tensor, path: Path, dynamic: bool = False) -> None:
    shapes = ({0: torch.export.Dim.AUTO},) if dynamic else None
    torch.export.save(torch.export.export(model, (example,), dynamic_shapes=shapes), path)


def lengthen(short: Path, long: Path) -> None:
    """Repeats a model's one op, which is much quicker than exporting the chain."""
    with (
        zipfile.ZipFile(short) as source,
        zipfile.ZipFile(long, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as target,
    ):
        for name in source.namelist():
            content = source.read(name)
            if name.endswith("models/model.json"):
                program = json.loads(content)
                graph = program["graph_module"]["graph"]
                (node,) = graph["nodes"]
                last = node["outputs"][0]["as_tensor"]["name"]
                names = ["x", *(f"v{index}" for index in range(1, CHAIN_LENGTH)), last]
                graph["nodes"] = [
                    {
                        "target": node["target"],
                        "inputs": [{"name": "self", "arg": {"as_tensor": {"name": operand}}, "kind": 1}],
                        "outputs": [{"as_tensor": {"name": result}}],
                        "metadata": {},
                    }
                    for operand, result in itertools.pairwise(names)
                ]
                graph["tensor_values"] = dict.fromkeys(names, graph["tensor_values"]["x"])
                content = json.dumps(program).encode()
            target.writestr(name, content)


def main(folder: Path) -> None:
    torch.manual_seed(0)
    stack, image = Stack().eval(), torch.randn(2, 3, 9, 7)
    stack.norm.running_mean.normal_()
    export(stack, image, folder / "stack.pt2")
    with torch.no_grad():
        convolved = stack.conv(image)
        values = {"conv": convolved, "relu": stack.norm(convolved).relu(), "weight": stack.first.weight}
        np.savez(folder / "stack.npz", **{name: value.detach().numpy() for name, value in values.items()})
    export(stack.double(), image.double(), folder / "stack_float64.pt2")
    export(stack.bfloat16(), image.bfloat16(), folder / "stack_bfloat16.pt2")
    export(MakesNan(), torch.randn(4, 8), folder / "nan.pt2")
    export(Loud(), torch.randn(4, 8), folder / "loud.pt2")
    export(Stepped(), torch.randn(100, 8), folder / "stepped.pt2")
    export(Noisy().train(), torch.randn(4, 8), folder / "noisy.pt2")
    export(Branching(), torch.randn(8, 3), folder / "branching.pt2", dynamic=True)
    export(Outer(), torch.randn(4), folder / "outer.pt2", dynamic=True)
    torch.jit.script(Looping()).save(folder / "looping.pt")
    export(overflowing(), torch.full((1, 1, 2, 2), 1e20), folder / "overflow.pt2")
    export(Root(), torch.rand(4), folder / "root.pt2")
    lengthen(folder / "root.pt2", folder / "chain.pt2")

    bits = torch.arange(256, dtype=torch.uint8)
    np.savez(
        folder / "float8.npz",
        *(bits.view(kind).float().numpy() for kind in (torch.float8_e4m3fn, torch.float8_e5m2)),
    )


main(Path(sys.argv[1]))
