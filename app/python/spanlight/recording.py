"""Records a live module or an exported program in this process, by the code of `spanlight record`."""

from __future__ import annotations

import contextlib
from typing import Any

from torch import nn

from spanlight_export.record.measure import record_module

from .borrowing import borrowed
from .errors import warn
from .exporting import Arguments, helper_at_work
from .progress import Progress


def record_live(model: Any, arguments: Arguments, **settings: Any) -> dict[str, Any]:
    """A module runs as it was exported, so without a transformer's cache."""
    as_exported = borrowed(model) if isinstance(model, nn.Module) else contextlib.nullcontext()
    with Progress("Recording") as progress, helper_at_work(), as_exported:
        recorded = record_module(model, *arguments, progress=progress.announce, **settings)
    for note in recorded["notes"]:
        warn(note)
    return recorded
