"""Saves small quantized models in each form that PyTorch and torchao give them, with PyTorch's answers.

`cases.txt` lists each as `FILE PRECISIONS TOLERANCE`: the precisions of its products, and how far a result
may be off as a fraction of the largest. NAME_inputs.npz and NAME.npz hold its input and its answer.
"""

import sys
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
import torch.ao.quantization.fx._decomposed  # Registers `quantized_decomposed`.
from torch import Tensor, nn
from torch.ao import quantization

from torchao_forms import Codes, Nested, Product, Wrapper, ops

decomposed = torch.ops.quantized_decomposed
# One tipped rounding of an activation moves a result by about a step of its grid.
EXACT, ONE_STEP = 1e-5, 2e-2
GROUP = 32


def mlp() -> nn.Sequential:
    return nn.Sequential(nn.Linear(64, 96), nn.GELU(), nn.Linear(96, 24)).eval()


def by_bytes(x: Tensor, weight: Any) -> Tensor:
    return (x @ weight.qdata.t().to(x.dtype)) * weight.scale.flatten()


def by_nested_bytes(x: Tensor, weight: Any) -> Tensor:
    return by_bytes(x, weight.tensor_impl)


def by_kernel(x: Tensor, weight: Any) -> Tensor:
    return torch._weight_int8pack_mm(x, weight.qdata, weight.scale.flatten())


def in_integers(x: Tensor, weight: Any) -> Tensor:
    row = [1, x.shape[1]]
    scale, zero = ops.choose_qparams_affine(x, "SYMMETRIC", row, torch.int8, -127, 127, keepdim=True)
    sums = torch._int_mm(ops.quantize_affine(x, row, scale, zero, torch.int8, -127, 127), weight.qdata.t())
    return (sums.float() * scale).to(x.dtype) * weight.scale.flatten()


def by_groups(x: Tensor, weight: Any) -> Tensor:
    grid = ([1, GROUP], weight.scale, weight.zero_point, torch.int8, -8, 7)
    return x @ ops.dequantize_affine(weight.qdata, *grid, x.dtype).t()


def wrapped(weight: Tensor, product: Product) -> Wrapper:
    if product is by_nested_bytes:
        return Nested(product, weight, tensor_impl=wrapped(weight, by_bytes))
    is_grouped = product is by_groups
    block, bounds = ([1, GROUP], (-8, 7)) if is_grouped else ([1, weight.shape[1]], (-128, 127))
    mapping = "ASYMMETRIC" if is_grouped else "SYMMETRIC"
    scale, zero = ops.choose_qparams_affine(
        weight, mapping, block, torch.int8, *bounds, zero_point_dtype=torch.int8
    )
    codes = ops.quantize_affine(weight, block, scale, zero, torch.int8, *bounds)
    return Codes(product, weight, qdata=codes, scale=scale, zero_point=zero)


class WithSubclasses(nn.Module):
    def __init__(self, product: Product, dtype: torch.dtype) -> None:
        super().__init__()
        self.dtype, self.layers = dtype, mlp().to(dtype)
        for layer in self.layers[::2]:
            layer.weight = nn.Parameter(wrapped(layer.weight.data, product), requires_grad=False)

    def forward(self, x: Tensor) -> Tensor:
        return self.layers(x.to(self.dtype)).float()


class WithPairs(nn.Module):
    """As PT2E leaves a model: the pairs and the folded weights belong to no layer."""

    def __init__(self, *, dynamic: bool) -> None:
        super().__init__()
        self.dynamic = dynamic
        self.first = Applied(nn.functional.linear if dynamic else padded_convolution, torch.randn(8))
        self.last = Applied(nn.functional.linear, torch.randn(5))
        for index, shape in enumerate([(8, 6) if dynamic else (8, 3, 3, 3), (5, 144 if dynamic else 288)]):
            self.register_buffer(f"_frozen_param{index}", torch.randint(-127, 128, shape, dtype=torch.int8))
            self.register_buffer(f"_scale_{index}", (torch.rand(shape[0]) + 1) / 999)
            self.register_buffer(f"_zero_point_{index}", torch.zeros(shape[0], dtype=torch.int64))

    def pair(self, x: Tensor, *grid: Any) -> Tensor:
        if self.dynamic:
            grid = decomposed.choose_qparams.tensor(x, 0, 255, 2**-12, torch.uint8)
        grid = (*grid, 0, 255, torch.uint8)
        return decomposed.dequantize_per_tensor(decomposed.quantize_per_tensor(x, *grid), *grid)

    def weight(self, index: int) -> Tensor:
        parts = [getattr(self, f"{name}{index}") for name in ("_frozen_param", "_scale_", "_zero_point_")]
        return decomposed.dequantize_per_channel(*parts, 0, -128, 127, torch.int8)

    def forward(self, x: Tensor) -> Tensor:
        first, last = self.weight(0), self.weight(1)
        hidden = self.first(self.pair(x, 0.03, 131), first)
        return self.pair(self.last(self.pair(hidden, 0.02, 120).flatten(1), last), 0.05, 128)


def padded_convolution(x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    return nn.functional.conv2d(x, weight, bias, padding=1)


class Applied(nn.Module):
    def __init__(self, function: Callable[..., Tensor], bias: Tensor) -> None:
        super().__init__()
        self.function, self.bias = function, nn.Parameter(bias)

    def forward(self, x: Tensor, weight: Tensor) -> Tensor:
        return self.function(x, weight, self.bias)


class Residual(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Sequential(nn.Conv2d(3, 8, 3, 2, 1), nn.ReLU(), nn.MaxPool2d(3, 1, 1))
        self.branch = nn.Sequential(nn.Conv2d(8, 8, 3, 1, 2, 2, bias=False), nn.ReLU(inplace=True))
        self.add, self.cat = torch.ao.nn.quantized.FloatFunctional(), torch.ao.nn.quantized.FloatFunctional()
        self.line = nn.Conv1d(16, 12, 2, padding=1)
        self.pool = nn.AdaptiveAvgPool2d(2)
        self.head = nn.Sequential(nn.Flatten(), nn.Dropout(), nn.Linear(60, 10), nn.ReLU())

    def forward(self, x: Tensor) -> Tensor:
        x = self.stem(x)
        x = self.cat.cat([x, self.add.add_relu(x, self.branch(x))], 1)
        return self.head(self.line(self.pool(x).flatten(2)))


class Gated(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.expand = nn.Sequential(nn.Conv2d(3, 8, 1), nn.Hardswish(), nn.AvgPool2d(2))
        self.depthwise = nn.Sequential(nn.Conv2d(8, 8, 3, padding=1, groups=8), nn.ReLU6())
        self.mul = torch.ao.nn.quantized.FloatFunctional()

    def forward(self, x: Tensor) -> Tensor:
        x = self.expand(x)
        gate = nn.functional.hardsigmoid(x.mean([2, 3], keepdim=True))
        return self.mul.mul(self.mul.mul(self.depthwise(x), gate), x.sigmoid())


def statically_quantized(body: nn.Module, x: Tensor, *fused: list[str]) -> nn.Module:
    if fused:
        body = quantization.fuse_modules(body.eval(), list(fused))
    model = quantization.QuantWrapper(body).eval()
    model.qconfig = quantization.get_default_qconfig(torch.backends.quantized.engine)
    quantization.prepare(model, inplace=True)(x)
    return quantization.convert(model)


def write_all(folder: Path) -> None:
    lines = []

    def add(file: str, model: nn.Module, x: Tensor, precisions: str, tolerance: float) -> None:
        name = file.split(".")[0]
        np.savez(folder / f"{name}_inputs.npz", x.numpy())
        np.savez(folder / f"{name}.npz", model(x).contiguous().numpy())
        if name.endswith("_trace"):
            torch.jit.trace(model, x).save(folder / file)
        elif name.endswith("_script"):
            torch.jit.script(model).save(folder / file)
        else:
            program = torch.export.export(model, (x,))
            torch.export.save(
                program.run_decompositions() if name.endswith("_core") else program, folder / file
            )
        lines.append(f"{file} {precisions} {tolerance}\n")

    rows, image = torch.randn(7, 64), torch.randn(2, 3, 6, 6)
    for product, precision in [(by_bytes, "w8"), (by_nested_bytes, "w8"), (by_groups, "w4")]:
        add(f"{product.__name__}.pt2", WithSubclasses(product, torch.float32), rows, precision, EXACT)
    add("by_groups_core.pt2", WithSubclasses(by_groups, torch.float32), rows, "w8", EXACT)
    add("in_integers.pt2", WithSubclasses(in_integers, torch.float32), rows, "int8", ONE_STEP)
    for product, precision in [(by_kernel, "w8"), (by_groups, "w4"), (in_integers, "int8")]:
        add(
            f"{product.__name__}_bf16.pt2", WithSubclasses(product, torch.bfloat16), rows, precision, ONE_STEP
        )
    add("pt2e_static.pt2", WithPairs(dynamic=False), image, "int8", ONE_STEP)
    add("pt2e_dynamic.pt2", WithPairs(dynamic=True), image, "int8", ONE_STEP)

    image = torch.randn(2, 3, 12, 12)
    residual = statically_quantized(Residual(), image, ["stem.0", "stem.1"], ["head.2", "head.3"])
    for way in ("trace", "script"):
        add(f"static_{way}.pt", residual, image, "int8", ONE_STEP)
    add("gated_trace.pt", statically_quantized(Gated(), image * 9), image * 9, "int8,w8", ONE_STEP)
    add("dynamic_script.pt", quantization.quantize_dynamic(mlp()), rows, "int8", ONE_STEP)
    unconverted = statically_quantized(nn.Sequential(nn.Linear(64, 8), nn.LayerNorm(8)), rows)
    add("unconverted_trace.pt", unconverted, rows, "libtorch", EXACT)
    (folder / "cases.txt").write_text("".join(lines))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    torch.manual_seed(0)
    with torch.no_grad():
        write_all(Path(sys.argv[1]))
