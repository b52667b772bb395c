"""The command line. It does without PyTorch, so that wrong usage is answered at once."""

from __future__ import annotations

import argparse
import os
import re
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn

LIBRARIES = ("torchvision", "timm", "hf")
RANDOM_WEIGHTS = "random"
NO_WEIGHTS = "none"
FLOAT_TYPES = {"f32": "float32", "f64": "float64", "f16": "float16", "bf16": "bfloat16"}
OTHER_TYPES = {
    f"{kind[0]}{bits}": f"{kind}{bits}" for kind in ("int", "uint") for bits in (64, 32, 16, 8)
} | {"bool": "bool"}


@dataclass(frozen=True)
class Spec:
    origin: str  # One of LIBRARIES, or the path of a Python file.
    name: str


@dataclass(frozen=True)
class Shape:
    name: str
    sizes: tuple[int, ...]
    dtype: str | None


@dataclass(frozen=True)
class Axis:
    name: str
    index: int


@dataclass(frozen=True)
class Options:
    spec: Spec
    output: Path
    weights: str | None
    dtype: str | None
    inputs: Path | None
    texts: list[str]
    text_files: list[Path]
    images: list[Path]
    sounds: list[Path]
    shapes: list[Shape]
    dynamic: list[Axis]
    decode: int | None
    static_cache: bool
    capacity: int | None
    draft: bool
    verbose: bool

    @property
    def weights_file(self) -> Path | None:
        return None if self.weights in (None, RANDOM_WEIGHTS, NO_WEIGHTS) else Path(str(self.weights))

    @property
    def script_output(self) -> Path:
        """Where a model goes that has to be scripted. Not NAME.pt, which is often the checkpoint."""
        return self.output.with_suffix(".script.pt") if self.output.suffix == ".pt2" else self.output

    @property
    def samples_output(self) -> Path:
        return self.output.parent / f"{self.output.stem}.samples.npz"

    @property
    def inputs_output(self) -> Path:
        """Where the real inputs of a scripted model go, whose file cannot hold them."""
        return self.output.parent / f"{self.output.stem}.inputs.npz"

    @property
    def has_real_inputs(self) -> bool:
        return bool(self.texts or self.text_files or self.images or self.sounds)


def fields(text: str, pattern: str, form: str) -> re.Match[str]:
    match = re.fullmatch(pattern, text)
    if not match:
        raise argparse.ArgumentTypeError(f"'{text}' is not {form}")
    return match


def parse_spec(text: str) -> Spec:
    form = "file.py:factory, torchvision:NAME, timm:NAME or hf:NAME"
    origin, name = fields(text, rf"({'|'.join(LIBRARIES)}|.+\.py):(.+)", form).groups()
    if origin == "hf":
        path = Path(os.path.expanduser(name))  # No shell expands a tilde behind the colon.
        if path.exists():
            name = str(path.parent if path.name == "config.json" else path)
    return Spec(origin, name)


def parse_dtype(text: str, known: dict[str, str]) -> str:
    name = known.get(text, text)
    if name not in known.values():
        raise argparse.ArgumentTypeError(f"'{text}' is not one of {', '.join(known.values())}")
    return name


def parse_shape(text: str) -> Shape:
    name, sizes, dtype = fields(
        text, r"(\w+)=(\d+(?:x\d+)*)?(?::(\w+))?", "like x=1x3x224x224:float32"
    ).groups()
    dtype = parse_dtype(dtype, FLOAT_TYPES | OTHER_TYPES) if dtype else None
    return Shape(name, tuple(map(int, sizes.split("x"))) if sizes else (), dtype)


def parse_axis(text: str) -> Axis:
    name, index = fields(text, r"(\w+):(-?\d+)", "like input_ids:1").groups()
    return Axis(name, int(index))


def parse_tokens(text: str) -> int:
    return int(fields(text, r"[1-9]\d*", "a positive number of tokens")[0])


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.print_usage(sys.stderr)
        self.exit(2, f"error: {message}\n")


def parse(arguments: list[str]) -> Options:
    parser = Parser(prog="spanlight export", description="Makes a model file that Spanlight opens.")
    add = parser.add_argument
    add("spec", type=parse_spec, help="file.py:factory, torchvision:NAME, timm:NAME or hf:NAME")
    add("-o", "--output", type=Path, required=True, metavar="F")
    add(
        "--weights",
        metavar="F",
        help=f"a state_dict, checkpoint, safetensors file or index of shards; "
        f"'{RANDOM_WEIGHTS}' or '{NO_WEIGHTS}'",
    )
    add("--dtype", type=lambda text: parse_dtype(text, FLOAT_TYPES), metavar="T")
    add("--inputs", type=Path, metavar="F.npz", help="example inputs, by name or as arr_0, arr_1...")
    repeated: dict[str, Any] = {"action": "append", "default": []}
    add("--text", **repeated, dest="texts", metavar="T", help="a real input, for the model's tokenizer")
    add("--texts", **repeated, type=Path, dest="text_files", metavar="F", help="a file with a text a line")
    add("--image", **repeated, type=Path, dest="images", metavar="F", help="an image, or a folder of them")
    add("--audio", **repeated, type=Path, dest="sounds", metavar="F", help="a sound, or a folder of them")
    add("--shape", type=parse_shape, action="append", default=[], dest="shapes", metavar="NAME=1x3[:T]")
    add("--dynamic", type=parse_axis, action="append", default=[], metavar="NAME:AXIS")
    add("--decode", type=parse_tokens, metavar="PAST", help="export one decoding step after PAST tokens")
    add("--static-cache", action="store_true", help="the step's cache is buffers that it writes in place")
    add("--capacity", type=parse_tokens, metavar="N", help="how many tokens a static cache can hold")
    add("--draft", action="store_true", help="at a branch on a tensor, keep the path that the sample takes")
    add("--verbose", action="store_true", help="show PyTorch's own messages, and tracebacks")
    options = Options(**vars(parser.parse_args(arguments)))
    if options.static_cache and not options.decode:
        parser.error("--static-cache needs --decode PAST")
    if options.capacity and not options.static_cache:
        parser.error("--capacity needs --static-cache")
    return options
