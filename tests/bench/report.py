"""Turns the benchmark's measurements into ratios, judges them against their goals, and writes the tables."""

import itertools
import math
import statistics
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

MEGABYTE = 1e6
PEER_TITLES = {
    "onnxruntime": "ONNX Runtime",
    "openvino": "OpenVINO",
    "eager": "Eager",
    "torchscript": "TorchScript, frozen",
    "inductor": "Inductor",
    "dnnl": "`--offload dnnl`",
}
MOST_ERROR_RATIO = 1.25
MOST_FIRST_RESULT_SECONDS = 3


@dataclass(frozen=True)
class Precision:
    """Our contender in one precision, which meets the fastest of these peers on each model."""

    ours: str
    peers: dict[str, str]  # With their titles.
    least_mean: float
    least_each: float


PRECISIONS = {
    "float32": Precision("spanlight", {"openvino": "OpenVINO", "onnxruntime": "ONNX Runtime"}, 1.45, 1.1),
    "bfloat16": Precision("bfloat16", {"openvino_bfloat16": "OpenVINO"}, 1.1, 0.9),
    "int8": Precision("int8", {"openvino_int8": "OpenVINO", "onnxruntime_int8": "ONNX Runtime"}, 1.1, 0.9),
}


def is_float32(contender: str) -> bool:
    return not contender.endswith(("bfloat16", "int8"))


@dataclass(frozen=True)
class Memory:
    private_bytes: int
    weight_bytes: int
    arena_bytes: int

    @property
    def limit(self) -> float:
        return 1.2 * self.weight_bytes + self.arena_bytes + 400 * MEGABYTE


@dataclass
class Measured:
    """One model's figures. Times are by contender, one a round."""

    batch_size: int
    run_ms: dict[str, list[float]] = field(default_factory=dict)
    first_result_ms: dict[str, list[float]] = field(default_factory=dict)
    errors: dict[str, float] = field(default_factory=dict)
    memory: Memory | None = None
    # Only for the comparison of precisions.
    rms_errors: dict[str, float] = field(default_factory=dict)
    cold_start_ms: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Figure:
    value: float
    rounds: list[float]

    @property
    def spread(self) -> tuple[float, float]:
        return min(self.value, *self.rounds), max(self.value, *self.rounds)

    def text(self, digits: int = 2) -> str:
        spread = "-".join(f"{end:.{digits}f}" for end in self.spread)
        return f"{self.value:.{digits}f}" + (f" ({spread})" if len(self.rounds) > 1 else "")


def median(rounds: list[float], scale: float = 1) -> Figure:
    return Figure(scale * statistics.median(rounds), [scale * value for value in rounds])


def ratio(times: dict[str, list[float]], above: str, below: str, scale: float = 1) -> Figure | None:
    """Of the medians, with each round's own ratio. If `above` had fewer turns, they are used again."""
    if above not in times or below not in times:
        return None
    rounds = [scale * a / b for a, b in zip(itertools.cycle(times[above]), times[below])]
    return Figure(scale * statistics.median(times[above]) / statistics.median(times[below]), rounds)


def geometric_mean(figures: list[Figure]) -> Figure:
    rounds = zip(*(figure.rounds for figure in figures), strict=True)
    value = statistics.geometric_mean(figure.value for figure in figures)
    return Figure(value, list(map(statistics.geometric_mean, rounds)))


@dataclass(frozen=True)
class Goal:
    least: float = 0
    most: float = math.inf

    def text(self) -> str:
        if self.most == math.inf:
            return f"≥ {self.least:g}"
        return f"{self.least:g} to {self.most:g}" if self.least else f"≤ {self.most:g}"

    def verdict(self, figure: Figure) -> str:
        """A line that lies within the spread is a tie."""
        low, high = figure.spread
        if self.least <= low and high <= self.most:
            return "met"
        return "short" if high < self.least or low > self.most else "tie"


@dataclass(frozen=True)
class Row:
    what: str
    figure: Figure
    goal: Goal


@dataclass(frozen=True)
class Comparison:
    column: str
    what: str
    goal: Goal
    of: Callable[[Measured], Figure | None]


AGAINST_ONNX_RUNTIME = Comparison(
    "ONNX Runtime",
    "ONNX Runtime's time over ours",
    Goal(1.15),
    lambda m: ratio(m.run_ms, "onnxruntime", "spanlight"),
)
COMPARISONS = [
    Comparison(
        "Decomposed",
        "Decomposed file's time over the plain export's",
        Goal(0.95, 1.05),
        lambda m: ratio(m.run_ms, "decomposed", "spanlight"),
    ),
    Comparison(
        "Traced",
        "Traced file's time over the plain export's",
        Goal(0.95, 1.05),
        lambda m: ratio(m.run_ms, "traced", "spanlight"),
    ),
    Comparison(
        "First result",
        "Inductor's time to a first result over ours, with cold caches",
        Goal(6),
        lambda m: ratio(m.first_result_ms, "inductor", "spanlight"),
    ),
    Comparison(
        "Threads",
        "One thread's time over that of all",
        Goal(1.8),
        lambda m: ratio(m.run_ms, "one_thread", "spanlight"),
    ),
    Comparison(
        "Batch",
        "A sample's time in a batch over its time alone",
        Goal(most=1),
        lambda m: ratio(m.run_ms, "batch", "spanlight", 1 / m.batch_size),
    ),
]


@dataclass(frozen=True)
class Match:
    """One model in one precision, against the fastest peer there."""

    peer: str
    speed: Figure  # The peer's time over ours.
    error: float  # Ours over the peer's.
    first_result_seconds: float


def match_of(result: Measured, precision: Precision) -> Match | None:
    if not result.rms_errors or not {precision.ours, *precision.peers} <= result.run_ms.keys():
        return None
    peer = min(precision.peers, key=lambda name: statistics.median(result.run_ms[name]))
    speed = ratio(result.run_ms, peer, precision.ours)
    assert speed
    ours, theirs = result.rms_errors[precision.ours], result.rms_errors[peer]
    # An answer that is NaN must count as the worst, and no comparison would say so.
    error = ours / theirs if theirs > 0 and math.isfinite(ours) else 0 if ours == 0 else math.inf
    return Match(peer, speed, error, result.cold_start_ms[precision.ours] / 1000)


def precision_rows(results: dict[str, Measured], name: str) -> list[Row]:
    precision = PRECISIONS[name]
    matches = {model: match for model, result in results.items() if (match := match_of(result, precision))}
    if not matches:
        return []
    slowest = min(matches, key=lambda model: matches[model].speed.value)
    roughest = max(matches, key=lambda model: matches[model].error)
    latest = max(matches, key=lambda model: matches[model].first_result_seconds)
    speed = f"{name}, the fastest peer's time over ours"
    return [
        Row(
            f"{speed}: geometric mean",
            geometric_mean([match.speed for match in matches.values()]),
            Goal(precision.least_mean),
        ),
        Row(f"{speed}, at least: {slowest}", matches[slowest].speed, Goal(precision.least_each)),
        Row(
            f"{name}, our error over that peer's, at most: {roughest}",
            median([matches[roughest].error]),
            Goal(most=MOST_ERROR_RATIO),
        ),
        Row(
            f"{name}, seconds to the first result, at most: {latest}",
            median([matches[latest].first_result_seconds]),
            Goal(most=MOST_FIRST_RESULT_SECONDS),
        ),
    ]


def goal_rows(results: dict[str, Measured]) -> list[Row]:
    rows = [row for name in PRECISIONS for row in precision_rows(results, name)]
    rows += [
        Row(f"{AGAINST_ONNX_RUNTIME.what}: {model}", figure, Goal(1))
        for model, result in results.items()
        if (figure := AGAINST_ONNX_RUNTIME.of(result))
    ]
    for comparison in [AGAINST_ONNX_RUNTIME, *COMPARISONS]:
        if figures := [figure for result in results.values() if (figure := comparison.of(result))]:
            rows.append(Row(f"{comparison.what}: geometric mean", geometric_mean(figures), comparison.goal))
    shares = {model: m.memory.private_bytes / m.memory.limit for model, m in results.items() if m.memory}
    if shares:
        worst = max(shares, key=lambda model: shares[model])
        rows.append(
            Row(f"Private memory over its limit, at worst: {worst}", median([shares[worst]]), Goal(most=1))
        )
    for model, result in results.items():
        if figure := ratio(result.run_ms, "profiled", "spanlight"):
            rows.append(Row(f"Profiled time over plain: {model}", figure, Goal(most=1.03)))
    return rows


def table(rows: Iterable[dict[str, str]]) -> str:
    """Leaves out each column that is empty, and itself if only one is left."""
    cells = list(rows)
    header = list(dict.fromkeys(column for row in cells for column, text in row.items() if text))
    lines = [header, ["---"] * len(header), *([row.get(column, "") for column in header] for row in cells)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines) if len(header) > 1 else ""


def speed_cells(result: Measured) -> dict[str, str]:
    cells = {"Spanlight, ms": median(result.run_ms["spanlight"]).text(1)} if result.run_ms else {}
    for peer, title in PEER_TITLES.items():
        if figure := ratio(result.run_ms, peer, "spanlight"):
            mark = ", tie" if Goal(1).verdict(figure) == "tie" else ""
            cells[title] = f"{median(result.run_ms[peer]).text(1)}: {figure.value:.2f}×{mark}"
    ours = [error for name, error in result.errors.items() if name not in PEER_TITLES]
    return cells | {"Error": f"{max(ours):.0e}"}


def precision_table(results: dict[str, Measured]) -> str:
    return table(
        {"Model": model, "Precision": name, "Spanlight, ms": median(result.run_ms[precision.ours]).text(1)}
        | {f"{title}, ms": median(result.run_ms[peer]).text(1) for peer, title in precision.peers.items()}
        | {
            "Fastest over ours": match.speed.text(),
            "Our RMS error": f"{result.rms_errors[precision.ours]:.1e}",
            "That peer's": f"{result.rms_errors[match.peer]:.1e}",
            "First result, s": f"{match.first_result_seconds:.1f}",
        }
        for name, precision in PRECISIONS.items()
        for model, result in results.items()
        if (match := match_of(result, precision))
    )


def ratio_cells(result: Measured) -> dict[str, str]:
    return {each.column: figure.text() for each in COMPARISONS if (figure := each.of(result))}


def cost_cells(result: Measured) -> dict[str, str]:
    cells = {}
    if times := result.first_result_ms:
        cells["First result, s"] = median(times["spanlight"], 1e-3).text()
        cells["Inductor's, s"] = median(times["inductor"], 1e-3).text(1)
    if memory := result.memory:
        sizes = {
            "Private": memory.private_bytes,
            "Weights": memory.weight_bytes,
            "Arena": memory.arena_bytes,
            "Limit": memory.limit,
        }
        cells |= {f"{name}, MB": f"{size / MEGABYTE:.0f}" for name, size in sizes.items()}
    return cells


def markdown(results: dict[str, Measured]) -> str:
    goals = table(
        {
            "What": row.what,
            "Measured": row.figure.text(),
            "Goal": row.goal.text(),
            "Verdict": row.goal.verdict(row.figure),
        }
        for row in goal_rows(results)
    )
    details = [
        table({"Model": model} | cells(result) for model, result in results.items())
        for cells in (speed_cells, ratio_cells, cost_cells)
    ]
    return "\n\n".join(filter(None, [goals, precision_table(results), *details]))
