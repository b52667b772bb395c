"""The steps from a model's name to its file, in order."""

from __future__ import annotations

import contextlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import torch

from . import capture, huggingface, inputs, real_inputs, sources, static_cache
from .inputs import Inputs
from .media import Sample
from .options import Options
from .output import write_whole
from .preprocessors import OutputNames
from .reads import Reads
from .report import note, progress


def companions(model: Any, example: Inputs, samples: list[Inputs], path: Path, options: Options) -> Inputs:
    """The arrays of each .npz file that goes with the model's own."""
    files = {}
    if samples and path != options.output:
        files[str(options.inputs_output)] = real_inputs.arrays_of(model, example, set(example))
    if len(samples) > 1:
        files[str(options.samples_output)] = real_inputs.stacked_arrays(model, example, samples)
    return files


class Prepared(NamedTuple):
    model: Any
    example: Inputs
    made_up: set[str]  # The inputs whose values nobody gave.
    samples: list[Inputs]
    names: OutputNames | None


def prepare(options: Options, given: Sequence[Sample]) -> Prepared:
    """The model as the options ask for it, with its inputs."""
    torch.manual_seed(0)
    source = sources.load(options)
    model, example = source.model.eval(), source.example
    dtype: Any = getattr(torch, options.dtype) if options.dtype else None

    with torch.no_grad():
        # Before the cast, so that a decoder's tokens are the same in a dtype that overflows.
        samples = real_inputs.preprocess(source.preprocessor, given, options.shapes) if given else []
        names = None
        # A model that came without its tokenizer, or has an unusual head, still exports.
        with contextlib.suppress(Exception):
            names = source.preprocessor.output_names() if source.is_trained else None
        if dtype:
            model.to(dtype)
        huggingface.turn_cache_off(model)
        if options.decode and options.static_cache:
            example, samples = static_cache.become_step(model, options.decode, options.capacity, samples)
        elif options.decode:
            example, samples = huggingface.become_decoding_step(model, options.decode, samples)
        if samples and not dtype:
            samples[0] = {
                name: real_inputs.in_dtype_of(example.get(name), x) for name, x in samples[0].items()
            }
        if samples:
            example = real_inputs.in_place_of(example, samples[0])
        example, made_up = inputs.choose(model, example, options, dtype)
        if samples and made_up:
            note(f"the values of {', '.join(sorted(made_up))} are still made up")
    return Prepared(model, example, made_up, samples, names)


def export(options: Options, given: Sequence[Sample], reads: Reads) -> Path:
    """Returns the path written, which differs from the one asked for where the model had to be scripted."""
    model, example, made_up, samples, names = prepare(options, given)
    progress(f"Exporting with {', '.join(inputs.describe(example)) or 'no inputs'}")
    with torch.no_grad():
        captured = capture.capture(model, example, made_up, names, options)
    archives = companions(model, example, samples, captured.path, options)
    for path in (captured.path, *map(Path, archives)):
        reads.refuse_as_output(path)
    write_whole(captured.path, captured.save)
    # After the model, since the window takes an older file for another export's.
    for name, arrays in archives.items():
        write_whole(Path(name), real_inputs.archive_saver(arrays))
    if captured.caveat:
        note(captured.caveat)
    return captured.path
