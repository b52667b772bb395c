"""Captures a model with torch.export, or else with TorchScript, and writes the file."""

from __future__ import annotations

import contextlib
import io
import logging
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, BinaryIO

import torch
from torch import nn

from .dynamic import with_dynamic_axes
from .inputs import Inputs, as_call, describe, map_tensors
from .options import Options
from .report import ExportError, failing_as, note, progress, summary


def write_whole(path: Path, save: Callable[[BinaryIO], object]) -> Path:
    """Leaves either the complete new file at `path`, or what was there before."""
    progress(f"Writing {path}")
    part = path.with_name(f".{path.name}.{os.getpid()}.part")
    try:
        with failing_as(f"cannot write {path}"):
            with part.open("wb") as file:
                save(file)
            part.replace(path)
    finally:
        part.unlink(missing_ok=True)
    return path


@contextlib.contextmanager
def silenced() -> Iterator[None]:
    """On a refusal torch.export prints whole graphs, in which the reason would drown."""
    logging.disable()
    try:
        with contextlib.redirect_stderr(io.StringIO()):
            yield
    finally:
        logging.disable(logging.NOTSET)


def exported(model: nn.Module, example: Inputs, options: Options) -> Any:
    traced, shapes = with_dynamic_axes(model, example, options.dynamic)
    with contextlib.nullcontext() if options.verbose else silenced():
        program = torch.export.export(model, *as_call(model, traced), dynamic_shapes=shapes, strict=False)
    program.example_inputs = as_call(model, example)
    return program


def check_that_it_runs(model: nn.Module, example: Inputs) -> None:
    """Scripting never runs the model, so it would hide a fault in the model or its inputs."""
    state = {name: buffer.clone() for name, buffer in model.named_buffers()}
    args, kwargs = as_call(model, map_tensors(torch.clone, example))
    with failing_as(f"the model fails on {', '.join(describe(example)) or 'no inputs'}"):
        model(*args, **kwargs)
    for name, buffer in model.named_buffers():
        buffer.data = state.get(name, buffer.data)


def write(model: nn.Module, example: Inputs, options: Options) -> Path:
    path = options.output
    try:
        program = exported(model, example, options)
    except ExportError:
        raise
    except Exception as error:
        check_that_it_runs(model, example)
        refusal = f"torch.export refuses the model ({summary(error)})"
        if options.dynamic and "specialized" in str(error):
            raise ExportError("the model's code fixes the size of an axis that --dynamic names") from error
        progress("Scripting the model, which torch.export refuses")
        with failing_as(f"{refusal}, and so does TorchScript"):
            script = torch.jit.script(model)
        # Not NAME.pt, which is often the checkpoint.
        path = path.with_suffix(".script.pt") if path.suffix == ".pt2" else path
        shapes = "".join(f" --shape {shape}" for shape in describe(example))
        note(f"{refusal}, so {path} is TorchScript, which stores no inputs: open it with{shapes or ' none'}")
        return write_whole(path, lambda file: torch.jit.save(script, file))
    return write_whole(path, lambda file: torch.export.save(program, file))
