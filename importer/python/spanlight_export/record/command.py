"""The process behind `spanlight record`. Its standard output is the record, as one line of JSON."""

from __future__ import annotations

import argparse
import json
import os
import sys
from pathlib import Path
from typing import Any, NoReturn

from .. import options
from ..command import check_output, require_pytorch, run_process
from ..media import samples_of
from ..options import Shape
from ..reads import Reads
from ..report import failing_as, progress


def parse_input(text: str) -> Shape:
    """`NAME=1x3:float32`, with any name and any of PyTorch's dtypes."""
    name, sizes, dtype = options.fields(text, r"(?s)(.*)=([\dx]*):(\w+)", "like x=1x3:float32").groups()
    return Shape(name, tuple(map(int, sizes.split("x"))) if sizes else (), dtype)


def parse(arguments: list[str]) -> tuple[argparse.Namespace, list[str]]:
    """Without --file, the words that are left over are those of an export."""
    parser = options.Parser(prog="spanlight record", allow_abbrev=False)
    add = parser.add_argument
    add("--file", type=Path, help="an exported program or TorchScript")
    add("--program", help="which program of an archive")
    add("--library", action="append", default=[], dest="libraries", help="a library of ops")
    add("--input", type=parse_input, action="append", default=[], dest="types", help="the type of an input")
    add("--values", type=Path, help="the elements of those inputs, one after another")
    add("--device")
    add("--compile", action="store_true")
    add("--threads", type=int)
    add("--seconds", type=float, default=1.0)
    return parser.parse_known_args(arguments)


def activate_conda_compiler() -> None:
    """Inductor in a conda environment counts on its activation, which --python does not do."""
    prefix = Path(sys.prefix)
    if (prefix / "conda-meta").is_dir():
        os.environ["CONDA_PREFIX"] = str(prefix)
        if (compiler := prefix / "bin/x86_64-conda-linux-gnu-g++").exists():
            os.environ.setdefault("CXX", str(compiler))


def run(asked: argparse.Namespace, export_words: list[str]) -> dict[str, Any]:
    to_build = None if asked.file else options.parse(export_words)
    if to_build:
        samples = samples_of(to_build)
        reads = Reads(to_build, samples)
        check_output(to_build.output, reads)
    torch = require_pytorch("recording")
    from .. import inputs, pipeline  # Only now are they known to import.
    from . import files, measure

    measure.choose_device(asked.device, [])  # Before the model, which may take minutes to load.
    for library in asked.libraries:
        with failing_as(f"PyTorch {torch.__version__} cannot load {library}"):
            torch.ops.load_library(library)
    given = files.read_tensors(asked.values, asked.types) if asked.values else {}
    if to_build:
        built = pipeline.prepare(to_build, samples)
        reads.refuse_as_output(to_build.output)
        example = {name: given.get(name, value) for name, value in built.example.items()}
        model, (args, kwargs) = built.model, inputs.as_call(built.model, example)
    else:
        model, args, kwargs = files.load(asked.file, asked.program, given)
    settings = {name: getattr(asked, name) for name in ("device", "compile", "threads", "seconds")}
    return measure.record_module(model, args, kwargs, **settings, progress=progress)


def main() -> NoReturn:
    asked, export_words = parse(sys.argv[1:])
    activate_conda_compiler()
    run_process(
        "recording", lambda: json.dumps(run(asked, export_words)).encode(), "--verbose" in export_words
    )
