"""Temporary folders. A killed interpreter leaves its models behind, and the next one removes them."""

from __future__ import annotations

import atexit
import contextlib
import fcntl
import functools
import os
import shutil
import tempfile
import weakref
from pathlib import Path

PREFIX = "spanlight-python-"


def remove(folder: Path, owner: int) -> None:
    """A forked child leaves its parent's."""
    if os.getpid() == owner:
        shutil.rmtree(folder, ignore_errors=True)


def lock(folder: Path) -> int:
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError:
        os.close(descriptor)
        raise
    return descriptor


@functools.cache
def process_folder(owner: int) -> Path:
    """It is locked for as long as the process lives."""
    # With the host's name, since a lock on a shared file system may hold on one machine only.
    prefix = f"{PREFIX}{os.uname().nodename}-{os.getuid()}-"
    for abandoned in Path(tempfile.gettempdir()).glob(f"{prefix}*"):
        with contextlib.suppress(OSError):
            os.close(lock(abandoned))
            shutil.rmtree(abandoned)
    folder = Path(tempfile.mkdtemp())
    with contextlib.suppress(OSError):  # Where there are no locks, it keeps a name that nobody looks for.
        lock(folder)
        folder = folder.rename(folder.with_name(prefix + folder.name))
    atexit.register(remove, folder, owner)
    return folder


class Scratch:
    """A folder that lasts as long as this object."""

    def __init__(self) -> None:
        self.path = Path(tempfile.mkdtemp(dir=process_folder(os.getpid())))
        weakref.finalize(self, remove, self.path, os.getpid())


def is_temporary(path: str | Path) -> bool:
    return Path(path).is_relative_to(process_folder(os.getpid()))
