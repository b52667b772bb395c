"""Marks the layers of a live module, which runs eagerly."""

from __future__ import annotations

import contextlib
import functools
import os
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch import nn

from ..report import some_of
from .places import CallTracker, Places, Subject, joined


def is_sealed(module: nn.Module) -> bool:
    """Marks within a compiled module would make it compile again, and a script would not run them."""
    is_compiled = hasattr(module, "_orig_mod") or getattr(module, "_compiled_call_impl", None) is not None
    return is_compiled or isinstance(module, torch.jit.ScriptModule)


def named_layers(module: nn.Module, scope: str = "") -> Iterator[tuple[str, nn.Module]]:
    """A module that the model holds in several places comes once for each."""
    for name, child in module._modules.items():
        if child is not None:
            yield joined(scope, name), child
            if not is_sealed(child):
                yield from named_layers(child, joined(scope, name))


def scope_chooser(scopes: list[str], tracker: CallTracker) -> Callable[[], str]:
    """A shared module goes by its names that lie nearest its caller, and takes those in turn."""

    @functools.cache
    def nearest(caller: str) -> list[str]:
        depths = [len(os.path.commonprefix([scope.split("."), caller.split(".")])) for scope in scopes]
        return [scope for scope, depth in zip(scopes, depths) if depth == max(depths)]

    return lambda: min(nearest(tracker.scope), key=tracker.counts.__getitem__)


def marking(call: Callable[..., Any], scopes: list[str], tracker: CallTracker) -> Callable[..., Any]:
    choose = scope_chooser(scopes, tracker) if len(scopes) > 1 else None

    def marked_call(*args: Any, **kwargs: Any) -> Any:
        tracker.enter(choose() if choose else scopes[0])
        try:
            return call(*args, **kwargs)
        finally:
            tracker.leave()

    return marked_call


def subject_of(model: nn.Module, places: Places, notes: list[str]) -> Subject:
    """It wraps what `__call__` calls. Hooks would turn off fast paths, such as TransformerEncoderLayer's."""
    tracker = CallTracker(places)
    layers: dict[int, tuple[nn.Module, list[str]]] = {}
    for scope, layer in named_layers(model):
        layers.setdefault(id(layer), (layer, []))[1].append(scope)
    if sealed := [scopes[0] for layer, scopes in layers.values() if is_sealed(layer)]:
        notes.append(f"What is compiled or scripted already is timed whole: {some_of(sealed)}.")
    wrappers = []
    for layer, scopes in layers.values():
        name = "_compiled_call_impl" if getattr(layer, "_compiled_call_impl", None) else "_call_impl"
        own = {name: vars(layer)[name]} if name in vars(layer) else {}
        wrappers.append((vars(layer), name, marking(getattr(layer, name), scopes, tracker), own))

    @contextlib.contextmanager
    def marked() -> Iterator[Callable[..., Any]]:
        try:
            for attributes, name, wrapper, _ in wrappers:
                attributes[name] = wrapper
            yield functools.partial(tracker.run, model)
        finally:
            for attributes, name, _, own in wrappers:
                attributes.pop(name, None)
                attributes.update(own)

    return Subject(model, marked, [model])
