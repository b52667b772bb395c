"""Calls the export helper in the test's own process, since loading PyTorch takes seconds."""

import contextlib
import io
import json
import os
import subprocess
import sys
import tempfile
import unittest
import warnings
from pathlib import Path

import torch

import sample_models

ROOT = Path(__file__).resolve().parents[2]
sys.path.insert(0, str(ROOT / "importer/python"))

from spanlight_export import command, options  # noqa: E402
from spanlight_export.report import ExportError  # noqa: E402

SAMPLES = sample_models.__file__


def spanlight(*arguments):
    program = Path(os.environ.get("SPANLIGHT_BUILD", ROOT / "build")) / "bin/spanlight"
    return subprocess.run([program, *arguments], capture_output=True, text=True, check=False)


class ExportCase(unittest.TestCase):
    def setUp(self):
        warnings.simplefilter("ignore")
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.output = self.folder / "model.pt2"
        self.messages = self.enterContext(contextlib.redirect_stderr(io.StringIO()))

    def write(self, spec, *arguments):
        spec = spec if ":" in spec else f"{SAMPLES}:{spec}"
        return command.run(options.parse([spec, "-o", str(self.output), *map(str, arguments)]))

    def export(self, spec, *arguments):
        self.assertEqual(self.write(spec, *arguments), self.output)
        return torch.export.load(self.output)

    def assert_refused(self, pattern, spec, *arguments):
        with self.subTest(pattern), self.assertRaisesRegex(ExportError, pattern) as caught:
            self.write(spec, *arguments)
        self.assertNotIn("\n", str(getattr(caught, "exception", "")))
        self.assertEqual(list(self.folder.glob("*model.*")), [])

    def assert_answers_like(self, program, model):
        args, kwargs = program.example_inputs
        torch.testing.assert_close(program.module()(*args, **kwargs), model.eval()(*args, **kwargs))

    def record(self):
        files = {"spanlight.json": ""}
        torch.export.load(self.output, extra_files=files)
        return json.loads(files["spanlight.json"])
