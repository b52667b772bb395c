"""Keys for results that checkouts share: they depend on contents, never on where a checkout is."""

import hashlib
from collections.abc import Callable, Iterable
from pathlib import Path


def fingerprint(parts: Iterable[str | Path]) -> str:
    """Hashes texts, and files by their contents."""
    digest = hashlib.sha256()
    for part in parts:
        digest.update(hashlib.sha256(part.read_bytes() if isinstance(part, Path) else part.encode()).digest())
    return digest.hexdigest()[:24]


def installed_packages(prefix: Path) -> str:
    """Names every package of a conda environment with its version and build."""
    return " ".join(sorted(record.stem for record in (prefix / "conda-meta").glob("*.json")))


def reachable(start: Path, mentioned_in: Callable[[Path], Iterable[Path]]) -> list[Path]:
    """`start` and the existing files that it mentions, directly or not."""
    found, pending = set(), [start]
    while pending:
        path = pending.pop()
        if path not in found and path.is_file():
            found.add(path)
            pending += mentioned_in(path)
    return sorted(found)
