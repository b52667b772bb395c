"""Times a model with and without marks, which gives its layers' times and what recording them costs."""

from __future__ import annotations

import contextlib
import copy
import itertools
import statistics
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import torch
from torch import nn
from torch.export import ExportedProgram
from torch.export.passes import move_to_device_pass

from ..inputs import map_tensors, tensors
from ..report import ExportError, failing_as, some_of
from ..sources import in_eval_mode, unwrapped
from . import graphs, modules, scripts
from .clocks import END, START, GpuClock, HostClock, Run
from .load import LoadWatch
from .places import Places, Subject
from .state import Arguments, Inputs, ModelState
from .summary import summarise

FORMAT = 1
WARM_UP_RUNS = 2  # After the one that finds the writes. TorchScript optimizes in its second run.
TURNS = 5
MOST_RUNS = 2000
MOST_TRACED_RUNS = 25  # The profiler's trace has thousands of events for each.


def weights_of(model: Any) -> Iterator[torch.Tensor]:
    return itertools.chain(model.parameters(), model.buffers())


def choose_device(wanted: str | None, held: Sequence[torch.device]) -> torch.device:
    if any(device.type == "meta" for device in held):
        raise ExportError("the model has no weights, so PyTorch cannot run it")
    with failing_as(f"PyTorch has no device {wanted}"):
        device = torch.device(wanted or next((d for d in held if d.type != "cpu"), "cpu"))
    if device.type == "cpu":
        return torch.device("cpu")
    if device.type != "cuda":
        raise ExportError(f"recording works on cpu and cuda, and not on {device}")
    if not torch.cuda.is_available():
        raise ExportError(f"PyTorch {torch.__version__} finds no GPU, so it cannot record on {device}")
    if (device.index or 0) >= torch.cuda.device_count():
        raise ExportError(f"there is no {device}: PyTorch finds {torch.cuda.device_count()} GPUs")
    return torch.device("cuda", torch.cuda.current_device() if device.index is None else device.index)


class Timer:
    """Each run starts from the same state and inputs, and lasts until the device is done."""

    def __init__(self, arguments: Arguments, device: torch.device, state: ModelState) -> None:
        self.inputs = Inputs(arguments)
        self.device = device
        self.state = state
        self.writes: list[tuple[str, Callable[[], None]]] = []

    def wait(self) -> None:
        if self.device.type == "cuda":
            torch.cuda.synchronize(self.device)

    def run(self, model: Callable[..., Any], mark: Callable[[int], None] = lambda place: None) -> float:
        for _, undo in self.writes:
            undo()
        args, kwargs = self.inputs.next()
        self.wait()
        mark(START)
        start = time.perf_counter_ns()
        model(*args, **kwargs)
        self.wait()
        end = time.perf_counter_ns()
        mark(END)
        return (end - start) / 1e6

    def find_writes(self, model: Callable[..., Any]) -> None:
        self.run(model)
        self.inputs.look_for_writes()
        self.writes += self.state.changes()

    def warm_up(self, model: Callable[..., Any]) -> float:
        """Returns the time of a warm run."""
        return min(self.run(model) for _ in range(WARM_UP_RUNS))


def measure(
    subject: Subject,
    places: Places,
    timer: Timer,
    seconds: float,
    progress: Callable[[str], None],
    notes: list[str],
) -> dict[str, Any]:
    """On the CPU the two kinds of run take turns, so that a changing load slows both alike.

    On a GPU the plain runs all come first, since launches stay slower once the profiler has run.
    """
    start = time.perf_counter()
    run_ms = timer.warm_up(subject.plain)
    warm_up_ms = (time.perf_counter() - start) * 1e3
    with subject.marked() as marked:
        timer.warm_up(marked)

    is_gpu = timer.device.type == "cuda"
    clock = GpuClock() if is_gpu else HostClock()
    turns = 1 if is_gpu else TURNS
    count = min(max(round(seconds * 1e3 / run_ms), TURNS), MOST_RUNS) // turns
    plain_ms: list[float] = []
    recorded_ms: list[float] = []
    runs: list[Run] = []
    places.mark = clock.mark
    progress("Measuring")
    load = LoadWatch()
    for _ in range(turns):
        plain_ms += [timer.run(subject.plain) for _ in range(count)]
        with subject.marked() as marked, clock.recording(runs):
            marked_count = min(count, MOST_TRACED_RUNS) if is_gpu else count
            recorded_ms += [timer.run(marked, clock.mark) for _ in range(marked_count)]
    notes += load.notes(1 if is_gpu else torch.get_num_threads())

    median_ms = statistics.median(plain_ms)
    # Recording slows a GPU's launches and not its kernels, so these are parts of a plain run.
    whole_ms = median_ms if is_gpu else statistics.median(recorded_ms)
    return {
        "median_ms": median_ms,
        "runs_ms": plain_ms,
        "warm_up_ms": warm_up_ms,
        "recorded_ms": statistics.median(recorded_ms),
        "overhead_ms": statistics.median(recorded_ms) - median_ms,
        **summarise(places.all, runs, whole_ms),
    }


@contextlib.contextmanager
def for_inference(device: torch.device, threads: int | None) -> Iterator[None]:
    """PyTorch gets its threads and its random numbers back afterwards."""
    former_threads = torch.get_num_threads()
    try:
        torch.set_num_threads(threads or former_threads)
        with torch.no_grad(), torch.random.fork_rng([device] if device.type == "cuda" else []):
            yield
    finally:
        torch.set_num_threads(former_threads)


def source_of(model: Any) -> str:
    if isinstance(model, ExportedProgram):
        return "exported graph"
    return "TorchScript" if isinstance(model, torch.jit.ScriptModule) else "module"


def moved(model: Any, device: torch.device) -> Any:
    if isinstance(model, torch.jit.ScriptModule):
        return model  # It is copied anyway.
    twin = copy.deepcopy(model)
    return move_to_device_pass(twin, device) if isinstance(model, ExportedProgram) else twin.to(device)


def eager_subject(
    model: Any, arguments: Arguments, device: torch.device, places: Places, notes: list[str]
) -> tuple[Subject, Arguments]:
    if isinstance(model, ExportedProgram):
        module = graphs.flat_module(model)
        return graphs.subject_of(module, places), (graphs.flat_arguments(model, module, arguments), {})
    if isinstance(model, torch.jit.ScriptModule):
        return scripts.subject_of(model, device, places), arguments
    return modules.subject_of(model, places, notes), arguments


def record_on(
    device: torch.device,
    model: Any,
    arguments: Arguments,
    compile: bool,
    seconds: float,
    progress: Callable[[str], None],
) -> dict[str, Any]:
    places = Places()
    notes: list[str] = []
    subject, arguments = eager_subject(model, arguments, device, places, notes)
    with contextlib.ExitStack() as stack:
        stack.enter_context(in_eval_mode(subject.modules[0]))
        state = ModelState(subject.modules)
        stack.callback(state.restore)
        timer = Timer(arguments, device, state)
        progress("Warming up")
        timer.find_writes(subject.plain)
        if timer.writes:
            written = some_of(list(dict.fromkeys(name for name, _ in timer.writes)))
            notes.append(f"The model writes {written}. Each run starts from the same state.")
        if compile:
            from . import inductor  # It takes seconds to load.

            progress("Compiling with torch.compile")
            places = Places()
            subject = stack.enter_context(inductor.subject_of(subject.modules[0], places, notes))
        elif len(subject.modules) > 1:  # The marked form has a state of its own.
            with subject.marked() as marked:
                timer.find_writes(marked)
        times = measure(subject, places, timer, seconds, progress, notes)
    if not times["layers"]:
        notes.append("The model called no layers, so only its whole time is known.")
    return {**times, "notes": notes}


def record_module(
    module: nn.Module | ExportedProgram,
    args: Sequence[Any] = (),
    kwargs: Mapping[str, Any] | None = None,
    *,
    device: str | None = None,
    compile: bool = False,
    threads: int | None = None,
    seconds: float = 1.0,
    progress: Callable[[str], None] = lambda activity: None,
) -> dict[str, Any]:
    """Runs the module in eval mode and without gradients, and returns what `spanlight record` writes.

    The module and the arguments stay as they were: on another `device` than their own, a copy runs. An
    exported program without arguments takes its example inputs. Raises ExportError.
    """
    if not isinstance(module, (nn.Module, ExportedProgram)):
        raise ExportError(f"a {type(module).__name__} is neither a torch.nn.Module nor an exported program")
    model = unwrapped(module)
    compile = compile or hasattr(module, "_orig_mod")
    if compile and isinstance(model, torch.jit.ScriptModule):
        raise ExportError("torch.compile does not take TorchScript: record the module that it was made from")
    if not seconds > 0 or (threads is not None and threads < 1):
        raise ExportError("the seconds and the threads must be more than 0")
    arguments: Arguments = ((args,) if isinstance(args, torch.Tensor) else tuple(args), dict(kwargs or {}))
    if isinstance(model, ExportedProgram) and not any(arguments):
        arguments = model.example_inputs or arguments
    held = [x.device for x in [*weights_of(model), *tensors(arguments)]]
    chosen = choose_device(device, held)
    with failing_as("the model fails in PyTorch"), for_inference(chosen, threads):
        if device is not None:
            arguments = map_tensors(lambda x: x.to(chosen), arguments)
            model = moved(model, chosen) if any(place != chosen for place in held) else model
        return {
            "format": FORMAT,
            "torch_version": str(torch.__version__),
            "source": source_of(model),
            "compiled": compile,
            "device": str(chosen),
            "device_name": torch.cuda.get_device_name(chosen) if chosen.type == "cuda" else "",
            "threads": torch.get_num_threads(),
            "inputs": [
                {"dtype": str(x.dtype).removeprefix("torch."), "shape": list(x.shape)}
                for x in tensors(arguments)
            ],
            **record_on(chosen, model, arguments, compile, seconds, progress),
        }
