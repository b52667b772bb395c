"""Calls whose answer tells where PyTorch rounds, overflows and lets a NaN through, on any processor."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor, randn, tensor

from op_tables import INF, NAN


@dataclass
class Call:
    name: str
    function: Callable[..., object]
    operands: list[Tensor]


def call(name: str, function: Callable[..., object], *operands: Tensor) -> Call:
    return Call(name, function, list(operands))


def half(value: float, *shape: int) -> Tensor:
    return torch.full(shape, value, dtype=torch.half)


def firsts(*shape: int) -> Tensor:
    return torch.zeros(shape, dtype=torch.long)


def with_last(x: Tensor, axis: int, value: float) -> Tensor:
    return x.index_fill(axis, tensor([x.shape[axis] - 1]), value)


def products() -> list[Call]:
    """Each sum of products is 80,000, which float16 cannot hold."""
    rows, bias = half(100, 3, 2, 8), half(-6e4, 2)
    matrix, opposed = rows[0], tensor([[300, -299]]).half()
    return [
        call("linear", F.linear, rows, matrix, bias),
        call("linear of a vector", F.linear, matrix[0], matrix, bias),
        call(
            "linear of a strided input",
            lambda x, *rest: F.linear(x[..., :8], *rest),
            half(100, 3, 2, 9),
            matrix,
            bias,
        ),
        call("addmm", lambda b, x: b.addmm(x, x.t()), bias, matrix),
        call("addmv", lambda b, x: b.addmv(x, x[0], alpha=0.5), bias, matrix),
        call("baddbmm", lambda b, x: b.baddbmm(x, x.mT, beta=0, alpha=0.01), bias, rows),
        call("addbmm", lambda b, x: b.addbmm(x, x.mT, alpha=0.5), bias, rows),
        call("addbmm of many", lambda b, x: b.addbmm(x, x), half(2048, 1), half(1, 40, 1, 1)),
        call("addr", lambda b, x: b.addr(x, x, beta=0, alpha=0.1), bias, half(300, 2)),
        call("vecdot", lambda x, y: torch.linalg.vecdot(x[0], y[0]), half(300, 1, 2), opposed),
        call("bilinear", F.bilinear, half(300, 1, 1), opposed, half(1, 1, 1, 2)),
        call(
            "rnn",
            lambda x, b: torch.rnn_relu(
                0 * x[None], x[None, :, :2], [x, x[:, :2] * 4, 0 * b, b], True, 1, 0.0, False, False, False
            ),
            matrix,
            bias,
        ),
    ]


def sums() -> list[Call]:
    """Adding 1 to 2,048 changes no float16."""
    ones, index = half(1, 3000, 2), firsts(3000)
    return [
        call("scatter_add", lambda x, i: x[:1].scatter_add(0, i[:, None], x), ones, index),
        call("scatter of a number", lambda x, i: x.scatter(0, i, 1, reduce="add"), half(0, 1), index),
        call("scatter mean", lambda x, i: x[:1].scatter_reduce(0, i[:, None], x, "mean"), 3 * ones, index),
        call(
            "scatter prod", lambda x, i: x[:1].scatter_reduce(0, i, x, "prod"), half(1.01, 300), index[:300]
        ),
        call("index_add of rows", lambda x, i: x[:1].index_add(0, i, x), ones, index),
        call("index_add of elements", lambda x, i: x[:1].index_add(0, i, x), half(1, 3000), index),
        call("index_add by int32", lambda x, i: x[:1].index_add(0, i, x), ones, index.int()),
        call("index_add with alpha", lambda x, i: x[:1].index_add(0, i, x, alpha=2), ones, index),
        call("index_add within", lambda x, i: x[:, :1].index_add(1, i, x), ones[None], index),
        call("index_reduce", lambda x, i: x[:1].index_reduce(0, i, x, "mean"), ones, index),
        call("index_put", lambda x, i: x[:1].index_put((i,), x, accumulate=True), ones, index),
        call("nanmean", torch.nanmean, half(0.5, 70000)),
        call("nanmean of a large sum", torch.nanmean, half(500, 700)),
    ]


def scalars() -> list[Call]:
    edges = tensor([-INF, -0.0, 4.0])
    return [
        call("added number", lambda x: (x + 1000.1, 1000.1 - x.neg()), half(-1000, 64)),
        call("factor", lambda x, factor: (x * factor, factor * x), half(0.001, 64), tensor(1e5)),
        call("truncated quotient", lambda x: x.div(1.0001, rounding_mode="trunc"), half(5, 64)),
        call("glu", F.glu, tensor([6e4, -18]).half()),
        call("tensor exponent", lambda x: [x.pow(torch.full_like(x, y)) for y in (0.5, -0.5)], edges),
        call("number exponent", lambda x: (x**0.5, x**-0.5, x.half() ** 0.5, x.float_power(0.5)), edges),
    ]


def transposed_convolutions() -> list[Call]:
    """In float64, which PyTorch never hands to a library that pads."""
    calls = []
    for axes, convolve in enumerate((F.conv_transpose1d, F.conv_transpose2d, F.conv_transpose3d), 1):
        x, weight = randn(1, 4, *[3] * axes).double(), randn(4, 3, *[3] * axes).double()

        def variants(x: Tensor, weight: Tensor, convolve: Callable[..., Tensor] = convolve) -> list[Tensor]:
            return [convolve(x, weight, None, 2, 0, 1), convolve(x, weight, None, 1, 1, 0, 2, 2)]

        calls += [
            call(f"transposed {axes}-D of a NaN", variants, with_last(x, -1, NAN), weight),
            call(f"transposed {axes}-D by infinity", variants, x, with_last(weight, -1, INF)),
        ]
    return calls


def attention() -> list[Call]:
    x, hidden = randn(1, 2, 4, 8), torch.ones(4, 4).triu(1).bool()
    key = with_last(x, 2, NAN)
    attend, projections = F.scaled_dot_product_attention, [randn(24, 8), randn(24), randn(8, 8), randn(8)]
    return [
        call("causal", lambda q, k: attend(q, k, q, is_causal=True), x, key),
        call(
            "causal of grouped heads",
            lambda q, k: attend(q, k[:, :1], q[:, :1], is_causal=True, enable_gqa=True),
            x,
            key,
        ),
        call("causal without a batch", lambda q, k: attend(q, k, q, is_causal=True), x[0], key[0]),
        call("causal of narrow values", lambda q, k: attend(q, k, q[..., :4], is_causal=True), x, key),
        call("mask of bools", lambda q, k, mask: attend(q, k, q, mask), x, key, ~hidden),
        call(
            "float32 mask",
            lambda q, mask: attend(q, q, q, mask),
            half(1, 1, 2, 4, 8),
            torch.full((4, 4), -1e5),
        ),
        call("scale without a batch", lambda q, v: attend(q, q, v, scale=1e-38), x[0] * 1e19, x[0]),
        call(
            "fused heads",
            lambda q, k, mask, *weights: torch._native_multi_head_attention(
                q, k, q, 8, 2, *weights, mask, False, True, 0
            )[0],
            x[0],
            key[0],
            hidden,
            *projections,
        ),
    ]


def rewrites() -> list[Call]:
    q, k = randn(1, 2, 4, 8), randn(1, 2, 4, 8)
    near_root = tensor(1 / math.sqrt(2)).item()
    return [
        call(
            "scales first",
            lambda q, k, v: ((q * 1e-20) @ (k.mT * 1e-20)).softmax(-1) @ v,
            q * 1e20,
            k * 1e20,
            q,
        ),
        call("small scale first", lambda q, v: ((q / 8) @ q.mT).softmax(-1) @ v, torch.full_like(q, 1e19), k),
        call("opposed scales", lambda q, k: (q @ k.mT * 1e-30 * 1e-30 * 1e30 * 1e30).softmax(-1) @ k, q, k),
        call("nearly a GELU", lambda x: x * 0.5 * (torch.erf(x * near_root) + 1), q.double()),
    ]


def calls() -> list[Call]:
    families = (products, sums, scalars, transposed_convolutions, attention, rewrites)
    return [one for family in families for one in family()]
