"""Shows what long work is doing: in a line that goes away in a notebook or a terminal, and else as a log."""

from __future__ import annotations

import os
import shutil
import sys
import time
from typing import Any

PATIENCE_SECONDS = 1.0


def ipython() -> Any:
    """The running shell, or None."""
    module = sys.modules.get("IPython")
    return module.get_ipython() if module else None


class Progress:
    """Says nothing of work that is soon done."""

    def __init__(self, activity: str) -> None:
        self.activity = activity
        self._start = time.monotonic()
        self._stream = sys.stderr  # The export redirects it.
        self._is_wanted = os.environ.get("SPANLIGHT_PROGRESS") != "off"
        self._shown = ""
        self._cell_output: Any = None

    def __enter__(self) -> Progress:
        return self

    def __exit__(self, *_: object) -> None:
        self._erase()

    def tick(self) -> None:
        seconds = time.monotonic() - self._start
        if seconds >= PATIENCE_SECONDS:
            has_clock = self.activity.endswith(")")  # A search, or the wait for a queue.
            self._show(self.activity if has_clock else f"{self.activity.rstrip('…')}… {seconds:.0f} s")

    def announce(self, activity: str) -> None:
        """For work in this process, during which nothing ticks."""
        self.activity = activity
        self._show(f"{activity}…")

    def print(self, line: str) -> None:
        """A line that stays."""
        if self._is_wanted:
            self._erase()
            print(line, file=self._stream, flush=True)

    def _show(self, text: str) -> None:
        if not self._is_wanted:
            return
        if hasattr(ipython(), "kernel") or self._stream.isatty():
            self._draw(text)
        elif (stem := self.activity.partition(": ")[0].partition(" (")[0]) != self._shown:
            print(text, file=self._stream, flush=True)
            self._shown = stem

    def _erase(self) -> None:
        if self._shown and (self._cell_output or self._stream.isatty()):
            self._draw("")

    def _draw(self, text: str) -> None:
        if text == self._shown:
            return
        self._shown = text
        if self._cell_output:
            self._cell_output.update({"text/plain": text}, raw=True)
        elif hasattr(ipython(), "kernel"):
            display = sys.modules["IPython"].display.display
            self._cell_output = display({"text/plain": text}, raw=True, display_id=True)
        else:
            width = shutil.get_terminal_size().columns - 1
            print(f"\r{text[:width]}\x1b[K", end="", file=self._stream, flush=True)
