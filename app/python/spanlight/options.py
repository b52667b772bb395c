"""A model's options as keywords, which become the command line's flags of the same names."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypedDict, Union

PathLike = Union[str, "os.PathLike[str]"]
Rules = Union[str, Sequence[str], Mapping[str, str]]


class Options(TypedDict, total=False):
    """Rules are `"int8"`, `["int8", "*.head=float32"]` or `{"*.head": "float32"}`. The last match wins."""

    precision: Rules | None
    device: str | None
    place: Rules | None
    offload: Rules | None
    optimization: int | None
    disable_pass: str | Sequence[str] | None
    samples: PathLike | Iterable[Any] | None
    calibrate: int | None
    inputs: PathLike | None
    shape: Rules | None
    seed: int | None
    program: str | None
    load_ops: PathLike | Sequence[PathLike] | None
    eval: bool | None
    host: str | None
    launcher: str | None
    threads: int | None


LISTS = frozenset({"precision", "place", "offload", "disable_pass", "shape", "load_ops"})
FILES = frozenset({"samples", "inputs", "load_ops"})
RULES = frozenset({"precision", "device", "place", "offload", "optimization", "disable_pass", "calibrate"})
# A workspace holds these too, but only a typed one counts.
TRUSTED = frozenset({"load_ops", "host", "launcher"})

Values = dict[str, list[str]]


def lasting_path(path: PathLike) -> str:
    """It still holds after a change of folder."""
    text = os.fspath(path)
    return text if text.startswith("host:") else os.path.abspath(os.path.expanduser(text))


def texts(name: str, value: Any) -> list[str]:
    if name in LISTS and isinstance(value, Mapping):
        return [f"{glob}={each}" if glob else str(each) for glob, each in value.items()]
    values = value if name in LISTS and isinstance(value, (list, tuple)) else [value]
    return [lasting_path(each) if name in FILES else str(each).removeprefix("torch.") for each in values]


def merged(earlier: Values, given: Mapping[str, Any]) -> Values:
    """Lists grow, other values are replaced, and None takes an option away."""
    values = dict(earlier)
    if any(given.get(name) is not None for name in ("inputs", "shape", "seed")):
        values.pop("inputs", None)  # As typed inputs meet a workspace's.
    for name, value in given.items():
        if name not in Options.__annotations__:
            raise TypeError(
                f"There is no option '{name}'. The options are {', '.join(Options.__annotations__)}."
            )
        if value is None or value is False:
            values.pop(name, None)
        else:
            values[name] = (values.get(name, []) if name in LISTS else []) + texts(name, value)
    return values


def flag(name: str, text: str) -> str:
    special = {"optimization": f"-O{text}", "eval": "--eval"}
    return special.get(name, f"--{name.replace('_', '-')}={text}")


def flags(values: Values, names: Iterable[str] | None = None) -> list[str]:
    return [flag(name, text) for name in values if names is None or name in names for text in values[name]]


def command_flags(**options: object) -> list[str]:
    """A command's own options. None and False are left out."""
    return [
        f"--{name.replace('_', '-')}" + ("" if value is True else f"={value}")
        for name, value in options.items()
        if value is not None and value is not False
    ]
