"""Saves calls of the ops that exist only in Python, and of fake quantization, with PyTorch's answers.

NAME.pt2 holds its own inputs, and NAME.npz the answers. `cases.txt` lists each as `NAME exact|close`.
"""

import sys
import warnings
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
import torch.ao.quantization.fx._decomposed  # Registers `quantized_decomposed`.
from torch import Tensor, nn
from torch.utils import _pytree as pytree

from torchao_forms import ops as torchao

Results = dict[str, object]
quantized, prims = torch.ops.quantized_decomposed, torch.ops.prims
INT8, UINT8, INT16 = (-128, 127, torch.int8), (0, 255, torch.uint8), (-(2**15), 2**15 - 1, torch.int16)
FLOATS = (torch.float32, torch.float16, torch.bfloat16)
CPU = torch.device("cpu")


class Flat(nn.Module):
    def __init__(self, body: Callable[..., Results]) -> None:
        super().__init__()
        self.body = body

    def forward(self, *inputs: Tensor) -> dict[str, Tensor]:
        """NumPy has no bfloat16, and float32 holds each of its values."""
        leaves = pytree.tree_leaves_with_path(self.body(*inputs))
        return {pytree.keystr(path): x.float() if x.dtype == torch.bfloat16 else x for path, x in leaves}


def near_ties(scales: Tensor) -> Tensor:
    """A row for each scale, of values halfway between two steps and of their neighbours."""
    halves = ((torch.arange(-160, 160) + 0.5) * scales.double()[:, None]).float()
    return torch.cat([halves, halves.nextafter(halves * 2), halves.nextafter(halves * 0)], 1)


def per_tensor(x: Tensor, scales: Tensor, zero_points: Tensor) -> Results:
    bounds = (zero_points[1] - 90, zero_points[1] + 90, torch.int8)
    results: Results = {}
    for row, grid in enumerate([(0.03, 3, *INT8), (0.007, 128, *UINT8), (0.11, 301, *INT16)]):
        codes = quantized.quantize_per_tensor(x[row], *grid)
        reals = [quantized.dequantize_per_tensor(codes, *grid, out_dtype=dtype) for dtype in FLOATS]
        results[f"numbers {row}"] = codes, reals
    for dtype in (*FLOATS, torch.float64):
        grid = (scales[:1].to(dtype), zero_points[:1])
        codes = quantized.quantize_per_tensor.tensor(x[0], *grid, *INT8)
        bounded = quantized.quantize_per_tensor.tensor2(x[0], *grid, *bounds)
        results[f"tensors {dtype}"] = (
            codes,
            bounded,
            quantized.dequantize_per_tensor.tensor(codes, *grid, *INT8),
        )
        results[f"bounds {dtype}"] = quantized.dequantize_per_tensor.tensor2(bounded, *grid, *bounds)
    return results


def per_row(x: Tensor, scales: Tensor, zero_points: Tensor) -> Results:
    results: Results = {}
    for scale_type, zero_type in [
        (torch.float32, torch.int32),
        (torch.float64, torch.int64),
        (torch.float16, torch.int8),
        (torch.bfloat16, torch.float32),
    ]:
        s, z = scales.to(scale_type), zero_points.to(zero_type)
        channels = quantized.quantize_per_channel(x.T, s, z, 1, *INT8)
        tokens = quantized.quantize_per_token(x[None], s[:, None], z[:, None], *INT8)
        groups = quantized.quantize_per_channel_group(
            x.view(2, -1), s.view(2, 2), z.view(2, 2), *INT8, x.shape[1]
        )
        results[f"{scale_type}"] = {
            "codes": (channels, tokens, groups),
            "one group": quantized.quantize_per_channel_group(x, s[:, None], z[:, None], *INT8, 4096),
            "channels": quantized.dequantize_per_channel(channels, s, z, 1, *INT8, out_dtype=x.dtype),
            "symmetric": quantized.dequantize_per_channel(channels.T, s, None, 0, *INT8),
            "tokens": quantized.dequantize_per_token(tokens, s[:, None], z[:, None], *INT8, x.dtype),
            "groups": [
                quantized.dequantize_per_channel_group(groups, s.view(2, 2), each, *INT8, x.shape[1], x.dtype)
                for each in (z.view(2, 2), None)
            ],
            "fake": quantized.fake_quant_per_channel(x.float(), s, z, 0, -128, 127),
            "cast": quantized.convert_element_type.no_fuse(x, scale_type),
        }
    return results


def chosen(x: Tensor) -> Results:
    tokens = quantized.choose_qparams_per_token(x, torch.int8)
    return {
        "affine": [quantized.choose_qparams.tensor(row, *UINT8[:2], 1e-7, torch.uint8) for row in x[:5]],
        "wide": quantized.choose_qparams.tensor(x, *INT16[:2], 1e-7, torch.int16),
        "symmetric": [
            quantized.choose_qparams_symmetric.tensor(x[row], least, most, 1e-7, dtype)
            for row in (0, 2)
            for least, most, dtype in (INT8, UINT8)
        ],
        "tokens": (quantized.quantize_per_token(x, *tokens, *INT8), [part.double() for part in tokens]),
        "affine tokens": quantized.choose_qparams_per_token_asymmetric(x, torch.int8),
    }


def in_blocks(x: Tensor, scales: Tensor, zero_points: Tensor) -> Results:
    results: Results = {}
    for scale_type, zero_type in [(torch.float32, torch.int32), (x.dtype, torch.int8), (x.dtype, x.dtype)]:
        grid = ([1, x.shape[1]], scales.to(scale_type), zero_points.to(zero_type), torch.int8)
        codes = torchao.quantize_affine(x.view(2, -1), *grid)
        results[f"{scale_type} {zero_type}"] = {
            "codes": (codes, torchao.quantize_affine(x, *grid, -8, 7)),
            "reals": [torchao.dequantize_affine(codes, *grid, output_dtype=dtype) for dtype in FLOATS],
            "symmetric": torchao.dequantize_affine(codes, *grid[:2], None, torch.int8, output_dtype=x.dtype),
        }
    return results


def chosen_for_blocks(x: Tensor) -> Results:
    choose = torchao.choose_qparams_affine
    return {
        mapping: (
            choose(x, mapping, [1, 16], torch.int8, zero_point_dtype=torch.int8),
            choose(x, mapping, [2, 8], torch.int8, -8, 7, 1e-5, torch.float32, torch.int32, keepdim=True),
            choose(x, mapping, [200, 16], torch.int16, -900, 999, zero_point_dtype=torch.int32),
        )
        for mapping in ("SYMMETRIC", "SYMMETRIC_NO_CLIPPING_ERR", "ASYMMETRIC")
    }


def products_of_bytes(left: Tensor, right: Tensor) -> Results:
    return {"signed": torch._int_mm(left, right), "transposed": torch._int_mm(right.T, left.T)}


def fake(x: Tensor, scales: Tensor, zero_points: Tensor) -> Results:
    scales, zero_points = scales.float(), zero_points.int()
    switched = torch._fake_quantize_per_tensor_affine_cachemask_tensor_qparams
    return {
        "numbers": torch.fake_quantize_per_tensor_affine(x[0], 0.03, 3, -128, 127),
        "tensors": torch.fake_quantize_per_tensor_affine(x[1], scales[1], zero_points[1], -128, 127),
        "switched": [
            switched(x[2], scales[2], zero_points[2], zero_points[on].long(), -128, 127)[0] for on in (0, 1)
        ],
        "channels": torch.fake_quantize_per_channel_affine(x, scales, zero_points, 0, -128, 127),
        "real zeros": torch.fake_quantize_per_channel_affine(x, scales, zero_points + 0.3, 0, -128, 127),
    }


def elementwise(x: Tensor, y: Tensor, i: Tensor, j: Tensor) -> Results:
    unary = """abs acos acosh asin asinh atan atanh cbrt ceil clone cos cosh erf erfc exp exp2 expm1
        floor isfinite lgamma log log10 log1p log2 neg reciprocal round rsqrt sign signbit sin sinh sqrt
        tan tanh trunc"""
    on_both = "add div eq fmod ge gt le lt maximum minimum mul ne remainder sub"
    on_floats = f"{on_both} atan2 fmax fmin hypot pow"
    on_integers = f"{on_both} bitwise_and bitwise_or bitwise_xor shift_left shift_right_arithmetic"
    return {
        "unary": {name: getattr(prims, name)(x) for name in unary.split()},
        "floats": {name: getattr(prims, name)(x, y) for name in on_floats.split()},
        "integers": {name: getattr(prims, name)(i, j) for name in on_integers.split()},
        "numbers": {name: getattr(prims, name)(x, 0.5) for name in f"{on_both} pow".split()},
        "not": prims.bitwise_not(i),
        "where": prims.where(x > y, x, y),
        "fill": prims.fill(x, 2.5),
        "casts": [
            prims.convert_element_type(x * 9, dtype)
            for dtype in (torch.double, torch.int32, torch.bool, *FLOATS)
        ],
    }


def shapes(x: Tensor) -> Results:
    made = {"dtype": torch.int32, "device": CPU, "requires_grad": False}
    base, kept = x + 1, x + 2
    prims.split_dim(prims.transpose(base, [2, 0, 1]), 0, 2)[1].mul_(3)
    prims.convert_element_type(kept, kept.dtype).mul_(3)
    return {
        "written": (base, kept),
        "broadcast": prims.broadcast_in_dim(x[:, :1], [2, 5, 3, 4, 2], [0, 2, 3]),
        "collapse": (prims.collapse(x.mT, 1, 2), prims.collapse_view(x, 0, 1)),
        "squeeze": prims.squeeze(x[:1, :, :1], [0, 2]),
        "others": (
            prims.reshape(x.mT, [6, 4]),
            prims.rev(x, [0, 2]),
            prims.cat([x, kept], 1),
            prims.view_of(x),
        ),
        "strided": (prims.as_strided(kept, [2, 3], [5, 2], 1), prims.copy_strided(x, [1, 2, 6])),
        "moved": prims.device_put(x, CPU),
        "reduced": {
            name: [getattr(prims, name)(x, axes) for axes in ([1], [0, 2])]
            for name in ("sum", "prod", "amax", "amin")
        },
        "variance": (prims.var(x, [2], 0.0), prims.var(x, [0, 1], 2.0)),
        "made": (
            prims.iota(5, start=7, step=-3, **made),
            prims.full([2, 3], 4, **made),
            prims.full_like(x, 5, **made),
            prims.scalar_tensor(1.5, dtype=torch.float64, device=CPU),
            prims.empty([2], **made).fill_(1),
            prims.empty_strided([2, 3], [1, 2], **made).fill_(2),
        ),
    }


def write_all(folder: Path) -> None:
    lines = []

    def add(name: str, body: Callable[..., Results], *inputs: Tensor, match: str = "exact") -> None:
        torch.export.save(torch.export.export(Flat(body), inputs), folder / f"{name}.pt2")
        np.savez(
            folder / f"{name}.npz", **{key: x.contiguous().numpy() for key, x in Flat(body)(*inputs).items()}
        )
        lines.append(f"{name} {match}\n")

    grid = torch.tensor([0.03, 0.007, 0.11, 0.0213], dtype=torch.float64), torch.tensor([3, 0, -7, 21])
    ties = near_ties(grid[0])
    extremes = torch.tensor([torch.nan, torch.inf, -torch.inf, 1e30]).expand(4, -1)
    tokens = torch.randn(200, 16) * torch.rand(200, 1) * 9
    tokens[:3] = torch.stack([tokens[0] * 0, tokens[1].abs(), -tokens[2].abs()])
    for dtype in (*FLOATS, torch.float64):
        name = str(dtype).removeprefix("torch.")
        add(f"fake_{name}", fake, torch.cat([ties, extremes], 1).to(dtype), *grid)
        if dtype in FLOATS:
            add(f"per_row_{name}", per_row, ties.to(dtype), *grid)
            add(f"chosen_{name}", chosen, tokens.to(dtype))
            add(f"in_blocks_{name}", in_blocks, ties.to(dtype), *grid)
            add(f"chosen_for_blocks_{name}", chosen_for_blocks, tokens.to(dtype))
    add("per_tensor", per_tensor, ties, *grid)
    matrices = [torch.randint(-128, 128, shape, dtype=torch.int8) for shape in ((19, 37), (37, 21))]
    add("products_of_bytes", products_of_bytes, *matrices)
    whole = torch.randint(-20, 20, (3, 8)), torch.randint(1, 5, (3, 8))
    add("elementwise", elementwise, torch.randn(3, 8), torch.randn(3, 8), *whole, match="close")
    add("shapes", shapes, torch.randn(2, 3, 4), match="close")
    (folder / "cases.txt").write_text("".join(lines))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    torch.manual_seed(0)
    with torch.no_grad():
        write_all(Path(sys.argv[1]))
