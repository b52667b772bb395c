"""Prepares the user's module for an export, and afterwards puts back all that this or its forward changed."""

from __future__ import annotations

import contextlib
import copy
import functools
import inspect
from collections.abc import Iterable, Iterator
from typing import Any

import torch
from torch import Tensor, nn

from spanlight_export.huggingface import turn_cache_off
from spanlight_export.sources import in_eval_mode


def containers(model: nn.Module) -> list[Any]:
    """The attributes of each layer and its configuration, and the tables within them: weights, hooks…."""
    layers = list(model.modules())
    configurations = [layer.config for layer in layers if hasattr(getattr(layer, "config", None), "__dict__")]
    tables: list[Any] = [vars(owner) for owner in layers + configurations]
    # A refusal of PyTorch 2.6 leaves a hook behind that every module would then meet.
    tables.append(nn.modules.module._global_buffer_registration_hooks)
    found: dict[int, Any] = {}
    while tables:
        table = tables.pop()
        if id(table) not in found:
            found[id(table)] = table
            tables += [part for part in listed(table) if isinstance(part, (dict, list, set, tuple))]
    return list(found.values())


def put_back(container: Any, contents: list[Any]) -> None:
    now = listed(container)
    if len(now) == len(contents) and all(new is old for new, old in zip(now, contents)):
        return
    container.clear()
    if isinstance(container, list):
        container.extend(contents)
    else:
        container.update(
            dict(zip(contents[::2], contents[1::2])) if isinstance(container, dict) else contents
        )


def listed(container: Any) -> list[Any]:
    return (
        [part for item in container.items() for part in item]
        if isinstance(container, dict)
        else list(container)
    )


@contextlib.contextmanager
def borrowed(model: nn.Module) -> Iterator[None]:
    """In eval mode and without gradients. The random numbers go on afterwards as if nothing had run."""
    saved = [(container, listed(container)) for container in containers(model)]
    try:
        with torch.random.fork_rng(devices=[]), torch.no_grad(), in_eval_mode(model):
            turn_cache_off(model)
            yield
    finally:
        for container, contents in saved:
            put_back(container, contents)


def give_own_tensors(model: nn.Module, weights: bool) -> None:
    """For a borrowed model, which may write to them: its plain tensors, or all. Tied ones stay tied."""
    copies: dict[int, Any] = {}
    for layer in model.modules():
        # Its tables are LibTorch's, and could not be put back.
        if isinstance(layer, torch.jit.ScriptModule):
            continue
        for table in (vars(layer), layer._parameters, layer._buffers) if weights else (vars(layer),):
            for name, tensor in list(table.items()):
                if isinstance(tensor, Tensor) and tensor.is_leaf:
                    table[name] = copy.deepcopy(tensor, copies)


@contextlib.contextmanager
def keeping_weights(model: nn.Module) -> Iterator[None]:
    """For a model that runs on its own weights. Their copies are on the host, where there is more room."""
    plain = [weight for weight in model.parameters() if type(weight) is nn.Parameter and not weight.is_meta]
    saved = [weight.detach().to("cpu", copy=True) for weight in plain]
    try:
        yield
    finally:
        for weight, values in zip(plain, saved):
            weight.data.copy_(values)


def name_keywords(model: nn.Module, names: Iterable[str]) -> None:
    """For a borrowed model. torch.export has no dynamic axes for a call with anything in `**kwargs`."""
    signature = inspect.signature(model.forward)
    known = [each for each in signature.parameters.values() if each.kind is not each.VAR_KEYWORD]
    added = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY)
        for name in names
        if name not in signature.parameters
    ]
    if added:
        forward: Any = functools.update_wrapper(functools.partial(model.forward), model.forward)
        forward.__signature__ = signature.replace(parameters=known + added)
        model.forward = forward
