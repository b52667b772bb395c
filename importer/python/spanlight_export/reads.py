"""Keeps the export from writing over a file that it reads."""

from __future__ import annotations

import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from .media import Sample
from .options import Options
from .report import ExportError, failing_as
from .shards import files_of

MODEL_FOLDER_SUFFIXES = (".json", ".safetensors", ".bin")


def named_files(options: Options) -> list[Path]:
    """The files that the command line names, with the shards and the folder's files that they stand for."""
    origin, folder = options.spec.origin, Path(options.spec.name)
    files = list(
        filter(None, (Path(origin) if origin.endswith(".py") else None, options.weights_file, options.inputs))
    )
    for path in files:
        if not path.is_file():
            raise ExportError(f"there is no file {path}")
    if options.weights_file:
        files += files_of(options.weights_file)
    if origin == "hf" and folder.is_dir():
        with failing_as(f"cannot read {folder}"):
            files += [path for path in folder.iterdir() if path.suffix in MODEL_FOLDER_SUFFIXES]
    return files


class Reads:
    """The files that are named, and those that the model's own code opens or imports from now on."""

    def __init__(self, options: Options, samples: Sequence[Sample]) -> None:
        media = [path for sample in samples for path in (sample.image, sample.audio) if path]
        self.paths = set(map(str, [*named_files(options), *options.text_files, *media]))
        # The hook slows Python down, and only a file that exists can be lost.
        outputs = (options.output, options.script_output, options.samples_output, options.inputs_output)
        if any(path.exists() for path in outputs):
            sys.addaudithook(self.note_open)

    def note_open(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event != "open":
            return
        path, _, flags = arguments
        if not isinstance(path, int) and flags & os.O_ACCMODE != os.O_WRONLY:
            self.paths.add(os.path.abspath(os.fsdecode(path)))

    def refuse_as_output(self, output: Path) -> None:
        if not output.is_file():
            return
        # A module that comes from its cached bytecode never has its source opened.
        modules = [module.__spec__ for module in list(sys.modules.values()) if type(module) is type(sys)]
        sources = [spec.origin for spec in modules if spec and spec.origin and spec.has_location]
        for path in [*self.paths, *sources]:
            if os.path.exists(path) and output.samefile(path):
                raise ExportError(f"writing {output} would overwrite {path}, which is an input")
