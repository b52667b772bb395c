"""Finds the files of a checkpoint that is split into shards, from its index."""

from __future__ import annotations

import json
from pathlib import Path

from .report import ExportError, failing_as


def is_index(path: Path) -> bool:
    with failing_as(f"cannot read {path}"), path.open("rb") as file:
        head = file.read(64)
    # A safetensors file may start with a brace too, but as the first byte of a length with zeros in it.
    return head.lstrip().startswith(b"{") and b"\0" not in head


def files_of(path: Path) -> list[Path]:
    """The shards that an index lists. Any other file holds its tensors itself."""
    if not is_index(path):
        return [path]
    with failing_as(f"{path} is JSON, but not the index of a sharded checkpoint"):
        shards = [
            path.parent / name for name in sorted(set(json.loads(path.read_bytes())["weight_map"].values()))
        ]
    for shard in shards:
        if not shard.is_file():
            raise ExportError(f"{path} lists the shard {shard}, which is missing")
    return shards
