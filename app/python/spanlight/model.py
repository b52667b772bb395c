"""A model with its options. Each question about it is one command of the worker."""

from __future__ import annotations

import dataclasses
import json
import os
import sys
import threading
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .application import window_path, worker_path
from .errors import Notes, SpanlightError, library, warn
from .options import RULES, TRUSTED, Options, PathLike, Values, command_flags, flags, lasting_path, merged
from .page import Report
from .progress import Progress, ipython
from .results import Accuracy, Diff, Profile, Recording, Sweep, Tuning, Verification
from .scratch import Scratch, is_temporary
from .worker import Worker

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from .calls import Caller
    from .signature import FileSignature


@dataclasses.dataclass(frozen=True)
class Source:
    """What a model shares with those that are made from it."""

    path: str
    notes: Notes
    signature: FileSignature | None = None
    live: Any = None  # The module or exported program, for `record`.
    arguments: Any = None
    folders: tuple[Scratch, ...] = ()  # They last while a model needs their files.

    def call_signature(self) -> FileSignature:
        library("torch", "A tensor as an input")
        from .signature import FileSignature

        return self.signature or FileSignature()


class Model:
    """`spanlight.open` makes one. It never changes, and `with_rules` gives another."""

    def __init__(self, source: Source, earlier: Values, options: Mapping[str, Any]) -> None:
        self._folder = Scratch()
        self._source = dataclasses.replace(source, folders=(*source.folders, self._folder))
        samples = options.get("samples")
        if samples is not None and not isinstance(samples, (str, os.PathLike)):
            options = {**options, "samples": self._folder.path / "samples.npz"}
            source.call_signature().write_samples(options["samples"], samples)
        self._values = merged(earlier, options)
        self._caller: Caller | None = None
        self._calling = threading.Lock()
        self._workspace = self._folder.path / f"{Path(source.path).stem}.spanlight"
        self._opened = self._run("Opening the model", "--client-open", self._workspace, *self._words())

    @property
    def path(self) -> Path:
        """The model's file. That of a module lasts as long as this object, unless `save_as` named it."""
        return Path(self._opened["path"])

    def with_rules(self, **options: Unpack[Options]) -> Model:
        """The same model with more of the command line's options, such as `precision=["int8"]`.

        Rules follow the earlier ones, any other value replaces its own, and None takes an option away.
        `samples` is an .npz file, or several inputs in the form of `open`'s `args`.
        """
        return Model(self._source, self._values, options)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        """Runs the compiled code. The first call compiles it, and so does the first with other shapes."""
        signature = self._source.call_signature()
        from .calls import Caller

        tensors = signature.tensors(args, kwargs)
        with self._calling:
            if not (self._caller and self._caller.worker.is_alive):
                inputs_path = self._folder.path / f"called-{os.getpid()}.npz"
                self._caller = Caller(inputs_path, self._words(), self._source.notes)
            outputs = self._caller.call(tensors)
        return signature.result(outputs)

    def close(self) -> None:
        """Ends the worker that calls have started. The next call starts from the saved buffers again."""
        with self._calling:
            if self._caller:
                self._caller.worker.stop()
            self._caller = None

    def __enter__(self) -> Model:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def profile(
        self,
        *,
        seconds: float | None = None,
        repeat: int | None = None,
        baseline: Recording | PathLike | None = None,
    ) -> Profile:
        """Times each layer and kernel, and says why the model is slow."""
        own = command_flags(profile=True, seconds=seconds, repeat=repeat, baseline=self._file_of(baseline))
        return Profile(self._command("Profiling", "run", *own))

    def verify(self) -> Verification:
        """Compares each kernel with LibTorch. The result is false where a layer diverges."""
        return Verification(self._command("Verifying", "verify"))

    def accuracy(self, reference: Model | PathLike | None = None) -> Accuracy:
        """What the rules and dtypes cost, against the same model in float32 or against `reference`."""
        own = command_flags(reference=self._word_for(reference))
        return Accuracy(self._command("Measuring accuracy", "accuracy", *own))

    def diff(self, other: Model | PathLike, *, run: bool = False, seconds: float | None = None) -> Diff:
        """The layers that differ, and with `run` also their values and times. A Model has its own rules."""
        own = command_flags(run=run, seconds=seconds, json=True)
        words = self._words(as_workspace=isinstance(other, Model))
        return Diff(self._run("Comparing", "diff", words[0], str(self._word_for(other)), *words[1:], *own))

    def sweep(
        self,
        axis: str,
        sizes: Sequence[int] | None = None,
        *,
        seconds: float | None = None,
        repeat: int | None = None,
        estimate: bool = False,
    ) -> Sweep:
        """Time and memory by layer as a dynamic axis grows: `sweep("input_ids:1", [32, 128, 512])`."""
        text = axis if sizes is None else f"{axis}={','.join(map(str, sizes))}"
        own = command_flags(axis=text, seconds=seconds, repeat=repeat, estimate=estimate)
        return Sweep(self._command("Sweeping", "sweep", *own))

    def tune(
        self,
        max_error: float,
        *,
        seconds: float | None = None,
        search: str | Sequence[str] | None = None,
        output: PathLike | None = None,
    ) -> Tuning:
        """Searches for the fastest rules within the error.

        `output` keeps them as a workspace, and after Ctrl+C holds the best so far.
        """
        folder = Scratch()
        path = lasting_path(output or folder.path / self._workspace.name)
        if output and any(map(is_temporary, [str(self.path), *self._values.get("samples", [])])):
            warn(f"{path} will name temporary files. Open with save_as, and give samples as a file.")
        kinds = search if search is None or isinstance(search, str) else ",".join(search)
        own = command_flags(max_error=max_error, seconds=seconds, search=kinds, output=path)
        found = self._command("Tuning", "tune", *own)
        source = dataclasses.replace(self._source, path=path, folders=(*self._source.folders, folder))
        kept = {name: values for name, values in self._values.items() if name in TRUSTED}
        return Tuning(found, Model(source, kept, {}))

    def record(
        self,
        *,
        device: str | None = None,
        compile: bool = False,
        seconds: float | None = None,
        python: str | None = None,
    ) -> Recording:
        """Runs the model in PyTorch, eager or compiled, and gives each layer's time there.

        That is this Python's, or the host's, unless `python` names another.
        """
        source = self._source
        has_other_inputs = not all(map(is_temporary, self._values.get("inputs", [])))
        has_options = not self._values.keys().isdisjoint(("shape", "seed", "host", "launcher"))
        if source.live is None or python or has_other_inputs or has_options:
            python = python or (None if "host" in self._values else sys.executable)
            output = self._folder.path / "recorded.json"
            own = command_flags(device=device, compile=compile, seconds=seconds, python=python)
            options = flags(self._values, self._values.keys() - RULES - {"samples"})
            return Recording(
                self._run("Recording", "record", source.path, *options, *own, "--json", "-o", output)
            )
        from .recording import record_live

        threads = next(map(int, self._values.get("threads", [])), None)
        settings = {
            "device": device,
            "compile": compile,
            "threads": threads,
            "seconds": 1.0 if seconds is None else seconds,
        }
        return Recording(record_live(source.live, source.arguments, **settings))

    def report(
        self,
        path: PathLike | None = None,
        *,
        profile: bool = False,
        verify: bool = False,
        accuracy: bool = False,
        reference: Model | PathLike | None = None,
        diff: Model | PathLike | None = None,
        run: bool = False,
        baseline: Recording | PathLike | None = None,
        notes: Mapping[str, str] | None = None,
        title: str | None = None,
        seconds: float | None = None,
    ) -> Report:
        """One HTML page, which is written to `path` if there is one. `notes` are texts by scope."""
        folder = Scratch()
        output = Path(lasting_path(path or folder.path / "report.html"))
        own = command_flags(
            profile=profile,
            verify=verify,
            accuracy=accuracy or reference is not None,
            reference=self._word_for(reference),
            diff=self._word_for(diff),
            run=run,
            baseline=self._file_of(baseline),
            title=title,
            seconds=seconds,
            output=output,
            json=True,
        )
        own += [f"--note={scope or '.'}={text}" for scope, text in (notes or {}).items()]
        self._run("Drawing the report", "report", *self._words(as_workspace=isinstance(diff, Model)), *own)
        return Report(output.read_text(encoding="utf-8"), output if path else None)

    def show(self, *, block: bool | None = None, baseline: Recording | PathLike | None = None) -> None:
        """Opens the window. A script waits until it is closed; a notebook or a prompt does not."""
        window = window_path()
        if not any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"))):
            raise SpanlightError("There is no display for the window. report() gives a page that needs none.")
        options = flags(self._values, self._values.keys() - {"threads"})
        own = command_flags(baseline=self._file_of(baseline))
        worker = Worker([window, self._source.path, *options, *own], self._source.notes)
        if block is None:
            block = not (hasattr(sys, "ps1") or sys.flags.interactive or ipython())
        if block:
            worker.finish(None)
        else:
            threading.Thread(target=self._watch_window, args=[worker], daemon=True).start()

    def __repr__(self) -> str:
        def described(port: Any) -> str:
            return (
                f"{port['name']}: {port['type']['dtype']}{port['type']['shape']}"
                if "type" in port
                else port["name"]
            )

        inputs = self._opened["inputs"]
        call = "" if inputs is None else f"({', '.join(map(described, inputs))})"
        words = [Path(self._source.path).name + call, *flags(self._values, RULES | TRUSTED)]
        return f"<Model {' '.join(words)}>"

    def _repr_html_(self) -> str:
        return self.report()._repr_html_()

    def _watch_window(self, worker: Worker) -> None:
        """The thread holds this model, and so its files, until the window closes."""
        try:
            worker.finish(None)
        except SpanlightError as error:
            if threading.main_thread().is_alive():
                warn(str(error))

    def _words(self, as_workspace: bool = False) -> list[str]:
        """Typed rules would hold for a command's second model too, and a workspace's do not."""
        if as_workspace:
            return [str(self._workspace), *flags(self._values, TRUSTED)]
        return [self._source.path, *flags(self._values)]

    @staticmethod
    def _word_for(other: Model | PathLike | None) -> str | None:
        if isinstance(other, Model):
            return str(other._workspace)
        return None if other is None else lasting_path(other)

    def _file_of(self, recording: Recording | PathLike | None) -> Path | None:
        if not isinstance(recording, Recording):
            return None if recording is None else Path(lasting_path(recording))
        path = self._folder.path / f"PyTorch-{id(recording):x}.json"
        path.write_text(json.dumps(recording.json))
        return path

    def _command(self, activity: str, command: str, *own: str) -> Any:
        return self._run(activity, command, *self._words(), *own, "--json")

    def _run(self, activity: str, *words: str | Path) -> Any:
        is_remote = not self._values.keys().isdisjoint(("host", "launcher"))
        with Progress(activity) as progress:
            worker = Worker([worker_path(), *words], self._source.notes, may_ask_password=is_remote)
            return worker.finish(progress)
