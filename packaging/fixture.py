"""Runs a script that writes test models, unless the cache already holds what it writes.

Usage: fixture.py CACHE LINK SCRIPT [INPUT...]
Afterwards LINK points to the output of `python SCRIPT FOLDER`.
"""

import fcntl
import os
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path

from caching import fingerprint, installed_packages, reachable

KEEP_SECONDS = 7 * 24 * 3600


def imported_siblings(module: Path) -> list[Path]:
    names = re.findall(r"^\s*(?:from|import) (\w+)", module.read_text(), re.MULTILINE)
    return [module.with_name(f"{name}.py") for name in names]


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
    sources = [*reachable(script, imported_siblings), *inputs]
    output = versions / fingerprint([*sources, installed_packages(Path(sys.prefix))])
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
