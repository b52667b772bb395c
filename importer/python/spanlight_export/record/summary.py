"""Adds the times of places up to those of layers."""

from __future__ import annotations

import statistics
from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any

from .clocks import Run
from .places import Place, Stack, with_ancestors

NEGLIGIBLE_PART = 0.02  # As for Spanlight's own kernels, in core/runtime/profile.cpp.


@dataclass
class Layer:
    median_ms: float = 0
    own_ms: float = 0
    spread_ms: float = 0
    doubtful_ms: float = 0  # What rests on shares of fused kernels.
    calls: dict[Hashable, float] = field(default_factory=lambda: defaultdict(float))


def scope_of(stack: Stack) -> str:
    return stack[-1].scope if stack else ""


def spread(samples: Sequence[float]) -> float:
    first, _, third = statistics.quantiles(samples, method="inclusive")
    return third - first


def add_place(layers: dict[str, Layer], place: Place, median_ms: float, spread_ms: float) -> None:
    inside: dict[str, float] = defaultdict(float)
    for stack, fraction in place:
        for scope in with_ancestors(scope_of(stack)):
            inside[scope] += fraction
    for scope, fraction in inside.items():
        layers[scope].median_ms += fraction * median_ms
        layers[scope].spread_ms += fraction * spread_ms
        layers[scope].doubtful_ms += min(fraction, 1 - fraction) * median_ms
    for stack, fraction in place:
        layers[scope_of(stack)].own_ms += fraction * median_ms
        for call in stack:
            layers[call.scope].calls[call.key] += fraction * median_ms


def summarise(places: Sequence[Place], runs: Sequence[Run], whole_ms: float) -> dict[str, Any]:
    """A layer has the sum of its places' medians. What the layers leave of the whole run is unclaimed."""
    layers: dict[str, Layer] = defaultdict(Layer)
    fused_kernels = []
    for number, place in enumerate(places):
        samples = [run.get(number, 0.0) for run in runs]
        median_ms = statistics.median(samples)
        add_place(layers, place, median_ms, spread(samples))
        parts: dict[str, float] = defaultdict(float)
        for stack, fraction in place:
            parts[scope_of(stack)] += fraction * median_ms
        if len(parts) > 1:
            fused_kernels.append(dict(parts))
    own_ms = layers.pop("", Layer()).own_ms
    claimed_ms = sum(layer.own_ms for layer in layers.values())
    return {
        "unclaimed_ms": max(whole_ms - claimed_ms, own_ms),
        "own_ms": own_ms,
        "layers": [
            {
                "scope": scope,
                "median_ms": layer.median_ms,
                "own_ms": layer.own_ms,
                "spread_ms": layer.spread_ms,
                "estimated": layer.doubtful_ms > NEGLIGIBLE_PART * layer.median_ms,
                "calls_ms": list(layer.calls.values()),
            }
            for scope, layer in layers.items()
            if layer.median_ms > 0
        ],
        "fused_kernels": fused_kernels,
    }
