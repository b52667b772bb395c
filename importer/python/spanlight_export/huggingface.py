"""What is particular to models of the transformers library: their classes, inputs and key-value cache."""

from __future__ import annotations

import contextlib
import copy
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

from .inputs import Inputs, MadeUp, parameter_names
from .report import ExportError, failing_as, require

TOKENS = 128
DECODER_TOKENS = 16
AUDIO_SAMPLES = 16000
PHOTOGRAPH_SIZE = (640, 480)
PROCESSORS = {
    "AutoTokenizer": "tokenizer",
    "AutoImageProcessor": "image processor",
    "AutoFeatureExtractor": "feature extractor",
    "AutoProcessor": "processor",
}


def load(name: str, pretrained: bool) -> nn.Module:
    """Loads the class that the model was saved as, so that it keeps its head. Runs no code from the hub."""
    transformers = require("transformers")
    config = transformers.AutoConfig.from_pretrained(name, trust_remote_code=False)
    saved_as = [getattr(transformers, kind, None) for kind in config.architectures or []]
    kind = next(filter(None, saved_as), None)
    if pretrained:
        return (kind or transformers.AutoModel).from_pretrained(name, trust_remote_code=False)
    return kind(config) if kind else transformers.AutoModel.from_config(config, trust_remote_code=False)


def setting(model: nn.Module, name: str, default: Any) -> Any:
    """A field of the configuration, or of the part that a composite model keeps it in."""
    parts = ("text_config", "vision_config", "encoder", "decoder")
    configs = [model.config, *(getattr(model.config, part, None) for part in parts)]
    return next(filter(None, (getattr(config, name, None) for config in configs)), default)


def load_processor(model: nn.Module, kind: str) -> Any:
    """The model's own `AutoTokenizer` or the like, from where its configuration came."""
    name, part = model.config.name_or_path, PROCESSORS[kind]
    if not name:
        raise ExportError(
            f"this {type(model).__name__} was not loaded by a name, so its {part} is unknown: "
            f"define preprocess() beside the factory"
        )
    with failing_as(f"cannot load the {part} of {name}"):
        processor = getattr(require("transformers"), kind).from_pretrained(name, trust_remote_code=False)
    # Without its files, a tokenizer is made with next to no vocabulary.
    if kind == "AutoTokenizer" and len(processor) <= len(set(processor.all_special_ids)) + 1:
        raise ExportError(f"{name} has no tokenizer")
    return processor


def image_sizes(model: nn.Module) -> tuple[int, ...]:
    """What the model's processor makes of a usual photograph, or else what its configuration says."""
    channels, size = setting(model, "num_channels", 3), setting(model, "image_size", 224)
    with contextlib.suppress(Exception):
        photograph = require("PIL.Image").new("L" if channels == 1 else "RGB", PHOTOGRAPH_SIZE)
        pixels = load_processor(model, "AutoImageProcessor")(photograph, return_tensors="pt")["pixel_values"]
        if pixels.dim() == 4 and pixels.shape[1] == channels:
            return tuple(pixels.shape[1:])
    return (channels, size, size) if isinstance(size, int) else (channels, *size)


def tokens(model: nn.Module, length: int) -> Tensor:
    return torch.randint(setting(model, "vocab_size", 2), (1, length))


def default_inputs(model: nn.Module) -> MadeUp:
    """Text, an image or sound, as the model takes. Empty for a model that is not from transformers."""
    if not hasattr(model, "main_input_name"):
        return MadeUp()
    accepted, result = parameter_names(model), {}
    if "input_ids" in accepted:
        length = min(TOKENS, setting(model, "max_position_embeddings", TOKENS))
        result["input_ids"] = tokens(model, length)
        if "attention_mask" in accepted:
            result["attention_mask"] = torch.ones(1, length, dtype=torch.int64)
    if "pixel_values" in accepted and (not result or hasattr(model, "get_text_features")):
        result["pixel_values"] = torch.randn(1, *image_sizes(model))
    if model.main_input_name == "input_values":
        result["input_values"] = torch.randn(1, AUDIO_SAMPLES)
    if model.main_input_name == "input_features":
        frames = 2 * setting(model, "max_source_positions", 1500)
        result["input_features"] = torch.randn(1, setting(model, "num_mel_bins", 80), frames)
    if "decoder_input_ids" in accepted:
        result["decoder_input_ids"] = tokens(model, DECODER_TOKENS)
    return MadeUp({name: x.to(model.dtype) if x.is_floating_point() else x for name, x in result.items()})


def turn_cache_off(model: nn.Module) -> None:
    """A cache among the outputs is an object that torch.export cannot flatten."""
    for module in model.modules():
        config: Any = getattr(module, "config", None)
        if getattr(config, "use_cache", False):
            config.use_cache = False


def has_encoder(model: nn.Module) -> bool:
    return bool(setting(model, "is_encoder_decoder", False))


def fill_cache(model: nn.Module, past_tokens: Tensor) -> Any:
    past = past_tokens.shape[1]
    limit = setting(model, "max_position_embeddings", past + 1)
    if past >= limit:
        raise ExportError(f"--decode {past} leaves no room for a token in this model's {limit} positions")
    with failing_as(f"the model failed on {past} tokens"):
        cache = model(input_ids=past_tokens.to(model.device), use_cache=True).get("past_key_values")
    layers = getattr(cache, "layers", [])
    if not layers or not all(isinstance(getattr(layer, "keys", None), Tensor) for layer in layers):
        raise ExportError(
            f"--decode needs a model that caches keys and values, and transformers 4.56 or later; "
            f"this {type(model).__name__} gave no such cache"
        )
    return cache


def step_inputs(token: Tensor, cache: Any) -> Inputs:
    return {
        "input_ids": token,
        "past_keys": [layer.keys for layer in cache.layers],
        "past_values": [layer.values for layer in cache.layers],
    }


def real_tokens(sample: Inputs, past: int) -> Tensor:
    """The first `past` tokens of a text, and the one that the step reads."""
    if "input_ids" not in sample:
        raise ExportError("--decode takes its real inputs from --text")
    text = sample["input_ids"]
    count = int(sample.get("attention_mask", torch.ones_like(text)).sum(1).min())
    if count <= past:
        raise ExportError(f"--decode {past} needs a text of {past + 1} tokens, and one has {count}")
    return text[:, : past + 1]


def replace_forward(model: nn.Module, forward: Callable[..., Any]) -> None:
    """By a subclass, since a wrapper would put its own name in front of every layer's scope."""
    kind = type(model)
    model.__class__ = type(kind.__name__, (kind,), {"forward": forward, "__module__": kind.__module__})


def become_decoding_step(model: nn.Module, past: int, samples: list[Inputs]) -> tuple[MadeUp, list[Inputs]]:
    """Makes `model` take one token and its cache as plain tensors.

    Returns those after `past` tokens: made-up ones, and those of each sample's text.
    """
    if "past_key_values" not in parameter_names(model) or has_encoder(model):
        advice = "; add --static-cache" if hasattr(model, "config") and has_encoder(model) else ""
        raise ExportError(
            f"--decode needs a decoder-only transformers model, not a {type(model).__name__}{advice}"
        )
    filled, original = fill_cache(model, tokens(model, past)), type(model)
    texts = [real_tokens(sample, past) for sample in samples]
    steps = [step_inputs(text[:, past:], fill_cache(model, text[:, :past])) for text in texts]

    def forward(
        self: nn.Module, input_ids: Tensor, past_keys: list[Tensor], past_values: list[Tensor]
    ) -> Any:
        cache = copy.copy(filled)
        cache.layers = [copy.copy(layer) for layer in filled.layers]
        for layer, keys, values in zip(cache.layers, past_keys, past_values):
            layer.keys, layer.values = keys, values
        outputs = original.forward(self, input_ids=input_ids, past_key_values=cache, use_cache=True)
        return {
            **{name: value for name, value in outputs.items() if isinstance(value, Tensor)},
            "keys": [layer.keys for layer in cache.layers],
            "values": [layer.values for layer in cache.layers],
        }

    replace_forward(model, forward)
    return MadeUp(step_inputs(tokens(model, 1), filled)), steps
