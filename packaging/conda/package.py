"""Packs the checkout's build as a wheel and a conda package in build/package, and prints their paths."""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from caching import fingerprint
from trial import try_out, try_python

HERE = Path(__file__).resolve().parent
BUILD = HERE.parent.parent / "build"
OUTPUT = BUILD / "package"


def call(*command: str | Path, **variables: str) -> None:
    """Shows a tool's output only if it fails."""
    result = subprocess.run(
        command,
        env=os.environ | variables,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        check=False,
    )
    if result.returncode != 0:
        sys.exit(f"{result.stdout}\n{Path(command[0]).name} failed.")


def version() -> str:
    settings = (BUILD / "CMakeCache.txt").read_text().splitlines()
    return next(line.partition("=")[2] for line in settings if line.startswith("CMAKE_PROJECT_VERSION:"))


def pack() -> tuple[Path, list[str]]:
    """The package, and what it depends on."""
    shutil.rmtree(OUTPUT, ignore_errors=True)
    with tempfile.TemporaryDirectory() as tree:
        call("cmake", "--install", BUILD, "--prefix", tree)
        # Package managers cache by file name, so other contents need another name.
        contents = fingerprint([HERE / "recipe.yaml", *filter(Path.is_file, sorted(Path(tree).rglob("*")))])
        command = ["rattler-build", "build", "--test=skip", "--package-format=conda:10"]
        call(
            *command,
            "--recipe",
            HERE,
            "--output-dir",
            OUTPUT,
            SPANLIGHT_VERSION=version(),
            SPANLIGHT_BUILD_STRING=f"h{contents[:10]}_0",
            SPANLIGHT_TREE=tree,
        )
    ((name, record),) = json.loads((OUTPUT / "linux-64/repodata.json").read_text())["packages.conda"].items()
    package = OUTPUT / "linux-64" / name
    package.chmod(0o644)  # It is written as a private temporary file.
    return package, record["depends"]


def pack_wheel() -> Path:
    (archive,) = BUILD.glob("bundle/*.tar.gz")
    call(os.environ["SPANLIGHT_CLIENT_PYTHON"], HERE.parent / "client_wheel.py", archive, OUTPUT)
    (wheel,) = OUTPUT.glob("*.whl")
    return wheel


def conda_install(prefix: Path, *packages: str) -> None:
    action = "install" if (prefix / "conda-meta").is_dir() else "create"
    options = ["--yes", "--override-channels", "--channel=conda-forge"]
    call(os.environ["SPANLIGHT_MANAGER"], action, "--prefix", prefix, *options, *packages)


def install(package: Path, dependencies: list[str], prefix: Path) -> None:
    """In two steps, since a package manager reads no dependencies from a file."""
    print(f"Installing in {prefix}", file=sys.stderr)
    conda_install(
        prefix, *(spec for spec in dependencies if not spec.startswith("__"))
    )  # These describe the system.
    call(os.environ["SPANLIGHT_MANAGER"], "install", "--yes", "--prefix", prefix, package)


def main() -> None:
    parser = argparse.ArgumentParser(prog="packaging/dev package", description=__doc__)
    parser.add_argument(
        "--install", type=Path, metavar="DIR", help="install it in this environment, new or not"
    )
    parser.add_argument(
        "--check", action="store_true", help="try both in temporary environments; needs Xvfb and xdotool"
    )
    options = parser.parse_args()
    if options.check and not (shutil.which("Xvfb") and shutil.which("xdotool")):
        parser.error("--check needs Xvfb and xdotool")
    if (
        (folder := options.install)
        and folder.exists()
        and any(folder.iterdir())
        and not (folder / "conda-meta").is_dir()
    ):
        parser.error(f"{folder} is neither empty nor a conda environment")

    package, dependencies = pack()
    wheel = pack_wheel()
    print(wheel, package, sep="\n", flush=True)
    if options.check:
        with tempfile.TemporaryDirectory(prefix="spanlight-trial-") as scratch:
            prefix, model = Path(scratch, "env"), Path(scratch, "resnet18.pt2")
            install(package, dependencies, prefix)
            call(BUILD / "bin/spanlight", "export", "example:resnet18", "-o", model)
            try_out(prefix, model)
            conda_install(prefix, "python=3.9")
            try_python(prefix, model, "the conda package")
            call(prefix / "bin/python", "-m", "venv", bare := Path(scratch, "bare"))
            call(bare / "bin/python", "-m", "pip", "install", "--no-index", wheel)
            try_python(bare, model, "the wheel")
    if options.install:
        install(package, dependencies, options.install.resolve())


if __name__ == "__main__":
    main()
