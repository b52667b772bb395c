"""Writes a live module or an exported program as a file, by the code of `spanlight export`."""

from __future__ import annotations

import argparse
import collections
import contextlib
import dataclasses
import inspect
import io
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import torch
from torch import nn
from torch.utils import _pytree as pytree

from spanlight_export import capture, huggingface, inputs, options, sources
from spanlight_export.output import write_whole
from spanlight_export.report import ExportError

from .borrowing import borrowed, give_own_tensors, name_keywords
from .errors import SpanlightError, warn
from .scratch import is_temporary
from .signature import FileSignature, ProgramSignature

Arguments = tuple[tuple[Any, ...], dict[str, Any]]


class Exported(NamedTuple):
    path: Path
    signature: FileSignature
    arguments: Arguments
    holds_inputs: bool = True


def sentence(text: str) -> str:
    """The helper's messages follow `error:`, and name its flags."""
    text = text.replace("--draft", "draft=True").replace("--dynamic", "`dynamic`")
    return (text if text.startswith("torch.") else text[:1].upper() + text[1:]) + "."


@contextlib.contextmanager
def helper_at_work() -> Iterator[None]:
    """Keeps its progress and PyTorch's own warnings from the caller, and raises its refusals."""
    try:
        with warnings.catch_warnings(), contextlib.redirect_stderr(io.StringIO()):
            warnings.simplefilter("ignore")
            yield
    except (ExportError, argparse.ArgumentTypeError) as error:
        raise SpanlightError(sentence(str(error))) from error.__cause__


def register_named_tuples(spec: Any) -> None:
    """PyTorch exports any named tuple, but saves only those that it has been given a name for."""
    if spec.type is collections.namedtuple and spec.context not in pytree.SUPPORTED_SERIALIZED_TYPES:
        name = f"{spec.context.__module__}.{spec.context.__qualname__}"
        pytree._register_namedtuple(spec.context, serialized_type_name=name)
    for child in spec.children() if hasattr(spec, "children") else spec.children_specs:
        register_named_tuples(child)


def example_of(model: nn.Module, arguments: Arguments) -> inputs.Inputs:
    example = inputs.by_name(model, *arguments) or huggingface.default_inputs(model)
    if not isinstance(model, torch.jit.ScriptModule):
        args, kwargs = arguments if any(arguments) else inputs.as_call(model, example)
        try:
            inspect.signature(model.forward).bind(*args, **kwargs)
        except TypeError as error:
            raise ExportError(f"the example inputs do not fit the model's forward: {error}") from None
    return example


def captured_module(
    model: nn.Module, example: inputs.Inputs, made_up: set[str], settings: options.Options
) -> capture.Captured:
    """The helper first runs a model for real, which needs a copy of its weights. Most export without that."""
    if isinstance(model, torch.jit.ScriptModule):
        return capture.Captured(settings.script_output, lambda file: torch.jit.save(model, file))
    with borrowed(model), contextlib.suppress(Exception):
        # torch.export puts stand-ins in the place of weights and buffers only.
        give_own_tensors(model, weights=False)
        if settings.dynamic:
            name_keywords(model, inputs.as_call(model, example)[1])
        program = capture.exported(model, example, settings)
        invented = inputs.tensors([example[name] for name in made_up])
        return capture.Captured(
            settings.output, capture.saver(program, invented, None, None), program=program
        )
    with borrowed(model):
        give_own_tensors(model, weights=True)
        return capture.capture(model, example, made_up, None, settings)


def export_module(
    module: nn.Module, arguments: Arguments, path: Path, dynamic: Sequence[str], draft: bool
) -> Exported:
    model = sources.unwrapped(module)
    if any(map(nn.parameter.is_lazy, [*model.parameters(), *model.buffers()])):
        raise SpanlightError("The model has lazy layers without weights. Run it once before you open it.")
    with helper_at_work(), torch.random.fork_rng(devices=[]):
        settings = dataclasses.replace(
            options.parse(["live.py:module", f"--output={path}"]),
            dynamic=[options.parse_axis(axis) for axis in dynamic],
            draft=draft,
        )
        example, made_up = inputs.choose(model, example_of(model, arguments), settings, None)
        captured = captured_module(model, example, made_up, settings)
        if captured.program is not None:
            register_named_tuples(captured.program.call_spec.out_spec)
        write_whole(captured.path, captured.save)
    if captured.caveat:
        caveat, file = captured.caveat.partition(". It stores no")[0], str(captured.path)
        warn(sentence(caveat.replace(file, "the model") if is_temporary(file) else caveat))
    call = inputs.as_call(model, example)
    if captured.program is None:
        return Exported(captured.path, FileSignature(), call, holds_inputs=False)
    return Exported(captured.path, ProgramSignature(captured.program), call)


def export_program(program: Any, arguments: Arguments, path: Path) -> Exported:
    """Arguments take the place of its example inputs."""
    with helper_at_work():
        register_named_tuples(program.call_spec.out_spec)
        write_whole(path, capture.saver(program, [], None, None))
    if any(arguments):
        return Exported(path, ProgramSignature(program), arguments, holds_inputs=False)
    return Exported(path, ProgramSignature(program), program.example_inputs or arguments)
