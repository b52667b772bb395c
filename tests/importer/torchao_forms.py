"""Stands in for torchao, which the environment lacks: its ops' schemas, and weights of tensor subclasses.

A file that is exported with these has the form of one that `torchao.quantization.quantize_` has prepared.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

LIBRARY = torch.library.Library("torchao", "FRAGMENT")
BOUNDS = "Scalar? quant_min=None, Scalar? quant_max=None"
GRID = "Tensor input, SymInt[] block_size, Tensor scale, Tensor? zero_point"
ops = torch.ops.torchao


def in_blocks(x: Tensor, block: list[int]) -> Tensor:
    """The even axes count blocks, and the odd ones run within a block."""
    return x.reshape(
        [part for length, size in zip(x.shape, block, strict=True) for part in (length // size, size)]
    )


def per_block(parameter: Tensor, blocks: Tensor) -> Tensor:
    return parameter.reshape([1 if axis % 2 else length for axis, length in enumerate(blocks.shape)])


def bounds(dtype: torch.dtype, least: int | None, most: int | None) -> tuple[int, int]:
    return torch.iinfo(dtype).min if least is None else least, torch.iinfo(
        dtype
    ).max if most is None else most


def quantize(
    x: Tensor,
    block: list[int],
    scale: Tensor,
    zero: Tensor,
    dtype: torch.dtype,
    least: int | None = None,
    most: int | None = None,
) -> Tensor:
    blocks = in_blocks(x, block)
    steps = (blocks * per_block(scale, blocks).reciprocal()).round() + per_block(zero, blocks)
    return steps.clamp(*bounds(dtype, least, most)).to(dtype).reshape(x.shape)


def dequantize(
    codes: Tensor,
    block: list[int],
    scale: Tensor,
    zero: Tensor | None,
    _codes_dtype: torch.dtype,
    _least: int | None = None,
    _most: int | None = None,
    dtype: torch.dtype = torch.float32,
) -> Tensor:
    blocks = in_blocks(codes, block).to(dtype)
    steps = blocks if zero is None else blocks - per_block(zero, blocks).to(dtype)
    return (steps * per_block(scale, blocks)).to(dtype).reshape(codes.shape)


def choose(
    x: Tensor,
    mapping: str,
    block: list[int],
    dtype: torch.dtype,
    least: int | None = None,
    most: int | None = None,
    eps: float | None = None,
    scale_dtype: torch.dtype | None = None,
    zero_dtype: torch.dtype | None = None,
    keepdim: bool = False,
) -> tuple[Tensor, Tensor]:
    least, most = bounds(dtype, least, most)
    blocks, inner = in_blocks(x, block), list(range(1, 2 * x.dim(), 2))
    low, high = blocks.amin(inner).clamp_max(0), blocks.amax(inner).clamp_min(0)
    if mapping == "ASYMMETRIC":
        scale = (high - low) / (most - least)
    elif mapping == "SYMMETRIC":
        scale = high.maximum(-low) / ((most - least) / 2)
    else:
        scale = (low / least).maximum(high / most)
    scale = scale.clamp_min(eps or torch.finfo(x.dtype).tiny)
    if mapping == "ASYMMETRIC":
        zero = (least - (low / scale).round()).clamp(least, most).to(zero_dtype or torch.int32)
    else:
        zero = torch.full_like(scale, int((least + most + 1) / 2), dtype=zero_dtype)
    shape = [
        count for count, size in zip(scale.shape, block, strict=True) if keepdim or size == 1 or count > 1
    ]
    return scale.to(scale_dtype or x.dtype).reshape(shape), zero.reshape(shape)


def define(schema: str, function: Callable[..., object]) -> None:
    LIBRARY.impl(LIBRARY.define(schema), function, "CompositeImplicitAutograd")


define(f"quantize_affine({GRID}, ScalarType output_dtype, {BOUNDS}) -> Tensor", quantize)
define(
    f"dequantize_affine({GRID}, ScalarType input_dtype, {BOUNDS}, ScalarType output_dtype=float) -> Tensor",
    dequantize,
)
define(
    "choose_qparams_affine(Tensor? input, str mapping_type, SymInt[] block_size, ScalarType target_dtype, "
    f"{BOUNDS}, float? eps=None, ScalarType? scale_dtype=None, ScalarType? zero_point_dtype=None, "
    "bool keepdim=False) -> (Tensor, Tensor)",
    choose,
)

Product = Callable[[Tensor, Any], Tensor]


class Wrapper(Tensor):
    """A weight that holds other tensors as attributes, and has its own way to multiply."""

    product: Product
    names: list[str]

    def __new__(cls, product: Product, like: Tensor, **parts: Tensor) -> "Wrapper":
        made: Wrapper = Tensor._make_wrapper_subclass(cls, like.shape, dtype=like.dtype)
        vars(made).update(parts, product=product, names=list(parts))
        return made

    def __init__(self, product: Product, like: Tensor, **parts: Tensor) -> None:
        pass

    def __tensor_flatten__(self) -> tuple[list[str], Any]:
        return self.names, (self.product, self.dtype)

    @classmethod
    def __tensor_unflatten__(
        cls, parts: dict[str, Tensor], context: Any, shape: Any, _strides: Any
    ) -> "Wrapper":
        return cls(context[0], torch.empty(shape, dtype=context[1], device="meta"), **parts)

    @classmethod
    def __torch_function__(cls, function: Any, _types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if function is nn.functional.linear:
            x, weight, bias = args
            return weight.product(x, weight) + bias
        with torch._C.DisableTorchFunctionSubclass():
            return function(*args, **(kwargs or {}))

    @classmethod
    def __torch_dispatch__(cls, function: Any, _types: Any, args: Any = (), kwargs: Any = None) -> Any:
        whole = args[0]
        return cls(whole.product, whole, **{name: function(getattr(whole, name)) for name in whole.names})


# Export takes every tensor of one class to have the same attributes.
class Codes(Wrapper):
    """Holds `qdata`, `scale` and `zero_point`."""


class Nested(Wrapper):
    """Holds another subclass as `tensor_impl`, as `AffineQuantizedTensor` did up to torchao 0.17."""
