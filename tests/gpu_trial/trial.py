"""Checks the op tables and seven networks on cuda:0, and times those beside PyTorch, eager and compiled.

It needs only the portable worker, NVIDIA's driver, and PyTorch with NumPy. Each time is of a whole call at
batch 1, from inputs on the host to outputs on the host. The status is 1 where an answer is wrong.
"""

from __future__ import annotations

import argparse
import json
import math
import multiprocessing
import os
import statistics
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.utils import _pytree as pytree

import networks
import op_tables

PRECISIONS = ("float32", "bfloat16")
OP_TOLERANCE = 1e-4
# In float32. In bfloat16 the limit is twice eager PyTorch's own error.
MOST_ERROR = 1e-3
MOST_JOBS = 14
LONGEST_RUN_S = 120


class TrialError(Exception):
    """One case has failed."""


@dataclass(frozen=True)
class Trial:
    worker: Path
    folder: Path
    # Small networks, few runs, and PyTorch on the CPU: for trying this script where there is no GPU.
    is_rehearsal: bool

    @property
    def runs(self) -> int:
        return 1 if self.is_rehearsal else 50

    def export(self, name: str, model: nn.Module, inputs: Sequence[Tensor]) -> None:
        warnings.simplefilter("ignore")
        with torch.no_grad():
            np.savez(self.folder / f"{name}.npz", *(x.numpy() for x in inputs))
            program = torch.export.export(model, tuple(x.clone() for x in inputs))
            torch.export.save(program, self.folder / f"{name}.pt2")
            np.savez(
                self.folder / f"{name}.expected.npz", *(x.numpy() for x in pytree.tree_leaves(model(*inputs)))
            )

    def arrays(self, file: str) -> list[Any]:
        with np.load(self.folder / file) as saved:
            return [saved[f"arr_{index}"] for index in range(len(saved))]

    def run(self, name: str, *options: str) -> tuple[list[Any], float]:
        """Spanlight's outputs, and its median time."""
        files = [f"{name}.pt2", f"--inputs={name}.npz", f"--outputs={name}.got.npz"]
        command = [str(self.worker), "run", *files, "--device=cuda:0", "--json", *options]
        result = subprocess.run(
            command, cwd=self.folder, capture_output=True, text=True, timeout=LONGEST_RUN_S
        )
        if result.returncode != 0:
            raise TrialError(result.stderr.strip())
        return self.arrays(f"{name}.got.npz"), json.loads(result.stdout)["median_ms"]


class Table(nn.Module):
    def __init__(self, body: Callable[..., object]) -> None:
        super().__init__()
        self.body = body

    def forward(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        return tuple(leaf for leaf in pytree.tree_leaves(self.body(*inputs)) if isinstance(leaf, Tensor))


def check_table(trial: Trial, number: int) -> None:
    torch.manual_seed(0)
    body, inputs = list(op_tables.tables())[number]
    name = body.__name__
    trial.export(name, Table(body), inputs)
    outputs, expected = trial.run(name, "--repeat=1")[0], trial.arrays(f"{name}.expected.npz")
    if len(outputs) != len(expected):
        raise TrialError(f"it has {len(outputs)} results, not {len(expected)}")
    for index, wanted in enumerate(expected):
        got, tolerance = outputs[index], OP_TOLERANCE if wanted.dtype.kind == "f" else 0
        is_alike = (got.shape, got.dtype) == (wanted.shape, wanted.dtype)
        if not is_alike or not np.allclose(got, wanted, tolerance, tolerance / 10, equal_nan=True):
            raise TrialError(f"result {index} is {got}, not {wanted}")


def export_network(trial: Trial, name: str) -> None:
    model, example = networks.build(name, trial.is_rehearsal)
    trial.export(name, model, [example])


def error_of(trial: Trial, name: str, answer: Any) -> float:
    (wanted,) = trial.arrays(f"{name}.expected.npz")
    return float(np.linalg.norm(answer - wanted) / np.linalg.norm(wanted))


def time_pytorch(trial: Trial, name: str, precision: str) -> tuple[Any, float, float]:
    """Eager PyTorch's answer and time, and the time of torch.compile with CUDA graphs."""
    warnings.simplefilter("ignore")
    torch.backends.cudnn.allow_tf32 = False
    device, dtype = "cpu" if trial.is_rehearsal else "cuda", getattr(torch, precision)
    model, example = networks.build(name, trial.is_rehearsal)
    model = model.to(device, dtype)
    torch.compiler.reset()
    compiled = (
        torch.compile(model, backend="eager")
        if trial.is_rehearsal
        else torch.compile(model, mode="reduce-overhead")
    )

    def call(function: Callable[[Tensor], Tensor]) -> Tensor:
        x = example.to(device)
        return function(x.to(dtype) if x.is_floating_point() else x).float().cpu()

    def median_ms(function: Callable[[Tensor], Tensor]) -> float:
        times = []
        for _ in range(trial.runs + 3):
            start = time.perf_counter()
            call(function)
            times.append(1000 * (time.perf_counter() - start))
        return statistics.median(times[3:])

    with torch.no_grad():
        answer, eager_ms = call(model).numpy(), median_ms(model)
        try:
            return answer, eager_ms, median_ms(compiled)
        except RuntimeError as error:
            print(
                f"torch.compile, which needs Triton and a C compiler, fails: {str(error)[:300]}",
                file=sys.stderr,
            )
            return answer, eager_ms, math.nan


def compare(trial: Trial, name: str, precision: str) -> tuple[float, float]:
    """Prints a row, and gives PyTorch's two times over Spanlight's."""
    (answer,), ours = trial.run(name, f"--precision={precision}", f"--repeat={trial.runs}")
    their_answer, eager, compiled = time_pytorch(trial, name, precision)
    error, their_error = error_of(trial, name, answer), error_of(trial, name, their_answer)
    print(
        f"{name:16}{precision:10}{ours:10.3f}{eager:10.3f}{compiled:10.3f}{error:10.1e}{their_error:10.1e}",
        flush=True,
    )
    if not error <= max(MOST_ERROR, 2 * their_error):
        raise TrialError("the error is too large")
    return eager / ours, compiled / ours


def prepare(trial: Trial, jobs: int) -> int:
    """Does in parallel all that is not timed, and counts failures. torch.compile caches its code."""
    with ProcessPoolExecutor(jobs, multiprocessing.get_context("spawn")) as pool:
        tasks: dict[str, Future[Any]] = {}
        for name in networks.BUILDERS:
            tasks[f"export {name}"] = pool.submit(export_network, trial, name)
            for precision in () if trial.is_rehearsal else PRECISIONS:
                tasks[f"torch.compile {name} {precision}"] = pool.submit(time_pytorch, trial, name, precision)
        for number, (body, _) in enumerate(op_tables.tables()):
            tasks[f"ops {body.__name__}"] = pool.submit(check_table, trial, number)
        for title, task in tasks.items():
            print(
                f"FAILED  {title}: {task.exception()}" if task.exception() else f"ok      {title}", flush=True
            )
        return sum(task.exception() is not None for task in tasks.values())


def compare_all(trial: Trial) -> int:
    """Counts the failures."""
    failures = 0
    print(f"{'':26}{'ms':>10}{'eager':>10}{'compiled':>10}{'error':>10}{'eager':>10}")
    for precision in PRECISIONS:
        ratios = []
        for name in networks.BUILDERS:
            try:
                ratios.append(compare(trial, name, precision))
            except (TrialError, RuntimeError, subprocess.TimeoutExpired) as error:
                print(f"FAILED  {name} {precision}: {error}")
                failures += 1
        least = min((eager for eager, _ in ratios), default=math.nan)
        mean = math.prod(compiled for _, compiled in ratios) ** (1 / len(ratios)) if ratios else math.nan
        print(
            f"{precision}: eager takes at least {least:.2f} of our time, and torch.compile {mean:.2f} overall"
        )
    return failures


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--worker", type=Path, default=Path(__file__).parent / "../../../bin/spanlight-worker"
    )
    parser.add_argument("--jobs", type=int, default=min(MOST_JOBS, len(os.sched_getaffinity(0))))
    parser.add_argument("--rehearse", action="store_true", help="small networks, and PyTorch on the CPU")
    arguments = parser.parse_args()
    if not arguments.rehearse and not torch.cuda.is_available():
        sys.exit("This PyTorch sees no CUDA device.")
    with tempfile.TemporaryDirectory() as folder:
        trial = Trial(arguments.worker.resolve(), Path(folder), arguments.rehearse)
        failures = prepare(trial, arguments.jobs) + compare_all(trial)
    print(f"{failures} failed" + ("; the times of a rehearsal mean nothing" if arguments.rehearse else ""))
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
