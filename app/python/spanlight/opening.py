"""Makes a Model of whatever the user holds."""

from __future__ import annotations

import os
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .application import worker_path
from .errors import Notes, SpanlightError
from .model import Model, Source
from .options import Options, PathLike, lasting_path, merged
from .progress import Progress
from .scratch import Scratch

if TYPE_CHECKING:
    from torch import nn
    from torch.export import ExportedProgram
    from typing_extensions import Unpack


def arguments_of(args: Any, kwargs: Mapping[str, Any] | None) -> tuple[tuple[Any, ...], dict[str, Any]]:
    from .signature import as_arguments

    positional, keywords = as_arguments(() if args is None else args)
    return positional, {**keywords, **(kwargs or {})}


def live_source(
    model: Any,
    arguments: Any,
    dynamic: Sequence[str],
    draft: bool,
    save_as: PathLike | None,
    scratch: Scratch,
) -> tuple[Source, bool]:
    """Also says whether its file holds the inputs."""
    import torch

    from spanlight_export.sources import unwrapped

    from . import exporting

    name = type(unwrapped(model)).__name__
    path = Path(lasting_path(save_as)) if save_as else scratch.path / f"{name}.pt2"
    with Progress("") as progress:
        progress.announce(f"Exporting {name}")
        if isinstance(model, torch.nn.Module):
            exported = exporting.export_module(model, arguments, path, dynamic, draft)
        else:
            exported = exporting.export_program(model, arguments, path)
    source = Source(str(exported.path), Notes(), exported.signature, model, exported.arguments, (scratch,))
    return source, exported.holds_inputs


def open(
    model: nn.Module | ExportedProgram | PathLike,
    args: Any = None,
    kwargs: Mapping[str, Any] | None = None,
    *,
    dynamic: str | Sequence[str] = (),
    draft: bool = False,
    save_as: PathLike | None = None,
    **options: Unpack[Options],
) -> Model:
    """Opens a module, an exported program, or the path of a model or a workspace.

    `args` and `kwargs` are example inputs. `args` is a tuple, one tensor, or a mapping of keywords. A module
    is exported as it is now, in eval mode, and is left as it was.

    `dynamic` leaves axes open, as in `"input_ids:1"`. `draft` keeps the example's path at a branch on a
    tensor. `save_as` names the exported file, which is otherwise temporary. The other keywords are those of
    `Model.with_rules`.
    """
    merged({}, dict.fromkeys(options))  # A wrong name is refused before the export takes its time.
    torch = sys.modules.get("torch")
    is_file = isinstance(model, (str, os.PathLike))
    is_module = torch is not None and isinstance(model, torch.nn.Module)
    if not (is_file or is_module or torch and isinstance(model, torch.export.ExportedProgram)):
        raise TypeError(
            f"Spanlight opens a Module, an ExportedProgram or a path, and no {type(model).__name__}."
        )
    if (dynamic or draft) and not is_module or save_as and is_file:
        raise TypeError("`dynamic` and `draft` are for a Module, and `save_as` also for an ExportedProgram.")
    if torch and not is_file and torch.__version__ < (2, 6):
        raise SpanlightError(f"This is PyTorch {torch.__version__}, and exporting needs 2.6 or later.")
    worker_path()

    scratch = Scratch()
    if isinstance(model, (str, os.PathLike)):
        source = Source(lasting_path(model), Notes(), folders=(scratch,))
        arguments = None if args is None and not kwargs else arguments_of(args, kwargs)
    else:
        axes = [dynamic] if isinstance(dynamic, str) else dynamic
        source, holds_inputs = live_source(model, arguments_of(args, kwargs), axes, draft, save_as, scratch)
        arguments = None if holds_inputs else source.arguments
        if is_module and not holds_inputs:  # TorchScript keeps the mode that the module has.
            options["eval"] = True
    if arguments:
        options["inputs"] = inputs = scratch.path / "inputs.npz"
        source.call_signature().write_inputs(inputs, *arguments)
    return Model(source, {}, options)
