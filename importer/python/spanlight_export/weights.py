"""Gives a model its weights: from a file, which is read as data only, or seeded ones."""

from __future__ import annotations

import collections
import zipfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from .report import ExportError, failing_as, note, require, some_of


class Inert:
    """Stands in for each class or function that a checkpoint names beside its tensors."""

    def __init__(self, *arguments: object) -> None:
        pass

    def __setstate__(self, state: object) -> None:
        pass


def read(path: Path) -> object:
    with path.open("rb") as file:
        is_safetensors = file.read(9)[8:] == b"{"  # A length, then a JSON header.
    if is_safetensors:
        return require("safetensors.torch").load_file(path)
    foreign = torch.serialization.get_unsafe_globals_in_checkpoint(path) if zipfile.is_zipfile(path) else []
    with torch.serialization.safe_globals([(Inert, name) for name in foreign]):
        return torch.load(path, map_location="cpu", weights_only=True)


def flatten(value: object, path: str = "") -> Iterator[tuple[str, Tensor]]:
    if isinstance(value, Tensor):
        yield path[1:].replace("_orig_mod.", ""), value
    elif isinstance(value, Mapping):
        for key, item in value.items():
            yield from flatten(item, f"{path}.{key}")


def model_part(stored: dict[str, Tensor], wanted: Mapping[str, Any]) -> dict[str, Tensor]:
    """The tensors under the prefix that has most of the wanted names, such as `state_dict.module.`."""
    votes = collections.Counter(
        name[:start]
        for name in stored
        for start in [0, *(index + 1 for index, letter in enumerate(name) if letter == ".")]
        if name[start:] in wanted
    )
    prefix = votes.most_common(1)[0][0] if votes else ""
    return {name.removeprefix(prefix): value for name, value in stored.items() if name.startswith(prefix)}


def load(model: nn.Module, path: Path) -> None:
    with failing_as(f"{path} is not a state_dict, checkpoint or safetensors file"):
        stored = dict(flatten(read(path)))
    if not stored:
        raise ExportError(
            f"{path} holds no state_dict; if it is a whole pickled model, load it in your factory"
        )
    wanted = model.state_dict(keep_vars=True)
    stored = model_part(stored, wanted)

    # Files hold tied weights once, and old ones lack batch norm's counter.
    covered = {id(wanted[name]) for name in stored if name in wanted}
    missing = [n for n, x in wanted.items() if id(x) not in covered and not n.endswith("num_batches_tracked")]
    if missing:
        raise ExportError(f"{path} has no weights for {some_of(missing)}")
    for name, value in stored.items():
        if name in wanted and not nn.parameter.is_lazy(wanted[name]) and value.shape != wanted[name].shape:
            shapes = f"{list(value.shape)} in {path}, and {list(wanted[name].shape)} in the model"
            raise ExportError(f"{name} is {shapes}")
    unused = model.load_state_dict(stored, strict=False).unexpected_keys
    if unused:
        note(f"the model has no use for {some_of(unused)} in {path}")


@torch.no_grad()
def randomize(model: nn.Module, *example: Any) -> nn.Module:
    """Brings a newly built model to a trained one's scale, drawing from PyTorch's current seed.

    Libraries start biases at zero and norms as the identity. Then outputs may vanish with depth, and a
    compiler that dropped a bias would still give the right answer.
    """
    model.eval()
    for parameter in model.parameters():
        if parameter.is_floating_point() and parameter.numel() and parameter.min() == parameter.max():
            parameter.add_(0.05 * torch.randn_like(parameter))
    norms = [module for module in model.modules() if isinstance(module, (nn.BatchNorm2d, nn.BatchNorm3d))]
    hooks = [norm.register_forward_pre_hook(adopt_statistics) for norm in norms if norm.track_running_stats]
    if hooks:
        model(*example)
    for hook in hooks:
        hook.remove()
    return model


def adopt_statistics(norm: nn.Module, arguments: tuple[Tensor]) -> None:
    channels = arguments[0].transpose(0, 1).flatten(1)
    variance = channels.var(dim=1, unbiased=False)
    norm.running_mean.copy_(channels.mean(dim=1))
    # One sample underrates some channels' spread, and dividing by that would amplify rounding errors.
    norm.running_var.copy_(variance + 0.5 * channels.square().mean())
