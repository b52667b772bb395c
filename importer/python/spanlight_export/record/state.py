"""Starts each run from the same state and inputs, and leaves the model as it was found."""

from __future__ import annotations

import copy
import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.utils import _pytree as pytree

from ..inputs import map_tensors, tensors
from .places import joined

Arguments = tuple[tuple[Any, ...], dict[str, Any]]
ABSENT = object()
CONSTANTS = (type(None), bool, int, float, str, torch.dtype, torch.device)


def has_changed(tensor: Tensor, saved: Tensor) -> bool:
    return tensor.shape != saved.shape or not torch.equal(tensor, saved)


def put_back(table: Any, name: str, value: Any) -> None:
    if value is ABSENT:
        table.pop(name, None)
    else:
        table[name] = value


def copy_back(tensor: Tensor, saved: Tensor) -> None:
    with torch.inference_mode(tensor.is_inference()), torch.no_grad():
        tensor.resize_as_(saved).copy_(saved)


class ModelState:
    """The buffers and attributes of every module, and the values of those that are tensors."""

    def __init__(self, models: Sequence[nn.Module]) -> None:
        self.tables = [
            (scope, table, dict(table.items()))
            for model in models
            for scope, module in model.named_modules()
            for table in (module._buffers, vars(module))
            if table is module._buffers or not isinstance(module, torch.jit.ScriptModule)
        ]
        self.values = {
            id(value): (joined(scope, name), value, value.detach().clone())
            for scope, _, saved in self.tables
            for name, value in saved.items()
            if type(value) is Tensor and value.layout == torch.strided
        }

    def changes(self) -> Iterator[tuple[str, Callable[[], None]]]:
        """The name of each thing that differs now, and how to undo that."""
        for scope, table, saved in self.tables:
            now = dict(table.items())
            for name in {**saved, **now}:
                if now.get(name, ABSENT) is not saved.get(name, ABSENT):
                    yield (
                        joined(scope, name),
                        functools.partial(put_back, table, name, saved.get(name, ABSENT)),
                    )
        for name, tensor, kept in self.values.values():
            if has_changed(tensor, kept):
                yield name, functools.partial(copy_back, tensor, kept)

    def restore(self) -> None:
        for _, undo in list(self.changes()):
            undo()


class Inputs:
    """The caller's own are never passed. The same copy serves every run, unless a run may write it."""

    def __init__(self, arguments: Arguments) -> None:
        self.original = map_tensors(Tensor.detach, arguments)
        self.current = self.copy()
        self.are_written = False

    def copy(self) -> Arguments:
        return pytree.tree_map(
            lambda x: x.clone() if isinstance(x, Tensor) else copy.deepcopy(x), self.original
        )

    def look_for_writes(self) -> None:
        """After a run. Nothing is known of an object such as a cache, which is taken to have been written."""
        leaves = pytree.tree_leaves(self.original)
        now, saved = tensors(self.current), tensors(self.original)
        self.are_written = (
            not all(isinstance(leaf, (Tensor, *CONSTANTS)) for leaf in leaves)
            or len(now) != len(saved)
            or any(map(has_changed, now, saved))
        )

    def next(self) -> Arguments:
        return self.copy() if self.are_written else self.current
