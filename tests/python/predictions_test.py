"""The top labels and tokens that `spanlight run` reads from an output, on models that return their input."""

import json
import math

import numpy
import torch
from torch import nn

from export_case import ExportCase, spanlight
from spanlight_export.preprocessors import OutputNames


class Echo(nn.Module):
    def forward(self, scores, tokens, mask):
        return tokens + mask, scores * 1


def rows(*best):
    return 9 * nn.functional.one_hot(torch.tensor([best]), 4).float()


class PredictionsTest(ExportCase):
    def save(self, scores, kind, **fields):
        names = vars(OutputNames(kind, ["<end>", " a", "b\n", " c"], **fields))
        record = json.dumps({"output": 1, "tokens_input": 1, "mask_input": 2, **names})
        inputs = (scores, torch.tensor([[1, 3, 2, 0]]), torch.tensor([[1, 1, 1, 0]]))
        program = torch.export.export(Echo(), inputs)
        torch.export.save(program, self.output, extra_files={"spanlight_names.json": record})

    def printed(self, *arguments):
        result = spanlight("run", self.output, "--repeat=1", *arguments)
        self.assertEqual(result.returncode, 0, result.stderr)
        return result.stdout

    def test_labels_are_those_of_the_inputs_that_ran(self):
        self.save(torch.tensor([[0.1, 0.6, 0.3, 0.0]]).log(), "labels")
        self.assertIn("Top labels:  a 60.0%, b\\n 30.0%, <end> 10.0%\n", self.printed())
        numpy.savez(given := self.folder / "given.npz", scores=numpy.float32([[0, 0, 0, math.log(7)]]))
        (prediction,) = json.loads(self.printed("--json", "--inputs", given))["predictions"]
        self.assertEqual((prediction["output"], prediction["top"][0]["index"]), ("output_1", 3))
        self.assertAlmostEqual(prediction["top"][0]["probability"], 0.7, places=6)
        self.assertIn("Top labels, on made-up inputs: ", self.printed("--seed=1"))
        numpy.savez(given, scores=numpy.float32([[0, math.nan, 0, 1]]))
        self.assertIn("No top label or token: its scores are NaN", self.printed("--inputs", given))

    def test_rows(self):
        for line, scores, kind, fields in [
            ('Next token: "b\\n" 100.0%', rows(1, 1, 2, 3), "next_token", {}),
            ('Masked token: " c" 100.0%', rows(1, 3, 2, 2), "masked_token", {"mask_token": 3}),
            ("Labels by row:  c 100.0% (row 1)\n", rows(0, 3, 0, 1), "labels", {"silent": [0]}),
            ('Top tokens: "a a"\n', rows(1, 1, 0, 3), "transcript", {"ends": [0]}),
            ('Top tokens: "a a"\n', rows(1, 1, 0, 1), "transcript", {"silent": [0], "merges_repeats": True}),
        ]:
            with self.subTest(line):
                self.save(scores, kind, **fields)
                self.assertIn(line, self.printed())

    def test_names_that_do_not_fit_are_left_out(self):
        self.save(torch.ones(1, 5), "labels")
        self.assertEqual(json.loads(self.printed("--json"))["predictions"], [])
