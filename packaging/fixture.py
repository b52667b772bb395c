"""Runs a script that writes test models, unless the cache already holds what it writes.

Usage: fixture.py CACHE LINK SCRIPT [INPUT...]. Afterwards LINK points to the output of `python SCRIPT FOLDER`.
"""

import fcntl
import hashlib
import os
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path

KEEP_SECONDS = 7 * 24 * 3600


def with_imported_siblings(script: Path) -> set[Path]:
    """The script and the modules beside it that it imports, directly or not."""
    found, pending = set(), [script]
    while pending:
        path = pending.pop()
        if path not in found and path.exists():
            found.add(path)
            names = re.findall(r"^\s*(?:from|import) (\w+)", path.read_text(), re.MULTILINE)
            pending += [script.with_name(f"{name}.py") for name in names]
    return found


def fingerprint(files: list[Path]) -> str:
    """Depends on the files' contents and the installed packages, and not on where the checkout is."""
    digest = hashlib.sha256()
    for path in files:
        digest.update(hashlib.sha256(path.read_bytes()).digest())
    for package in sorted(Path(sys.prefix, "conda-meta").glob("*.json")):
        digest.update(package.name.encode())
    return digest.hexdigest()[:20]


def generate(script: Path, output: Path) -> None:
    unfinished = output.with_suffix(".unfinished")
    shutil.rmtree(unfinished, ignore_errors=True)
    unfinished.mkdir()
    if subprocess.run([sys.executable, script, unfinished], check=False).returncode != 0:
        sys.exit(f"{script} failed")
    unfinished.rename(output)


def remove_unused(versions: Path) -> None:
    for folder in versions.iterdir():
        if folder.is_dir() and time.time() - folder.stat().st_mtime > KEEP_SECONDS:
            shutil.rmtree(folder)


def main(cache: Path, link: Path, script: Path, *inputs: Path) -> None:
    versions = cache / script.stem
    versions.mkdir(parents=True, exist_ok=True)
    output = versions / fingerprint([*sorted(with_imported_siblings(script)), *inputs])
    with (versions / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not output.exists():
            generate(script, output)
        os.utime(output)
        remove_unused(versions)
    link.parent.mkdir(parents=True, exist_ok=True)
    link.unlink(missing_ok=True)
    link.symlink_to(output)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
