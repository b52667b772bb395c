"""The processes that take turns in the benchmark: Spanlight's command line, and a peer that waits."""

import contextlib
import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
SAMPLING_SECONDS = 0.001


def python_for(peer: str) -> str:
    """OpenVINO has an environment of its own."""
    return os.environ["SPANLIGHT_PEERS_PYTHON"] if peer.startswith("openvino") else sys.executable


def private_bytes(process: int) -> int:
    """Resident memory that no file backs."""
    lines = Path(f"/proc/{process}/status").read_text().splitlines()
    return sum(1024 * int(line.split()[1]) for line in lines if line.startswith(("RssAnon:", "RssShmem:")))


@dataclass
class Spanlight:
    """`spanlight run` of one file with one set of options. Each turn is a new process."""

    program: Path
    arguments: list[str]
    kernel_cache: Path
    first_run_ms: float = 0

    def run(self, *more: str, watch: Callable[[int], object] | None = None) -> dict[str, Any]:
        command = [str(self.program), "run", *self.arguments, "--json", *more]
        variables = os.environ | {"SPANLIGHT_KERNEL_CACHE": str(self.kernel_cache)}
        with tempfile.TemporaryFile("w+") as report, tempfile.TemporaryFile("w+") as messages:
            with subprocess.Popen(command, stdout=report, stderr=messages, env=variables) as process:
                while watch and process.poll() is None:
                    watch(process.pid)
                    time.sleep(SAMPLING_SECONDS)
            report.seek(0)
            messages.seek(0)
            if process.returncode != 0:
                sys.exit(f"{' '.join(command)} ended with status {process.returncode}:\n{messages.read()}")
            return json.load(report)

    def first_result(self, answer: Path) -> float:
        """Milliseconds from the start of the process to its end, with the answer written."""
        start = time.perf_counter()
        self.first_run_ms = self.run("--repeat", "1", "--outputs", str(answer))["median_ms"]
        return 1000 * (time.perf_counter() - start)

    def estimate(self) -> float:
        return self.first_run_ms

    def time(self, count: int) -> float:
        return self.run("--repeat", str(count))["median_ms"]

    def peak_memory(self) -> tuple[int, dict[str, Any]]:
        """The peak of private bytes, and the report. Sampling takes a core, so this is never timed."""
        samples: list[int] = []
        report = self.run("--repeat", "3", watch=lambda process: samples.append(private_bytes(process)))
        return max(samples), report


@dataclass
class Peer:
    """A process of peers.py. It is stopped between its turns, since an idle thread pool spins."""

    name: str
    process: "subprocess.Popen[str]"
    is_loaded: bool = False

    def reply(self) -> str:
        assert self.process.stdout
        line = self.process.stdout.readline() or sys.exit(f"The process of {self.name} failed.")
        os.killpg(self.process.pid, signal.SIGSTOP)
        return line

    def wait_until_loaded(self) -> None:
        if not self.is_loaded:
            self.reply()
            self.is_loaded = True

    def ask(self, request: str) -> float:
        self.wait_until_loaded()
        os.killpg(self.process.pid, signal.SIGCONT)
        print(request, file=self.process.stdin, flush=True)
        return float(self.reply())

    def first_result(self, answer: Path) -> float:
        """Milliseconds to the answer, with Python started and the model loaded already."""
        return self.ask(f"first {answer}")

    def estimate(self) -> float:
        return self.time(1)

    def time(self, count: int) -> float:
        return self.ask(f"time {count}")


@contextlib.contextmanager
def started_peer(name: str, model_folder: Path, threads: int, cache: Path) -> Iterator[Peer]:
    """Inductor keeps all that it compiles in `cache`: its headers go to the temporary folder."""
    cache.mkdir(parents=True, exist_ok=True)
    variables = os.environ | {"TORCHINDUCTOR_CACHE_DIR": str(cache), "TMPDIR": str(cache)}
    if not shutil.which("g++"):
        variables.setdefault("CXX", "x86_64-conda-linux-gnu-g++")
    command = [python_for(name), str(HERE / "peers.py"), name, str(model_folder), str(threads)]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env=variables, process_group=0
    ) as process:
        try:
            yield Peer(name, process)
        finally:
            os.killpg(process.pid, signal.SIGKILL)
