"""`spanlight extract`: its folders are run in PyTorch, and exported again."""

import ast
import contextlib
import copy
import io
import json
import runpy
import subprocess
import sys

import numpy
import torch
from torch import nn

import extract_models
from export_case import ExportCase, spanlight


class ExtractTest(ExportCase):
    def setUp(self):
        super().setUp()
        torch.manual_seed(0)
        self.layer = self.folder / "layer"

    def saved(self, model, *inputs):
        torch.export.save(torch.export.export(model.eval(), inputs), path := self.folder / "whole.pt2")
        return path

    def extract(self, *arguments):
        """The report, and the outputs of the code, whose own check must pass."""
        result = spanlight("extract", *arguments, "-o", self.layer, "--json")
        self.assertEqual(result.returncode, 0, result.stderr)
        code = runpy.run_path(str(self.layer / "layer.py"))
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            self.assertEqual(code["main"](), 0, printed.getvalue())
        module, inputs = code["build"]()
        kept = copy.deepcopy(inputs)
        outputs = module(*inputs)
        torch.testing.assert_close(inputs, kept, rtol=0, atol=0)
        return json.loads(result.stdout), outputs

    def refusal(self, *arguments):
        result = spanlight("extract", *arguments)
        self.assertEqual((result.returncode, result.stdout), (1, ""), result.stderr)
        return result.stderr

    def test_a_block_of_each_kind_of_file_runs_and_exports_again(self):
        model, x = extract_models.Net().eval(), torch.randn(1, 1, 4, 4)
        expected = model.block(model.stem(x))
        program = torch.export.export(model, (x,))
        torch.export.save(program, self.folder / "exported.pt2")
        torch.export.save(program.run_decompositions(), self.folder / "decomposed.pt2")
        torch.jit.trace(model, x).save(self.folder / "traced.pt")
        torch.jit.script(model).save(self.folder / "scripted.pt")
        numpy.savez(self.folder / "x.npz", x.numpy())
        for name in ("exported.pt2", "decomposed.pt2", "traced.pt", "scripted.pt"):
            with self.subTest(name):
                report, output = self.extract(self.folder / name, "block", "--inputs", self.folder / "x.npz")
                torch.testing.assert_close(output, expected)
                self.assertEqual((report["format"], report["title"]), (1, "block (Block)"))
                self.assertEqual((report["ops"], len(report["inputs"]), report["notes"]), (8, 1, []))
                again = self.export(f"{self.layer}/layer.py:build")
                torch.testing.assert_close(again.module()(*again.example_inputs[0]), expected)
                for file in self.layer.glob("*.p[ty]"):
                    self.assertNotIn(str(self.folder).encode(), file.read_bytes())
                    self.assertNotIn(b"extract_models", file.read_bytes())

    def test_the_check_fails_on_a_changed_weight(self):
        path = self.saved(extract_models.Net(), torch.randn(1, 1, 4, 4))
        report, _ = self.extract(path, "head", "--precision=head=bfloat16", "--precision=stem=int8", "-O1")
        self.assertEqual(report["flags"], "--precision bfloat16 -O1")
        weights = torch.load(self.layer / "weights.pt")
        weights["bias"][1] += 0.01
        torch.save(weights, self.layer / "weights.pt")
        run = subprocess.run(
            [sys.executable, self.layer / "layer.py"], capture_output=True, text=True, cwd="/"
        )
        self.assertRegex(f"{run.returncode} {run.stdout}", r"^1 linear \[1, 16, 3\] DIFFERS")

    def test_each_call_of_a_layer_or_one(self):
        model, x = extract_models.Net().eval(), torch.randn(1, 1, 4, 4)
        path, calls = self.saved(model, x), []
        model.block.act.register_forward_hook(lambda module, args, output: calls.append(output.clone()))
        model(x)
        report, outputs = self.extract(path, "block.act")
        torch.testing.assert_close(outputs, tuple(calls))
        self.assertIn("calls it 2 times", report["notes"][0])
        torch.testing.assert_close(self.extract(path, "*.act", "--call=2")[1], calls[1])
        self.assertIn("has 2 calls", self.refusal(path, "block.act", "--call=3", "-o", self.layer))

    def test_writes_in_place_by_the_selection_and_by_others(self):
        x = torch.tensor([[1.0, -2], [-3, 4]])
        path = self.saved(extract_models.Writes(), x)
        report, outputs = self.extract(path, "first", "last")
        torch.testing.assert_close(outputs, extract_models.Writes()(x))
        self.assertEqual(len(report["inputs"]), 2)
        outputs = self.extract(path, "overwrite")[1]
        torch.testing.assert_close(outputs[0], torch.tensor([[-1, -1], [0, x[1, 1].tanh()]]))

    def test_a_written_buffer_is_an_output_and_a_dead_result_is_none(self):
        _, outputs = self.extract(self.saved(extract_models.Counting(), x := torch.ones(2)), ".")
        torch.testing.assert_close(outputs, (x.cos(), torch.tensor(5)))

    def test_other_dtypes_strings_and_random_numbers(self):
        model, tokens = extract_models.Lookup(), torch.tensor([3, 0, 8])
        report, outputs = self.extract(self.saved(model, tokens), ".")
        torch.testing.assert_close(outputs[:3], model(tokens)[:3], rtol=0, atol=0)
        self.assertEqual([port["name"] for port in report["inputs"]], ["tokens"])
        self.assertIn("random numbers", report["notes"][0])

    def test_a_branch_on_values_is_told(self):
        torch.jit.script(nn.Sequential(extract_models.Deciding())).save(path := self.folder / "branch.pt")
        report, _ = self.extract(path, "0", "--shape=input=3")
        self.assertRegex(" ".join(report["notes"]), "only the path.*made-up values of input")

    def test_names_stay_text(self):
        model, x = extract_models.hostile(), torch.randn(2)
        path = self.saved(model, x)
        report, _ = self.extract(path, extract_models.HOSTILE_NAME, "lambda")
        self.assertEqual(report["ops"], 2)
        tree = ast.parse(code := (self.layer / "layer.py").read_text())
        self.assertIn("raise SystemExit(7)", code)
        self.assertFalse([node for node in ast.walk(tree) if isinstance(node, ast.Raise)])

    def test_refusals_lose_nothing(self):
        path = self.saved(nn.Sequential(nn.Identity(), nn.Linear(2, 2)), torch.ones(2))
        self.assertIn(
            "'11' matches no scope of this model. Nearest: 1", self.refusal(path, "11", "-o", self.layer)
        )
        linear = torch.ao.quantization.quantize_dynamic(nn.Sequential(nn.Linear(2, 2)))
        torch.jit.trace(linear, torch.ones(1, 2)).save(packed := self.folder / "packed.pt")
        self.assertRegex(
            self.refusal(packed, "0", "-o", self.layer), "in 0 cannot be extracted.*packed weights"
        )
        self.assertFalse(self.layer.exists())
        (self.folder / "weights.pt").write_text("mine")
        self.assertIn("would be lost", self.refusal(path, "1", "-o", self.folder))
        self.assertIn("is a file", self.refusal(path, "1", "-o", path))
        self.assertEqual((self.folder / "weights.pt").read_text(), "mine")

    def test_the_folder_comes_back_from_another_worker(self):
        path = self.saved(nn.Sequential(nn.Tanh()), x := torch.ones(2))
        report, output = self.extract(path, "0", "--launcher", f"env XDG_CACHE_HOME={self.folder}/cache")
        torch.testing.assert_close(output, x.tanh())
        self.assertEqual(report["folder"], str(self.layer))
