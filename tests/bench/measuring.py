"""Measures one model: starts the contenders that the chosen rows need, and gives them turns."""

import contextlib
import dataclasses
import math
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy

from caching import cached_folder
from contenders import Peer, Spanlight, python_for, started_peer
from peers import PEERS
from quantize import QUANTIZERS
from report import PRECISIONS, Measured, Memory, is_float32

DEFINITIONS = Path(__file__).resolve().with_name("bench_models.py")
QUANTIZER = DEFINITIONS.with_name("quantize.py")
PEER_VERSIONS = DEFINITIONS.parents[2] / "packaging/peers.txt"
PYTORCH_PEERS = {"eager", "torchscript", "inductor"}
PROFILED_MODEL = "resnet50"
FEWEST_RUNS = 3


@dataclass(frozen=True)
class Method:
    program: Path
    rows: list[str]
    peers: list[str]
    precisions: list[str]  # Empty without that row.
    threads: int
    rounds: int
    inductor_rounds: int  # Of its cold start, which takes half a minute.
    seconds: float  # Of timed runs in a turn,
    repeat: int | None  # unless their number is given.

    def timed_peers(self) -> list[str]:
        for_speed = [name for name in self.peers if name in PEERS and "speed" in self.rows]
        for_precisions = [name for precision in self.precisions for name in PRECISIONS[precision].peers]
        return list(dict.fromkeys([*for_speed, *for_precisions]))

    def needs_further_forms(self) -> bool:
        return bool(
            {"formats", "first-result", "batch"} & {*self.rows} or PYTORCH_PEERS & {*self.timed_peers()}
        )


def model_folder(model: str, method: Method) -> Path:
    """With the basic files, and a link to a folder for each other part that the method needs."""

    def made(part: str, sources: list[Path], command: Callable[[Path], list[str | Path]]) -> Path:
        def save(folder: Path) -> None:
            print(f"{model}: saving its {part} files, once", file=sys.stderr)
            if subprocess.run(command(folder), stdout=sys.stderr, check=False).returncode != 0:
                sys.exit(f"The {part} files of {model} could not be saved.")

        versions = Path(os.environ["SPANLIGHT_CACHE"], "bench", f"{model}.{part}")
        return cached_folder(versions, [DEFINITIONS, *sources], save)

    def forms(part: str) -> Path:
        return made(part, [], lambda folder: [sys.executable, DEFINITIONS, model, folder, part])

    def quantized(peer: str) -> Path:
        sources = [QUANTIZER, PEER_VERSIONS]
        return made(peer, sources, lambda folder: [python_for(peer), QUANTIZER, peer, basic, folder])

    basic = forms("basic")
    parts = {peer: quantized(peer) for peer in method.timed_peers() if peer in QUANTIZERS}
    if method.needs_further_forms():
        parts["further"] = forms("further")
    for name, folder in parts.items():
        (basic / name).unlink(missing_ok=True)
        (basic / name).symlink_to(folder)
    return basic


def errors_of(answer: Path, reference: Path) -> tuple[float, float]:
    """The largest difference over the reference's largest magnitude, and the same in root mean squares."""
    with numpy.load(answer) as got, numpy.load(reference) as want:
        if got.files != want.files:
            return math.inf, math.inf
        ours, theirs = got["arr_0"].astype(float), want["arr_0"].astype(float)
    if ours.shape != theirs.shape:
        return math.inf, math.inf
    largest = abs(ours - theirs).max() / abs(theirs).max()
    return float(largest), float(numpy.linalg.norm(ours - theirs) / numpy.linalg.norm(theirs))


def case_of(contender: str) -> str:
    return "further/batch" if contender == "batch" else "single"


class Contest:
    def __init__(self, model: str, method: Method, stack: contextlib.ExitStack) -> None:
        self.model, self.method, self.stack = model, method, stack
        self.files = model_folder(model, method)
        self.scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="spanlight-bench-")))
        self.answer = self.scratch / "answer.npz"
        self.result = Measured(batch_size=int((self.files / "batch_size").read_text()))

    def empty_folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.scratch))

    def spanlights(self) -> dict[str, Spanlight]:
        rows, threads = self.method.rows, ["--threads", str(self.method.threads)]
        variants = [
            ("spanlight", True, "plain.pt2", threads),
            (
                "profiled",
                "profiling" in rows and self.model == PROFILED_MODEL,
                "plain.pt2",
                [*threads, "--profile"],
            ),
            ("decomposed", "formats" in rows, "further/decomposed.pt2", threads),
            ("traced", "formats" in rows, "further/traced.pt", threads),
            ("one_thread", "threads" in rows, "plain.pt2", ["--threads", "1"]),
            ("batch", "batch" in rows, "further/batch.pt2", threads),
            (
                "dnnl",
                "speed" in rows and "dnnl" in self.method.peers,
                "plain.pt2",
                [*threads, "--offload", "dnnl"],
            ),
            *(
                (name, name != "float32", "plain.pt2", [*threads, "--precision", name])
                for name in self.method.precisions
            ),
        ]
        return {
            name: Spanlight(
                self.method.program,
                [
                    str(self.files / file),
                    "--inputs",
                    str(self.files / f"{case_of(name)}.inputs.npz"),
                    *options,
                ],
                self.empty_folder(),
            )
            for name, is_wanted, file, options in variants
            if is_wanted
        }

    def peers(self) -> dict[str, Peer]:
        """They load side by side. An Inductor that is timed from a cold start goes on to the rounds."""
        is_cold = "first-result" in self.method.rows
        names = self.method.timed_peers()
        cache = self.empty_folder() if is_cold else self.files / "inductor"
        peers = {
            name: self.stack.enter_context(started_peer(name, self.files, self.method.threads, cache))
            for name in dict.fromkeys([*names, *(["inductor"] if is_cold else [])])
        }
        for peer in peers.values():
            peer.wait_until_loaded()
        return peers

    def with_cold_cache(self, spanlight: Spanlight) -> Spanlight:
        return dataclasses.replace(spanlight, kernel_cache=self.empty_folder())

    def check_answers(self, contenders: dict[str, Spanlight | Peer]) -> None:
        for name, contender in contenders.items():
            milliseconds = contender.first_result(self.answer)
            largest, typical = errors_of(self.answer, self.files / f"{case_of(name)}.expected.npz")
            if is_float32(name):
                self.result.errors[name] = largest
            if self.method.precisions:
                self.result.rms_errors[name] = typical
                self.result.cold_start_ms[name] = milliseconds
            self.answer.unlink()
            if name == "inductor" and "first-result" in self.method.rows:
                self.result.first_result_ms[name] = [milliseconds]

    def time_cold_starts(self, spanlight: Spanlight) -> None:
        times = self.result.first_result_ms
        for turn in range(self.method.rounds):
            if 0 < turn < self.method.inductor_rounds:
                with started_peer("inductor", self.files, self.method.threads, self.empty_folder()) as peer:
                    times["inductor"].append(peer.first_result(self.answer))
            times.setdefault("spanlight", []).append(
                self.with_cold_cache(spanlight).first_result(self.answer)
            )

    def count_for(self, name: str, contender: Spanlight | Peer) -> int:
        """As many runs as fill a turn, going by the contender's last turn or else by its first run."""
        if self.method.repeat:
            return self.method.repeat
        earlier = self.result.run_ms.get(name)
        estimate = earlier[-1] if earlier else contender.estimate()
        return max(FEWEST_RUNS, round(1000 * self.method.seconds / estimate))

    def take_turns(self, contenders: dict[str, Spanlight | Peer]) -> None:
        times = self.result.run_ms
        for turn in range(self.method.rounds):
            # Back and forth, so that a drift in the machine's speed favours none.
            for name in reversed(contenders) if turn % 2 else contenders:
                milliseconds = contenders[name].time(self.count_for(name, contenders[name]))
                times.setdefault(name, []).append(milliseconds)
            latest = ", ".join(f"{name} {values[-1]:.1f}" for name, values in times.items())
            print(f"{self.model}: {latest} ms", file=sys.stderr)

    def hold(self) -> Measured:
        ours, peers = self.spanlights(), self.peers()
        plain = ours.pop("spanlight")
        contenders: dict[str, Spanlight | Peer] = {"spanlight": plain, **ours, **peers}
        self.check_answers(contenders)
        if "first-result" in self.method.rows:
            self.time_cold_starts(plain)
        if "memory" in self.method.rows:
            private, report = self.with_cold_cache(plain).peak_memory()
            self.result.memory = Memory(
                private, int((self.files / "weight_bytes").read_text()), report["arena_bytes"]
            )
        timed_peers = self.method.timed_peers()
        # Spanlight's turn lies between the first peer's and those of its own variants.
        order = [*reversed(timed_peers), "spanlight", *ours]
        # Each lower precision follows, next to its peers.
        order.sort(key=lambda name: (not is_float32(name), name.endswith("int8")))
        if len(order) > 1 or "speed" in self.method.rows:
            self.take_turns({name: contenders[name] for name in order})
        return self.result


def measure(model: str, method: Method) -> Measured:
    print(f"{model}: preparing", file=sys.stderr)
    with contextlib.ExitStack() as stack:
        return Contest(model, method, stack).hold()
