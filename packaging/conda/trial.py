"""Uses an installed package as a new user would: in an empty home, with no Python and no other variables."""

import contextlib
import json
import os
import re
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

WINDOW_SECONDS = 60
# The system gives only its C library, and whatever a GPU's driver brings.
SYSTEM_LIBRARY = re.compile(r"(ld-linux.*|lib(c|m|dl|rt|pthread|resolv|util))\.so.*")


def expect(holds: object, what: str, evidence: object = "") -> None:
    if not holds:
        sys.exit(f"FAIL {what}\n{evidence}")
    print(f"ok   {what}", file=sys.stderr)


@dataclass(frozen=True)
class User:
    prefix: Path
    home: Path

    @property
    def variables(self) -> dict[str, str]:
        return {"HOME": str(self.home), "PATH": str(self.prefix / "bin")}

    def spanlight(self, *arguments: str | Path, status: int = 0) -> subprocess.CompletedProcess[str]:
        result = subprocess.run(
            ["spanlight", *arguments],
            env=self.variables,
            cwd=self.home,
            capture_output=True,
            text=True,
            check=False,
        )
        if result.returncode != status:
            sys.exit(f"FAIL spanlight {arguments[0]} ended with status {result.returncode}\n{result.stderr}")
        return result


def foreign_libraries(prefix: Path) -> list[str]:
    """Those that are missing or come from outside, such as from the environment that built the package."""
    binaries = [*prefix.glob("bin/spanlight*"), *prefix.glob("lib/libspanlight_*")]
    listing = subprocess.check_output(["ldd", *binaries], env={"PATH": os.defpath}, text=True)
    return [
        f"{name}: {place}"
        for name, place in re.findall(r"^\s*(\S+) => (.*)", listing, re.MULTILINE)
        if not place.startswith(str(prefix)) and not SYSTEM_LIBRARY.fullmatch(Path(name).name)
    ]


@contextlib.contextmanager
def virtual_display() -> Iterator[str]:
    command = ["Xvfb", "-displayfd", "1", "-nolisten", "tcp", "-screen", "0", "1366x768x24"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        try:
            assert server.stdout
            yield f":{int(server.stdout.readline())}"
        finally:
            server.terminate()


def opens_window(user: User, model: Path) -> bool:
    """Whether a window appears whose title names the model."""
    with (
        virtual_display() as display,
        subprocess.Popen(["spanlight", model], env=user.variables | {"DISPLAY": display}) as window,
    ):
        try:
            search = ["xdotool", "search", "--sync", "--onlyvisible", "--name", model.stem]
            subprocess.run(
                search,
                env=os.environ | {"DISPLAY": display},
                stdout=subprocess.DEVNULL,
                timeout=WINDOW_SECONDS,
                check=True,
            )
            return window.poll() is None
        except subprocess.SubprocessError:
            return False
        finally:
            window.terminate()


def try_out(prefix: Path, model: Path) -> None:
    """`model` is ResNet-18."""
    user = User(prefix, model.parent)
    tools = [path.name for name in ("python*", "cmake", "*g++") for path in prefix.glob(f"bin/{name}")]
    expect(not tools, "the environment has no Python and no compiler", tools)
    foreign = foreign_libraries(prefix)
    expect(not foreign, "every library is the environment's own", foreign)

    for backend in ("native", "dnnl", "libtorch"):
        report = json.loads(
            user.spanlight("run", model, "--profile", "--json", "--repeat=2", "--offload", backend).stdout
        )
        timed = [
            kernel for kernel in report["kernels"] if kernel["backend"] == backend and kernel["median_ms"] > 0
        ]
        expect(timed, f"run --profile times {backend} kernels", report)

    for kind, signature in (("svg", b"layer1"), ("png", b"\x89PNG"), ("pdf", b"%PDF")):
        picture = user.home / f"graph.{kind}"
        user.spanlight("render", model, "-o", picture)
        expect(signature in picture.read_bytes(), f"render writes {kind.upper()} without a display")

    expect(opens_window(user, model), "the window opens the model")
    refusal = user.spanlight("export", "example:resnet18", "-o", "other.pt2", status=1).stderr
    expect("Python" in refusal and "PyTorch" in refusal, "export says that Python is missing", refusal)


def try_python(prefix: Path, model: Path, what: str) -> None:
    """With the oldest Python that the package takes, and with nothing on the PATH."""
    script = (
        "import sys, spanlight; model = spanlight.open(sys.argv[1]); "
        "print(*(layer['scope'] for layer in model.profile(repeat=2).layers), "
        "'layer4' in model.report().html)"
    )
    result = subprocess.run(
        [prefix / "bin/python", "-c", script, model],
        env={"HOME": str(model.parent), "PATH": ""},
        cwd=model.parent,
        capture_output=True,
        text=True,
        check=False,
    )
    expect(
        {"layer4", "True"} <= set(result.stdout.split()),
        f"Python profiles and reports with {what}",
        result.stderr,
    )
