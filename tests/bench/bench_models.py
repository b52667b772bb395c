"""The benchmark's models, with seeded weights. Each is also a factory for the export helper."""

from collections.abc import Callable
from typing import Any

Example = tuple[Any, dict[str, Any]]  # A module and its inputs by name.

# The libraries are imported on demand, so that listing the models costs nothing.


def image_classifier(name: str) -> Example:
    import torch
    import torchvision

    from spanlight_export.weights import randomize

    torch.manual_seed(0)
    image = torch.randn(1, 3, 224, 224)
    return randomize(torchvision.models.get_model(name), image), {"x": image}


def resnet18() -> Example:
    return image_classifier("resnet18")


def resnet50() -> Example:
    return image_classifier("resnet50")


def mobilenet_v2() -> Example:
    return image_classifier("mobilenet_v2")


def bert_base() -> Example:
    import torch
    from transformers import BertConfig, BertModel

    from spanlight_export.weights import randomize

    torch.manual_seed(0)
    config = BertConfig(use_cache=False)
    inputs = {
        "input_ids": torch.randint(config.vocab_size, (1, 128)),
        "attention_mask": (torch.arange(128) < 112).long().unsqueeze(0),
    }
    return randomize(BertModel(config)), inputs


MODELS: dict[str, Callable[[], Example]] = {
    factory.__name__: factory for factory in (resnet18, resnet50, mobilenet_v2, bert_base)
}
