"""Marks the layers of a TorchScript module, by an op around each call of a submodule."""

from __future__ import annotations

import contextlib
import functools
import io
from collections.abc import Callable, Iterator
from typing import Any

import torch

from .places import CallTracker, Places, Subject, joined

NAMESPACE = "spanlight_record"


def copy_of(script: Any, device: torch.device) -> Any:
    """Unlike a deep copy, it has code of its own."""
    file = io.BytesIO()
    torch.jit.save(script, file)
    file.seek(0)
    return torch.jit.load(file, map_location=device).eval()


def path_from_self(value: Any, graph: Any) -> str:
    """Empty for the module itself, and for one that comes from anywhere else."""
    path = ""
    while value.node().kind() == "prim::GetAttr":
        path, value = joined(value.node().s("name"), path), value.node().input()
    return path if value.unique() == next(graph.inputs()).unique() else ""


def add_marks(script: Any) -> None:
    """Modules of one class share their code, so a mark names the callee as its caller does."""
    classes = {module._c._type().qualified_name(): module._c for module in script.modules()}
    for graph in [
        owner._get_method(name).graph for owner in classes.values() for name in owner._method_names()
    ]:
        for call in graph.findAllNodes("prim::CallMethod"):
            if path := path_from_self(call.inputsAt(0), graph):
                with graph.insert_point_guard(call):
                    graph.create(f"{NAMESPACE}::enter", [graph.insertConstant(path)], 0).insertBefore(call)
                graph.create(f"{NAMESPACE}::leave", [], 0).insertAfter(call)


@functools.cache
def define_marks() -> Any:
    """They have no results, and would be removed as dead unless they are said to have any effect at all."""
    library = torch.library.Library(NAMESPACE, "DEF")
    for schema in ("enter(str path) -> ()", "leave() -> ()"):
        library.define(schema, alias_analysis="CONSERVATIVE")
    return library


def subject_of(script: Any, device: torch.device, places: Places) -> Subject:
    define_marks()
    tracker = CallTracker(places)
    plain, with_marks = copy_of(script, device), copy_of(script, device)
    add_marks(with_marks)

    @contextlib.contextmanager
    def marked() -> Iterator[Callable[..., Any]]:
        library = torch.library.Library(NAMESPACE, "IMPL", "CompositeExplicitAutograd")
        try:
            library.impl("enter", lambda path: tracker.enter(joined(tracker.scope, path)))
            library.impl("leave", tracker.leave)
            yield functools.partial(tracker.run, with_marks)
        finally:
            library._destroy()

    return Subject(plain, marked, [plain, with_marks])
