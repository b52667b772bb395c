"""How the decoders' benchmark pairs its contenders."""

import unittest

from decoder_report import DecoderFigures, memory_rows, prefill_rows, step_rows


class DecoderReportTest(unittest.TestCase):
    def test_a_prefill_meets_the_fastest_precision_of_no_greater_error(self) -> None:
        times: dict[str, list[float]] = {
            "float32": [40],
            "bfloat16": [20],
            "int8": [10],
            "f32": [60],
            "q8_0": [50],
            "q4_0": [11],
        }
        errors = {"float32": 1e-6, "bfloat16": 0.01, "int8": 0.05, "f32": 1e-3, "q8_0": 0.02, "q4_0": 0.2}
        rows = prefill_rows(DecoderFigures(prefill_ms={128: times}, errors=errors))
        self.assertEqual([row.figure.value for row in rows], [1.5, 2.5, 1.1])
        self.assertEqual([row.goal.verdict(row.figure) for row in rows], ["met", "met", "short"])

    def test_steps_meet_their_own_kind_and_have_a_mean(self) -> None:
        times: dict[str, list[float]] = {
            "float32": [10],
            "w8": [5],
            "w4": [1],
            "f32": [10],
            "q8_0": [10],
            "q4_0": [4],
        }
        rows = step_rows(DecoderFigures(step_ms={128: times}))
        self.assertEqual([round(row.figure.value, 6) for row in rows], [1, 2, 4, 2])

    def test_memory_is_held_against_weights_and_cache(self) -> None:
        (row,) = memory_rows(DecoderFigures(memory={"w8": (2_100_000_000, 1_000_000_000)}))
        self.assertAlmostEqual(row.figure.value, 1.5)
