"""The caches of clang-tidy's passes and of fixtures hit in another clone, and miss after any change."""

import contextlib
import io
import json
import sys
import tempfile
import unittest
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "packaging"))

import fixture  # noqa: E402
import tidy  # noqa: E402


class CacheCase(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory())).resolve()
        self.log = self.folder / "log"
        self.log.touch()
        self.clones = 0

    def clone(self, files):
        self.clones += 1
        root = self.folder / f"clone{self.clones}"
        for name, text in files.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_text(text.replace("ROOT", str(root)))
        return root

    def runs(self):
        """How often the tool has run since the last call."""
        count = len(self.log.read_text().splitlines())
        self.log.write_text("")
        return count


def database(flags=""):
    return json.dumps([{"file": "ROOT/core/a.cpp", "command": f"true {flags} -IROOT/build ROOT/core/a.cpp"}])


class TidyTest(CacheCase):
    FILES = {
        "core/a.cpp": '#include "core/a.h"',
        "core/a.h": '#include "core/b.h"',
        "core/b.h": "",
        "core/unused.h": "",
        ".clang-tidy": "",
        "build/compile_commands.json": database(),
    }

    def check(self, changes, name="core/a.cpp"):
        program = self.folder / "clang-tidy"
        program.write_text(f'#!/bin/sh\necho >>{self.log}\n! grep -h fault "$2"/../../core/*\n')
        program.chmod(0o755)
        root = self.clone(self.FILES | changes)
        with contextlib.redirect_stdout(io.StringIO()):
            return tidy.Tidy(program, root, self.folder / "passes", jobs=1).check([root / name]), self.runs()

    def test_only_what_a_file_reads_matters(self):
        self.assertEqual(self.check({}), (True, 1))
        self.assertEqual(self.check({"core/unused.h": "new"}), (True, 0))
        self.assertEqual(self.check({"core/b.h": "new"}), (True, 1))
        self.assertEqual(self.check({".clang-tidy": "new"}), (True, 1))
        self.assertEqual(self.check({"build/compile_commands.json": database("-DNEW")}), (True, 1))

    def test_a_failure_is_not_remembered(self):
        for _ in range(2):
            self.assertEqual(self.check({"core/b.h": "fault"}, "core/b.h"), (False, 1))

    def test_a_file_that_nothing_reads_fails(self):
        self.assertEqual(self.check({}, "core/unused.h"), (False, 0))


class FixtureTest(CacheCase):
    def make(self, helper):
        script = f"import sys, helper\nprint(file=open('{self.log}', 'a'))\n"
        script += "open(sys.argv[1] + '/model', 'w').write(helper.TEXT)"
        root = self.clone({"models.py": script, "helper.py": helper})
        fixture.main(self.folder / "cache", root / "link", root / "models.py")
        return (root / "link/model").read_text(), self.runs()

    def test_reruns_only_when_the_script_or_its_imports_change(self):
        self.assertEqual(self.make("TEXT = 'a'"), ("a", 1))
        self.assertEqual(self.make("TEXT = 'b'"), ("b", 1))
        self.assertEqual(self.make("TEXT = 'a'"), ("a", 0))

    def test_a_failure_is_not_remembered(self):
        for _ in range(2):
            self.assertRaisesRegex(SystemExit, "models.py failed", self.make, "raise SystemExit(1)")
