"""Runs a script that writes test models, unless the cache already holds what it writes.

Usage: fixture.py CACHE LINK SCRIPT [INPUT...]
Afterwards LINK points to the output of `python SCRIPT FOLDER`.
"""

import re
import subprocess
import sys
from pathlib import Path

from caching import cached_folder, reachable


def imported_siblings(module: Path) -> list[Path]:
    """A file for every word of an import statement. Those that do not exist are of no consequence."""
    statements = re.findall(r"^\s*(?:from|import) (.*)", module.read_text(), re.MULTILINE)
    return [module.with_name(f"{word}.py") for word in re.findall(r"\w+", " ".join(statements))]


def main(cache: Path, link: Path, script: Path, *inputs: Path) -> None:
    def generate(folder: Path) -> None:
        if subprocess.run([sys.executable, script, folder], check=False).returncode != 0:
            sys.exit(f"{script} failed")

    output = cached_folder(cache / script.stem, [*reachable(script, imported_siblings), *inputs], generate)
    link.parent.mkdir(parents=True, exist_ok=True)
    link.unlink(missing_ok=True)
    link.symlink_to(output)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
