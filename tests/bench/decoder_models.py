"""Saves a seeded Llama for Spanlight and for llama.cpp, with PyTorch's answer to a prompt.

usage: decoder_models.py MODEL FOLDER
"""

import ctypes
import sys
from pathlib import Path
from typing import Any

import gguf
import llama_cpp
import numpy
import torch
from torch import Tensor, nn
from transformers import LlamaConfig, LlamaForCausalLM

from spanlight_export import static_cache

# Width, layers, heads, key heads, hidden width and vocabulary.
SHAPES = {"135m": (576, 30, 9, 3, 1536, 49152), "1b": (2048, 16, 32, 8, 8192, 128256)}
CAPACITY = 2048
CHECKED_TOKENS = 128


def build(name: str) -> nn.Module:
    width, layers, heads, key_heads, hidden, vocabulary = SHAPES[name]
    config = LlamaConfig(
        vocab_size=vocabulary,
        hidden_size=width,
        intermediate_size=hidden,
        num_hidden_layers=layers,
        num_attention_heads=heads,
        num_key_value_heads=key_heads,
        max_position_embeddings=2 * CAPACITY,
        tie_word_embeddings=True,
    )
    torch.manual_seed(0)
    return LlamaForCausalLM(config).eval()


class Prefill(nn.Module):
    """What llama.cpp does with a prompt: it fills the cache, and gives the last token's logits."""

    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, input_ids: Tensor) -> tuple[Tensor, ...]:
        outputs = self.model(input_ids, use_cache=True, logits_to_keep=1)
        layers = outputs.past_key_values.layers
        return outputs.logits, *(layer.keys for layer in layers), *(layer.values for layer in layers)


def with_paired_rows(weight: Tensor, heads: int) -> Tensor:
    """transformers rotates a head's first half against its second, and llama.cpp each pair of neighbours."""
    return weight.unflatten(0, (heads, 2, -1)).transpose(1, 2).flatten(0, 2)


def write_gguf(model: Any, path: Path) -> None:
    config = model.config
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_tokenizer_model("no_vocab")
    writer.add_vocab_size(config.vocab_size)
    writer.add_context_length(config.max_position_embeddings)
    writer.add_block_count(config.num_hidden_layers)
    writer.add_embedding_length(config.hidden_size)
    writer.add_feed_forward_length(config.intermediate_size)
    writer.add_head_count(config.num_attention_heads)
    writer.add_head_count_kv(config.num_key_value_heads)
    writer.add_layer_norm_rms_eps(config.rms_norm_eps)
    rotated = {"q_proj": config.num_attention_heads, "k_proj": config.num_key_value_heads}
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config.num_hidden_layers)
    for name, weight in model.named_parameters():
        heads = rotated.get(name.split(".")[-2])
        values = with_paired_rows(weight, heads) if heads else weight
        writer.add_tensor(names.get_name(name, try_suffixes=(".weight",)), values.detach().numpy())
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def quantize(folder: Path, kind: str) -> None:
    options = llama_cpp.llama_model_quantize_default_params()
    options.ftype = getattr(llama_cpp, f"LLAMA_FTYPE_MOSTLY_{kind.upper()}")
    paths = bytes(folder / "f32.gguf"), bytes(folder / f"{kind}.gguf")
    if llama_cpp.llama_model_quantize(*paths, ctypes.byref(options)):
        sys.exit(f"llama.cpp could not write {kind}")


@torch.no_grad()
def main(name: str, folder: Path) -> None:
    model = build(name)
    write_gguf(model, folder / "f32.gguf")
    prompt = torch.randint(SHAPES[name][-1], (1, CAPACITY))
    numpy.save(folder / "prompt.npy", prompt.numpy())
    checked = prompt[:, :CHECKED_TOKENS].clone()
    numpy.save(folder / "expected.npy", Prefill(model)(checked)[0].numpy())
    length = {1: torch.export.Dim("tokens", min=2, max=CAPACITY)}
    torch.export.save(
        torch.export.export(Prefill(model), (checked,), dynamic_shapes=(length,)), folder / "prefill.pt2"
    )
    example, _ = static_cache.become_step(model, CHECKED_TOKENS - 1, CAPACITY, [{"input_ids": checked}])
    torch.export.save(torch.export.export(model, tuple(example.values())), folder / "step.pt2")
    for kind in ("q8_0", "q4_0"):
        quantize(folder, kind)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
