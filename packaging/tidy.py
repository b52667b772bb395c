"""Runs clang-tidy in parallel, on only those files that have not yet passed in their present state."""

import functools
import json
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from caching import fingerprint, installed_packages, reachable


@dataclass(frozen=True)
class Unit:
    """One entry of compile_commands.json, with the project's files that it reads."""

    source: Path
    command: str
    files: list[Path]


@functools.cache
def included_by(root: Path, file: Path) -> list[Path]:
    names = re.findall(r'^\s*#\s*include "([^"]+)"', file.read_text(), re.MULTILINE)
    return [(folder / name).resolve() for name in names for folder in (root, file.parent)]


@functools.cache
def sysroot_options(compiler: str) -> list[str]:
    """The environment's compiler brings its own C library, whose headers clang would not find."""
    sysroot = subprocess.check_output([compiler, "-print-sysroot"], text=True).strip()
    return [f"--extra-arg=--sysroot={sysroot}"] if sysroot else []


@dataclass(frozen=True)
class Tidy:
    program: Path
    root: Path
    passes: Path  # A folder with one empty file for each state of a unit that has passed.
    jobs: int

    @property
    def build(self) -> Path:
        return self.root / "build"

    @functools.cached_property
    def commands(self) -> list[dict[str, str]]:
        """The build's, without its precompiled headers. Those are GCC's, and would hide a missing include."""
        entries = json.loads((self.build / "compile_commands.json").read_text())
        precompiled = re.compile(r' -include ("[^"]*/cmake_pch\.hxx"|\S+/cmake_pch\.hxx)')
        return [entry | {"command": precompiled.sub("", entry["command"])} for entry in entries]

    def check(self, files: list[Path]) -> bool:
        units, orphans = self.units_for(files)
        for file in orphans:
            print(f"{file.relative_to(self.root)}: error: no target compiles or includes this file")
        keys = {unit.source: self.key(unit) for unit in units}
        pending = [unit for unit in units if not (self.passes / keys[unit.source]).exists()]
        print(f"clang-tidy: {len(pending)} to check, {len(units) - len(pending)} known to pass", flush=True)
        self.generate_moc_files(pending)
        self.passes.mkdir(parents=True, exist_ok=True)
        (self.build / "tidy").mkdir(exist_ok=True)
        (self.build / "tidy/compile_commands.json").write_text(json.dumps(self.commands))

        passed, shown = not orphans, set()
        with ThreadPoolExecutor(self.jobs) as pool:
            for unit, findings in zip(pending, pool.map(self.findings, pending), strict=True):
                print(f"  {'FAIL' if findings else 'ok  '} {unit.source.relative_to(self.root)}")
                # A header's findings come again with every unit that includes it.
                print(*(text for text in findings if text not in shown), sep="", end="", flush=True)
                shown.update(findings)
                if findings:
                    passed = False
                elif self.key(unit) == keys[unit.source]:  # Or it was edited meanwhile.
                    (self.passes / keys[unit.source]).touch()
        return passed

    def units_for(self, files: list[Path]) -> tuple[list[Unit], list[Path]]:
        """Units that between them read all of `files`, and the files that no unit reads."""
        known = {}
        for entry in self.commands:
            source = Path(entry["file"])
            if source.is_relative_to(self.root) and not source.is_relative_to(self.build):
                read = reachable(source, functools.partial(included_by, self.root))
                known[source] = Unit(source, entry["command"], read)
        chosen, orphans = [known[file] for file in files if file in known], []
        for file in files:
            if not any(file in unit.files for unit in chosen):
                readers = [unit for unit in known.values() if file in unit.files]
                if readers:
                    chosen.append(min(readers, key=lambda unit: len(unit.files)))
                else:
                    orphans.append(file)
        return chosen, orphans

    def key(self, unit: Unit) -> str:
        settings = [folder / ".clang-tidy" for folder in unit.source.parents]
        command = " ".join([unit.command, *self.options(unit)]).replace(str(self.root), "")
        return fingerprint([command, self.tools, *unit.files, *filter(Path.exists, settings)])

    @functools.cached_property
    def tools(self) -> str:
        return installed_packages(Path(sys.prefix)) + installed_packages(self.program.parent.parent)

    def options(self, unit: Unit) -> list[str]:
        # Compiler warnings are the build's business, and its flags are GCC's.
        return ["--quiet", "--extra-arg=-w", *sysroot_options(shlex.split(unit.command)[0])]

    def generate_moc_files(self, units: list[Unit]) -> None:
        commands = " ".join(unit.command for unit in units if '.moc"' in unit.source.read_text())
        if targets := set(re.findall(r"(\w+_autogen)/include", commands)):
            subprocess.run(["ninja", "-C", self.build, *targets], check=True)

    def findings(self, unit: Unit) -> list[str]:
        command = [str(self.program), "-p", str(self.build / "tidy"), *self.options(unit), str(unit.source)]
        result = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
        if result.returncode == 0:
            return []
        # Headers are reached through links in the build folder; name the real files.
        prefix = re.escape(f"{self.root}/") + r"(build/include/\w+/)?"
        report = re.sub(prefix, "", result.stdout or result.stderr) or f"exit status {result.returncode}\n"
        return re.split(r"^(?=\S+:\d+:\d+: error: )", report, flags=re.MULTILINE)
