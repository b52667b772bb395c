"""Where in the model a run is at each moment.

Every kind of model is recorded alike. It is made to call `mark` with a place's number wherever it passes
from one layer to another, and all that happens until the next mark belongs to that place.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Hashable, Mapping
from contextlib import AbstractContextManager
from typing import Any, NamedTuple

from torch import nn


class Call(NamedTuple):
    scope: str
    key: Hashable  # Tells the calls of one scope apart.


Stack = tuple[Call, ...]  # The outermost call comes first. It is empty in the model's own `forward`.
Place = tuple[tuple[Stack, float], ...]  # Several stacks share a fused kernel, each with its fraction.

OUTSIDE = 0  # The number of the place that is in no part of the model.


class Places:
    """Numbers the places in the order in which they are first met."""

    def __init__(self) -> None:
        self.all: list[Place] = [()]
        self.numbers: dict[Place, int] = {(): OUTSIDE}
        self.mark: Callable[[int], None] = lambda place: None  # A clock puts its own here.

    def number(self, place: Place) -> int:
        if place not in self.numbers:
            self.numbers[place] = len(self.all)
            self.all.append(place)
        return self.numbers[place]

    def number_of_stack(self, stack: Stack) -> int:
        return self.number(((stack, 1.0),))


class Subject(NamedTuple):
    """One model in two forms, which take the same arguments."""

    plain: Callable[..., Any]
    marked: Callable[[], AbstractContextManager[Callable[..., Any]]]
    modules: list[nn.Module]  # Those whose state a run may write.


class CallTracker:
    """Marks the calls of a model as they happen."""

    def __init__(self, places: Places) -> None:
        self.places = places
        self.root = places.number_of_stack(())
        self.open = [(self.root, "")]
        self.counts: Counter[str] = Counter()
        self.known: dict[tuple[int, str, int], int] = {}

    @property
    def scope(self) -> str:
        return self.open[-1][1]

    def run(self, model: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        self.counts.clear()
        del self.open[1:]
        self.places.mark(self.root)
        outputs = model(*args, **kwargs)
        self.places.mark(OUTSIDE)
        return outputs

    def enter(self, scope: str) -> None:
        caller, count = self.open[-1][0], self.counts[scope]
        self.counts[scope] = count + 1
        place = self.known.get((caller, scope, count))
        if place is None:
            ((callers, _),) = self.places.all[caller]
            place = self.places.number_of_stack((*callers, Call(scope, count)))
            self.known[caller, scope, count] = place
        self.open.append((place, scope))
        self.places.mark(place)

    def leave(self) -> None:
        self.open.pop()
        self.places.mark(self.open[-1][0])


def joined(outer: str, inner: str) -> str:
    return f"{outer}.{inner}" if outer and inner else outer or inner


def with_ancestors(scope: str) -> list[str]:
    """`a`, `a.b` and `a.b.c` for `a.b.c`."""
    names = scope.split(".") if scope else []
    return [".".join(names[: count + 1]) for count in range(len(names))]


def module_path(expression: str) -> str:
    """`layers.3` for `L['self'].layers[slice(2, None, None)]._modules['1']`, as the importer has it."""
    if not re.search(r"L\[|getattr\(|slice\(|\._modules", expression):
        return expression
    names, slice_start, offset = [], 0, 0
    for word in re.findall(r"[LG]\[[^\]]*\]|slice\([^)]*\)|getattr\(|[^.\[\]()'\", ]+", expression):
        if word.startswith("slice("):
            start = re.match(r"slice\((\d+)", word)
            slice_start = int(start[1]) if start else 0
        elif word == "_modules":
            offset = slice_start  # A slice of a ModuleList numbers its modules from 0 again.
        elif word[-1] not in "](":
            names.append(str(int(word) + offset) if offset and word.isdigit() else word)
            slice_start = offset = 0
    return ".".join(names)


def stack_of(meta: Mapping[str, Any]) -> Stack | None:
    """The calls around a node of an FX graph, or None where it records none."""
    frames = meta.get("nn_module_stack")
    if not frames or "_empty_nn_module_stack" in next(iter(frames)):
        return None
    calls: list[Call] = []
    keys: tuple[str, ...] = ()
    for key, (expression, _) in frames.items():
        keys += (key,)
        scope = module_path(expression)
        if scope and not (calls and calls[-1].scope == scope):
            calls.append(Call(scope, keys))
    return tuple(calls)
