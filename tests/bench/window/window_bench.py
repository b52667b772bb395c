"""Times the real window on large models, and prints each figure beside its goal as a Markdown table.

Each figure comes from a new process that shows the window offscreen at 1920x1080. Models are made once.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from caching import cached_folder
from written_models import WRITERS

HERE = Path(__file__).resolve().parent
TITLES = {
    "llama80": "Llama, 80 layers",
    "bert_base": "BERT-base",
    "nodes_10k": "10,000 nodes",
    "nodes_100k": "100,000 nodes",
    "densenet121": "DenseNet-121",
    "one_scope": "5,000 nodes in one scope",
    "weights_10gb": "10 GB of weights",
}
SOONER_THAN_PYTHON = {"llama80": 10, "bert_base": 5}
WORKED_WITH = ("llama80", "bert_base", "nodes_10k", "nodes_100k")
LAID_OUT = ("densenet121", "one_scope")
# What window_bench.cpp times, with the limit in milliseconds.
ACTIONS = {"open": ("Open a scope", 200), "select": ("Change the selection", 50), "paint": ("Paint", 16)}
MOST_GROWTH = 11  # About ten times, for ten times the nodes.
LOAD = "import os, sys, torch; torch.export.load(sys.argv[1]); print(flush=True); os._exit(0)"

Samples = dict[str, dict[str, list[float]]]  # By action, and by the way it is done.


@dataclass(frozen=True)
class Row:
    what: str
    model: str
    figure: str
    goal: str = ""
    is_met: bool = True
    detail: str = ""

    def text(self) -> str:
        verdict = ("yes" if self.is_met else "NO") if self.goal else ""
        return (
            f"| {' | '.join([self.what, TITLES[self.model], self.figure, self.goal, verdict, self.detail])} |"
        )


@dataclass(frozen=True)
class Start:
    seconds: float
    megabytes: float  # The peaks of the window and the worker together.


def model_file(name: str) -> Path:
    script = HERE / ("written_models.py" if name in WRITERS else "exported_models.py")

    def make(folder: Path) -> None:
        print(f"{name}: making the model, once", file=sys.stderr)
        if subprocess.run([sys.executable, script, name, folder / "model.pt2"], check=False).returncode != 0:
            sys.exit(f"{name} could not be made.")

    cache = Path(os.environ.get("SPANLIGHT_CACHE", Path.home() / ".cache/spanlight"))
    return cached_folder(cache / "bench/window" / name, [script], make) / "model.pt2"


def run(*command: object) -> tuple[float, str]:
    """The seconds from starting a process until it prints its first line, and its last line."""
    begin = time.perf_counter()
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout
        first = process.stdout.readline()
        seconds = time.perf_counter() - begin
        last = [first, *process.stdout][-1]
    if process.returncode != 0:
        sys.exit(f"{' '.join(map(str, command))} failed.")
    return seconds, last


def measure(program: Path, file: Path, tasks: list[str]) -> tuple[Start, Samples]:
    """The median start of a window for each task, and the last task's samples."""
    seconds, lines = zip(*(run(program, file, task) for task in tasks), strict=True)
    samples = json.loads(lines[-1])
    return Start(statistics.median(seconds), samples["memory"]["peak"][0]), samples


def action_rows(model: str, samples: Samples, is_verbose: bool) -> Iterator[Row]:
    """The slowest way of doing a thing stands for it."""
    for action, (what, limit) in ACTIONS.items():
        medians = {way: statistics.median(times) for way, times in samples[action].items()}
        for way in medians if is_verbose else [max(medians, key=medians.__getitem__)]:
            detail = f"{way}; at worst {max(samples[action][way]):.0f} ms"
            yield Row(what, model, f"{medians[way]:.1f} ms", f"< {limit} ms", medians[way] < limit, detail)


def rows(models: list[str], options: argparse.Namespace) -> Iterator[Row]:
    program = options.bin / "window_bench"
    files = {model: model_file(model) for model in models}
    starts: dict[str, Start] = {}
    for model, file in files.items():
        if model in LAID_OUT:
            for stage, times in measure(program, file, ["layout"])[1]["layout"].items():
                seconds = times[0] / 1000
                yield Row("Lay out fully open", model, f"{seconds:.2f} s", "< 3 s", seconds < 3, stage)
            continue
        more_starts = ["start"] * (options.rounds - 1)
        start, samples = measure(program, file, [*more_starts, "work" if model in WORKED_WITH else "start"])
        starts[model] = start
        yield Row("First graph", model, f"{start.seconds:.2f} s", detail=f"{start.megabytes:.0f} MB")
        if model == "weights_10gb":
            yield Row("Memory", model, f"{start.megabytes:.0f} MB", "< 1,000 MB", start.megabytes < 1000)
        if model == "nodes_100k" and (small := starts.get("nodes_10k")):
            growths = {"Time": start.seconds / small.seconds, "Memory": start.megabytes / small.megabytes}
            for what, growth in growths.items():
                yield Row(
                    f"{what} over 10,000 nodes'",
                    model,
                    f"{growth:.1f}×",
                    "about 10× or less",
                    growth <= MOST_GROWTH,
                )
        if (goal := SOONER_THAN_PYTHON.get(model)) and options.python_rounds > 0:
            loads = (
                run(sys.executable, "-W", "ignore", "-c", LOAD, file) for _ in range(options.python_rounds)
            )
            python = min(seconds for seconds, _ in loads)
            lead = python / start.seconds
            yield Row(
                "Sooner than Python",
                model,
                f"{lead:.1f}×",
                f"≥ {goal}×",
                lead >= goal,
                f"Python: {python:.1f} s",
            )
        if model in WORKED_WITH:
            yield from action_rows(model, samples, options.verbose)


def main() -> int:
    parser = argparse.ArgumentParser(prog="packaging/dev bench --window", description=__doc__)
    parser.add_argument("models", nargs="*", metavar="MODEL", help=f"some of {', '.join(TITLES)}")
    parser.add_argument("--bin", type=Path, required=True, help="the folder of window_bench and the worker")
    parser.add_argument("--rounds", type=int, default=3, help="starts whose median counts")
    parser.add_argument("--python-rounds", type=int, default=1, help="loads by Python, whose quickest counts")
    parser.add_argument("--verbose", action="store_true", help="list every way of doing a thing")
    options = parser.parse_args()
    if unknown := set(options.models) - set(TITLES):
        parser.error(f"there is no model {min(unknown)}; there are {', '.join(TITLES)}")
    if options.rounds < 1:
        parser.error("--rounds must be positive")

    print("| What | Model | Measured | Goal | Met | Detail |\n" + "| --- " * 6 + "|")
    for row in rows([model for model in TITLES if model in (options.models or TITLES)], options):
        print(row.text(), flush=True)
    return 0


if __name__ == "__main__":
    sys.exit(main())
