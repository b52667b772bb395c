"""How a refusal, a warning and a note reach the caller."""

from __future__ import annotations

import importlib
import inspect
import warnings
from typing import Any


class SpanlightError(Exception):
    """Its message is the sentence that the command line would print."""


class SpanlightWarning(UserWarning):
    """A fallback, a guess or a limit, which the command line prints as a warning or a note."""


def warn(message: str) -> None:
    """Names the caller's line, however deep in the package this is."""
    level, frame = 1, inspect.currentframe()
    while frame and frame.f_globals.get("__package__") == __package__:
        level, frame = level + 1, frame.f_back
    warnings.warn(message, SpanlightWarning, stacklevel=level)


class Notes:
    """Tells each once, since every command on a model repeats them."""

    def __init__(self) -> None:
        self._told: set[str] = set()

    def tell(self, message: str) -> None:
        if message not in self._told:
            warn(message)
            self._told.add(message)


def library(name: str, purpose: str) -> Any:
    try:
        return importlib.import_module(name)
    except ImportError as error:
        raise SpanlightError(f"{purpose} needs {name}, which this Python cannot import.") from error
