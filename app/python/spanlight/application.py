"""Finds Spanlight's executables: the full application's where there is one, and else the wheel's worker."""

from __future__ import annotations

import functools
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path

from .errors import SpanlightError, warn

PROTOCOL = "1"  # kClientProtocol in app/arguments/client.h
PACKAGE = Path(__file__).resolve().parent
INSTALLING = (
    "`packaging/dev package --install DIR` in a checkout installs it, and DIR/bin then belongs on the PATH."
)


def candidates() -> Iterator[Path]:
    if PACKAGE.match("share/spanlight/python/spanlight"):
        yield PACKAGE.parents[3] / "bin/spanlight-worker"
    for name in ("spanlight", "spanlight-worker"):
        if found := shutil.which(name):
            yield Path(found).resolve().with_name("spanlight-worker")
    yield PACKAGE / "portable/bin/spanlight-worker"


@functools.cache
def speaks_our_protocol(worker: Path) -> bool:
    try:
        answer = subprocess.run([worker, "--client-protocol"], capture_output=True, text=True, check=False)
    except OSError as error:
        warn(f"{worker} cannot be started: {error.strerror}.")
        return False
    if answer.stdout.strip() == PROTOCOL:
        return True
    cause = (
        answer.stderr.strip() if answer.returncode == 127 else "it is of another version than this package"
    )
    warn(f"{worker} is not used: {cause}.")
    return False


def worker_path() -> Path:
    for worker in candidates():
        if worker.is_file() and speaks_our_protocol(worker):
            return worker
    raise SpanlightError(
        f"This package is only the client, and finds no `spanlight` of its version on the PATH. {INSTALLING} "
        "Or install the wheel that the same command builds, which holds a worker."
    )


def window_path() -> Path:
    window = worker_path().with_name("spanlight")
    if not window.is_file():
        raise SpanlightError(
            f"The window needs the full application, and here is only the portable worker. {INSTALLING} "
            "report() works without it."
        )
    return window
