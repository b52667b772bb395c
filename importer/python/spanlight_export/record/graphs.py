"""Marks the layers of an exported program, whose graph runs op by op."""

from __future__ import annotations

import contextlib
import copy
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, fx

from ..inputs import tensors
from ..report import ExportError
from .places import OUTSIDE, Places, Stack, Subject, stack_of
from .state import Arguments


def flat_module(program: Any) -> fx.GraphModule:
    """The program's ops, without the checks and the nesting of its inputs and outputs."""
    module = program.module()
    graph = copy.deepcopy(module.graph)
    graph.set_codegen(fx.graph.CodeGen())
    for node in list(graph.nodes):
        if node.op == "call_module" and node.target == "_guards_fn":
            graph.erase_node(node)
    return fx.GraphModule(module, graph)


def flat_arguments(program: Any, module: fx.GraphModule, arguments: Arguments) -> tuple[Any, ...]:
    """The arguments may be nested as the program takes them, or be only their tensors, in order."""
    args, kwargs = arguments
    spec = program.call_spec.in_spec
    keywords = list(spec.unflatten([None] * spec.num_leaves)[1]) if kwargs else []
    if set(keywords) != set(kwargs):
        raise ExportError(f"the program takes the keywords {keywords}, and not {list(kwargs)}")
    given = tensors([args, [kwargs[name] for name in keywords]])
    saved = [node.meta.get("val") for node in module.graph.nodes if node.op == "placeholder"]
    if len(tensors(saved)) != len(given):
        raise ExportError(f"the program takes {len(tensors(saved))} tensors, and there are {len(given)}")
    remaining = iter(given)
    return tuple(
        like(value, next(remaining)) if isinstance(value, Tensor) else constant(value) for value in saved
    )


def like(saved: Tensor, x: Tensor) -> Tensor:
    """An image gets the layout that it was exported in."""
    if x.dim() != saved.dim() or any(
        isinstance(old, int) and old != new for old, new in zip(saved.shape, x.shape)
    ):
        raise ExportError(f"the program takes a tensor of {list(saved.shape)}, and not of {list(x.shape)}")
    is_channels_last = saved.dim() == 4 and isinstance(saved.stride(1), int) and saved.stride(1) == 1
    return x.contiguous(memory_format=torch.channels_last) if is_channels_last else x


def constant(saved: Any) -> Any:
    return saved.node.hint if isinstance(saved, torch.SymInt) else saved


def with_marks(module: fx.GraphModule, places: Places, around: Stack | None = None) -> fx.GraphModule:
    """A copy that shares the weights. The body of an op such as `cond` lies in the stack `around` it."""

    def mark_place(place: int) -> None:
        places.mark(place)

    graph = copy.deepcopy(module.graph)
    bodies: dict[str, Callable[..., Any]] = {}
    current = None
    for node in list(graph.nodes):
        if node.op == "get_attr" and isinstance(body := getattr(module, node.target, None), fx.GraphModule):
            caller = next(iter(node.users), node)
            bodies[node.target] = with_marks(body, places, stack_of(caller.meta) or around or ())
        elif node.op in ("call_function", "output"):
            stack = around if node.op == "output" else stack_of(node.meta) or around or ()
            place = OUTSIDE if stack is None else places.number_of_stack(stack)
            if place != current:
                with graph.inserting_before(node):
                    graph.call_function(mark_place, (place,))
            has_body = any(operand.target in bodies for operand in node.all_input_nodes)
            current = None if has_body else place
    marked = fx.GraphModule(module, graph)
    for name, body in bodies.items():
        setattr(marked, name, body)
    return marked


def subject_of(module: fx.GraphModule, places: Places) -> Subject:
    marked = with_marks(module, places)
    return Subject(module, lambda: contextlib.nullcontext(marked), [module])
