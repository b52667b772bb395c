"""packaging/dev in a scratch checkout, on a PATH where every tool that downloads or builds is a mock."""

import hashlib
import os
import pty
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
REAL_TOOLS = [
    "bash",
    "cat",
    "chmod",
    "cp",
    "dirname",
    "flock",
    "grep",
    "id",
    "mkdir",
    "mv",
    "nproc",
    "readlink",
    "rm",
    "sed",
    "sha256sum",
    "sleep",
    "touch",
    "uname",
]

# Takes `ACTION --yes --prefix FOLDER ...`. $BREAK stops it halfway.
MANAGER = """
mkdir -p "$4/conda-meta" "$4/bin"
[[ -z $BREAK ]] || { touch "$4/half-linked"; eval "$BREAK"; }
"""
APT_GET = """
[[ -z $BREAK_APT ]] || exit 100
[[ $* != *download* ]] || touch library.deb
"""
DPKG = """
mkdir -p "$3/usr/include" "$3/usr/lib/x86_64-linux-gnu"
touch "$3/usr/include/qcustomplot.h" "$3/usr/lib/x86_64-linux-gnu/libQCustomPlotQt6.so"
"""
CURL = 'cp "$HOME/release/${6##*/}" "$5"'


class DevTest(unittest.TestCase):
    def setUp(self):
        self.home = Path(self.enterContext(tempfile.TemporaryDirectory(suffix=" home")))
        self.checkout, self.cache = self.home / "checkout", self.home / ".cache/spanlight"
        self.tools, self.log = self.home / "tools", self.home / "log"
        shutil.copytree(ROOT / "packaging", self.checkout / "packaging")
        self.tools.mkdir()
        self.log.touch()
        for name in REAL_TOOLS:
            (self.tools / name).symlink_to(shutil.which(name))
        for name, body in {"micromamba": MANAGER, "apt-get": APT_GET, "dpkg": DPKG, "curl": CURL}.items():
            self.mock(self.tools / name, body)

    def mock(self, path, body=""):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f'#!{shutil.which("bash")}\necho "{path.name} $*" >>"$HOME/log"\n{body}\n')
        path.chmod(0o755)

    def start(self, *arguments, stdin=subprocess.DEVNULL, **variables):
        return subprocess.Popen(
            [self.checkout / "packaging/dev", *arguments],
            env={"HOME": self.home, "PATH": self.tools, **variables},
            stdin=stdin,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )

    def dev(self, *arguments, status=0, **options):
        process = self.start(*arguments, **options)
        self.output, self.errors = process.communicate()
        self.assertEqual(process.returncode, status, self.errors)

    def calls(self, tool):
        lines = self.log.read_text().splitlines()
        return [line.partition(" ")[2] for line in lines if line.partition(" ")[0] == tool]

    def actions(self, manager="micromamba"):
        return [call.split()[0] for call in self.calls(manager)]

    def publish_micromamba(self):
        (self.tools / "micromamba").unlink()
        binary = self.home / "release/micromamba-linux-64"
        self.mock(binary, MANAGER)
        binary.with_suffix(".sha256").write_text(hashlib.sha256(binary.read_bytes()).hexdigest())
        return binary

    def test_sets_up_once_and_keeps_standard_output_for_the_command(self):
        for _ in range(2):
            self.dev("exec", "bash", "-c", 'echo "$PATH"; exit 7', status=7)
            self.assertEqual(self.output, f"{self.cache}/env/bin:{self.tools}\n")
        (call,) = self.calls("micromamba")
        self.assertRegex(call, r"^create .*--override-channels --channel conda-forge libtorch=[^#]*$")
        self.assertEqual(len(self.calls("apt-get")), 2)
        self.assertTrue((self.cache / "qcustomplot/lib/libQCustomPlotQt6.so").exists())

    def test_takes_whichever_manager_there_is(self):
        (self.tools / "micromamba").unlink()
        self.mock(self.home / "miniforge/conda", MANAGER)
        self.dev("setup", CONDA_EXE=self.home / "miniforge/conda", XDG_CACHE_HOME=self.home / "first")
        self.mock(self.tools / "mamba", MANAGER)
        self.dev("setup", SPANLIGHT_CACHE=self.home / "second")
        self.assertIn(f"--prefix {self.home}/first/spanlight/env ", *self.calls("conda"))
        self.assertIn(f"--prefix {self.home}/second/env ", *self.calls("mamba"))

    def test_resumes_after_a_failure_and_after_a_kill(self):
        self.dev("setup", status=1, BREAK="exit 1")
        self.assertIn("again to resume", self.errors)
        self.dev("setup", status=-9, BREAK="kill -KILL 0")
        self.dev("setup", status=1, BREAK_APT="1")
        self.dev("setup")
        self.assertEqual(self.actions(), ["create"] * 3)
        self.assertFalse((self.cache / "env/half-linked").exists())
        self.assertEqual(list(self.cache.glob("*.unfinished")), [])

    def test_a_new_package_updates_in_place_and_a_comment_does_not(self):
        self.dev("setup")
        recipe = self.checkout / "packaging/environment.yml"
        recipe.write_text(recipe.read_text() + "  # A remark\n")
        self.dev("setup")
        recipe.write_text(recipe.read_text() + "  - zlib=1.3\n")
        self.dev("setup", status=1, BREAK="exit 1")
        self.dev("setup")
        self.dev("setup")
        self.assertEqual(self.actions(), ["create", "install", "install"])
        self.assertTrue(self.calls("micromamba")[-1].endswith(" zlib=1.3"))

    def test_two_at_once_set_up_once(self):
        for process in [self.start("setup", BREAK="sleep 0.3") for _ in range(2)]:
            process.communicate()
            self.assertEqual(process.returncode, 0)
        self.assertEqual(self.actions(), ["create"])

    def test_downloads_micromamba_only_with_consent(self):
        self.publish_micromamba()
        self.dev("setup", status=1)
        self.assertIn("SPANLIGHT_YES=1", self.errors)
        keyboard, terminal = pty.openpty()
        self.addCleanup(os.close, keyboard)
        self.addCleanup(os.close, terminal)
        os.write(keyboard, b"n\n")
        self.dev("setup", status=1, stdin=terminal)
        self.assertEqual(self.calls("curl"), [])
        os.write(keyboard, b"\n")
        self.dev("setup", stdin=terminal)
        self.assertEqual(self.actions("micromamba-linux-64"), ["create"])

    def test_refuses_a_damaged_micromamba(self):
        binary = self.publish_micromamba()
        binary.write_text(binary.read_text()[:-5])
        self.dev("setup", status=1, SPANLIGHT_YES="1")
        self.assertIn("checksum", self.errors)
        self.assertFalse((self.cache / "bin/micromamba").exists())

    def test_without_apt_qcustomplot_comes_from_its_source(self):
        (self.tools / "apt-get").unlink()
        self.dev("setup", status=1)
        self.assertIn("SPANLIGHT_QCUSTOMPLOT_SOURCE", self.errors)
        self.dev("setup", SPANLIGHT_QCUSTOMPLOT_SOURCE=self.home)

    def test_run_builds_only_the_product_and_starts_it_unactivated(self):
        self.mock(self.tools / "cmake", 'touch "$2/build/build.ninja"')
        self.mock(self.tools / "ninja", '[[ -z $BREAK_BUILD ]] && echo "building"')
        self.mock(self.checkout / "build/bin/spanlight", 'echo "$2:$PATH"')
        self.dev("run", "inspect", "my model")
        self.assertEqual(self.output, f"my model:{self.tools}\n")
        self.assertTrue(self.calls("ninja")[0].endswith(" product bundle"))
        self.dev("run", status=1, BREAK_BUILD="1")
        self.assertEqual([len(self.calls(tool)) for tool in ("cmake", "spanlight")], [1, 1])

    def test_wrong_usage_sets_up_nothing(self):
        self.dev("frobnicate", status=2)
        self.dev("--help")
        self.assertIn("Usage", self.output)
        self.assertFalse(self.cache.exists())
