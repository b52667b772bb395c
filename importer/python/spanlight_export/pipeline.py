"""The steps from a model's name to its file, in order."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import torch

from . import capture, huggingface, inputs, sources, weights
from .options import Options
from .report import progress


def export(options: Options) -> Path:
    """Returns the path written, which differs from the one asked for where the model had to be scripted."""
    torch.manual_seed(0)
    model, example = sources.load(options)
    model.eval()
    if options.weights_file:
        progress(f"Reading the weights in {options.weights_file}")
        weights.load(model, options.weights_file)
    dtype: Any = getattr(torch, options.dtype) if options.dtype else None
    if dtype:
        model.to(dtype)

    with torch.no_grad():
        huggingface.turn_cache_off(model)
        if options.decode:
            example = huggingface.become_decoding_step(model, options.decode)
        example = inputs.choose(model, example, options, dtype)
        progress(f"Exporting with {', '.join(inputs.describe(example)) or 'no inputs'}")
        return capture.write(model, example, options)
