"""Defines the benchmark's models, and saves one of them in the forms that are timed.

Usage: bench_models.py MODEL FOLDER FORMS
FORMS is `basic`, for the plain export and the ONNX file, or `further`, for all the others.
"""

import sys
import warnings
from pathlib import Path

import numpy
import torch
from torch import Tensor, nn

from spanlight_export.weights import randomize

BATCH = 10
TOKENS = 128

Inputs = tuple[Tensor, ...]


class FirstOutput(nn.Module):
    """Gives a Hugging Face model the positional call that tracing and ONNX need."""

    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, input_ids: Tensor, attention_mask: Tensor) -> Tensor:
        return self.model(input_ids=input_ids, attention_mask=attention_mask)[0]


class WhisperEncoder(nn.Module):
    def __init__(self) -> None:
        from transformers import WhisperConfig, WhisperModel

        super().__init__()
        self.encoder = WhisperModel(WhisperConfig()).encoder

    def forward(self, spectrogram: Tensor) -> Tensor:
        return self.encoder(spectrogram)[0]


def tokens(unmasked: int) -> Inputs:
    mask = (torch.arange(TOKENS) < unmasked).long()
    return torch.randint(1000, (BATCH, TOKENS)), mask.repeat(BATCH, 1)


def define(name: str) -> tuple[nn.Module, Inputs]:
    """A model with a batch of inputs. Any other name than these three is torchvision's."""
    if name == "bert_base":
        from transformers import BertConfig, BertModel

        return FirstOutput(BertModel(BertConfig())), tokens(100)
    if name == "gpt2":
        from transformers import GPT2Config, GPT2LMHeadModel

        return FirstOutput(GPT2LMHeadModel(GPT2Config(use_cache=False))), tokens(TOKENS)
    if name == "whisper_encoder":
        return WhisperEncoder(), (torch.randn(BATCH, 80, 3000),)
    from torchvision.models import get_model

    return get_model(name), (torch.randn(BATCH, 3, 224, 224),)


def save_case(model: nn.Module, inputs: Inputs, stem: Path) -> None:
    numpy.savez(stem.with_suffix(".inputs.npz"), *inputs)
    numpy.savez(stem.with_suffix(".expected.npz"), model(*inputs))


@torch.no_grad()
def save(name: str, folder: Path, forms: str) -> None:
    torch.manual_seed(0)
    model, batch = define(name)
    single = tuple(values[:1].clone() for values in batch)
    randomize(model, *(values[:4] for values in batch))
    program = torch.export.export(model, single)
    if forms == "basic":
        weight_bytes = sum(x.nbytes for x in [*model.parameters(), *model.buffers()])
        (folder / "weight_bytes").write_text(str(weight_bytes))
        (folder / "batch_size").write_text(str(BATCH))
        save_case(model, single, folder / "single")
        torch.export.save(program, folder / "plain.pt2")
        torch.backends.mha.set_fastpath_enabled(False)  # ONNX has no form for the fused attention.
        torch.onnx.export(model, single, folder / "model.onnx", dynamo=False, opset_version=20)
    else:
        save_case(model, batch, folder / "batch")
        torch.save(model, folder / "module.pt")
        torch.export.save(program.run_decompositions(), folder / "decomposed.pt2")
        torch.export.save(torch.export.export(model, batch), folder / "batch.pt2")
        torch.jit.trace(model, single, check_trace=False).save(folder / "traced.pt")


if __name__ == "__main__":
    # Through the module's name, so that another process can find the classes that are pickled.
    import bench_models

    warnings.simplefilter("ignore")
    bench_models.save(sys.argv[1], Path(sys.argv[2]), sys.argv[3])
