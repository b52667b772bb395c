"""Marks the kernels of torch.compile, each with the layers that it came from.

A mark in a module would break the graph there, and prevent fusion. So the model is compiled as it is, and the
marks go into the Python function that Inductor writes, between the calls of its kernels.
"""

from __future__ import annotations

import contextlib
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator
from types import FrameType
from typing import Any
from unittest import mock

import torch
from torch import fx, nn
from torch._inductor import config
from torch._inductor.compile_fx import compile_fx
from torch._inductor.scheduler import NopKernelSchedulerNode, Scheduler
from torch._inductor.virtualized import V

from ..report import ExportError, summary
from .places import OUTSIDE, Call, Place, Places, Stack, Subject, joined, stack_of

# The generated code imports `torch`, and finds its mark there.
MARK_NAME = "spanlight_mark_kernel"
# Cached code has no marks, and code with marks must not be cached. The others hide the calls of kernels.
SETTINGS = {
    "fx_graph_cache": False,
    "fx_graph_remote_cache": False,
    "cpp_wrapper": False,
    "triton.cudagraphs": False,
}

Kernel = dict[Stack, float]  # The weight of each stack that has a part in it.


def ops_of(loop: Any) -> list[fx.Node]:
    """The ops that one loop or library call computes."""
    origins = sorted(origin for origin in loop.node.get_origins() if origin.op == "call_function")
    ops = [op for op in origins if not getattr(op.target, "is_view", False)] or origins
    # A library call also lists the ops before it, and so does the copy that lays out a convolution's weight.
    reads_only_inputs = all(read.name in V.graph.graph_inputs for read in loop.read_writes.reads)
    is_weight_copy = reads_only_inputs and ops and ops[-1].target is torch.ops.aten.convolution.default
    return ops[-1:] if loop.is_extern() or is_weight_copy else ops


def add_parts(kernel: Kernel, node: Any) -> None:
    """Each loop weighs as much as the bytes that it moves, which its layers share evenly."""
    for loop in node.get_nodes():
        stacks = dict.fromkeys(stack_of(op.meta) or () for op in ops_of(loop))
        for stack in stacks:
            kernel[stack] += max(loop.get_read_write_buffers_sizes(), 1) / len(stacks)


class MarkWriter:
    """Follows Inductor's scheduler from node to node, and writes a mark before each kernel."""

    def __init__(self) -> None:
        self.kernels: list[Kernel] = []
        self.is_gathering = False  # On the CPU, consecutive loops make one kernel, which a flush writes.

    def begin_node(self, scheduler: Any, node: Any) -> None:
        if isinstance(node, NopKernelSchedulerNode):
            return
        device = node.get_device()
        gathers = device is not None and device.type == "cpu" and not (node.is_extern() or node.is_template())
        if not (gathers and self.is_gathering):
            if self.is_gathering:
                scheduler.flush()  # As the scheduler is about to.
            V.graph.wrapper_code.writeline(f"torch.{MARK_NAME}({len(self.kernels)})")
            self.kernels.append(defaultdict(float))
        add_parts(self.kernels[-1], node)
        self.is_gathering = gathers

    @contextlib.contextmanager
    def writing(self) -> Iterator[None]:
        enter_context, flush = Scheduler.enter_context, Scheduler.flush

        def enter_and_mark(scheduler: Any, node: Any) -> None:
            self.begin_node(scheduler, node)
            enter_context(scheduler, node)

        def flush_and_close(scheduler: Any) -> None:
            cpu = scheduler.backends.get(torch.device("cpu"))
            if cpu is not None and cpu.kernel_group.scheduled_nodes:
                self.is_gathering = False
            flush(scheduler)

        with mock.patch.multiple(Scheduler, enter_context=enter_and_mark, flush=flush_and_close):
            yield


class CompiledModel:
    def __init__(self, model: nn.Module, places: Places) -> None:
        self.places = places
        self.writer = MarkWriter()
        self.scope_of = {id(module): scope for scope, module in model.named_modules()}
        self.scopes = {scope for scope, _ in model.named_modules(remove_duplicate=False)}
        self.is_exported = isinstance(model, fx.GraphModule)
        self.graphs = 0
        self.is_marking = False
        self.owner = ""  # The module whose `forward` the running graph is a part of.
        self.known: dict[tuple[str, int], int] = {}

    def backend(self, graph: fx.GraphModule, inputs: list[Any]) -> Callable[..., Any]:
        self.graphs += 1
        with self.writer.writing():
            compiled = compile_fx(graph, inputs)

        def run_graph(*args: Any) -> Any:
            if not self.is_marking:
                return compiled(*args)
            self.owner = self.running_module()
            outputs = compiled(*args)
            self.places.mark(OUTSIDE)
            return outputs

        return run_graph

    def running_module(self) -> str:
        """After a graph break, one graph may serve many modules. It names layers from their `self`."""
        frame: FrameType | None = sys._getframe()
        while frame:
            if frame.f_code is nn.Module._call_impl.__code__ and id(frame.f_locals["self"]) in self.scope_of:
                return self.scope_of[id(frame.f_locals["self"])]
            frame = frame.f_back
        return ""

    def in_model(self, call: Call) -> Call | None:
        """Dynamo's path may begin with the names of variables."""
        names = call.scope.split(".")
        scopes = (joined(self.owner, ".".join(names[start:])) for start in range(len(names)))
        return next((Call(scope, call.key) for scope in scopes if scope in self.scopes), None)

    def place_of(self, kernel: Kernel) -> Place:
        fractions: Kernel = defaultdict(float)
        owners = (Call(self.owner, ()),) if self.owner else ()
        for stack, weight in kernel.items():
            whole = stack if self.is_exported else (*owners, *filter(None, map(self.in_model, stack)))
            fractions[whole] += weight / sum(kernel.values())
        return tuple(fractions.items())

    def mark_kernel(self, kernel: int) -> None:
        if not self.is_marking:
            return
        place = self.known.get((self.owner, kernel))
        if place is None:
            place = self.places.number(self.place_of(self.writer.kernels[kernel]))
            self.known[self.owner, kernel] = place
        self.places.mark(place)


@contextlib.contextmanager
def subject_of(model: nn.Module, places: Places, notes: list[str]) -> Iterator[Subject]:
    """Dynamo's caches are emptied afterwards, since the code with marks could not run any more."""
    compiler = CompiledModel(model, places)
    compiled = torch.compile(model, backend=compiler.backend)

    @contextlib.contextmanager
    def marked() -> Iterator[Callable[..., Any]]:
        with mock.patch.object(compiler, "is_marking", True):
            yield compiled

    with contextlib.ExitStack() as stack:
        stack.enter_context(config.patch(SETTINGS))
        stack.enter_context(torch._functorch.config.patch(enable_autograd_cache=False))
        stack.enter_context(mock.patch.object(torch, MARK_NAME, compiler.mark_kernel, create=True))
        stack.callback(torch.compiler.reset)
        try:
            yield Subject(compiled, marked, [model])
        except torch._dynamo.exc.TorchDynamoException as error:
            cause = summary(getattr(error, "inner_exception", error))
            raise ExportError(f"torch.compile fails on the model ({cause})") from error
    if compiler.graphs != 1:
        notes.append(f"torch.compile made {compiler.graphs} graphs. What runs outside them is in no layer.")
