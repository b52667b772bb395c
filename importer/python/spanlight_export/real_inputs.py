"""Turns the samples into inputs that all have one shape, since the graph has only one."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any, BinaryIO

import torch
from torch import Tensor, nn
from torch.nn import functional

from .inputs import Inputs, MadeUp, as_call, map_tensors, resized, resolve, tensors
from .media import Sample
from .options import Shape
from .preprocessors import Preprocessor
from .report import ExportError, note, progress, require

Sizes = tuple[int, ...]


def cropped(pixels: Tensor, sizes: Sizes) -> Tensor:
    """The middle of the image, scaled to fill the last two sizes without distortion."""
    height, width = sizes[-2:]
    scale = max(height / pixels.shape[-2], width / pixels.shape[-1])
    covering = [math.ceil(length * scale) for length in pixels.shape[-2:]]
    planes = pixels.reshape(1, -1, *pixels.shape[-2:]).float()
    scaled = functional.interpolate(planes, covering, mode="bilinear", antialias=True)
    top, left = (covering[0] - height) // 2, (covering[1] - width) // 2
    middle = scaled[..., top : top + height, left : left + width]
    return middle.reshape(*pixels.shape[:-2], height, width).to(pixels.dtype)


def padded(sequence: Tensor, sizes: Sizes, filler: int) -> Tensor:
    """Longer or shorter at its end. The batch stays."""
    margins = [(0, new - old) for old, new in zip(sequence.shape[1:], sizes[1:])]
    return functional.pad(sequence, [margin for pair in reversed(margins) for margin in pair], value=filler)


def asked_sizes(model: nn.Module, first: Inputs, shapes: Sequence[Shape]) -> dict[str, Sizes]:
    """What --shape asks of these inputs. It also holds for one of the same shape, as a mask is."""
    asked = {}
    for shape in shapes:
        key = resolve(model, first, shape.name)
        old = first.get(key)
        if tensors(old) and tensors(old)[0].dim() == len(shape.sizes):
            alike = [name for name in first if name.startswith("decoder_") == key.startswith("decoder_")]
            for name in alike:
                if [x.shape for x in tensors(first[name])] == [x.shape for x in tensors(old)]:
                    asked[name] = shape.sizes
    return asked


def equalised(name: str, values: list[Any], asked: Sizes | None, is_image: bool, filler: int) -> list[Any]:
    """Images take the size of the first, and tokens and sounds the length of the longest."""
    shapes = [tuple(x.shape) for x in tensors(values)]
    if len(set(map(len, shapes))) > 1:
        raise ExportError(f"the samples give the input {name} different numbers of axes")
    if not shapes or set(shapes) == {asked or shapes[0]}:
        return values
    if not (is_image and len(shapes[0]) > 2):
        longest = asked or tuple(map(max, zip(*shapes)))
        return map_tensors(lambda x: padded(x, longest, filler), values)
    sizes = asked or shapes[0]
    if not asked:
        note(f"the images differ in shape, and were cropped to the first one's {sizes[-2]}x{sizes[-1]}")
    return map_tensors(lambda x: x if x.shape[-2:] == sizes[-2:] else cropped(x, sizes), values)


def batched(samples: list[Inputs], size: int) -> list[Inputs]:
    """The last batch is filled from the first samples."""
    if len(samples) > size and len(samples) % size:
        note("the last batch is filled with the first samples again")
    batches = []
    for start in range(0, len(samples), size):
        members = [samples[index % len(samples)] for index in range(start, start + size)]
        stacked = [name for name, value in members[0].items() if isinstance(value, Tensor) and value.dim()]
        batches.append(
            {**members[0], **{name: torch.cat([member[name] for member in members]) for name in stacked}}
        )
    return batches


def preprocess(preprocessor: Preprocessor, given: Sequence[Sample], shapes: Sequence[Shape]) -> list[Inputs]:
    """The inputs of each run, in the shapes that --shape gives."""
    progress(f"Preprocessing {len(given)} sample{'s' if len(given) > 1 else ''}")
    names = [
        resolve(preprocessor.model, {}, shape.name) if shape.name.isdigit() else shape.name
        for shape in shapes
    ]
    token_shapes = [shape.sizes for shape, name in zip(shapes, names) if name == "input_ids" and shape.sizes]
    samples = [
        preprocessor.inputs(sample, token_shapes[-1][-1] if token_shapes else None) for sample in given
    ]
    if any(sample.keys() != samples[0].keys() for sample in samples):
        raise ExportError("the preprocessing does not give the same inputs for every sample")
    asked = asked_sizes(preprocessor.model, samples[0], shapes)
    for name in samples[0]:
        values = [sample[name] for sample in samples]
        is_image = given[0].image is not None and all(x.is_floating_point() for x in tensors(values))
        values = equalised(name, values, asked.get(name), is_image, preprocessor.filler(name))
        for sample, value in zip(samples, values):
            sample[name] = value
    batch_sizes = [
        sizes[0] for name, sizes in asked.items() if tensors(samples[0][name])[0].shape[:1] == (1,)
    ]
    return batched(samples, max([1, *batch_sizes]))


def in_dtype_of(usual: Any, value: Any) -> Any:
    """Preprocessing gives float32, also for a model that was saved in 16 bits."""
    are_floats = all(isinstance(x, Tensor) and x.is_floating_point() for x in (usual, value))
    return value.to(usual.dtype) if are_floats else value


def in_place_of(example: Inputs, real: Inputs) -> MadeUp:
    """The example with the real inputs. The others stay, but for a mask of tokens that are gone."""
    kept = {name: x for name, x in example.items() if name != "attention_mask" or "input_ids" not in real}
    merged = MadeUp({**kept, **real})
    merged.real = frozenset(real if isinstance(example, MadeUp) else merged)
    return merged


def as_array(x: Tensor) -> Any:
    return (x.float() if x.dtype == torch.bfloat16 else x).cpu().numpy()


def arrays_of(model: nn.Module, inputs: Inputs, names: set[str]) -> dict[str, Any]:
    """Those inputs as --inputs takes them. A tensor in a list goes by its place among all tensors."""
    places = {id(x): index for index, x in enumerate(tensors(as_call(model, inputs)))}
    return {
        name if x is value else f"arr_{places[id(x)]}": as_array(x)
        for name, value in inputs.items()
        if name in names
        for x in tensors(value)
    }


def archive_saver(arrays: dict[str, Any]) -> Callable[[BinaryIO], object]:
    return lambda file: require("numpy").savez(file, **arrays)


def stacked_arrays(model: nn.Module, example: Inputs, samples: list[Inputs]) -> dict[str, Any]:
    """The samples as --samples takes them, each in the example's shape and dtype."""

    def like_example(name: str, value: Any) -> Any:
        usual = iter(tensors(example[name]))
        return map_tensors(lambda x: resized(x, (old := next(usual)).shape).to(old.dtype), value)

    rows = [
        arrays_of(model, {**example, **{name: like_example(name, x) for name, x in each.items()}}, set(each))
        for each in samples
    ]
    return {name: require("numpy").stack([row[name] for row in rows]) for name in rows[0]}
