"""Writes one small network, and copies of it that each differ from it in one planted way."""

import copy
import json
import struct
import sys
from collections import OrderedDict
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

IMAGE = torch.linspace(-2, 2, 3 * 8 * 8).sin().reshape(1, 3, 8, 8)


class Block(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.conv = nn.Conv2d(8, 8, 3, padding=1)
        self.norm = nn.BatchNorm2d(8)
        self.act: nn.Module = nn.ReLU()

    def forward(self, x: Tensor) -> Tensor:
        return x + self.act(self.norm(self.conv(x)))


class Reordered(Block):
    def forward(self, x: Tensor) -> Tensor:
        return x + self.norm(self.act(self.conv(x)))


class Pool(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        return x.mean((2, 3))


class Outer(nn.Module):
    """Nests a model, and adds a layer of its own."""

    def __init__(self, backbone: nn.Module) -> None:
        super().__init__()
        self.backbone = backbone
        self.scores = nn.Softmax(1)

    def forward(self, x: Tensor) -> Tensor:
        return self.scores(self.backbone(x))


class Spelled(nn.Module):
    """Each form of a model spells these layers otherwise."""

    def __init__(self, act: Callable[[Tensor], Tensor] = functional.relu, epsilon: float = 1e-5) -> None:
        super().__init__()
        self.gate = nn.Hardswish()
        self.encoder = nn.TransformerEncoderLayer(8, 2, 16, batch_first=True)
        self.norm = nn.LayerNorm(8, eps=epsilon)
        self.act = act

    def forward(self, x: Tensor) -> Tensor:
        return self.act(self.norm(self.encoder(self.gate(x.reshape(3, 8, 8)))))


def network() -> Any:
    torch.manual_seed(0)
    layers = OrderedDict(
        stem=nn.Conv2d(3, 8, 3, padding=1),
        blocks=nn.Sequential(Block(), Block(), Block()),
        pool=Pool(),
        head=nn.Linear(8, 5),
    )
    return nn.Sequential(layers)


def spelled(**options: Any) -> nn.Module:
    torch.manual_seed(0)
    return Spelled(**options)


def wrapped(model: nn.Module, *names: str) -> nn.Module:
    for name in names:
        model = nn.Sequential(OrderedDict([(name, model)]))
    return model


def variants() -> dict[str, nn.Module]:
    models = {
        name: network()
        for name in ["net", "weight", "activation", "both", "padding", "inserted", "reordered", "wider"]
    }
    for name in ("weight", "both"):
        models[name].blocks[2].conv.weight.data[1, 2, 0, 0] += 0.5
    for name in ("activation", "both"):
        models[name].blocks[1].act = nn.GELU()
    models["padding"].blocks[0].conv.padding_mode = "reflect"
    models["inserted"].blocks.insert(1, Block())
    models["reordered"].blocks[1].__class__ = Reordered
    models["wider"].head = nn.Linear(8, 7)
    models["renamed"] = nn.Sequential(
        OrderedDict(
            ("classifier" if name == "head" else name, layer) for name, layer in network().named_children()
        )
    )
    models["wrapped"] = wrapped(network(), "module", "_orig_mod")
    models["nested"] = Outer(network())
    models["unrelated"] = nn.Sequential(nn.Flatten(), nn.Linear(192, 192), nn.Tanh(), nn.Linear(192, 2))
    models["spelled"] = spelled()
    models["spelled_relu6"] = spelled(act=functional.relu6)
    models["spelled_epsilon"] = spelled(epsilon=1e-6)
    return models


class QuantizedHead(nn.Module):
    """A linear layer as PT2E leaves it: codes and scales under new names, beside unread floats."""

    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        scales = layer.weight.data.abs().amax(1) / 127
        self.register_buffer("_frozen_param0", (layer.weight.data / scales[:, None]).round().to(torch.int8))
        self.register_buffer("_scale_0", scales)
        self.weight = layer.weight
        self.bias = layer.bias

    def forward(self, x: Tensor) -> Tensor:
        weight = torch.ops.quantized_decomposed.dequantize_per_channel(
            self._frozen_param0, self._scale_0, None, 0, -127, 127, torch.int8
        )
        return functional.linear(x, weight, self.bias)


def write_long_checkpoint(path: Path, last_value: float) -> None:
    """One weight of several pieces, most of which the file system does not store."""
    size = 4 * 3_000_000
    header = json.dumps(
        {"table.weight": {"dtype": "F32", "shape": [3000, 1000], "data_offsets": [0, size]}}
    ).encode()
    with path.open("wb") as file:
        file.write(struct.pack("<Q", len(header)) + header + struct.pack("<f", 2))
        file.seek(8 + len(header) + size - 4)
        file.write(struct.pack("<f", last_value))


def main(folder: Path) -> None:
    import torch.ao.quantization.fx._decomposed  # noqa: F401  It registers PT2E's ops.

    def export(name: str, model: nn.Module, image: Tensor = IMAGE) -> torch.export.ExportedProgram:
        program = torch.export.export(model.eval(), (image,))
        torch.export.save(program, folder / f"{name}.pt2")
        return program

    models = variants()
    programs = {name: export(name, model) for name, model in models.items()}
    for name in ("net", "spelled"):
        torch.export.save(programs[name].run_decompositions(), folder / f"{name}_decomposed.pt2")
    with torch.no_grad():
        torch.jit.trace(models["spelled"], (IMAGE,), check_trace=False).save(folder / "spelled_traced.pt")
    torch.jit.script(models["net"]).save(folder / "net_scripted.pt")
    export("batch", models["net"], IMAGE.repeat(2, 1, 1, 1))
    quantized = copy.deepcopy(models["net"])
    quantized.head = QuantizedHead(quantized.head)
    export("quantized", quantized)
    export("half", copy.deepcopy(models["net"]).half(), IMAGE.half())

    torch.save(models["net"].state_dict(), folder / "net.pth")
    torch.save({"state_dict": wrapped(models["weight"], "module").state_dict()}, folder / "weight.pth")
    torch.save(
        copy.deepcopy(models["net"]).to(memory_format=torch.channels_last).state_dict(),
        folder / "strided.pth",
    )
    torch.save(copy.deepcopy(models["net"]).bfloat16().state_dict(), folder / "bfloat16.pth")
    write_long_checkpoint(folder / "long.safetensors", 0)
    write_long_checkpoint(folder / "long_changed.safetensors", 1)


main(Path(sys.argv[1]))
