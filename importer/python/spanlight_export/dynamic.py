"""Turns --dynamic into what torch.export takes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from .inputs import Inputs, map_tensors, resolve, tensors
from .options import Axis
from .report import ExportError


def requested_axes(model: nn.Module, example: Inputs, axes: Sequence[Axis]) -> list[tuple[Tensor, int]]:
    found = []
    for axis in axes:
        members = tensors(example.get(resolve(model, example, axis.name)))
        if not members:
            raise ExportError(f"--dynamic names {axis.name}, which is no tensor among the example inputs")
        for x in members:
            if not -x.dim() <= axis.index < x.dim():
                raise ExportError(f"{axis.name} has {x.dim()} axes, so none is number {axis.index}")
            found.append((x, axis.index % x.dim()))
    return found


def with_dynamic_axes(model: nn.Module, example: Inputs, axes: Sequence[Axis]) -> tuple[Inputs, Any]:
    """The inputs to trace with, and their `dynamic_shapes`.

    Another input's same axis may vary too if it has the same size, or a mask would pin its tokens' length.
    """
    if not axes:
        return example, None
    requested = requested_axes(model, example, axes)
    exact = {(id(x), index) for x, index in requested}
    alike = {(index, x.shape[index]) for x, index in requested}
    shapes = torch.export.ShapesCollection()

    def mark(x: Tensor) -> Tensor:
        hints = {
            index: torch.export.Dim.DYNAMIC if (id(x), index) in exact else torch.export.Dim.AUTO
            for index, size in enumerate(x.shape)
            if (index, size) in alike
        }
        # torch.export holds a size of 1 constant.
        traced = x.repeat([2 if index in hints and size == 1 else 1 for index, size in enumerate(x.shape)])
        if hints:
            shapes[traced] = hints
        return traced

    return map_tensors(mark, example), shapes
