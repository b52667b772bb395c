"""Times Spanlight against its peers at batch 1, checks that they agree, and prints a Markdown table.

Each runtime has its own process. They take turns, so that a slow spell of the machine strikes them alike.
"""

import argparse
import contextlib
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

import numpy

from bench_models import MODELS
from caching import cached_folder
from peers import PEERS

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
OURS, REFERENCE = "spanlight", "eager"
TOLERANCE = 1e-4  # Of an output's largest magnitude.
SPIN_SECONDS = 0.3  # An idle thread pool spins for a while before it gives up its cores.


@dataclass(frozen=True)
class Result:
    medians: dict[str, list[float]]  # By runtime, one a round.
    errors: dict[str, float]  # By runtime, against the reference.


def output_of(*command: object) -> str:
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False)
    if result.returncode != 0:
        sys.exit(f"{' '.join(result.args)} failed:\n{result.stderr}")
    return result.stdout


def exported(model: str) -> Path:
    helper, factories = ROOT / "importer/python", HERE / "bench_models.py"

    def export(folder: Path) -> None:
        output_of(sys.executable, helper / "export.py", f"{factories}:{model}", "-o", folder / "model.pt2")

    versions = Path(os.environ["SPANLIGHT_CACHE"], "bench", model)
    return cached_folder(versions, [factories, *sorted(helper.rglob("*.py"))], export) / "model.pt2"


@contextlib.contextmanager
def peer_timer(
    peer: str, model: str, folder: Path, options: argparse.Namespace
) -> Iterator[Callable[[], float]]:
    command = [sys.executable, str(HERE / "peers.py"), peer, model, str(options.threads), str(folder)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:

        def reply() -> str:
            assert process.stdout
            return process.stdout.readline() or sys.exit(f"{peer} failed on {model}")

        def time_once() -> float:
            print(options.repeat, file=process.stdin, flush=True)
            return float(reply())

        reply()
        yield time_once


def our_timer(model: str, folder: Path, options: argparse.Namespace) -> Callable[[], float]:
    command = [ROOT / "build/bin/spanlight", "run", exported(model), "--json"]
    files = ["--inputs", folder / "inputs.npz", "--outputs", folder / f"{OURS}.npz"]
    counts = ["--threads", options.threads, "--repeat", options.repeat]
    return lambda: float(json.loads(output_of(*command, *files, *counts))["median_ms"])


def largest_error(answer: Path, reference: Path) -> float:
    with numpy.load(answer) as got, numpy.load(reference) as want:
        if {name: x.shape for name, x in got.items()} != {name: x.shape for name, x in want.items()}:
            return numpy.inf
        return float(numpy.max([abs(got[name] - x).max() / abs(x).max() for name, x in want.items()]))


def measure(model: str, peers: list[str], options: argparse.Namespace) -> Result:
    print(f"{model}: preparing", file=sys.stderr)
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        timers = {OURS: our_timer(model, folder, options)}
        timers |= {peer: stack.enter_context(peer_timer(peer, model, folder, options)) for peer in peers}
        medians: dict[str, list[float]] = {name: [] for name in timers}
        for _ in range(options.rounds):
            for name, timer in timers.items():
                time.sleep(SPIN_SECONDS)
                medians[name].append(timer())
            latest = ", ".join(f"{name} {times[-1]:.1f} ms" for name, times in medians.items())
            print(f"{model}: {latest}", file=sys.stderr)
        errors = {name: largest_error(folder / f"{name}.npz", folder / f"{REFERENCE}.npz") for name in timers}
    return Result(medians, errors)


def with_spread(values: list[float], digits: int) -> str:
    return f"{statistics.median(values):.{digits}f} ({min(values):.{digits}f}-{max(values):.{digits}f})"


def table(results: dict[str, Result], peers: list[str]) -> str:
    header = ["Model", "Spanlight, ms"]
    for peer in peers:
        header += [f"{PEERS[peer][0]}, ms", "Speed-up"]
    rows = [[*header, "Error"], ["---"] * (len(header) + 1)]
    for model, result in results.items():
        ours = result.medians[OURS]
        row = [model, with_spread(ours, 1)]
        for theirs in (result.medians[peer] for peer in peers):
            row += [
                with_spread(theirs, 1),
                with_spread([a / b for a, b in zip(theirs, ours, strict=True)], 2),
            ]
        rows.append([*row, f"{result.errors[OURS]:.0e}"])
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def conditions(peers: list[str], options: argparse.Namespace) -> str:
    cpu = Path("/proc/cpuinfo").read_text()
    name = next(iter(re.findall(r"model name\s*: (.*)", cpu)), "an unknown CPU")
    vectors = [feature for feature in ("avx512f", "avx2", "asimd") if feature in cpu.split()][:1]
    packages = ["torch", *(peer for peer in peers if peer != REFERENCE)]
    return (
        f"{options.threads} threads on {', '.join([name, *vectors])}; "
        f"{', '.join(f'{package} {metadata.version(package)}' for package in packages)}. "
        f"Median (range) over {options.rounds} rounds, each the median of {options.repeat} runs. "
        f"Error is Spanlight's largest difference from eager, over that output's largest magnitude."
    )


def main() -> int:
    parser = argparse.ArgumentParser(prog="packaging/dev bench", description=__doc__)
    parser.add_argument("models", nargs="*", metavar="MODEL", help=f"some of {', '.join(MODELS)}")
    parser.add_argument("--peer", action="append", default=[], choices=PEERS, help="a peer beside eager")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=5, help="turns that each runtime gets")
    parser.add_argument("--repeat", type=int, default=20, help="timed runs in a turn")
    options = parser.parse_args()
    if unknown := set(options.models) - set(MODELS):
        parser.error(f"there is no model {min(unknown)}; there are {', '.join(MODELS)}")
    if min(options.threads, options.rounds, options.repeat) < 1:
        parser.error("counts must be positive")

    peers = list(dict.fromkeys([REFERENCE, *options.peer]))
    results = {model: measure(model, peers, options) for model in options.models or MODELS}
    print(table(results, peers), conditions(peers, options), sep="\n\n")
    faults = [
        f"{name} differs from eager on {model} by {error:.1e}"
        for model, result in results.items()
        for name, error in result.errors.items()
        if not error <= TOLERANCE  # NaN fails too.
    ]
    for fault in faults:
        print(fault, file=sys.stderr)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
