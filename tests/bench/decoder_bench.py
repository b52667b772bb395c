"""Times a Llama's decoding step and prefill against llama.cpp, in alternating processes."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy

from bench import HERE, ROOT, TOLERANCE, machine
from caching import cached_folder
from contenders import Spanlight
from decoder_report import LENGTHS, PREFILL_PRECISIONS, STEP_PEERS, DecoderFigures, markdown

MODELS = ["135m", "1b"]
DEFINITIONS = HERE / "decoder_models.py"
STEPS = 20


def files_of(model: str) -> Path:
    def save(folder: Path) -> None:
        print(f"{model}: saving its files, once", file=sys.stderr)
        subprocess.run(
            [os.environ["SPANLIGHT_PEERS_PYTHON"], DEFINITIONS, model, folder], stdout=sys.stderr, check=True
        )

    versions = Path(os.environ["SPANLIGHT_CACHE"], "bench", f"decoder.{model}")
    return cached_folder(versions, [DEFINITIONS, ROOT / "packaging/llama.txt"], save)


class DecoderContest:
    def __init__(self, model: str, options: argparse.Namespace, scratch: Path) -> None:
        self.files, self.options, self.scratch = files_of(model), options, scratch
        self.figures = DecoderFigures()
        prompt = numpy.load(self.files / "prompt.npy")
        for length in LENGTHS:
            numpy.save(scratch / f"prefill{length}.npy", prompt[:, :length])
            numpy.savez(
                scratch / f"step{length}.npz", input_ids=prompt[:, length - 1 : length], position=length - 1
            )

    def ours(self, file: str, inputs: str, precision: str) -> Spanlight:
        arguments = [str(self.files / file), "--inputs", str(self.scratch / inputs), "--precision", precision]
        return Spanlight(
            self.options.program,
            [*arguments, "--threads", str(self.options.threads)],
            self.scratch / "kernels",
        )

    def step(self, precision: str, length: int) -> Spanlight:
        return self.ours("step.pt2", f"step{length}.npz", precision)

    def prefill(self, precision: str, length: int) -> Spanlight:
        return self.ours("prefill.pt2", f"prefill{length}.npy", precision)

    def note_error(self, name: str, logits: numpy.ndarray) -> None:
        expected = numpy.load(self.files / "expected.npy").ravel()
        self.figures.errors[name] = float(
            numpy.linalg.norm(logits.ravel() - expected) / numpy.linalg.norm(expected)
        )

    def check_answers(self) -> None:
        """The step that follows all but the last of the short prompt has the prefill's answer."""
        answer = self.scratch / "answer.npz"
        contenders = {name: self.prefill(name, LENGTHS[0]) for name in PREFILL_PRECISIONS}
        contenders |= {f"{name} step": self.step(name, LENGTHS[0]) for name in STEP_PEERS}
        for name, contender in contenders.items():
            contender.first_result(answer)
            with numpy.load(answer) as outputs:
                self.note_error(name, outputs["arr_0"])
        for name in STEP_PEERS:
            private, report = self.step(name, LENGTHS[-1]).peak_memory()
            self.figures.memory[name] = (
                private,
                report["memory"]["weights_bytes"] + report["memory"]["state_bytes"],
            )

    def time_llama(self, kind: str, length: int) -> None:
        logits = self.scratch / "logits.npy"
        arguments: list[Path | str] = [
            self.files / f"{kind}.gguf",
            self.scratch / f"prefill{length}.npy",
            str(self.options.threads),
            logits,
        ]
        times = json.loads(
            subprocess.check_output(
                [os.environ["SPANLIGHT_PEERS_PYTHON"], HERE / "llama_turn.py", *arguments]
            )
        )
        self.figures.step_ms[length].setdefault(kind, []).append(times["step"])
        self.figures.prefill_ms[length].setdefault(kind, []).append(times["prefill"])
        if length == LENGTHS[0]:
            self.note_error(kind, numpy.load(logits))

    def take_round(self, length: int) -> None:
        steps, prefills = (
            times.setdefault(length, {}) for times in (self.figures.step_ms, self.figures.prefill_ms)
        )
        for (precision, kind), for_prefill in zip(STEP_PEERS.items(), PREFILL_PRECISIONS, strict=True):
            runs = 3 if length == LENGTHS[0] else 1
            prefills.setdefault(for_prefill, []).append(self.prefill(for_prefill, length).time(runs))
            self.time_llama(kind, length)
            steps.setdefault(precision, []).append(self.step(precision, length).time(STEPS))
        print(f"{length} tokens: steps {steps}, prefills {prefills}", file=sys.stderr)

    def hold(self) -> DecoderFigures:
        self.check_answers()
        for _ in range(self.options.rounds):
            for length in LENGTHS:
                self.take_round(length)
        return self.figures


def main() -> int:
    parser = argparse.ArgumentParser(prog="packaging/dev bench --decoders", description=__doc__)
    parser.add_argument("--model", action="append", choices=MODELS, help="time only this one")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=3, help="turns that each contender gets")
    parser.add_argument(
        "--program", type=Path, default=ROOT / "build/bin/spanlight", help="another build to measure"
    )
    options = parser.parse_args()
    if min(options.threads, options.rounds) <= 0:
        parser.error("counts must be positive")
    is_right = True
    for model in options.model or MODELS:
        with tempfile.TemporaryDirectory(prefix="spanlight-bench-") as scratch:
            figures = DecoderContest(model, options, Path(scratch)).hold()
        print(markdown(model, figures), end="\n\n", flush=True)
        is_right &= all(figures.errors[name] <= TOLERANCE for name in ("float32", "float32 step"))
    print(machine(options.program), f"On {options.threads} threads, over {options.rounds} rounds.")
    if not is_right:
        print("An answer in float32 differs from PyTorch's.", file=sys.stderr)
    return 0 if is_right else 1


if __name__ == "__main__":
    sys.exit(main())
