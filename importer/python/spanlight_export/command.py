"""The process: its standard output is the path written, and a failure ends with one `error:` line."""

from __future__ import annotations

import os
import signal
import sys
import traceback
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn

from .media import samples_of
from .options import Options, parse
from .reads import Reads
from .report import ExportError, failing_as, progress, require


def check_output(output: Path, reads: Reads) -> None:
    """Finds what would otherwise show only after the model has loaded."""
    reads.refuse_as_output(output)
    if output.is_dir():
        raise ExportError(f"{output} is a folder, and -o names a file")
    with failing_as(f"cannot write {output}"):
        output.parent.mkdir(parents=True, exist_ok=True)


def require_pytorch(purpose: str) -> Any:
    progress("Loading PyTorch")
    torch = require("torch")
    if torch.__version__ < (2, 6):
        raise ExportError(
            f"{sys.executable} has PyTorch {torch.__version__}, and {purpose} needs 2.6 or later"
        )
    return torch


def run(options: Options) -> Path:
    samples = samples_of(options)
    reads = Reads(options, samples)
    check_output(options.output, reads)
    require_pytorch("exporting")
    from .pipeline import export  # Only now is it known to import.

    return export(options, samples, reads)


def run_process(job: str, work: Callable[[], bytes], verbose: bool) -> NoReturn:
    """Prints the line that `work` returns, or else why it failed, and exits."""
    del sys.argv[1:]  # The user's file may parse arguments as it is imported.
    if not verbose:
        warnings.simplefilter("ignore")
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that a partial file is removed.
    # Models print, also from native code, so descriptor 1 is turned to standard error.
    result = os.fdopen(os.dup(1), "wb", buffering=0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr

    status = 1
    try:
        with failing_as(f"the {job} failed"):
            result.write(work() + b"\n")
        status = 0
    except (ExportError, KeyboardInterrupt) as error:
        if verbose:
            traceback.print_exc()
        progress(f"\nerror: {str(error) or f'the {job} was stopped'}")  # A progress bar may have the line.
    # Exit handlers could print after the last line, and a model's threads could hold the process.
    sys.stderr.flush()
    os._exit(status)


def main() -> NoReturn:
    options = parse(sys.argv[1:])
    run_process("export", lambda: os.fsencode(run(options)), options.verbose)
