"""Results that checkouts share. Their keys depend on contents, never on where a checkout is."""

import fcntl
import hashlib
import os
import shutil
import sys
import time
from collections.abc import Callable, Iterable
from pathlib import Path

KEEP_SECONDS = 7 * 24 * 3600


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


def cached_folder(versions: Path, sources: Iterable[Path], fill: Callable[[Path], object]) -> Path:
    """The folder under `versions` that `fill` makes of these sources in this environment, made only once."""
    versions.mkdir(parents=True, exist_ok=True)
    result = versions / fingerprint([*sources, installed_packages(Path(sys.prefix))])
    with (versions / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not result.exists():
            unfinished = result.with_suffix(".unfinished")
            shutil.rmtree(unfinished, ignore_errors=True)
            unfinished.mkdir()
            fill(unfinished)
            unfinished.rename(result)
        os.utime(result)
        for folder in versions.iterdir():
            if folder.is_dir() and time.time() - folder.stat().st_mtime > KEEP_SECONDS:
                shutil.rmtree(folder)
    return result
