"""Makes a decoding step of a transformers model whose cache is buffers, which the step writes in place."""

from __future__ import annotations

import contextlib
import copy
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch import Tensor, nn

from .huggingface import default_inputs, has_encoder, real_tokens, replace_forward, setting, tokens
from .inputs import Inputs, MadeUp, parameter_names
from .report import ExportError, failing_as, require

CAPACITY_STEP = 256


def capacity_for(model: nn.Module, past: int, wanted: int | None) -> int:
    limit = setting(model, "max_target_positions", None) or setting(model, "max_position_embeddings", None)
    capacity = wanted or (past // CAPACITY_STEP + 1) * CAPACITY_STEP
    if limit and wanted and wanted > limit:
        raise ExportError(f"--capacity {wanted} is more than this model's {limit} positions")
    capacity = min(capacity, limit or capacity)
    if past >= capacity:
        raise ExportError(f"--decode {past} leaves no room for a token in a cache of {capacity}")
    return capacity


@contextlib.contextmanager
def noting_writers(model: nn.Module, layers: list[Any]) -> Iterator[dict[int, nn.Module]]:
    """Finds the module that updates each layer of a cache, so that the buffers can belong to it."""
    running: list[nn.Module] = []
    writers: dict[int, nn.Module] = {}

    def noting(number: int, update: Callable[..., Any]) -> Callable[..., Any]:
        def noted(*args: Any, **kwargs: Any) -> Any:
            writers[number] = running[-1]
            return update(*args, **kwargs)

        return noted

    def leave(*_: object) -> None:
        running.pop()

    with contextlib.ExitStack() as stack:
        for module in model.modules():
            stack.enter_context(module.register_forward_pre_hook(lambda entered, _: running.append(entered)))
            stack.enter_context(module.register_forward_hook(leave))
        for number, layer in enumerate(layers):
            layer.update = noting(number, layer.update)
            stack.callback(delattr, layer, "update")
        yield writers


class StaticStep:
    """The cache after the tokens `past`, and the call of the model that adds more."""

    def __init__(self, model: nn.Module, past: Tensor, capacity: int, source: Inputs) -> None:
        """`source` is what an encoder takes, and is empty for a decoder alone."""
        self.caches = require("transformers.cache_utils")
        self.accepted, self.forward = parameter_names(model), type(model).forward
        self.token_name = "decoder_input_ids" if source else "input_ids"
        prompt = {**source, self.token_name: past.to(model.device), "use_cache": True}
        with failing_as("the model failed on one token"):
            first = model(**{**prompt, self.token_name: prompt[self.token_name][:, :1]})
        usual = first.get("past_key_values")
        self.cross: Any = getattr(usual, "cross_attention_cache", None)
        self.encoded = first.get("encoder_last_hidden_state")
        layers = getattr(getattr(usual, "self_attention_cache", usual), "layers", [])
        if not layers or not all(isinstance(getattr(layer, "keys", None), Tensor) for layer in layers):
            raise ExportError(
                f"--static-cache needs a model that caches keys and values, and transformers 4.56 or later; "
                f"this {type(model).__name__} gave no such cache"
            )
        self.layers = [self.caches.StaticLayer(max_cache_len=capacity) for _ in layers]
        with (
            noting_writers(model, self.layers) as writers,
            failing_as(f"the model failed on {past.shape[1]} tokens"),
        ):
            model(**prompt, past_key_values=self.cache_of(self.layers, self.cross))
        self.writers = [writers[number] for number in range(len(layers))]
        for number, (writer, layer) in enumerate(zip(self.writers, self.layers)):
            for name, tensor in zip(self.buffer_names(number), (layer.keys, layer.values)):
                writer.register_buffer(name, tensor.clone())

    def buffer_names(self, number: int) -> tuple[str, str]:
        """A module that is called for several layers holds the caches of all."""
        suffix = f"_{number}" if self.writers.count(self.writers[number]) > 1 else ""
        return f"key_cache{suffix}", f"value_cache{suffix}"

    def cache_of(self, layers: list[Any], cross: Any) -> Any:
        cache = self.caches.Cache(layers=layers)
        return cache if cross is None else self.caches.EncoderDecoderCache(cache, cross)

    def __call__(
        self, model: nn.Module, ids: Tensor, position: Tensor, cross: Any = None, **more: Any
    ) -> Any:
        layers = [copy.copy(layer) for layer in self.layers]
        for number, (writer, layer) in enumerate(zip(self.writers, layers)):
            layer.keys, layer.values = (getattr(writer, name) for name in self.buffer_names(number))
            layer.cumulative_length = position.clone()
        if "cache_position" in self.accepted:
            more["cache_position"] = torch.arange(ids.shape[1], device=ids.device) + position
        more[self.token_name] = ids
        outputs = self.forward(model, past_key_values=self.cache_of(layers, cross), use_cache=True, **more)
        name = next(name for name, value in outputs.items() if isinstance(value, Tensor))
        return {name: outputs[name]}


def source_and_text(model: nn.Module, past: int, samples: list[Inputs]) -> tuple[Inputs, Tensor]:
    """What the encoder takes, if there is one, and the decoder's `past` tokens with one more."""
    if len(samples) > 1:
        raise ExportError("--static-cache takes one real input, since the file holds one cache")
    if not has_encoder(model):
        return {}, real_tokens(samples[0], past) if samples else tokens(model, past + 1)
    given = samples[0] if samples else default_inputs(model)
    source = {name: x for name, x in given.items() if not name.startswith("decoder_")}
    source = {name: x.to(model.dtype) if x.is_floating_point() else x for name, x in source.items()}
    answer = {"input_ids": given["decoder_input_ids"]} if samples else None
    return source, real_tokens(answer, past) if answer else tokens(model, past + 1)


def become_step(
    model: nn.Module, past: int, capacity: int | None, samples: list[Inputs]
) -> tuple[MadeUp, list[Inputs]]:
    """Makes `model` take tokens, and the position of the first.

    Returns those that follow `past` tokens, and the same as a sample where they are real.
    """
    if "past_key_values" not in parameter_names(model):
        raise ExportError(f"--decode needs a transformers model with a decoder, not a {type(model).__name__}")
    capacity = capacity_for(model, past, capacity)
    source, text = source_and_text(model, past, samples)
    step = StaticStep(model, text[:, :past], capacity, source)
    example = MadeUp(input_ids=text[:, past:].clone(), position=torch.tensor(past))

    def decode(self: nn.Module, input_ids: Tensor, position: Tensor) -> Any:
        return step(self, input_ids, position)

    def decode_after_encoder(
        self: nn.Module,
        input_ids: Tensor,
        position: Tensor,
        encoder_keys: list[Tensor],
        encoder_values: list[Tensor],
    ) -> Any:
        cross = copy.copy(step.cross)
        cross.layers = [copy.copy(layer) for layer in cross.layers]
        for layer, keys, values in zip(cross.layers, encoder_keys, encoder_values):
            layer.keys, layer.values = keys, values
        # The decoder reads only the shape of the encoder's result, once it has its keys and values.
        encoded = encoder_keys[0].new_zeros(
            input_ids.shape[0], encoder_keys[0].shape[2], step.encoded.shape[2]
        )
        return step(self, input_ids, position, cross, encoder_outputs=(encoded,))

    replace_forward(model, decode_after_encoder if source else decode)
    if source:
        example["encoder_keys"] = [layer.keys.contiguous() for layer in step.cross.layers]
        example["encoder_values"] = [layer.values.contiguous() for layer in step.cross.layers]
    return example, [dict(example)] if samples else []
