"""The runtimes that Spanlight is timed against, and the process in which one of them runs one model.

Usage: peers.py PEER MODEL THREADS FOLDER
It writes inputs.npz and PEER.npz to FOLDER and prints a line. Then, for each count that it reads, it prints
the median of so many runs in milliseconds. In between it is idle.
"""

import contextlib
import statistics
import sys
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy

from bench_models import MODELS, Example

Run = Callable[[], Any]
WARM_UP_RUNS = 3


def eager(example: Example, threads: int, folder: Path) -> Run:
    model, inputs = example
    return lambda: model(**inputs)


def onnx_runtime(example: Example, threads: int, folder: Path) -> Run:
    import onnxruntime
    import torch

    model, inputs = example

    class Positional(torch.nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.model = model

        def forward(self, *values: Any) -> Any:
            return self.model(**dict(zip(inputs, values, strict=True)))

    path = str(folder / "model.onnx")
    torch.onnx.export(
        Positional().eval(),
        tuple(inputs.values()),
        path,
        input_names=list(inputs),
        dynamo=False,
        opset_version=20,
    )
    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(path, settings, providers=["CPUExecutionProvider"])
    arrays = {name: value.numpy() for name, value in inputs.items()}
    return lambda: session.run(None, arrays)


# By name: the column's title, and what prepares a run.
PEERS: dict[str, tuple[str, Callable[[Example, int, Path], Run]]] = {
    "eager": ("PyTorch eager", eager),
    "onnxruntime": ("ONNX Runtime", onnx_runtime),
}


def milliseconds(run: Run) -> float:
    start = time.perf_counter()
    run()
    return 1000 * (time.perf_counter() - start)


def serve(peer: str, model: str, threads: int, folder: Path) -> None:
    import torch
    from torch.utils import _pytree as pytree

    warnings.simplefilter("ignore")
    torch.set_num_threads(threads)
    torch.set_grad_enabled(False)
    with contextlib.redirect_stdout(sys.stderr):
        example = MODELS[model]()
        run = PEERS[peer][1](example, threads, folder)
    numpy.savez(folder / "inputs.npz", **example[1])
    numpy.savez(folder / f"{peer}.npz", *pytree.tree_leaves(run()))
    print("ready", flush=True)
    with torch.inference_mode():
        for count in sys.stdin:
            times = [milliseconds(run) for _ in range(WARM_UP_RUNS + int(count))]
            print(statistics.median(times[WARM_UP_RUNS:]), flush=True)


if __name__ == "__main__":
    serve(sys.argv[1], sys.argv[2], int(sys.argv[3]), Path(sys.argv[4]))
