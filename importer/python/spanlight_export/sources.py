"""Builds the model that a SPEC names, with its weights and any example inputs that its source knows."""

from __future__ import annotations

import contextlib
import dataclasses
import importlib.util
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import torch
from torch import nn

from . import huggingface, vision, weights
from .huggingface_processing import HuggingFacePreprocessor
from .inputs import Inputs, MadeUp, by_arguments, by_name
from .options import NO_WEIGHTS, RANDOM_WEIGHTS, Options
from .preprocessors import OwnPreprocessor, Preprocessor, TimmPreprocessor
from .report import ExportError, failing_as, note, progress, require, summary


class Loaded(NamedTuple):
    model: nn.Module
    example: Inputs
    preprocessor: Preprocessor
    is_trained: bool = True  # Labels mean nothing with random weights.


def library_preprocessor(model: nn.Module) -> Preprocessor:
    if hasattr(model, "main_input_name"):
        return HuggingFacePreprocessor(model)
    return TimmPreprocessor(model) if hasattr(model, "pretrained_cfg") else Preprocessor(model)


def import_file(path: Path) -> Any:
    """Imports the file as its project would: inside its package, if any, and seeing its neighbours."""
    path = path.resolve()
    top = path.parent
    while (top / "__init__.py").exists():
        top = top.parent
    sys.path[:0] = [str(top), str(path.parent), str(Path.cwd())]
    if top != path.parent:
        return importlib.import_module(".".join(path.relative_to(top).with_suffix("").parts))
    name = f"{path.stem}_model" if path.stem in sys.modules else path.stem
    spec: Any = importlib.util.spec_from_file_location(name, path)
    sys.modules[name] = importlib.util.module_from_spec(spec)  # TorchScript looks classes up there.
    spec.loader.exec_module(sys.modules[name])
    return sys.modules[name]


def unwrapped(model: nn.Module) -> nn.Module:
    if isinstance(model, (nn.DataParallel, nn.parallel.DistributedDataParallel)):
        return unwrapped(model.module)
    return unwrapped(model._orig_mod) if hasattr(model, "_orig_mod") else model


@contextlib.contextmanager
def in_eval_mode(model: nn.Module) -> Iterator[None]:
    """Each layer gets its own mode back. A frozen script has none."""
    modes = [(layer, layer.training) for layer in model.modules() if hasattr(layer, "training")]
    try:
        for layer, _ in modes:
            layer.training = False  # Not by eval(), in which a LoRA layer merges its weights.
        yield
    finally:
        for layer, mode in modes:
            layer.training = mode


def from_file(path: Path, name: str) -> Loaded:
    with failing_as(f"{path} failed as it was imported"):
        file = import_file(path)
        factory = getattr(file, name, None)
    if factory is None:
        raise ExportError(f"{path} defines no {name}")
    with failing_as(f"{name}() in {path} failed"):
        made = factory if isinstance(factory, nn.Module) else factory()
    parts = list(made) if isinstance(made, (tuple, list)) else [made]
    if not (1 <= len(parts) <= 3 and isinstance(parts[0], nn.Module)):
        forms = "a torch.nn.Module, (module, inputs) or (module, args, kwargs)"
        raise ExportError(f"{name}() returned a {type(made).__name__}, and must return {forms}")

    model = unwrapped(parts[0])
    example = by_arguments(model, parts[1:]) if parts[1:] else huggingface.default_inputs(model)
    if parts[1:] and isinstance(parts[1], MadeUp):
        example = MadeUp(example)
    return Loaded(model, example, OwnPreprocessor(library_preprocessor(model), file, example))


def image_model(build: Callable[[bool], Loaded], options: Options) -> Loaded:
    """Calls `build(pretrained)`. Where the download fails, the architecture is still worth a look."""
    if options.weights is None:
        try:
            return build(True)
        except Exception as error:
            note(f"the weights are random, since pretrained ones could not be had ({summary(error)})")
    loaded = build(False)
    if options.weights_file or options.weights == NO_WEIGHTS:
        return loaded
    weights.randomize(loaded.model, *loaded.example.values())
    return loaded._replace(is_trained=False)


def from_torchvision(name: str, options: Options) -> Loaded:
    recipe = vision.default_recipe(name)

    def build(pretrained: bool) -> Loaded:
        model = dataclasses.replace(recipe, pretrained=pretrained).build()
        return Loaded(model, recipe.example(model), recipe.preprocessor(model))

    return image_model(build, options)


def from_timm(name: str, options: Options) -> Loaded:
    timm = require("timm")
    if ":" not in name and not timm.is_model(name):  # With a colon it names a hub repository or a folder.
        raise ExportError(f"timm has no model named {name}")

    def build(pretrained: bool) -> Loaded:
        model = timm.create_model(name, pretrained=pretrained)
        size = model.pretrained_cfg.get("input_size", (3, 224, 224))
        return Loaded(model, MadeUp(by_name(model, [torch.randn(1, *size)], {})), TimmPreprocessor(model))

    return image_model(build, options)


def from_spec(options: Options) -> Loaded:
    origin, name = options.spec.origin, options.spec.name
    if origin == "torchvision":
        return from_torchvision(name, options)
    if origin == "timm":
        return from_timm(name.removeprefix("timm/"), options)
    if origin == "hf":
        model = huggingface.load(name, pretrained=options.weights is None)
        is_trained = options.weights != RANDOM_WEIGHTS
        return Loaded(model, huggingface.default_inputs(model), HuggingFacePreprocessor(model), is_trained)
    return from_file(Path(origin), name)


def without_weights(options: Options) -> Loaded:
    """On the meta device a tensor has a shape and no memory, so a model of any size can be built."""
    with torch.device("meta"):
        model, example, preprocessor, _ = from_spec(options)
    if options.spec.origin == "hf":
        # As with its pretrained weights, it has the dtype of its configuration.
        model.to(huggingface.setting(model, "dtype", torch.float32))
        example = huggingface.default_inputs(model)
    return Loaded(model.to("meta"), example, preprocessor, is_trained=False)


def load(options: Options) -> Loaded:
    origin, name = options.spec.origin, options.spec.name
    progress(f"Building {origin}:{name}")
    with failing_as(f"cannot load {origin}:{name}"):
        if origin == "torchvision" and options.weights_file:
            model, recipe = vision.with_weights(name, weights.read(options.weights_file))
            return Loaded(model, recipe.example(model), recipe.preprocessor(model))
        loaded = without_weights(options) if options.weights == NO_WEIGHTS else from_spec(options)
    if options.weights_file:
        weights.load(loaded.model, weights.read(options.weights_file))
    return loaded
