"""What the helper tells its user: progress, notes, and failures of one sentence."""

from __future__ import annotations

import contextlib
import importlib
import sys
from collections.abc import Iterator, Sequence
from typing import Any


class ExportError(Exception):
    """Its message is all that the user sees of a failure."""


def progress(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def note(text: str) -> None:
    """Says that the result is not quite what was asked for."""
    progress(f"note: {text}")


def summary(error: BaseException) -> str:
    """The kind and first line of a library's error, which may run to pages."""
    lines = str(error).strip().splitlines()
    first = lines[0][:300].rstrip(" .:") if lines else ""
    return f"{type(error).__name__}: {first}" if first else type(error).__name__


def some_of(names: Sequence[str]) -> str:
    return ", ".join(names[:3]) + (f" and {len(names) - 3} more" if len(names) > 3 else "")


@contextlib.contextmanager
def failing_as(what: str) -> Iterator[None]:
    """Reports whatever the enclosed foreign code raises as `what`, with its cause."""
    try:
        yield
    except ExportError:
        raise
    except (Exception, SystemExit) as error:
        raise ExportError(f"{what} ({summary(error)})") from error


def require(library: str) -> Any:
    with failing_as(
        f"{sys.executable} cannot import {library}; install it, or name another Python with --python"
    ):
        return importlib.import_module(library)
