"""The tokenizers and processors of the transformers library, and the labels and tokens of its models."""

from __future__ import annotations

import functools
import re
from typing import Any

import torch
from torch import Tensor

from .huggingface import load_processor, setting
from .inputs import Inputs, parameter_names
from .media import Sample, read_image, read_sound
from .preprocessors import OutputNames, Preprocessor
from .report import ExportError, failing_as, note

MOST_ANSWER_TOKENS = 64
INPUTS_BY_KIND = {
    "text": ["input_ids"],
    "image": ["pixel_values", "flattened_patches"],
    "audio": ["input_values", "input_features"],
}


def token_texts(tokenizer: Any, count: int) -> list[str]:
    """Each token as it reads in a sentence, with the space before it. A model may have more than it uses."""
    tokens = [token or "" for token in tokenizer.convert_ids_to_tokens(range(min(count, len(tokenizer))))]
    if delimiter := getattr(tokenizer, "word_delimiter_token", None):
        texts = [" " if token == delimiter else token for token in tokens]
    else:
        texts = [tokenizer.convert_tokens_to_string(["a", token])[1:] for token in tokens]
    return texts + [""] * (count - len(texts))


def as_list(tokens: int | list[int] | None) -> list[int]:
    return [tokens] if isinstance(tokens, int) else list(tokens or [])


class HuggingFacePreprocessor(Preprocessor):
    @functools.cached_property
    def tokenizer(self) -> Any:
        return load_processor(self.model, "AutoTokenizer")

    @functools.cached_property
    def image_processor(self) -> Any:
        return load_processor(self.model, "AutoImageProcessor")

    @functools.cached_property
    def feature_extractor(self) -> Any:
        return load_processor(self.model, "AutoFeatureExtractor")

    @functools.cached_property
    def joint_processor(self) -> Any:
        return load_processor(self.model, "AutoProcessor")

    def inputs(self, sample: Sample, most_tokens: int | None) -> Inputs:
        accepted = parameter_names(self.model)
        self.require_kinds(sample, [kind for kind, names in INPUTS_BY_KIND.items() if {*names} & {*accepted}])
        with failing_as("the model's preprocessing failed"):
            made = self.processed(sample, most_tokens)
        inputs = {name: x for name, x in made.items() if name in accepted and isinstance(x, Tensor)}
        if "pixel_mask" in inputs and inputs["pixel_mask"].all():
            del inputs["pixel_mask"]  # It only tells padding, of which a single image has none.
        if "decoder_input_ids" in accepted and "decoder_input_ids" not in inputs:
            inputs["decoder_input_ids"] = self.decoder_tokens(inputs)
        return inputs

    def processed(self, sample: Sample, most_tokens: int | None) -> Inputs:
        made: Inputs = {}
        if sample.audio:
            rate = self.feature_extractor.sampling_rate
            sound = read_sound(sample.audio, rate)
            if len(sound) > (most := getattr(self.feature_extractor, "n_samples", len(sound))):
                note(f"the model hears only the first {most / rate:g} seconds of {sample.audio}")
            made.update(self.feature_extractor(sound, sampling_rate=rate, return_tensors="pt"))
        if sample.image:
            image = read_image(sample.image, setting(self.model, "num_channels", 3))
            if sample.text is not None:
                return {**made, **self.with_image(sample.text, image, most_tokens)}
            made.update(self.image_processor(image, return_tensors="pt"))
        if sample.text is not None:
            made.update(self.tokenized(sample.text, most_tokens))
        return made

    def with_image(self, text: str, image: Any, most_tokens: int | None) -> Inputs:
        # A language model reads the image in the place of a token of its text, which is then not cut.
        place = str(getattr(self.joint_processor, "image_token", None) or "")
        text = text if place in text else place + text
        made = dict(self.joint_processor(text=[text], images=[image], return_tensors="pt"))
        limit = most_tokens or self.tokenizer.model_max_length
        is_too_long = not place and "input_ids" in made and made["input_ids"].shape[1] > limit
        return {**made, **self.tokenized(text, limit)} if is_too_long else made

    def tokenized(self, text: str, most_tokens: int | None) -> Inputs:
        """A tab parts the two sentences of a pair, for a model that classifies them."""
        parts = [text] if self.model.can_generate() else text.split("\t", 1)
        usual = self.tokenizer.model_max_length
        limit = most_tokens or min(usual, setting(self.model, "max_position_embeddings", usual))
        tokens = self.tokenizer(*parts, return_tensors="pt", verbose=False)
        count = tokens["input_ids"].shape[1]
        if count == 0:
            raise ExportError(f"the text {text!r} gives no token")
        if count <= limit:
            return tokens
        note(f"the text that begins {text[:30]!r} was cut from {count} tokens to {limit}")
        return self.tokenizer(*parts, return_tensors="pt", truncation=True, max_length=limit)

    def decoder_tokens(self, inputs: Inputs) -> Tensor:
        """The model's own answer but for its last token, so that the logits spell the whole of it."""
        if not self.model.can_generate():
            start = torch.tensor([[setting(self.model, "decoder_start_token_id", 0)]])
            return torch.cat([start, inputs["input_ids"][:, :-1]], 1) if "input_ids" in inputs else start
        model = self.model
        positions = setting(model, "max_target_positions", setting(model, "max_position_embeddings", 512))
        given = {
            name: x.to(model.device, model.dtype if x.is_floating_point() else None)
            for name, x in inputs.items()
        }
        with failing_as("the model failed to answer its input"):
            answer = model.generate(
                **given,
                max_new_tokens=min(MOST_ANSWER_TOKENS, positions // 2),
                do_sample=False,
                num_beams=1,
                return_dict_in_generate=True,
            )
        return answer["sequences"][:, :-1].cpu()

    def filler(self, name: str) -> int:
        if name == "decoder_input_ids":
            return setting(self.model, "pad_token_id", 0)
        if name != "input_ids":
            return 0
        candidates = (self.tokenizer.pad_token_id, self.tokenizer.eos_token_id, 0)
        return next(token for token in candidates if token is not None)

    def output_names(self) -> OutputNames | None:
        predicts_tokens = hasattr(self.model, "lm_head") or self.model.get_output_embeddings() is not None
        return self.tokens() if predicts_tokens else self.labels()

    def labels(self) -> OutputNames | None:
        config = self.model.config
        by_index = config.id2label or {}
        names = [str(by_index.get(index, index)) for index in range(len(by_index))]
        if all(re.fullmatch(r"LABEL_\d+", name) for name in names):
            return None
        if "ObjectDetection" not in type(self.model).__name__:
            sigmoid = getattr(config, "problem_type", None) == "multi_label_classification"
            outside = [index for index, name in enumerate(names) if name == "O"]
            tags_tokens = "TokenClassification" in type(self.model).__name__
            return OutputNames("labels", names, sigmoid=sigmoid, silent=outside if tags_tokens else [])
        # A detector that is not trained with a focal loss has one more class, for no object.
        if any(name.startswith("focal_") for name in vars(config)):
            return OutputNames("labels", names, sigmoid=True)
        return OutputNames("labels", [*names, "no object"], silent=[len(names)])

    def tokens(self) -> OutputNames | None:
        model, tokenizer = self.model, self.tokenizer
        head = model.get_output_embeddings() or model.lm_head
        names = token_texts(tokenizer, getattr(head, "out_features", setting(model, "vocab_size", 0)))
        if type(model).__name__.endswith("ForCTC"):
            silent = [token for token in tokenizer.all_special_ids if names[token : token + 1] != [" "]]
            return OutputNames("transcript", names, silent=silent, merges_repeats=True)
        if not model.can_generate():
            mask = tokenizer.mask_token_id
            return None if mask is None else OutputNames("masked_token", names, mask_token=mask)
        if not setting(model, "is_encoder_decoder", False):
            return OutputNames("next_token", names)
        ends = as_list(model.generation_config.eos_token_id)
        return OutputNames("transcript", names, silent=sorted(tokenizer.added_tokens_decoder), ends=ends)
