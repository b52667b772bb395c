"""One of Spanlight's processes. It ends when its standard input closes, so none outlives this interpreter."""

from __future__ import annotations

import contextlib
import json
import os
import select
import signal
import subprocess
import weakref
from collections.abc import Sequence
from pathlib import Path
from typing import IO, Any, cast

from .errors import Notes, SpanlightError
from .progress import Progress

TICK_MILLISECONDS = 500
GRACE_SECONDS = 3
USAGE_STATUS = 2


def close_pipes(process: subprocess.Popen[bytes]) -> None:
    for pipe in (process.stdin, process.stdout, process.stderr):
        cast(IO[bytes], pipe).close()


def end(process: subprocess.Popen[bytes]) -> None:
    process.kill()
    process.wait()
    close_pipes(process)


class Worker:
    """app/client.h describes the other side."""

    _living: weakref.WeakSet[Worker] = weakref.WeakSet()

    def __init__(
        self,
        command: Sequence[str | Path],
        notes: Notes,
        *,
        descriptors: Sequence[int] = (),
        may_ask_password: bool = False,
    ) -> None:
        """Only one that may ask for a password shares the terminal, whose Ctrl+C would end an idle worker."""
        self._notes = notes
        self._shares_terminal = may_ask_password
        self._process = subprocess.Popen(
            command,
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            pass_fds=descriptors,
            env={**os.environ, "SPANLIGHT_CLIENT": "1"},
            start_new_session=not may_ask_password,
        )
        pipes = (self._process.stdin, self._process.stdout, self._process.stderr)
        self._requests, self._results, self._messages = (cast(IO[bytes], pipe).fileno() for pipe in pipes)
        self._unread = {self._results: bytearray(), self._messages: bytearray()}
        self._open = {self._results, self._messages}
        self._errors: list[str] = []
        self._warnings: list[str] = []
        self._remarks: list[str] = []
        self.stop = weakref.finalize(self, end, self._process)
        self._living.add(self)

    @classmethod
    def disown_all(cls) -> None:
        """In a forked child, whose copies of the pipes would keep the parent's workers alive."""
        for worker in list(cls._living):
            if worker.stop.detach():
                close_pipes(worker._process)
                worker._process.poll()  # It finds no such child, and so forgets it.

    @property
    def is_alive(self) -> bool:
        return self.stop.alive

    def finish(self, progress: Progress | None) -> Any:
        """Waits for its end, and gives the JSON that it printed, or None. A failed comparison is a result."""
        try:
            self._read(progress, to_the_end=True)
            status = self._process.wait()
        except KeyboardInterrupt:
            self._interrupt()
            raise
        finally:
            self.stop()
        text = self._unread[self._results]
        if status != 0 and not (status == 1 and text):
            self._tell_warnings()
            raise SpanlightError(self._failure(status))
        self._warnings += self._errors
        self._tell_warnings()
        return json.loads(text) if text else None

    def ask(self, request: object, progress: Progress) -> Any:
        """One line of JSON each way."""
        try:
            line = json.dumps(request).encode() + b"\n"
            with contextlib.suppress(BrokenPipeError):  # Its last words say why.
                while line:
                    line = line[os.write(self._requests, line) :]
            self._read(progress, to_the_end=False)
        except BaseException:
            self.stop()  # Its answer would be taken for the next request's.
            raise
        if not self._open:
            self.finish(progress)
            raise SpanlightError("Spanlight's worker ended without an answer.")
        answer = json.loads(self._unread[self._results])
        self._unread[self._results].clear()
        self._tell_warnings()
        if "failure" in answer:
            raise SpanlightError(answer["failure"])
        return answer

    def _read(self, progress: Progress | None, to_the_end: bool) -> None:
        poll = select.poll()
        for descriptor in self._open:
            poll.register(descriptor, select.POLLIN)
        while self._open and (to_the_end or not self._unread[self._results].endswith(b"\n")):
            events = poll.poll(TICK_MILLISECONDS)
            # A tunnel that ssh leaves behind may hold the pipes for hours.
            if not events and self._process.poll() is not None:
                self._open.clear()
            for descriptor, _ in events:
                piece = os.read(descriptor, 1 << 16)
                self._unread[descriptor] += piece
                if not piece:
                    poll.unregister(descriptor)
                    self._open.remove(descriptor)
            *lines, self._unread[self._messages] = self._unread[self._messages].split(b"\n")
            for line in lines:
                self._take(line.decode(errors="replace"), progress)
            if progress:
                progress.tick()

    def _take(self, line: str, progress: Progress | None) -> None:
        kind, _, text = line.partition(": ")
        if kind == "progress":
            if progress and text.strip("…"):
                progress.activity = text
        elif kind in ("note", "warning"):
            self._warnings.append(text)
        elif kind == "error":
            self._errors.append(text)
        elif self._errors:
            self._errors[-1] += "\n" + line
        elif line:
            self._remarks.append(line)
            if progress and not line.startswith(("--", "Run with --help")):  # Wrong usage is raised.
                progress.print(line)

    def _tell_warnings(self) -> None:
        while self._warnings:
            self._notes.tell(self._warnings.pop(0))

    def _failure(self, status: int) -> str:
        if self._errors:
            return "\n".join(self._errors)
        if status == USAGE_STATUS and self._remarks:
            return self._remarks[0]
        cause = f"on a signal: {signal.strsignal(-status)}" if status < 0 else f"with status {status}"
        return " ".join(
            [f"{Path(cast(Any, self._process.args)[0]).name} ended {cause}.", *self._remarks[-5:]]
        )

    def _interrupt(self) -> None:
        """As Ctrl+C does to the command, after which `tune` still writes its best rules."""
        if not self._shares_terminal:
            self._process.send_signal(signal.SIGINT)
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(GRACE_SECONDS)


os.register_at_fork(after_in_child=Worker.disown_all)
