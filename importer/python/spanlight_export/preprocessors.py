"""How a model's own library turns a sample into its inputs, and what it calls the model's outputs."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from torch import Tensor, nn

from .inputs import Inputs, by_arguments, by_name, tensors
from .media import Sample, read_image, read_sound
from .report import ExportError, failing_as, require

USUAL_SOUND_RATE = 16000


@dataclass(frozen=True)
class OutputNames:
    """The names along the last axis of an output. app/predictions reads these fields from the file."""

    kind: str  # labels, next_token, masked_token or transcript
    names: Sequence[str]
    # Whether the labels do not exclude each other.
    sigmoid: bool = False
    # What is not worth showing: the background of a detector, or the special tokens of a transcript.
    silent: list[int] = field(default_factory=list)
    # The tokens that end a transcript, and whether it has a row for each frame of sound.
    ends: list[int] = field(default_factory=list)
    merges_repeats: bool = False
    # The token that stands for the one to guess.
    mask_token: int | None = None


class Preprocessor:
    """That of a model which has none."""

    def __init__(self, model: nn.Module) -> None:
        self.model = model

    def inputs(self, sample: Sample, most_tokens: int | None) -> Inputs:
        """A batch of one."""
        raise ExportError(
            f"--{sample.kinds[0]} needs the model's preprocessing, which this {type(self.model).__name__} "
            f"does not tell: define preprocess({sample.kinds[0]}) beside the factory"
        )

    def filler(self, name: str) -> int:
        """What makes that input longer without changing its meaning."""
        return 0

    def output_names(self) -> OutputNames | None:
        return None

    def require_kinds(self, sample: Sample, taken: Sequence[str]) -> None:
        for kind in sample.kinds:
            if kind not in taken:
                offer = " and ".join(f"--{each}" for each in taken) or "its inputs with --inputs F.npz"
                raise ExportError(f"this {type(self.model).__name__} takes no {kind}: give {offer}")


def labels(names: Sequence[str] | None) -> OutputNames | None:
    return OutputNames("labels", [str(name) for name in names]) if names else None


class TorchvisionPreprocessor(Preprocessor):
    def __init__(self, model: nn.Module, family: str, official: Any) -> None:
        super().__init__(model)
        self.family, self.official = family, official

    def inputs(self, sample: Sample, most_tokens: int | None) -> Inputs:
        self.require_kinds(sample, [] if self.family in ("video", "optical_flow") else ["image"])
        assert sample.image
        pixels = self.official.transforms()(read_image(sample.image))
        return by_name(self.model, [[pixels] if self.family == "detection" else pixels[None]], {})

    def output_names(self) -> OutputNames | None:
        gives_scores = self.family not in ("detection", "segmentation")
        return labels(self.official.meta.get("categories")) if gives_scores else None


class TimmPreprocessor(Preprocessor):
    def inputs(self, sample: Sample, most_tokens: int | None) -> Inputs:
        self.require_kinds(sample, ["image"])
        assert sample.image
        data = require("timm.data")
        settings = data.resolve_model_data_config(self.model)
        image = read_image(sample.image, channels=settings["input_size"][0])
        return by_name(self.model, [data.create_transform(**settings)(image)[None]], {})

    def output_names(self) -> OutputNames | None:
        if own := self.model.pretrained_cfg.get("label_names"):
            return labels(list(own.values()) if isinstance(own, dict) else own)
        data = require("timm.data")
        subset = data.infer_imagenet_subset(self.model)
        descriptions = data.ImageNetInfo(subset).label_descriptions() if subset else []
        return labels([synonyms.split(",")[0] for synonyms in descriptions])


class OwnPreprocessor(Preprocessor):
    """What the user's file defines as `preprocess` and `LABELS`, and otherwise what the library does."""

    def __init__(self, library: Preprocessor, file: Any, example: Inputs) -> None:
        super().__init__(library.model)
        self.library, self.file, self.example = library, file, example
        self.function: Callable[..., Any] | None = getattr(file, "preprocess", None)

    def inputs(self, sample: Sample, most_tokens: int | None) -> Inputs:
        if not self.function:
            return self.library.inputs(sample, most_tokens)
        given: list[Any] = [] if sample.text is None else [sample.text]
        if sample.image:
            given.append(read_image(sample.image))
        if sample.audio:
            given.append(read_sound(sample.audio, getattr(self.file, "SAMPLING_RATE", USUAL_SOUND_RATE)))
        with failing_as(f"preprocess() in {self.file.__file__} failed"):
            made = by_arguments(self.model, [self.function(*given)])
        if not tensors(made):
            raise ExportError(f"preprocess() in {self.file.__file__} returned no tensor")
        return {name: self.with_batch_axis(name, value) for name, value in made.items()}

    def with_batch_axis(self, name: str, value: Any) -> Any:
        """An image's transform leaves that axis to the data loader."""
        usual = self.example.get(name)
        lacks_axis = isinstance(value, Tensor) and isinstance(usual, Tensor) and value.dim() < usual.dim()
        return value[None] if lacks_axis else value

    def filler(self, name: str) -> int:
        return 0 if self.function else self.library.filler(name)

    def output_names(self) -> OutputNames | None:
        own = getattr(self.file, "LABELS", None)
        return labels(own) if isinstance(own, (list, tuple)) else self.library.output_names()
