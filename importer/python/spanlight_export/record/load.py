"""Tells whether other processes kept PyTorch from its cores, which flatters what is set beside it."""

from __future__ import annotations

import contextlib
import time
from pathlib import Path

# As for Spanlight's own runs, in core/runtime/steadiness.cpp.
MOST_LOST_PART = 0.1
LEAST_SECONDS = 0.1


def seconds_waited() -> float:
    """How long this process's threads have been ready to run, and had no core."""
    nanoseconds = 0
    for counters in Path("/proc/self/task").glob("*/schedstat"):
        with contextlib.suppress(OSError):  # The thread has ended.
            nanoseconds += int(counters.read_text().split()[1])
    return nanoseconds / 1e9


class LoadWatch:
    def __init__(self) -> None:
        self.waited, self.start = seconds_waited(), time.perf_counter()

    def notes(self, threads: int) -> list[str]:
        elapsed = time.perf_counter() - self.start
        lost = (seconds_waited() - self.waited) / (elapsed * threads)
        if elapsed < LEAST_SECONDS or lost <= MOST_LOST_PART:
            return []
        return [
            f"PyTorch's threads waited for a core for {min(lost, 1):.0%} of their time, so it ran slowly."
        ]
