"""Turns the decoders' measurements into ratios against llama.cpp, and judges them against their goals."""

import statistics
from dataclasses import dataclass, field

from report import MEGABYTE, Figure, Goal, Row, geometric_mean, ratio

LENGTHS = (128, 2048)
STEP_PEERS = {"float32": "f32", "w8": "q8_0", "w4": "q4_0"}
PREFILL_PRECISIONS = ("float32", "bfloat16", "int8")


@dataclass
class DecoderFigures:
    """By contender, which is a precision of ours or a kind of GGUF file. Times are by length too."""

    step_ms: dict[int, dict[str, list[float]]] = field(default_factory=dict)
    prefill_ms: dict[int, dict[str, list[float]]] = field(default_factory=dict)
    errors: dict[str, float] = field(default_factory=dict)
    # The peak of private bytes, and those of the packed weights and the cache.
    memory: dict[str, tuple[int, int]] = field(default_factory=dict)


def compared(times: dict[str, list[float]], peer: str, ours: str) -> tuple[str, Figure]:
    figure = ratio(times, peer, ours)
    assert figure
    both = [f"{name} {statistics.median(times[name]):.1f} ms" for name in (ours, peer)]
    return " against ".join(both), figure


def step_rows(figures: DecoderFigures) -> list[Row]:
    rows = []
    for length, times in figures.step_ms.items():
        for ours, peer in STEP_PEERS.items():
            text, figure = compared(times, peer, ours)
            rows.append(Row(f"A step after {length - 1} tokens: {text}", figure, Goal(least=1)))
    return [*rows, Row("Steps overall", geometric_mean([row.figure for row in rows]), Goal(least=1.2))]


def prefill_rows(figures: DecoderFigures) -> list[Row]:
    """Each of llama.cpp's kinds meets our fastest precision whose error is no greater."""
    rows = []
    for length, times in figures.prefill_ms.items():
        for peer in STEP_PEERS.values():
            exact_enough = [
                name for name in PREFILL_PRECISIONS if figures.errors[name] <= figures.errors[peer]
            ]
            _, fastest = min((statistics.median(times[name]), name) for name in exact_enough or ["float32"])
            text, figure = compared(times, peer, fastest)
            rows.append(Row(f"A prefill of {length} tokens: {text}", figure, Goal(least=1.2)))
    return rows


def memory_rows(figures: DecoderFigures) -> list[Row]:
    rows = []
    for name, (private, held) in figures.memory.items():
        limit = 1.1 * held + 300 * MEGABYTE
        text = f"A step in {name}: {private / MEGABYTE:.0f} MB over its limit of {limit / MEGABYTE:.0f} MB"
        rows.append(Row(text, Figure(private / limit, [private / limit]), Goal(most=1)))
    return rows


def markdown(model: str, figures: DecoderFigures) -> str:
    lines = [f"| {model} | Ratio | Goal | Verdict |", "| --- | --- | --- | --- |"]
    for row in (*step_rows(figures), *prefill_rows(figures), *memory_rows(figures)):
        lines.append(
            f"| {row.what} | {row.figure.text()} | {row.goal.text()} | {row.goal.verdict(row.figure)} |"
        )
    errors = ", ".join(f"{name} {error:.1e}" for name, error in figures.errors.items())
    return "\n".join([*lines, "", f"Errors of the logits: {errors}."])
