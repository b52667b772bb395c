"""The runtimes that Spanlight is timed against, and the process in which one of them runs one model.

Usage: peers.py PEER MODEL_FOLDER THREADS
It prints a line when it has loaded the model, and then answers each line that it reads with a number:

    first FILE    prepares and runs once, saves the answer in FILE, and gives the milliseconds to that answer
    time COUNT    warms up with one run, and gives the median milliseconds of COUNT more
"""

import os
import statistics
import sys
import time
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy

Run = Callable[[], Any]  # Gives the model's one output.
Prepare = Callable[[], Run]

# Each peer imports what it needs, so that listing them costs nothing and ONNX Runtime never loads PyTorch.


def input_arrays(folder: Path) -> list[Any]:
    with numpy.load(folder / "single.inputs.npz") as arrays:
        return list(arrays.values())


def in_pytorch(model: Any, optimise: Callable[[Any], Any], folder: Path, threads: int) -> Prepare:
    import torch

    torch.set_num_threads(threads)
    torch.set_grad_enabled(False)
    inputs = [torch.tensor(array) for array in input_arrays(folder)]

    def prepare() -> Run:
        optimised = optimise(model)
        return lambda: optimised(*inputs)

    return prepare


def saved_module(folder: Path) -> Any:
    import torch

    return torch.load(folder / "further/module.pt", weights_only=False)


def eager(folder: Path, threads: int) -> Prepare:
    return in_pytorch(saved_module(folder), lambda model: model, folder, threads)


def torchscript(folder: Path, threads: int) -> Prepare:
    import torch

    return in_pytorch(
        torch.jit.load(folder / "further/traced.pt"), torch.jit.optimize_for_inference, folder, threads
    )


def inductor(folder: Path, threads: int) -> Prepare:
    import torch

    settings = {"freezing": True, "cpp_wrapper": True}
    return in_pytorch(
        saved_module(folder), lambda model: torch.compile(model, options=settings), folder, threads
    )


def onnx_runtime(folder: Path, threads: int, file: str = "model.onnx") -> Prepare:
    import onnxruntime

    onnxruntime.disable_telemetry_events()

    def prepare() -> Run:
        settings = onnxruntime.SessionOptions()
        settings.intra_op_num_threads = threads
        session = onnxruntime.InferenceSession(folder / file, settings)
        feed = dict(zip([slot.name for slot in session.get_inputs()], input_arrays(folder), strict=True))
        return lambda: session.run(None, feed)[0]

    return prepare


def open_vino(folder: Path, threads: int, file: str = "model.onnx", precision: str | None = None) -> Prepare:
    """Without `precision`, floats are OpenVINO's choice: bfloat16 where the processor has it."""
    import openvino

    settings = {
        "PERFORMANCE_HINT": "LATENCY",
        "INFERENCE_NUM_THREADS": threads,
        "ENABLE_HYPER_THREADING": True,
    }
    if precision:
        settings["INFERENCE_PRECISION_HINT"] = precision
    inputs = input_arrays(folder)

    def prepare() -> Run:
        request = openvino.Core().compile_model(folder / file, "CPU", settings).create_infer_request()
        return lambda: request.infer(inputs, share_inputs=True, share_outputs=True)[0]

    return prepare


PEERS: dict[str, Callable[[Path, int], Prepare]] = {
    "onnxruntime": onnx_runtime,
    "onnxruntime_int8": partial(onnx_runtime, file="onnxruntime_int8/model.onnx"),
    "openvino": partial(open_vino, precision="f32"),
    "openvino_bfloat16": partial(open_vino, precision="bf16"),
    "openvino_int8": partial(open_vino, file="openvino_int8/model.xml"),
    "eager": eager,
    "torchscript": torchscript,
    "inductor": inductor,
}


def milliseconds(run: Run) -> float:
    start = time.perf_counter()
    run()
    return 1000 * (time.perf_counter() - start)


def serve(peer: str, folder: Path, threads: int) -> None:
    replies = os.fdopen(os.dup(sys.stdout.fileno()), "w", buffering=1)
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # Libraries print.
    warnings.simplefilter("ignore")
    prepare = PEERS[peer](folder, threads)
    print("loaded", file=replies)
    for line in sys.stdin:
        request, argument = line.rstrip("\n").split(" ", 1)
        if request == "first":
            start = time.perf_counter()
            run = prepare()
            answer = run()
            reply = 1000 * (time.perf_counter() - start)
            with open(argument, "wb") as file:
                numpy.savez(file, answer)
            run()  # TorchScript optimises in its second run.
        else:
            run()
            reply = statistics.median(milliseconds(run) for _ in range(int(argument)))
        print(reply, file=replies)


if __name__ == "__main__":
    serve(sys.argv[1], Path(sys.argv[2]), int(sys.argv[3]))
