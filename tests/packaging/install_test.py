"""What `cmake --install` makes of the build, after it has been moved; and the package's recipe."""

import configparser
import itertools
import json
import os
import re
import subprocess
import tempfile
import unittest
from pathlib import Path
from xml.etree import ElementTree

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("SPANLIGHT_BUILD", ROOT / "build"))
MODEL = BUILD / "fixtures/command_models/model.pt2"
MIME = "{http://www.freedesktop.org/standards/shared-mime-info}"


def dynamic_entries(binary: Path, tags: str) -> list[str]:
    """The values of those entries of an ELF file's dynamic section whose tag matches."""
    readelf = re.search(r"CMAKE_READELF:FILEPATH=(.*)", (BUILD / "CMakeCache.txt").read_text())[1]
    section = subprocess.run(
        [readelf, "--dynamic", binary], capture_output=True, check=True, text=True
    ).stdout
    return re.findall(rf"\((?:{tags})\).*\[(.*)\]", section)


def binaries_in(tree: Path) -> list[Path]:
    return [tree / "bin/spanlight", tree / "bin/spanlight-worker", *tree.glob("lib/libspanlight_*.so")]


class InstalledTreeTest(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.home = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        cmake = re.search(r"CMAKE_COMMAND:INTERNAL=(.*)", (BUILD / "CMakeCache.txt").read_text())[1]
        subprocess.run(
            [cmake, "--install", BUILD, "--prefix", cls.home / "first"], capture_output=True, check=True
        )
        cls.tree = (cls.home / "first").rename(cls.home / "moved tree")

    def spanlight(self, *arguments, status=0, **variables):
        variables = {"HOME": self.home, "PATH": str(self.tree / "bin"), **variables}
        result = subprocess.run(["spanlight", *arguments], env=variables, capture_output=True, text=True)
        self.assertEqual(result.returncode, status, result.stderr[-2000:])
        return result

    def test_runs_on_its_own_modules_and_libraries(self):
        rules = ["--offload=dnnl", "--offload=head=libtorch"]
        result = self.spanlight("run", MODEL, *rules, "--repeat=1", "--profile", "--json", LD_DEBUG="libs")
        self.assertLessEqual(
            {"dnnl", "libtorch"}, {kernel["backend"] for kernel in json.loads(result.stdout)["kernels"]}
        )
        loaded = [Path(path).resolve() for path in re.findall(r"calling init: (.*)", result.stderr)]
        ours = [path for path in loaded if re.match(r"libspanlight_|libQCustomPlot", path.name)]
        self.assertGreaterEqual(len(ours), 2)
        self.assertEqual([path for path in ours if not path.is_relative_to(self.tree.resolve())], [])

    def test_no_search_path_depends_on_the_current_folder(self) -> None:
        for tree in (BUILD, self.tree):
            self.assertGreaterEqual(len(binaries_in(tree)), 4)
            for binary in binaries_in(tree):
                (search_path,) = dynamic_entries(binary, "RPATH|RUNPATH")
                for entry in search_path.split(":"):
                    self.assertRegex(entry, r"^(/|\$ORIGIN)", binary)

    def test_decoy_libraries_in_the_current_folder_are_not_loaded(self) -> None:
        folder = self.home / "download"
        folder.mkdir()
        # The loader gives up at a file of the right name that is no library, so a decoy shows if tried.
        for binary in binaries_in(BUILD):
            for name in [binary.name, *dynamic_entries(binary, "NEEDED")]:
                (folder / name).write_text("a decoy")
        commands = [
            ["run", MODEL, "--repeat=1", "--offload=dnnl", "--offload=head=libtorch"],
            ["render", MODEL, "--output=graph.svg"],
            ["devices"],
        ]
        for tree, command in itertools.product((BUILD.resolve(), self.tree), commands):
            variables = {"HOME": self.home, "LD_DEBUG": "libs"}
            result = subprocess.run(
                [tree / "bin/spanlight", *command], cwd=folder, env=variables, capture_output=True, text=True
            )
            self.assertEqual(result.returncode, 0, result.stderr[-2000:])
            tried = re.findall(r"trying file=(.*)", result.stderr)
            self.assertGreater(len(tried), 0)
            self.assertEqual([path for path in tried if not path.startswith("/")], [])

    def test_export_does_not_fall_back_on_the_python_of_the_build(self):
        result = self.spanlight("export", "example:resnet18", "-o", self.home / "model.pt2", status=1)
        self.assertRegex(result.stderr, "Python.*PyTorch")

    def test_has_the_export_helper_and_the_licences_and_no_tests(self):
        self.assertEqual({path.name for path in self.tree.glob("bin/*")}, {"spanlight", "spanlight-worker"})
        for module in (ROOT / "importer/python").rglob("*.py"):
            self.assertTrue(
                (
                    self.tree / "share/spanlight/python" / module.relative_to(ROOT / "importer/python")
                ).exists(),
                module,
            )
        self.assertIn("Version 3", (self.tree / "share/licenses/spanlight/GPL-3.txt").read_text())
        self.assertIn("QCustomPlot", (self.tree / "share/licenses/spanlight/NOTICE.txt").read_text())

    def test_has_the_portable_worker_for_other_machines(self):
        (archive,) = BUILD.glob("bundle/*.tar.gz")
        installed = self.tree / "share/spanlight" / archive.name
        self.assertFalse(installed.is_symlink())
        self.assertEqual(installed.stat().st_size, archive.stat().st_size)

    def test_the_desktop_entry_names_what_is_installed(self):
        entries = configparser.ConfigParser(interpolation=None)
        entries.read(self.tree / "share/applications/spanlight.desktop")
        entry = entries["Desktop Entry"]
        types = ElementTree.parse(self.tree / "share/mime/packages/spanlight.xml").iter(f"{MIME}mime-type")
        self.assertEqual(entry["MimeType"], "".join(f"{each.get('type')};" for each in types))
        self.assertTrue((self.tree / "bin" / entry["Exec"].split()[0]).exists())
        self.assertTrue((self.tree / f"share/icons/hicolor/scalable/apps/{entry['Icon']}.svg").exists())

    def test_the_man_page_has_every_command_with_its_options(self):
        page = (self.tree / "share/man/man1/spanlight.1").read_text().replace("\\&", "").replace("\\-", "-")
        sections = {part.split()[1]: part for part in page.split("\n.SS ")[1:]}
        listed = re.findall(
            r"^  (\w+)",
            self.spanlight("--help").stdout.split("SUBCOMMANDS:")[1].split("\n\n")[0],
            re.MULTILINE,
        )
        self.assertEqual(list(sections), listed)
        for command, section in sections.items():
            options = set(re.findall(r"--[a-z-]+", self.spanlight(command, "--help").stdout)) - {"--help"}
            self.assertLessEqual(options, set(re.findall(r"--[a-z-]+", section + page.split("\n.SS ")[0])))
        self.assertIn("\\fB--profile\\fR\nTime each kernel", sections["run"])


class RecipeTest(unittest.TestCase):
    def test_the_package_asks_for_the_versions_that_it_is_built_with(self):
        built = dict(re.findall(r"- ([\w-]+)=([\d.]*\d)", (ROOT / "packaging/environment.yml").read_text()))
        built["libllvm19"] = built["llvmdev"]
        asked = dict(
            re.findall(r"- ([\w-]+) ([\d.]+)\.\*", (ROOT / "packaging/conda/recipe.yaml").read_text())
        )
        self.assertIn("libtorch", asked)
        self.assertEqual(asked, {name: built[name] for name in asked})
