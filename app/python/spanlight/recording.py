"""Records a live module or an exported program in this process, by the code of `spanlight record`."""

from __future__ import annotations

import contextlib
from typing import Any

from torch import nn

from spanlight_export.record.measure import record_module

from .borrowing import borrowed, keeping_weights
from .errors import warn
from .exporting import Arguments, helper_at_work
from .progress import Progress


def record_live(model: Any, arguments: Arguments, **settings: Any) -> dict[str, Any]:
    """A module runs as it was exported, so without a transformer's cache."""
    with Progress("Recording") as progress, helper_at_work(), contextlib.ExitStack() as stack:
        if isinstance(model, nn.Module):
            stack.enter_context(borrowed(model))
            stack.enter_context(keeping_weights(model))
        recorded = record_module(model, *arguments, progress=progress.announce, **settings)
    for note in recorded["notes"]:
        warn(note)
    return recorded
