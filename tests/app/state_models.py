"""Models that write buffers, with what PyTorch gives for them step by step."""

import sys
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from torch import nn
from transformers import (
    LlamaConfig,
    LlamaForCausalLM,
    T5Config,
    T5ForConditionalGeneration,
)

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "importer/python"))

from spanlight_export import static_cache  # noqa: E402

STEPS = 32


def write_decoder(folder, name, model, past, capacity, source):
    """PyTorch's own tokens come from whole sequences, with no cache."""
    key = "decoder_input_ids" if source else "input_ids"
    prompt = text = torch.randint(model.config.vocab_size, (1, past + 1))
    for _ in range(STEPS):
        logits = model(**source, **{key: text}, use_cache=False).logits
        text = torch.cat([text, logits[:, -1:].argmax(-1)], 1)
    tokens = text[0, past + 1 :]
    assert len(set(tokens.tolist())) > STEPS // 4, f"{name} repeats itself, which would test little"
    np.savez(folder / f"{name}.npz", tokens=tokens.numpy())
    example, _ = static_cache.become_step(model, past, capacity, [{**source, key: prompt}])
    program = torch.export.export(model, tuple(example.values()))
    if not source:
        torch.export.save(
            torch.export.export(model, (text[:, -24:], example["position"])), folder / "prompt.pt2"
        )
    torch.export.save(program, folder / f"{name}.pt2")
    return program


class Buffers(nn.Module):
    """A ring that is written by slices, two buffers that swap, a counter, and one that nothing reads."""

    def __init__(self):
        super().__init__()
        self.register_buffer("ring", torch.randn(16, 512))
        self.register_buffer("left", torch.randn(512))
        self.register_buffer("right", torch.randn(512))
        self.register_buffer("count", torch.zeros(()))
        self.register_buffer("unread", torch.zeros(512))

    def forward(self, x):
        self.ring[3] = self.ring[3] * 0.5 + x
        before = self.left.clone()
        self.left.copy_(self.right)
        self.right.copy_(before)
        self.count += 1
        self.unread += x
        return self.ring.sum(0) * self.count + self.left, self.ring


class Rows(nn.Module):
    """A loop that writes rows, and then a write whose old rows are still read."""

    def forward(self, x):
        rows = torch.zeros_like(x)
        for index in range(len(x)):
            rows[index] = x[index].tanh() + rows[index - 1]
        changed = rows.clone()
        changed[2, 8:24] = 7
        return changed - rows * 2


class Causal(nn.Module):
    def forward(self, x):
        return F.scaled_dot_product_attention(x, x.flip(3), x * 2, is_causal=True)


class TwoMasks(nn.Module):
    """The first queries see only padding, so they attend evenly to all keys, the future ones too."""

    def forward(self, x):
        places, lowest = torch.arange(x.shape[2]), torch.finfo(x.dtype).min
        scores = (x @ x.mT).masked_fill(x[:, :, None, :, 0].cumsum(3) * 0 + places < 40, lowest)
        return scores.masked_fill(places[:, None] < places, lowest).softmax(-1) @ x.flip(3)


class OldRows(nn.Module):
    """A layer reads the buffer as it was before the write."""

    def __init__(self):
        super().__init__()
        self.register_buffer("cache", torch.randn(64, 512))
        self.head = nn.Linear(512, 8)

    def forward(self, x):
        old = self.cache.clone()
        self.cache[3] = x
        return self.head(old) + self.cache.sum()


class WeighedCodes(nn.Module):
    """Attention whose values are a weight."""

    def __init__(self):
        super().__init__()
        self.values = nn.Linear(100, 32, bias=False)

    def forward(self, x):
        return self.values((x[:, :1] @ x.mT / 32).softmax(-1))


def write_steps(folder, name, model, x, steps):
    program = torch.export.export(model, (x,))
    torch.export.save(program, folder / f"{name}.pt2")
    if steps > 1:
        torch.export.save(program.run_decompositions(), folder / f"{name}_decomposed.pt2")
    outputs = [model(x) for _ in range(steps)]
    np.savez(folder / f"{name}.npz", *(first[0] if steps > 1 else first for first in outputs))


@torch.no_grad()
def main(folder):
    torch.manual_seed(0)
    sizes = {"hidden_size": 128, "intermediate_size": 200, "num_hidden_layers": 2, "initializer_range": 0.2}
    llama = LlamaForCausalLM(
        LlamaConfig(vocab_size=300, num_attention_heads=4, num_key_value_heads=2, **sizes)
    )
    program = write_decoder(folder, "llama", llama.eval(), 250, 600, {})
    torch.export.save(program.run_decompositions(), folder / "llama_decomposed.pt2")
    t5 = T5ForConditionalGeneration(
        T5Config(vocab_size=300, d_model=64, d_kv=16, d_ff=96, num_layers=2, num_heads=4)
    )
    for name, weight in t5.named_parameters():
        # Otherwise the same token wins every time.
        if "relative_attention_bias" in name:
            weight.normal_(0, 4)
        elif "SelfAttention.o" in name or "wo." in name:
            weight *= 8
    write_decoder(folder, "t5", t5.eval(), 3, 40, {"input_ids": torch.randint(300, (1, 9))})
    write_steps(folder, "buffers", Buffers(), torch.randn(512), 3)
    write_steps(folder, "rows", Rows(), torch.randn(100, 64), 1)
    write_steps(folder, "causal", Causal(), torch.randn(1, 2, 700, 24), 1)
    write_steps(folder, "two_masks", TwoMasks(), torch.randn(1, 2, 600, 32), 1)
    write_steps(folder, "old_rows", OldRows(), torch.randn(512), 1)
    write_steps(folder, "weighed_codes", WeighedCodes(), torch.randn(1, 100, 64), 1)


main(Path(sys.argv[1]))
