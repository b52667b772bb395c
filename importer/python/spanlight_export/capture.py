"""Captures a model with torch.export, or else with TorchScript, for writing."""

from __future__ import annotations

import contextlib
import io
import json
import logging
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

import torch
from torch import Tensor, nn

from . import draft
from .dynamic import with_dynamic_axes
from .inputs import Inputs, as_call, as_model_takes, describe, map_tensors, tensors
from .options import Options
from .preprocessors import OutputNames
from .report import ExportError, progress, summary

RECORD_NAME = "spanlight.json"  # importer/formats/pt2/export_record.cpp reads it.
NAMES_RECORD_NAME = "spanlight_names.json"  # Apart, since a vocabulary is large and only a run needs it.


@dataclass(frozen=True)
class Captured:
    path: Path
    save: Callable[[BinaryIO], object]
    caveat: str | None = None
    program: Any = None  # Unless it was scripted.


@contextlib.contextmanager
def silenced() -> Iterator[None]:
    """On a refusal torch.export prints whole graphs, in which the reason would drown."""
    level = logging.root.manager.disable
    logging.disable()
    try:
        with contextlib.redirect_stderr(io.StringIO()):
            yield
    finally:
        logging.disable(level)


def exported(model: nn.Module, example: Inputs, options: Options, branch: str | None = None) -> Any:
    """With a `branch` that torch.export has refused, a draft."""
    traced, shapes = with_dynamic_axes(model, as_model_takes(model, example), options.dynamic)
    with contextlib.nullcontext() if options.verbose and not branch else silenced():
        if branch:
            program = draft.export(branch, model, *as_call(model, traced), dynamic_shapes=shapes)
        else:
            program = torch.export.export(model, *as_call(model, traced), dynamic_shapes=shapes, strict=False)
    program.example_inputs = as_call(model, example)
    return program


def eager_failure(model: nn.Module, example: Inputs) -> Exception | None:
    """Runs the model as it is, and leaves its inputs and buffers unchanged."""
    state = {name: buffer.clone() for name, buffer in model.named_buffers()}
    args, kwargs = as_call(model, map_tensors(torch.clone, as_model_takes(model, example)))
    try:
        model(*args, **kwargs)
        return None
    except Exception as error:
        return error
    finally:
        for name, buffer in model.named_buffers():
            buffer.data = state.get(name, buffer.data)


def scripted(model: nn.Module, example: Inputs, options: Options, refusal: Exception) -> Captured:
    path = options.script_output
    progress("Scripting the model, which torch.export refuses")
    reason = f"torch.export refuses the model ({summary(refusal)})"
    if branch := draft.branch_of(refusal):
        reason = f"torch.export refuses the branch on a tensor at {branch}"
    offer = "; --draft exports the path that the sample takes" if branch else ""
    try:
        script = torch.jit.script(model)
    except Exception as error:
        raise ExportError(f"{reason}, and so does TorchScript ({summary(error)}){offer}") from error
    shapes = "".join(f" --shape {shape}" for shape in describe(example))
    if options.has_real_inputs:
        shapes = f" --inputs {options.inputs_output}"
    opening = shapes and f". It stores no inputs: open it with{shapes}"
    return Captured(
        path, lambda file: torch.jit.save(script, file), f"{reason}, so {path} is TorchScript{offer}{opening}"
    )


def names_record(program: Any, example: Inputs, names: OutputNames) -> dict[str, Any] | None:
    """Ties the names to the first output that has as many scores. Both count among the flat tensors."""
    values = {node.name: node.meta.get("val") for node in program.graph.nodes}
    outputs = tensors([values.get(name) for name in program.graph_signature.user_outputs])
    places = {id(x): index for index, x in enumerate(tensors(program.example_inputs))}
    for index, x in enumerate(outputs):
        length = x.shape[-1] if 1 <= x.dim() <= 3 else None
        if x.is_floating_point() and isinstance(length, int) and length == len(names.names):
            return {
                "output": index,
                "tokens_input": places.get(id(example.get("input_ids"))),
                "mask_input": places.get(id(example.get("attention_mask"))),
                **vars(names),
            }
    return None


def saver(
    program: Any, made_up: list[Tensor], branch: str | None, names: dict[str, Any] | None
) -> Callable[[BinaryIO], object]:
    """The file also records what Spanlight tells whoever opens it. Inputs count among the flat tensors."""
    invented = set(map(id, made_up))
    record = {
        "made_up_inputs": [
            index for index, x in enumerate(tensors(program.example_inputs)) if id(x) in invented
        ],
        "draft_branch": branch,
    }
    files = {RECORD_NAME: json.dumps(record), **({NAMES_RECORD_NAME: json.dumps(names)} if names else {})}
    return lambda file: torch.export.save(program, file, extra_files=files)


def capture(
    model: nn.Module, example: Inputs, made_up: set[str], names: OutputNames | None, options: Options
) -> Captured:
    # Scripting never runs the model, so it would hide a fault in the model or its inputs. The trial comes
    # first because a refusal of PyTorch 2.6 leaves hooks behind that break later runs.
    fault = eager_failure(model, example)
    branch = None
    try:
        program = exported(model, example, options)
    except ExportError:
        raise
    except Exception as refusal:
        if fault:
            inputs = ", ".join(describe(example)) or "no inputs"
            raise ExportError(f"the model fails on {inputs} ({summary(fault)})") from fault
        branch = draft.branch_of(refusal)
        if options.dynamic and not branch and re.search("specialized|Constraints violated", str(refusal)):
            raise ExportError("the model's code fixes the size of an axis that --dynamic names") from refusal
        if not (options.draft and branch):
            return scripted(model, example, options, refusal)
        progress("Following the path that the sample takes")
        program = exported(model, example, options, branch)
    record = names_record(program, example, names) if names else None
    save = saver(program, tensors([example[name] for name in made_up]), branch, record)
    caveat = f"{options.output} is a draft: it refuses inputs that leave the sample's path, from {branch} on"
    return Captured(options.output, save, caveat if branch else None, program)
