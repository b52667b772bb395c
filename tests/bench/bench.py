"""Times Spanlight against its peers and its own goals, checks the answers, and prints Markdown tables.

Processes take turns, so that a slow spell of the machine strikes them alike. Without any argument, the
window's benchmark follows. `packaging/dev bench --window` runs that alone.
"""

import argparse
import dataclasses
import json
import math
import os
import re
import subprocess
import sys
from importlib import metadata
from pathlib import Path

from measuring import PEER_VERSIONS, Method, measure, model_folder
from report import PEER_TITLES, PRECISIONS, Measured, goal_rows, markdown

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
MODELS = ["resnet18", "resnet50", "mobilenet_v2", "efficientnet_b0", "vit_b_16", "bert_base", "gpt2"]
# Timed only by name: grouped convolutions, and attention over 1,500 tokens.
FURTHER_MODELS = ["resnext50_32x4d", "regnet_x_1_6gf", "whisper_encoder"]
ROWS = ["speed", "precision", "formats", "first-result", "threads", "batch", "memory", "profiling"]
TOLERANCE = 1e-4  # Of an output's largest magnitude.


def has_bfloat16() -> bool:
    return "avx512_bf16" in Path("/proc/cpuinfo").read_text().split()


def machine(program: Path) -> str:
    cpu = Path("/proc/cpuinfo").read_text()
    facts = re.findall(r"model name\s*: (.*)", cpu)[:1]
    facts += [
        f"family {f} model {m}" for f, m in re.findall(r"cpu family\s*: (\d+)\nmodel\s*: (\d+)", cpu)[:1]
    ]
    facts += [feature for feature in ("avx512f", "avx2", "asimd") if feature in cpu.split()][:1]
    facts += [
        feature
        for feature in ("avx_vnni", "avx512_vnni", "avx512_bf16", "amx_tile")
        if feature in cpu.split()
    ]
    versions = [subprocess.check_output([program, "--version"], text=True).splitlines()[0]]
    versions += [f"PyTorch {metadata.version('torch')}", f"ONNX Runtime {metadata.version('onnxruntime')}"]
    versions += [
        f"OpenVINO {version}" for version in re.findall(r"openvino==(.*)", PEER_VERSIONS.read_text())
    ]
    return f"{len(os.sched_getaffinity(0))} cores of {', '.join(facts)}; {', '.join(versions)}."


def legend(method: Method) -> str:
    turn = f"{method.repeat} runs" if method.repeat else f"about {method.seconds:g} s of runs"
    text = (
        f"On {method.threads} threads, in float32 where no precision is named. "
        f"Median (range) over {method.rounds} alternating rounds, "
        f"each the median of {turn}. A peer's cell has its milliseconds and its time over ours. "
        "A line within the range of the rounds' ratios is a tie. "
        "Error is the largest difference from eager, over the output's largest magnitude."
    )
    if method.precisions and not has_bfloat16():
        text += " This processor has no bfloat16."
    if "first-result" in method.rows and method.inductor_rounds < method.rounds:
        text += f" Inductor's cold start is timed in {method.inductor_rounds} of the rounds."
    return text


def write_json(path: Path, results: dict[str, Measured], method: Method) -> None:
    goals = [
        {"what": row.what, "goal": row.goal.text(), "verdict": row.goal.verdict(row.figure)}
        | dataclasses.asdict(row.figure)
        for row in goal_rows(results)
    ]
    models = {model: dataclasses.asdict(result) for model, result in results.items()}
    report = {
        "machine": machine(method.program),
        "method": dataclasses.asdict(method),
        "goals": goals,
        "models": models,
    }
    path.write_text(json.dumps(report, indent=1, default=str) + "\n")


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="packaging/dev bench", description=__doc__)
    known = [*MODELS, *FURTHER_MODELS]
    parser.add_argument("models", nargs="*", metavar="MODEL", help=f"some of {', '.join(known)}")
    parser.add_argument("--row", action="append", choices=ROWS, help="measure only this; may be repeated")
    parser.add_argument(
        "--peer", action="append", choices=PEER_TITLES, help="time only this peer; may be repeated"
    )
    parser.add_argument(
        "--precision",
        action="append",
        choices=PRECISIONS,
        help="compare only this precision with the peers'; may be repeated",
    )
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=5, help="turns that each contender gets")
    parser.add_argument("--inductor-rounds", type=int, default=1, help="rounds with a cold start of Inductor")
    parser.add_argument("--seconds", type=float, default=0.4, help="the length of a turn")
    parser.add_argument("--repeat", type=int, help="timed runs in a turn, instead")
    parser.add_argument(
        "--json", type=Path, metavar="FILE", help="also write every figure there, after each model"
    )
    parser.add_argument(
        "--program", type=Path, default=ROOT / "build/bin/spanlight", help="another build to measure"
    )
    parser.add_argument(
        "--prepare", action="store_true", help="only save the models, and print their folders"
    )
    options = parser.parse_args()
    if unknown := set(options.models) - set(known):
        parser.error(f"there is no model {min(unknown)}; there are {', '.join(known)}")
    counts = [options.threads, options.rounds, options.inductor_rounds, options.seconds, options.repeat]
    if any(count is not None and count <= 0 for count in counts):
        parser.error("counts must be positive")
    if "bfloat16" in (options.precision or []) and not has_bfloat16():
        parser.error("this processor has no bfloat16")
    return options


def main() -> int:
    options = parse_options()
    models = options.models or MODELS
    implied_rows = [
        row for row, option in (("speed", options.peer), ("precision", options.precision)) if option
    ]
    rows = options.row or implied_rows or ROWS
    precisions = [name for name in options.precision or PRECISIONS if name != "bfloat16" or has_bfloat16()]
    method = Method(
        program=options.program,
        rows=rows,
        peers=[peer for peer in PEER_TITLES if peer in (options.peer or PEER_TITLES)],
        precisions=precisions if "precision" in rows else [],
        threads=options.threads,
        rounds=options.rounds,
        inductor_rounds=options.inductor_rounds,
        seconds=options.seconds,
        repeat=options.repeat,
    )
    if options.prepare:
        for model in models:
            print(model_folder(model, method), flush=True)
        return 0
    results: dict[str, Measured] = {}
    try:
        for model in models:
            results[model] = measure(model, method)
            if options.json:
                write_json(options.json, results, method)
    finally:  # A failure or an interruption does not cost the models before it.
        if results:
            print(markdown(results), f"{machine(method.program)} {legend(method)}", sep="\n\n", flush=True)
    faults = [
        f"{name} differs from eager on {model} by {error:.1e}"
        for model, result in results.items()
        for name, error in result.errors.items()
        if not error <= TOLERANCE  # NaN fails too.
    ]
    faults += [
        f"{name} has no finite answer of the right shape on {model}"
        for model, result in results.items()
        for name, error in result.rms_errors.items()
        if not math.isfinite(error)
    ]
    for fault in faults:
        print(fault, file=sys.stderr)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
