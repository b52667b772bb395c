"""The example inputs on which a model is exported, by the names of its forward's parameters."""

from __future__ import annotations

import inspect
import itertools
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.utils import _pytree as pytree

from .options import Options, Shape
from .report import ExportError, failing_as, note, require

Inputs = dict[str, Any]  # A value is a tensor, a constant, or lists and dicts of them.

Parameter = inspect.Parameter
MOST_VARIADIC_INPUTS = 256
WIDE_UNSIGNED = (torch.uint16, torch.uint32, torch.uint64)


class MadeUp(Inputs):
    """Inputs whose values come from no real data. The file records that, and Verify says so."""

    real: frozenset[str] = frozenset()  # The exceptions.


def parameters(model: nn.Module) -> list[Parameter]:
    if isinstance(model.forward, torch.ScriptMethod):
        return [
            Parameter(a.name, Parameter.POSITIONAL_OR_KEYWORD) for a in model.forward.schema.arguments[1:]
        ]
    return list(inspect.signature(model.forward).parameters.values())


def parameter_names(model: nn.Module) -> list[str]:
    return [parameter.name for parameter in parameters(model)]


def positional_names(model: nn.Module) -> list[str]:
    """As torch.export does, calls the members of `*args` args_0, args_1 and so on."""
    names = []
    for parameter in parameters(model):
        if parameter.kind is Parameter.VAR_POSITIONAL:
            names += [f"{parameter.name}_{index}" for index in range(MOST_VARIADIC_INPUTS)]
        elif parameter.kind in (Parameter.POSITIONAL_ONLY, Parameter.POSITIONAL_OR_KEYWORD):
            names.append(parameter.name)
    return names


def by_name(model: nn.Module, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Inputs:
    names = positional_names(model)
    if len(args) > len(names):
        raise ExportError(f"there are {len(args)} example inputs, and the model takes {len(names)}")
    return {**dict(zip(names, args)), **kwargs}


def by_arguments(model: nn.Module, parts: Sequence[Any]) -> Inputs:
    """Each part is one argument, a tuple of them, or a dict of keywords."""
    args: list[Any] = []
    kwargs: dict[str, Any] = {}
    for part in parts:
        if isinstance(part, Mapping):
            kwargs.update(part)
        else:
            args += part if isinstance(part, (tuple, list)) else [part]
    return by_name(model, args, kwargs)


def as_call(model: nn.Module, example: Inputs) -> tuple[tuple[Any, ...], Inputs]:
    """Positional and keyword arguments, both in the order of the model's parameters."""
    leading = list(itertools.takewhile(example.__contains__, positional_names(model)))
    others = [name for name in [*parameter_names(model), *example] if name in example and name not in leading]
    return tuple(example[name] for name in leading), {name: example[name] for name in others}


def tensors(value: Any) -> list[Tensor]:
    return [leaf for leaf in pytree.tree_leaves(value) if isinstance(leaf, Tensor)]


def map_tensors(function: Any, value: Any) -> Any:
    return pytree.tree_map_only(Tensor, function, value)


def as_model_takes(model: nn.Module, example: Inputs) -> Inputs:
    """A model on the meta device takes only tensors that are there too."""
    is_meta = next((parameter.is_meta for parameter in model.parameters()), False)
    return map_tensors(lambda x: x.to("meta"), example) if is_meta else example


def shapes_of(value: Any) -> list[torch.Size]:
    return [x.shape for x in tensors(value)]


def describe(example: Inputs) -> list[str]:
    """Each input in the form that --shape takes, a list by its first tensor."""
    return [
        f"{name}={'x'.join(map(str, x.shape))}:{str(x.dtype).removeprefix('torch.')}"
        for name, value in example.items()
        for x in tensors(value)[:1]
    ]


def resolve(model: nn.Module, example: Inputs, name: str) -> str:
    """The input meant by a name or a position. Positions count the example's inputs first."""
    known = list(dict.fromkeys([*example, *positional_names(model)]))
    if name.isdigit():
        if int(name) < len(known):
            return known[int(name)]
    elif (
        name in known
        or name in parameter_names(model)
        or not example
        and any(parameter.kind is Parameter.VAR_KEYWORD for parameter in parameters(model))
    ):
        return name
    raise ExportError(
        f"the model has no input {name}; it takes {', '.join(parameter_names(model)) or 'none'}"
    )


def resized(x: Tensor, sizes: Sequence[int]) -> Tensor:
    """Repeats or cuts the values, so that token numbers and masks stay valid."""
    values = x.flatten() if x.numel() else x.new_zeros(1)
    return values[torch.arange(torch.Size(sizes).numel()) % len(values)].reshape(sizes)


def shaped(shape: Shape, old: Any) -> Any:
    dtype = getattr(torch, shape.dtype) if shape.dtype else None
    if tensors(old):
        return map_tensors(lambda x: resized(x, shape.sizes).to(dtype or x.dtype), old)
    if dtype is None or dtype.is_floating_point:
        return torch.randn(shape.sizes, dtype=dtype)
    return torch.ones(shape.sizes, dtype=dtype)  # Valid both as an index and as a mask.


def read_arrays(path: Path) -> dict[str, Tensor]:
    numpy = require("numpy")
    with failing_as(f"{path} is not an .npz file of numeric arrays"), numpy.load(path) as archive:
        return {name.removeprefix("arr_"): torch.from_numpy(archive[name]) for name in archive.files}


def as_signed(name: str, array: Tensor, old: Any) -> Tensor:
    """Data sets keep token ids in unsigned types, with which PyTorch cannot index."""
    wanted = next((x.dtype for x in tensors(old)), torch.int64)
    if array.dtype not in WIDE_UNSIGNED or wanted not in (torch.int64, torch.int32):
        return array
    given, taken = (str(dtype).removeprefix("torch.") for dtype in (array.dtype, wanted))
    largest = int(array.numpy().max(initial=0))
    if largest > torch.iinfo(wanted).max:
        raise ExportError(f"the input {name} takes {taken}, which cannot hold its value {largest}")
    note(f"the input {name} was converted from {given} to {taken}")
    return array.to(wanted)


def overridden(model: nn.Module, example: Inputs, options: Options) -> tuple[Inputs, set[str]]:
    """Also gives the names of the inputs whose values nobody gave."""
    given = {}
    for name, stored in read_arrays(options.inputs).items() if options.inputs else ():
        key = resolve(model, example, name)
        array = as_signed(key, stored, example.get(key))
        given[key] = [array] if isinstance(example.get(key), list) else array
    real_names = example.real if isinstance(example, MadeUp) else example
    real = {**{name: example[name] for name in real_names}, **given}
    for shape in options.shapes:
        key = resolve(model, example, shape.name)
        given[key] = shaped(shape, given.get(key, example.get(key)))

    # An input that had the shape of a changed one, as a mask has its tokens', changes with it.
    changes = {
        old.shape: new.shape
        for name, value in given.items()
        for old, new in zip(tensors(example.get(name)), tensors(value))
    }
    result = {
        **map_tensors(lambda x: resized(x, changes[x.shape]) if x.shape in changes else x, dict(example)),
        **given,
    }
    # Real values that were repeated or cut to another shape are real no longer.
    return result, {name for name in result if shapes_of(result[name]) != shapes_of(real.get(name))}


def choose(
    model: nn.Module, example: Inputs, options: Options, dtype: torch.dtype | None
) -> tuple[Inputs, set[str]]:
    """The source's example as the options change it, with floats in `dtype`, on the model's device.

    Also gives the names of the inputs whose values nobody gave.
    """
    example, made_up = overridden(model, example, options)
    needed = [
        parameter.name
        for parameter in parameters(model)
        if parameter.default is Parameter.empty
        and parameter.kind not in (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD)
        and parameter.name not in example
    ]
    if needed:
        raise ExportError(
            f"there is no example of the input {needed[0]}: give --shape {needed[0]}=SIZES or "
            f"--inputs F.npz, or return (model, inputs) from the factory"
        )
    # A model without weights leaves its inputs their values, which the file then keeps.
    device = next((parameter.device for parameter in model.parameters() if not parameter.is_meta), None)
    # Copies, since torch.export takes one tensor given twice for a single input.
    copies = map_tensors(
        lambda x: x.detach().to(device=device, dtype=dtype if x.is_floating_point() else None, copy=True),
        example,
    )
    return copies, made_up
