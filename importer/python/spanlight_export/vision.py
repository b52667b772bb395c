"""What is particular to torchvision's models: their inputs, and the form that their weights expect.

A builder makes another model when it is given weights: it may transform its input, freeze its norms and
change their epsilon, or add a head. So for weights from a file, the builder is called as for the official
ones, with the file in place of their download.
"""

from __future__ import annotations

import contextlib
import hashlib
import inspect
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any
from unittest import mock

import torch
from torch import nn

from . import weights
from .inputs import MadeUp, by_name
from .preprocessors import TorchvisionPreprocessor
from .report import ExportError, note, require, some_of


@dataclass(frozen=True)
class Recipe:
    """One way to call a builder."""

    builder: Callable[..., nn.Module]
    official: Any  # A member of the builder's enum of weights.
    pretrained: bool = False
    pretrained_backbone: bool = False
    classes: int | None = None

    def build(self) -> nn.Module:
        arguments: dict[str, Any] = {"weights": self.official if self.pretrained else None}
        if has_backbone(self.builder) and not self.pretrained_backbone:
            arguments["weights_backbone"] = None
        if not self.classes:
            return self.builder(**arguments)
        # A builder insists on the number of classes that its weights list.
        with mock.patch.dict(self.official.meta, categories=range(self.classes)):
            return self.builder(**arguments, num_classes=self.classes)

    @property
    def family(self) -> str:
        return self.builder.__module__.split(".")[2]

    def preprocessor(self, model: nn.Module) -> TorchvisionPreprocessor:
        return TorchvisionPreprocessor(model, self.family, self.official)

    def example(self, model: nn.Module) -> MadeUp:
        family = self.family
        arguments: list[Any]
        if family == "detection":
            arguments = [[torch.rand(3, 480, 640)]]
        elif family == "optical_flow":
            arguments = [torch.randn(1, 3, 256, 256), torch.randn(1, 3, 256, 256)]
        else:
            crop = getattr(self.official.transforms(), "crop_size", [520])  # Segmentation does not crop.
            frames = [16] if family == "video" else []
            arguments = [torch.randn(1, 3, *frames, crop[0], crop[-1])]
        return MadeUp(by_name(model, arguments, {}))


def has_backbone(builder: Callable[..., nn.Module]) -> bool:
    return "weights_backbone" in inspect.signature(builder).parameters


def official_weights(name: str) -> list[Any]:
    """The default ones first. A quantizable model is built in float, and takes its float twin's."""
    listed = require("torchvision.models").get_model_weights(name)
    return list(dict.fromkeys(each.meta.get("unquantized", each) for each in [listed.DEFAULT, *listed]))


def default_recipe(name: str) -> Recipe:
    models = require("torchvision.models")
    if name.lower() not in models.list_models():
        raise ExportError(f"torchvision has no model named {name}")
    return Recipe(models.get_model_builder(name), official_weights(name)[0])


def sha256(path: Path) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            digest.update(block)
    return digest.hexdigest()


def is_download_of(official: Any, digest: str) -> bool:
    """An official file's name ends in the first digits of its hash."""
    digits = re.search(r"-([0-9a-f]+)\.pth?$", official.url)
    return bool(digits and digest.startswith(digits[1]))


def recipes(name: str, path: Path, digest: str) -> list[Recipe]:
    """The likeliest first: as for the official weights that the file is or is named after, then as for the
    others, and last as for training."""
    plain = default_recipe(name)
    ranked = sorted(
        official_weights(name),
        key=lambda each: (not is_download_of(each, digest), Path(each.url).stem != path.stem),
    )
    with_backbone = [replace(plain, pretrained_backbone=True)] if has_backbone(plain.builder) else []
    return [*(replace(plain, official=each, pretrained=True) for each in ranked), *with_backbone, plain]


@contextlib.contextmanager
def in_place_of_downloads(stored: weights.Stored) -> Iterator[set[str]]:
    """Hands a builder these tensors, which it may rename, and only collects the names it would load."""
    names: set[str] = set()
    enum = require("torchvision.models").WeightsEnum
    with (
        mock.patch.object(enum, "get_state_dict", return_value=stored.tensors),
        mock.patch.object(
            nn.Module, "load_state_dict", lambda model, *args, **kwargs: names.update(model.state_dict())
        ),
    ):
        yield names


def classes_in(stored: weights.Stored, model: nn.Module, recipe: Recipe) -> int | None:
    """The number of classes of a fine-tuned head, whose last tensor has some rows for each class."""
    found, wanted = stored.part_for(model).tensors, model.state_dict()
    misfits = weights.misshapen(found, wanted)
    categories = recipe.official.meta.get("categories")
    if not misfits or not categories:
        return None
    rows, stored_rows = (tensors[misfits[-1]].shape[:1].numel() for tensors in (wanted, found))
    return None if rows % len(categories) else stored_rows * len(categories) // rows


def built_for(stored: weights.Stored, recipe: Recipe) -> nn.Module:
    with in_place_of_downloads(stored) as loadable:
        model = recipe.build()
        if classes := classes_in(stored, model, recipe):
            model = replace(recipe, classes=classes).build()
    weights.load(model, stored, expected_extras=loadable)
    return model


def settings(model: nn.Module) -> dict[str, object]:
    """What decides a model's answers besides its tensors."""
    return {
        f"{path}.{key}".lstrip("."): value
        for path, module in model.named_modules()
        for key, value in vars(module).items()
        if isinstance(value, (bool, float))
    }


def note_assumptions(model: nn.Module, recipe: Recipe, path: Path) -> None:
    """A file does not tell whether its training began from the official weights."""
    plain = settings(replace(recipe, pretrained=False).build())
    changed = [f"{key}={value}" for key, value in settings(model).items() if plain.get(key, value) != value]
    if changed:
        note(
            f"the model is built as for {recipe.official!r}, with {some_of(changed)}; "
            f"if {path} was trained from scratch, build its model in a factory"
        )


def with_weights(name: str, stored: weights.Stored) -> tuple[nn.Module, Recipe]:
    """Builds the model by the first recipe that the tensors fit."""
    digest, misfits = sha256(stored.path), []
    for recipe in recipes(name, stored.path, digest):
        try:
            model = built_for(stored, recipe)
        except ExportError as misfit:
            misfits.append(misfit.with_traceback(None))  # Its frames hold the model.
            continue
        if recipe.pretrained and not is_download_of(recipe.official, digest):
            note_assumptions(model, recipe, stored.path)
        return model, recipe
    raise misfits[0]
