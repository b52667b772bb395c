"""The steps from a model's name to its file, in order."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import torch

from . import capture, huggingface, inputs, sources
from .options import Options
from .output import write_whole
from .reads import Reads
from .report import note, progress


def export(options: Options, reads: Reads) -> Path:
    """Returns the path written, which differs from the one asked for where the model had to be scripted."""
    torch.manual_seed(0)
    model, example = sources.load(options)
    model.eval()
    dtype: Any = getattr(torch, options.dtype) if options.dtype else None
    if dtype:
        model.to(dtype)

    with torch.no_grad():
        huggingface.turn_cache_off(model)
        if options.decode:
            example = huggingface.become_decoding_step(model, options.decode)
        example, made_up = inputs.choose(model, example, options, dtype)
        progress(f"Exporting with {', '.join(inputs.describe(example)) or 'no inputs'}")
        captured = capture.capture(model, example, made_up, options)
    reads.refuse_as_output(captured.path)
    write_whole(captured.path, captured.save)
    if captured.caveat:
        note(captured.caveat)
    return captured.path
