"""Packs the portable worker with the few libraries that it needs, the export helper, and the trial for GPUs.

Usage: bundle.py WORKER ARCHIVE
"""

import json
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
ENVIRONMENT = Path(sys.prefix)
OLDEST_GLIBC = (2, 28)
MOST_BYTES = 40_000_000
GLIBC_LIBRARIES = re.compile(r"(lib(c|m|dl|rt|pthread)|ld-linux-x86-64)\.so\.\d+")
COMPILED_IN = ("lib/libLLVMCore.a", "include/CLI/CLI.hpp", "include/nlohmann/json.hpp")


def tool(name: str, *arguments: str | Path) -> str:
    return subprocess.check_output(
        [ENVIRONMENT / f"bin/x86_64-conda-linux-gnu-{name}", *arguments], text=True
    )


def library_path(name: str) -> Path:
    """Graphviz has its layout, which a report needs, in a folder of its own."""
    return ENVIRONMENT / ("lib/graphviz" if name.startswith("libgvplugin") else "lib") / name


def needed_by(binary: Path) -> set[str]:
    """The libraries that it loads, directly or not, but for the C library's own."""
    names = re.findall(r"\(NEEDED\).*\[(.*)\]", tool("readelf", "--dynamic", binary))
    direct = {name for name in names if not GLIBC_LIBRARIES.fullmatch(name)}
    return direct.union(*(needed_by(library_path(name)) for name in direct))


def require_old_glibc(binary: Path) -> None:
    versions = re.findall(r"Name: GLIBC_(\d+)\.(\d+)", tool("readelf", "--version-info", binary))
    newest = max(((int(major), int(minor)) for major, minor in versions), default=OLDEST_GLIBC)
    if newest > OLDEST_GLIBC:
        sys.exit(f"{binary.name} needs glibc {newest[0]}.{newest[1]}, which is too new for the bundle.")


def without_environment(library: bytes) -> bytes:
    """conda writes the environment's path into a library's strings, such as the OpenCL loader's.

    With it cut out, they name the system's folders: /etc/OpenCL/vendors. Each string keeps its length.
    """
    prefix = bytes(ENVIRONMENT)
    return re.sub(
        re.escape(prefix) + rb"[^\0]*",
        lambda found: found[0].replace(prefix, b"").ljust(len(found[0]), b"\0"),
        library,
    )


def add_library(name: str, folder: Path) -> None:
    copy = folder / name
    tool("strip", "--strip-unneeded", "-o", copy, library_path(name))
    copy.write_bytes(without_environment(copy.read_bytes()))
    require_old_glibc(copy)


def add_licences(files: set[str], folder: Path) -> None:
    """Those of the packages that own these files of the environment."""
    lines = ["Other people's code in this bundle, from conda-forge's packages:\n"]
    for path in sorted((ENVIRONMENT / "conda-meta").glob("*.json")):
        package = json.loads(path.read_bytes())
        if files.isdisjoint(package["files"]):
            continue
        lines.append(f"{package['name']} {package['version']}: {package['license']}")
        texts = Path(package["extracted_package_dir"], "info/licenses")
        if (
            texts.is_dir()
        ):  # Not every package has any, and the package manager's cache may have been emptied.
            shutil.copytree(texts, folder / package["name"])
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "NOTICE.txt").write_text("\n".join(lines) + "\n")


def fill(tree: Path, worker: Path) -> None:
    for folder in ("bin", "lib"):
        (tree / folder).mkdir()
    require_old_glibc(worker)
    # The compiler ends every program's search path with the environment's folder.
    last_entry = b":" + bytes(ENVIRONMENT)
    (tree / "bin/spanlight-worker").write_bytes(
        worker.read_bytes().replace(last_entry, bytes(len(last_entry)))
    )
    (tree / "bin/spanlight-worker").chmod(0o755)
    libraries = needed_by(worker)
    for name in libraries:
        add_library(name, tree / "lib")
    folders = {"importer/python": "python", "resources/examples": "examples", "tests/gpu_trial": "gpu_trial"}
    for source, name in folders.items():
        shutil.copytree(
            ROOT / source, tree / "share/spanlight" / name, ignore=shutil.ignore_patterns("__pycache__")
        )
    shutil.copy(ROOT / "tests/importer/op_tables.py", tree / "share/spanlight/gpu_trial")
    files = {str(library_path(name).relative_to(ENVIRONMENT)) for name in libraries}
    add_licences({*COMPILED_IN, *files}, tree / "share/licenses")
    shutil.copy(ROOT / "LICENSE", tree / "share/licenses")


def without_owner(member: tarfile.TarInfo) -> tarfile.TarInfo:
    member.uid = member.gid = 0
    member.uname = member.gname = ""
    return member


def main(worker: Path, archive: Path) -> None:
    with tempfile.TemporaryDirectory(dir=archive.parent) as scratch:
        tree, unfinished = Path(scratch, "tree"), Path(scratch, archive.name)
        tree.mkdir()
        fill(tree, worker)
        with tarfile.open(unfinished, "w:gz", compresslevel=6) as packed:
            for folder in sorted(tree.iterdir()):
                packed.add(folder, folder.name, filter=without_owner)
        if (size := unfinished.stat().st_size) > MOST_BYTES:
            sys.exit(f"The bundle takes {size:,} bytes, and may take {MOST_BYTES:,}.")
        unfinished.replace(archive)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
