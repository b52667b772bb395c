"""Gives a model its weights: from a file, which is read as data only, or seeded ones."""

from __future__ import annotations

import collections
import zipfile
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from . import shards
from .report import ExportError, failing_as, note, progress, require, some_of


class Inert:
    """Stands in for each class or function that a checkpoint names beside its tensors."""

    def __init__(self, *arguments: object) -> None:
        pass

    def __setstate__(self, state: object) -> None:
        pass


@dataclass
class Stored:
    """A file's tensors, by the keys that lead to them."""

    path: Path
    tensors: dict[str, Tensor] = field(default_factory=dict)
    # What a state_dict records of each module, by its name and a dot. Modules upgrade old weights by it.
    metadata: dict[str, Any] = field(default_factory=dict)

    def add(self, value: object, prefix: str = "") -> None:
        if isinstance(value, Tensor):
            self.tensors[prefix[:-1].replace("_orig_mod.", "")] = value
        elif isinstance(value, Mapping):
            for module, record in getattr(value, "_metadata", {}).items():
                self.metadata[f"{prefix}{module and f'{module}.'}".replace("_orig_mod.", "")] = record
            for key, item in value.items():
                self.add(item, f"{prefix}{key}.")

    def part_for(self, model: nn.Module) -> Stored:
        """What lies under the prefix that has most of the model's names, such as `state_dict.module.`."""
        wanted = model.state_dict(keep_vars=True)
        votes = collections.Counter(
            name[:start]
            for name in self.tensors
            for start in [0, *(index + 1 for index, letter in enumerate(name) if letter == ".")]
            if name[start:] in wanted
        )
        prefix = votes.most_common(1)[0][0] if votes else ""

        def within(named: dict[str, Any]) -> dict[str, Any]:
            return {name.removeprefix(prefix): x for name, x in named.items() if name.startswith(prefix)}

        return Stored(self.path, within(self.tensors), within(self.metadata))


def read_file(path: Path) -> object:
    with path.open("rb") as file:
        is_safetensors = file.read(9)[8:] == b"{"  # A length, then a JSON header.
    if is_safetensors:
        return require("safetensors.torch").load_file(path)
    foreign = torch.serialization.get_unsafe_globals_in_checkpoint(path) if zipfile.is_zipfile(path) else []
    with torch.serialization.safe_globals([(Inert, name) for name in foreign]):
        return torch.load(path, map_location="cpu", weights_only=True)


def read(path: Path) -> Stored:
    progress(f"Reading the weights in {path}")
    stored = Stored(path)
    for file in shards.files_of(path):
        with failing_as(f"{file} is not a state_dict, checkpoint or safetensors file"):
            stored.add(read_file(file))
    if not stored.tensors:
        raise ExportError(
            f"{path} holds no state_dict; if it is a whole pickled model, load it in your factory"
        )
    return stored


def misshapen(found: Mapping[str, Tensor], wanted: Mapping[str, Any]) -> list[str]:
    return [
        name
        for name, x in wanted.items()
        if name in found and not nn.parameter.is_lazy(x) and found[name].shape != x.shape
    ]


def missing_from(found: Collection[str], wanted: Mapping[str, Any]) -> list[str]:
    """Files hold tied weights once, and old ones lack batch norm's counter."""
    covered = {id(wanted[name]) for name in found if name in wanted}
    return [n for n, x in wanted.items() if id(x) not in covered and not n.endswith("num_batches_tracked")]


def as_state_dict(part: Stored, model: nn.Module) -> Any:
    """Where the file records no versions, its tensors are of today's modules if they fit those."""
    wanted = model.state_dict(keep_vars=True)
    state: Any = collections.OrderedDict(part.tensors)
    if part.metadata:
        state._metadata = {name[:-1]: record for name, record in part.metadata.items()}
    elif missing_from(part.tensors, wanted) or misshapen(part.tensors, wanted):
        state._metadata = {name: {"version": 1} for name, _ in model.named_modules()}
    else:
        state._metadata = getattr(wanted, "_metadata", None)
    return state


def load(model: nn.Module, stored: Stored, expected_extras: Collection[str] = ()) -> None:
    """Modules may rename and reshape as they load, so only the outcome tells whether the tensors fit."""
    part, path = stored.part_for(model), stored.path
    try:
        outcome = model.load_state_dict(as_state_dict(part, model), strict=False)
    except Exception as error:
        wanted = model.state_dict(keep_vars=True)
        for name in misshapen(part.tensors, wanted):
            shapes = (
                f"{list(part.tensors[name].shape)} in {path}, and {list(wanted[name].shape)} in the model"
            )
            raise ExportError(f"{name} is {shapes}") from error
        raise ExportError(f"{path} does not fit the model ({' '.join(str(error).split())[:300]})") from error
    wanted = model.state_dict(keep_vars=True)
    missing = missing_from(wanted.keys() - outcome.missing_keys, wanted)
    if missing:
        raise ExportError(f"{path} has no weights for {some_of(missing)}")
    unused = [name for name in outcome.unexpected_keys if name not in expected_extras]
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
