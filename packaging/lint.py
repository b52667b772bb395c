"""Checks the format and lints of the given files or folders, or of the whole checkout."""

import argparse
import os
import subprocess
import sys
from pathlib import Path

from tidy import Tidy

ROOT = Path(__file__).resolve().parent.parent
SHELL_SCRIPTS = (ROOT / "packaging/dev", ROOT / ".ci/run", ROOT / "tests/fuzz/run")
PAGE = ROOT / "resources/report"
TYPED_FOLDERS = [
    ROOT / name for name in ("app/python", "importer/python", "resources", "packaging", "tests/bench")
]


def source_files(paths: list[Path]) -> list[Path]:
    """The files under `paths` that git tracks or would track."""
    command = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", "--", *map(str, paths)]
    names = subprocess.check_output(command, cwd=ROOT, text=True).split("\0")
    return sorted({ROOT / name for name in names if (ROOT / name).is_file()})


def page_passes(tool: str, *arguments: str) -> bool:
    """Runs a tool of packaging/web.yml on the report's page, all of whose scripts share one scope."""
    tools = Path(os.environ["SPANLIGHT_WEB_ENV"], "bin")
    variables = {**os.environ, "CONDA_PREFIX": str(tools.parent), "PATH": f"{tools}:{os.environ['PATH']}"}
    return subprocess.run([tools / tool, *arguments], cwd=PAGE, env=variables, check=False).returncode == 0


def passes(command: str, files: list[Path]) -> bool:
    names = [str(file.relative_to(ROOT)) for file in files]
    return not names or subprocess.run([*command.split(), *names], cwd=ROOT, check=False).returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(prog="packaging/dev lint", description=__doc__)
    parser.add_argument("paths", nargs="*", type=Path, metavar="PATH")
    parser.add_argument("--fix", action="store_true", help="first format the files and apply ruff's fixes")
    parser.add_argument("--no-tidy", action="store_true", help="skip clang-tidy, which is the slow part")
    arguments = parser.parse_args()
    paths = [path.resolve() for path in arguments.paths]
    for path in paths:
        if not path.exists() or not path.is_relative_to(ROOT):
            parser.error(f"{path} is not in this checkout")

    files = source_files(paths)
    cpp = [file for file in files if file.suffix in (".cpp", ".h")]
    python = [file for file in files if file.suffix == ".py"]
    typed = [file for file in python if any(map(file.is_relative_to, TYPED_FOLDERS))]
    shell = [file for file in files if file.suffix == ".sh" or file in SHELL_SCRIPTS]
    has_page = any(file.is_relative_to(PAGE) for file in files)
    if arguments.fix:
        passes("clang-format -i", cpp)
        passes("ruff check --quiet --fix-only", python)
        passes("ruff format --quiet", python)
        if has_page:
            page_passes("biome", "format", "--write")

    verdicts = {
        "clang-format": passes("clang-format --dry-run --Werror", cpp),
        "ruff check": passes("ruff check --quiet", python),
        "ruff format": passes("ruff format --quiet --diff", python),
        "mypy": passes("mypy --no-error-summary", typed),
        "shellcheck": passes("shellcheck --external-sources", shell),
    }
    if has_page:
        verdicts["biome"] = page_passes("biome", "check", "--error-on-warnings")
        verdicts["tsc"] = page_passes("tsc", "--project", ".")
    if cpp and not arguments.no_tidy:
        program, cache = Path(os.environ["SPANLIGHT_CLANG_TIDY"]), Path(os.environ["SPANLIGHT_CACHE"])
        tidy = Tidy(program, ROOT, cache / "tidy-passes", int(os.environ["SPANLIGHT_JOBS"]))
        verdicts["clang-tidy"] = tidy.check(cpp)

    failed = [tool for tool, passed in verdicts.items() if not passed]
    print(f"lint failed: {', '.join(failed)}" if failed else "lint passed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
