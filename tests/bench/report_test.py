"""The benchmark's arithmetic and verdicts, on made-up times."""

import math
import unittest

from report import Figure, Goal, Measured, Memory, goal_rows, is_float32, markdown


def verdicts(results: dict[str, Measured]) -> list[tuple[float, str]]:
    return [(round(row.figure.value, 3), row.goal.verdict(row.figure)) for row in goal_rows(results)]


def in_int8(times: tuple[float, float, float], errors: tuple[float, float, float], start: float) -> Measured:
    names = ("int8", "openvino_int8", "onnxruntime_int8")
    return Measured(
        batch_size=10,
        run_ms={"spanlight": [9.0]} | {name: [time] for name, time in zip(names, times, strict=True)},
        errors={"spanlight": 1e-6},
        rms_errors=dict(zip(names, errors, strict=True)),
        cold_start_ms={"int8": start},
    )


class PrecisionTest(unittest.TestCase):
    def test_each_model_meets_its_fastest_peer_in_speed_and_in_error(self) -> None:
        results = {
            "a": in_int8((1, 2, 3), (0.03, 0.02, 0.5), 1000),
            "b": in_int8((5, 9, 4), (0.01, 0.001, 0.01), 2500),
        }
        self.assertEqual(verdicts(results), [(1.265, "met"), (0.8, "short"), (1.5, "short"), (2.5, "met")])
        self.assertEqual(
            [row.what.split(": ")[1] for row in goal_rows(results)], ["geometric mean", "b", "a", "b"]
        )

    def test_an_answer_that_is_nan_has_the_worst_error(self) -> None:
        results = {"a": in_int8((1, 2, 3), (1, 1, 1), 1), "b": in_int8((1, 2, 3), (math.nan, 1, 1), 1)}
        self.assertEqual(verdicts(results)[2], (math.inf, "short"))

    def test_the_table_has_only_the_precisions_that_ran(self) -> None:
        text = markdown({"a": in_int8((1, 2, 3), (0.03, 0.02, 0.5), 1000)})
        self.assertIn("| a | int8 | 1.0 | 2.0 | 3.0 | 2.00 | 3.0e-02 | 2.0e-02 | 1.0 |", text)
        self.assertNotIn("float", text)

    def test_only_float32_is_held_to_the_tolerance(self) -> None:
        names = ["spanlight", "int8", "openvino", "openvino_bfloat16", "onnxruntime_int8"]
        self.assertEqual(list(filter(is_float32, names)), ["spanlight", "openvino"])


class ReportTest(unittest.TestCase):
    def test_a_line_within_the_spread_is_a_tie(self) -> None:
        self.assertEqual(Goal(1).verdict(Figure(1.1, [1.0, 1.1, 1.2])), "met")
        self.assertEqual(Goal(1).verdict(Figure(1.1, [0.9, 1.1, 1.2])), "tie")
        self.assertEqual(Goal(1).verdict(Figure(0.9, [0.8, 0.9, 0.99])), "short")
        self.assertEqual(Goal(0.95, 1.05).verdict(Figure(0.9, [0.9, 0.92])), "short")
        self.assertEqual(Goal(most=1).verdict(Figure(1.1, [1.05, 1.2])), "short")

    def test_each_model_and_their_geometric_mean_have_a_row(self) -> None:
        results = {
            "fast": Measured(10, {"spanlight": [1, 1, 1], "onnxruntime": [8, 8, 9]}),
            "slow": Measured(10, {"spanlight": [4, 4, 4], "onnxruntime": [2, 2, 3]}),
        }
        self.assertEqual(verdicts(results), [(8, "met"), (0.5, "short"), (2, "met")])

    def test_a_batch_counts_by_the_sample_and_one_cold_start_serves_every_round(self) -> None:
        result = Measured(
            batch_size=10,
            run_ms={"spanlight": [2, 2, 2], "batch": [16, 18, 19]},
            first_result_ms={"spanlight": [1, 2, 6], "inductor": [30]},
        )
        self.assertEqual(verdicts({"model": result}), [(15, "tie"), (0.9, "met")])

    def test_memory_is_judged_by_the_worst_model(self) -> None:
        within, beyond = (Memory(size * 10**6, 500 * 10**6, 0) for size in (100, 1100))
        results = {"a": Measured(10, memory=within), "b": Measured(10, memory=beyond)}
        self.assertEqual(verdicts(results), [(1.1, "short")])

    def test_the_tables_hold_only_what_was_measured(self) -> None:
        result = Measured(10, {"spanlight": [2, 4], "eager": [3, 3]}, errors={"spanlight": 1e-6, "eager": 1})
        self.assertEqual(
            markdown({"model": result}).splitlines(),
            [
                "| Model | Spanlight, ms | Eager | Error |",
                "| --- | --- | --- | --- |",
                "| model | 3.0 (2.0-4.0) | 3.0 (3.0-3.0): 1.00×, tie | 1e-06 |",
            ],
        )
