"""Turns the marks of a run into the time of each place: by the host's clock, or by a GPU's own."""

from __future__ import annotations

import bisect
import contextlib
import json
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import torch

from ..report import ExportError
from .places import OUTSIDE

Run = dict[int, float]  # Milliseconds, by the number of a place.

START = -1  # The marks around a run. What lies between two runs belongs to neither.
END = -2
MARK_PREFIX = "spanlight mark "
GPU_WORK = ("kernel", "gpu_memcpy", "gpu_memset")
GPU_LAUNCHES = ("cuda_runtime", "cuda_driver")


class HostClock:
    """On the CPU an op is done when it returns, so the time between two marks is the first one's."""

    def __init__(self) -> None:
        self.marks: list[tuple[int, int]] = []

    def mark(self, place: int) -> None:
        self.marks.append((place, time.perf_counter_ns()))

    @contextlib.contextmanager
    def recording(self, runs: list[Run]) -> Iterator[None]:
        self.marks.clear()
        yield
        for (place, start), (_, end) in zip(self.marks, self.marks[1:]):
            if place == START:
                runs.append(defaultdict(float))
            elif place != END:
                runs[-1][place] += (end - start) / 1e6


def gpu_runs(events: Sequence[Mapping[str, Any]]) -> list[Run]:
    """Reads the profiler's trace. A kernel runs later than its launch, and belongs where that happened.

    host    |mark 1| launch a |mark 2| launch b  launch c |END|
    GPU                   [ a: place 1      ][ b: 2 ][ c: 2 ]
    """
    marks = sorted(
        (event["ts"], int(event["name"].removeprefix(MARK_PREFIX)))
        for event in events
        if event.get("cat") == "user_annotation" and event["name"].startswith(MARK_PREFIX)
    )
    runs: list[Run] = []
    owners: list[tuple[Run, int]] = []
    for _, place in marks:
        if place == START:
            runs.append(defaultdict(float))
        owners.append((defaultdict(float) if place == END else runs[-1], max(place, OUTSIDE)))
    starts = [start for start, _ in marks]
    launches = {
        event["args"].get("correlation"): event["ts"] for event in events if event.get("cat") in GPU_LAUNCHES
    }
    for event in events:
        launch = launches.get(event["args"]["correlation"]) if event.get("cat") in GPU_WORK else None
        if launch is not None and (passed := bisect.bisect_right(starts, launch)):
            run, place = owners[passed - 1]
            run[place] += event["dur"] / 1e3
    return runs


class GpuClock:
    """The marks are ranges in PyTorch's profiler, which has the GPU time each kernel and copy."""

    def mark(self, place: int) -> None:
        with torch.profiler.record_function(f"{MARK_PREFIX}{place}"):
            pass

    @contextlib.contextmanager
    def recording(self, runs: list[Run]) -> Iterator[None]:
        kinds = torch.profiler.ProfilerActivity
        with torch.profiler.profile(activities=[kinds.CPU, kinds.CUDA]) as profiler:
            yield
        with tempfile.TemporaryDirectory() as folder:
            profiler.export_chrome_trace(str(path := Path(folder) / "trace.json"))
            events = json.loads(path.read_text(errors="replace"), strict=False)["traceEvents"]
        runs += gpu_runs(events)
        if not any(runs):
            raise ExportError(
                "PyTorch's profiler saw no work on the GPU: it needs CUPTI, and no other profiler may run"
            )
