"""Expressions that must run natively, by family. Each table becomes one model with many results."""

from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor, randn

NAN, INF = float("nan"), float("inf")
Results = dict[str, object]


def arithmetic(x: Tensor, y: Tensor, i: Tensor, j: Tensor, edge: Tensor) -> Results:
    small, half, scalar = i.to(torch.uint8), x.half(), x[0, 0].double()
    return {
        "alpha": (torch.add(x, y, alpha=2), torch.sub(i, j, alpha=3), torch.rsub(x, 1.5, alpha=2), 2 - i),
        "promotion": (
            small + i.to(torch.int8),
            small + 200,
            i.int() + i[0, 0],
            x + scalar,
            i + scalar,
            (x > 0) + 1,
        ),
        "half_and_scalar": ((half * 1e-6 * 3e5).float(), (x.bfloat16() / 0.3).float(), (half + i).float()),
        "div": [
            torch.div(a, b, rounding_mode=m) for a, b in ((i, j), (x, y)) for m in (None, "trunc", "floor")
        ],
        "remainders": (i % j, x % y, i.fmod(j), x.fmod(-0.7), i // j, 5 % j),
        "pow": (x**2, x.abs() ** y, 2**x, i**3, edge**0.5, edge**-0.5, x.square(), x.float_power(2)),
        "rounding": (
            x.floor(),
            x.ceil(),
            x.trunc(),
            (i / 2).round(),
            x.round(decimals=1),
            i.floor(),
            x.frac(),
        ),
        "signs": (edge.sign(), -i, i.abs(), edge.signbit(), x.copysign(y), edge.angle(), x.heaviside(y)),
        "clamp": (edge.clamp(-1, 1), i.clamp(min=0.5), x.clamp(y, y + 1), i.clamp_max(2), x.clamp(1, -1)),
        "extremes": (edge.maximum(y), edge.minimum(y), edge.fmax(y), edge.fmin(y), torch.max(i, j)),
        "compare": (x < y, i <= 0.5, i > j, edge >= 0, edge == edge, edge != 1, x.isclose(x + 1e-9)),
        "bits": (i & j, i | 3, i ^ j, ~i, ~(x > 0), i << 2, i >> 1, x.logical_xor(i), x.logical_not()),
        "tests": (
            edge.isnan(),
            edge.isinf(),
            edge.isfinite(),
            edge.isneginf(),
            i.isfinite(),
            edge.nan_to_num(2),
        ),
        "choice": (torch.where(x > 0, i, 0.5), torch.where(x > 0, 1, 2), x.masked_fill(y > 0, -INF)),
        "fused": (x.addcmul(x, y, value=0.5), x.addcdiv(x, y), x.lerp(y, 0.8), x.lerp(y, x)),
        "functions": (
            i.sin(),
            i.exp(),
            x.atan2(y),
            x.hypot(y),
            x.reciprocal(),
            x.sinc(),
            x.deg2rad(),
            x.erfc(),
        ),
        "logarithms": (x.logit(1e-3), i.xlogy(x.abs()), edge.logaddexp(edge), x.logaddexp2(y), x.ldexp(i)),
        "special": (torch.special.entr(x), torch.special.ndtr(x), torch.special.xlog1py(x, y.abs())),
        "casts": (x.to(torch.int32), i.bool(), x.type_as(i), i.double(), x.to(torch.float64, copy=True)),
    }


def activations(x: Tensor, edge: Tensor) -> Results:
    plain = (
        F.relu,
        F.relu6,
        F.silu,
        F.mish,
        F.selu,
        F.gelu,
        F.hardswish,
        F.hardsigmoid,
        F.logsigmoid,
        F.softsign,
    )
    return {
        "plain": [function(x * 3) for function in plain],
        "with_settings": (F.elu(x, 0.5), F.celu(x, 2.0), F.leaky_relu(x, 0.2), F.gelu(x, approximate="tanh")),
        "shrinks": (F.softshrink(x, 0.3), F.hardshrink(x, 0.3), F.tanhshrink(x), F.softplus(x, 2, 1)),
        "bounds": (F.hardtanh(edge, -0.5, 2), F.threshold(edge, 0.1, 7), edge.relu()),
        "gates": (F.glu(x), F.prelu(x, x[0, :, 0]), F.prelu(x, x[0, 0, :1])),
        "softmax": (
            x.softmax(1),
            x.log_softmax(-1),
            x[0, 0, 0].softmax(0),
            x.softmax(0, dtype=torch.float64),
        ),
        "eval_dropout": (F.dropout(x, 0.5, False), F.dropout(x, 0.0, True)),
    }


def movement(x: Tensor, m: Tensor) -> Results:
    return {
        "reshapes": (
            x.view(-1, 6),
            x.flatten(1, 2),
            x.unflatten(1, (2, -1)),
            x[:1, :, None].squeeze(),
            m.ravel(),
        ),
        "axes": (x.permute(3, 0, -2, 1), x.movedim((0, 1), (2, 0)), x.mT, m.t(), m[:1].expand(2, 3, -1)),
        "slices": (x[:, 1:-1, ::2], x[..., -100:100], x[:, 3:1].sum(1), x[1, -1], x.narrow(2, -3, 2)),
        "splits": (x.split(4, -1), x.split([1, 3], 1), x.chunk(4, 2), x.tensor_split(4, 3), m.unbind(1)),
        "diagonals": (x.diagonal(1, 3, 1), m.diag(-1), m[0].diag(2), m.diag_embed(-1, 2, 0), m.trace()),
        "windows": (
            x.unfold(2, 3, 1),
            x.unfold(3, 2, 2),
            F.unfold(x, (2, 3), 2, 1, 2),
            m.as_strided((2, 3), (1, 2), 3),
        ),
        "joins": (
            torch.cat([m, m.long(), m[:0]]),
            torch.stack([m, -m], -1),
            torch.hstack([m, m]),
            torch.dstack([m, m]),
        ),
        "repeats": (
            m.repeat(2, 1, 3),
            m.tile(2),
            m.repeat_interleave(2, 0),
            torch.meshgrid(m[0], m[:, 0], indexing="xy"),
        ),
        "turns": (x.flip(1, -1), x.roll((1, -7), (1, 3)), m.roll(3), m.rot90(), m.rot90(-1)),
        "pads": [F.pad(x, (1, 2, 3, 0), mode) for mode in ("reflect", "replicate", "circular")],
        "constant_pad": F.pad(x, (2, -1, -2, 1), value=0.5),
        "triangles": (x.tril(1), x.triu(-2)),
        "shuffles": (F.pixel_shuffle(x, 2), F.pixel_unshuffle(x[:, :, :4], 2), F.channel_shuffle(x, 2)),
        "scatters": (
            m.slice_scatter(m[:, :2], 1, 1, 5, 2),
            m.select_scatter(m[0], 0, -1),
            m.diagonal_scatter(m[:, 0], 1),
        ),
        "diff": m.diff(2, 1, m[:, :1]),
        "creation": (
            torch.arange(1, 4.2, 0.5),
            torch.arange(5, 0, -2),
            torch.linspace(-1, 2, 7),
            torch.eye(2, 3),
        ),
        "fills": (
            torch.full((2,), 3),
            torch.full_like(m, 2.5, dtype=torch.int32),
            m.new_ones(2),
            torch.zeros_like(m),
        ),
    }


def indexing(x: Tensor, rows: Tensor, picks: Tensor) -> Results:
    m, source = x[0], x[1]
    reductions = ("sum", "prod", "mean", "amax", "amin")
    return {
        "index": (
            x[:, rows],
            x[-rows % 3, :, rows],
            x[:, rows[:, None], -rows],
            m.index_select(1, rows),
            m.take(-rows),
        ),
        "gather": (
            m.gather(1, picks),
            m.gather(0, picks[:2, :2]),
            m.take_along_dim(picks, 1),
            F.embedding(picks, m),
        ),
        "put": (m.index_put((rows,), source[:3], True), m.index_put((rows[:2], -rows[:2]), x[0, 0, 0])),
        "put_under_mask": (m.index_put((m > 0,), x[0, 0, 0]), m.masked_scatter(source > 0, x[2])),
        "slices": (
            m.index_add(0, rows, source[:3], alpha=2),
            m.index_copy(0, rows[:2], source[:2]),
            m.index_fill(1, rows, 9),
        ),
        "scatter": (m.scatter(1, picks, 0.5), m.scatter_add(1, picks, source)),
        "reduce": [
            m.scatter_reduce(1, picks, source, r, include_self=own)
            for r in reductions
            for own in (True, False)
        ],
        "sorting": (
            *x.sort(1),
            x.argsort(descending=True),
            *x.topk(2, 1),
            *x.topk(1, largest=False),
            *x.kthvalue(2),
        ),
        "median": (x.median(), *x.median(1), *x.sqrt().median(-1, keepdim=True)),
        "one_hot": F.one_hot(rows, 5),
        "bags": [
            F.embedding_bag(picks.flatten(), m, rows.sort()[0], mode=mode, padding_idx=-3)
            for mode in ("sum", "mean", "max")
        ],
        "buckets": (torch.bucketize(m, m[0].sort()[0]), torch.searchsorted(m.sort()[0], m, right=True)),
    }


def reductions(x: Tensor, i: Tensor, edge: Tensor) -> Results:
    point = x[0, 0, 0]
    return {
        "sums": (
            x.sum(),
            x.sum((0, -1), True),
            i.int().sum(0),
            (i > 0).sum(),
            x.prod(1),
            x.mean(1),
            x[:0].sum(0),
        ),
        "points": (point.sum(0), point.argmax(), point.cumsum(0), point.amax(-1)),
        "extremes": (edge.amax(1), edge.argmax(1), *x.max(1), *i.min(0, True), x.argmin(), *x.aminmax(dim=2)),
        "truth": (i.any(), i.all(1), (x > 1).any((0, 2)), i.to(torch.uint8).any(0), i.count_nonzero(1)),
        "spread": (x.var(), x.std(1, unbiased=False), *torch.var_mean(x, (0, 1), correction=2, keepdim=True)),
        "without_nan": (edge.nansum(0), edge.nanmean(0), edge.logsumexp(0), x.logsumexp((1, 2))),
        "norms": [torch.linalg.vector_norm(x, order, 1) for order in (0, 1, 2, 3, INF, -INF)],
        "distances": (
            F.normalize(x),
            F.cosine_similarity(x, x[:1]),
            torch.cdist(x, x + 1),
            F.pairwise_distance(x, -x),
        ),
        "counts": (F.pdist(x[0], 3), edge.histc(5, -1, 3)),
        "scans": (x.cumsum(1), i.int().cumsum(0), x.cumprod(-1)),
        "losses": (
            F.mse_loss(x, -x),
            F.l1_loss(x, -x, reduction="sum"),
            F.smooth_l1_loss(x, -x),
            F.huber_loss(x, -x, "none", 0.5),
            F.binary_cross_entropy_with_logits(x, x.sigmoid()),
        ),
        "cross_entropy": F.cross_entropy(x[0], i[0, :4].abs(), x[1, 0].abs(), ignore_index=3),
    }


def products(a: Tensor, b: Tensor, v: Tensor) -> Results:
    equations = ("bij,bjk->bik", "...ij,...jk", "bij,cjk->kb", "bij,bjk->bijk")
    return {
        "matmul": (a @ b, a @ b[0], a @ v, v @ b, v @ v, a[0].mv(v), v.outer(v), torch.inner(a, a)),
        "scaled": (
            v[:3].addmm(a[0], b[0], beta=0.5, alpha=2),
            (v[:3] * NAN).baddbmm(a, b, beta=0),
            v[:3].addbmm(a, b),
        ),
        "linear": (F.linear(a, b[0].t(), v[:3]), F.linear(v, a[0]), F.bilinear(a[0], a[1, :, :3], b, v[:2])),
        "einsum": [torch.einsum(equation, a, b) for equation in equations],
        "einsum_of_others": (torch.einsum("bii->bi", a[..., :4]), torch.einsum("bij,j,bjk->k", a, v, b)),
        "of_integers": (
            torch.einsum("bij->b", a.int()),
            F.pairwise_distance(a.int(), v.int()),
            (v > 0).square(),
        ),
        "tensordot": torch.tensordot(a, b, ([0, 2], [0, 1])),
        "others": (torch.linalg.cross(b, b.flip(0)), torch.kron(a, b[0]), torch.linalg.vecdot(a, v)),
        "of_vectors": (a[0, :, 0].addmv(a[1], v, beta=2), a[0].addr(v[:4], v, beta=0.5, alpha=3)),
        "cells": (
            torch.lstm_cell(a[0], (a[0, :, :1], a[1, :, :1]), a[1], a[0, :, 1:2], v[:4], v[1:]),
            torch.gru_cell(a[0], a[1, :, :1], a[1, :3], a[0, :3, :1], v[:3], v[2:]),
        ),
    }


def windows(x: Tensor, w: Tensor) -> Results:
    """`x` is [2,4,5,6,7] and `w` is [4,2,2,3,3]."""
    image, line, kernel, bias = x[:, :, 0], x[:, :, 0, 0], w[:, :, 0], w[:, 0, 0, 0, 0]
    return {
        "conv": (
            F.conv1d(line, w[:, :, 0, 0], bias, 2, 1, 1, 2),
            F.conv2d(image[0], kernel, None, 1, 2, 2, 2),
        ),
        "conv_same": F.conv2d(image, w[..., 0], padding="same", groups=2),
        "conv3d": F.conv3d(x, w, bias, (2, 1, 2), 1, (2, 1, 1), 2),
        "conv3d_kinds": (
            F.conv3d(x, w[:, :1], bias, (1, 2, 1), (2, 0, 1), 1, 4),
            F.conv3d(x[:, :1], w[:1, :1], padding="same"),
            F.conv3d(x[:, :2], w[:3], None, (2, 1, 1), 1),
            F.conv3d(x[:, :2], w[:3, :, :1], None, 1, (0, 1, 1)),
            F.conv3d(x[:, :2], w[..., :1, :1], bias, (2, 1, 1), (1, 0, 0)),
        ),
        "transposed": (
            F.conv_transpose1d(line, w[:, :, 0, 0], None, 4, 0, 3),
            F.conv_transpose2d(image, kernel, bias, (2, 3), (1, 0), (1, 0), 2, (1, 2)),
            F.conv_transpose3d(x, w, None, 2, 1),
        ),
        "max_pool": (
            F.max_pool1d(line, 2, 2, 1),
            F.max_pool2d(image[0], 3, 2, 1, ceil_mode=True),
            F.max_pool3d(x, 2),
        ),
        "indices": (
            F.max_pool2d(image, 2, 2, 1, 2, return_indices=True),
            F.adaptive_max_pool2d(image, 4, True),
        ),
        "avg_pool": (F.avg_pool1d(line, 3, 2, 1, True, False), F.avg_pool2d(image, 2, divisor_override=3)),
        "unpool": torch.ops.aten.max_unpool2d(*F.max_pool2d(image, 2, return_indices=True), (6, 7)),
        "fold": F.fold(F.unfold(image, 3, 1, 1, 2), (6, 7), 3, 1, 1, 2),
        "avg_pool3d": (F.avg_pool3d(x, 3, 2, 1, True), F.avg_pool3d(x, 3, 2, 1, count_include_pad=False)),
        "adaptive": [F.adaptive_avg_pool2d(image, size) for size in (1, (3, 7), (4, 9))],
        "adaptive3d": F.adaptive_avg_pool3d(x, (2, 4, 3)),
    }


def resampling(image: Tensor, grid: Tensor) -> Results:
    borders = ("zeros", "border", "reflection")
    return {
        "nearest": [F.interpolate(image, scale_factor=factor) for factor in (2, 1.7, 0.6)],
        "nearest_exact": F.interpolate(image, (4, 9), mode="nearest-exact"),
        "linear": [
            F.interpolate(image, (9, 4), mode="bilinear", align_corners=aligns) for aligns in (True, False)
        ],
        "by_factor": F.interpolate(image[0], scale_factor=1.5, mode="linear"),
        "cubic": F.interpolate(image, (7, 8), mode="bicubic"),
        "grid": [F.grid_sample(image, grid, "bilinear", border, border == "border") for border in borders],
        "grid3d": [
            F.grid_sample(
                image[:, None], torch.cat([grid, -grid[..., :1]], -1)[:, None], "bilinear", border, True
            )
            for border in borders
        ],
        "grid_nearest": F.grid_sample(image, grid, "nearest", align_corners=False),
    }


def normalization(x: Tensor, p: Tensor) -> Results:
    """`x` is [2,6,3,6] and `p` is [4,6]."""
    hidden = torch.arange(3)[:, None] > torch.arange(3)
    return {
        "batch": (F.batch_norm(x, p[0], p[1].abs(), p[2], p[3]), F.batch_norm(x, None, None, training=True)),
        "groups": (F.group_norm(x, 2, p[0], p[1]), F.instance_norm(x), F.group_norm(x, 3)),
        "layer": (F.layer_norm(x, (6,), p[0], p[1]), F.layer_norm(x, (3, 6)), F.rms_norm(x, (6,), p[0])),
        "moments": torch.native_layer_norm(x, (6,), p[0], None, 1e-3),
        "weight": (torch._weight_norm(p, p[:, :1], 0), torch._weight_norm(x, x[:1, :, :1, :1], 1)),
        "attention": (
            F.scaled_dot_product_attention(x, x + 1, -x, is_causal=True),
            F.scaled_dot_product_attention(x, x, x, hidden, scale=0.2),
            F.scaled_dot_product_attention(x, x[:, :2], x[:, 2:4], p[:3, :3], enable_gqa=True),
        ),
    }


def writes(x: Tensor) -> Results:
    base = x * 2
    row, column, before = base[1], base.t()[2], base.sum(0)
    row.mul_(-3)
    column += row[:4]
    base.diagonal().zero_()
    base[base > 2] = 7

    # `reshape` and `contiguous` alias their operand only where its strides allow.
    shared, apart = x + 1, x + 2
    shared.reshape(-1)[::2].fill_(5)
    shared.contiguous().add_(1)
    shared.float()[0].neg_()
    apart.t().reshape(-1).zero_()
    apart.t().contiguous().zero_()
    apart.double().zero_()

    pieces = x.clone()
    left, right = pieces.split(3, 1)
    right.copy_(left[:1, :2])
    listed = x * 3
    diagonal = torch.einsum("ii->i", listed[:, :4]).add_(5)
    torch.broadcast_tensors(x, listed)[1].mul_(2)
    torch.meshgrid(listed[0], x[0, :1], indexing="ij")[0].neg_()
    counts = x.long()
    counts[:, -1] = x[:, 0] * 3
    counts //= 2
    return {
        "views": (base, row, column, before),
        "strides": (shared, apart),
        "parts": (pieces, listed, diagonal, counts),
    }


def edge_values() -> Tensor:
    return torch.tensor(
        [[NAN, -INF, INF, 0.0, 2.0], [1.0, -100.0, 100.0, -0.0, 0.25], [0.5, -INF, 3.0, -1.0, 4.0]]
    )


def integers() -> Tensor:
    return torch.tensor([[3, -3, 0, 1, 2], [-4, 7, 5, -1, 0], [6, -7, 2, 2, 1]])


def tables() -> list[tuple[Callable[..., Results], list[Tensor]]]:
    divisors = torch.tensor([2, 2, -2, -3, 5])
    return [
        (arithmetic, [randn(3, 5), randn(3, 5), integers(), divisors, edge_values()]),
        (activations, [randn(2, 3, 6), edge_values()]),
        (movement, [randn(2, 4, 5, 6), randn(4, 5)]),
        (indexing, [randn(3, 4, 5), torch.tensor([2, 0, 2]), torch.randint(0, 4, (4, 3))]),
        (reductions, [randn(3, 4, 5), integers(), edge_values()]),
        (products, [randn(2, 4, 5), randn(2, 5, 3), randn(5)]),
        (windows, [randn(2, 4, 5, 6, 7), randn(4, 2, 2, 3, 3)]),
        (resampling, [randn(2, 3, 5, 6), randn(2, 4, 3, 2)]),
        (normalization, [randn(2, 6, 3, 6), randn(4, 6)]),
        (writes, [randn(4, 5)]),
    ]
