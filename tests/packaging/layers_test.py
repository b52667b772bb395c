"""cmake/CheckLayers.cmake lets a folder include only those that it builds on."""

import subprocess
import tempfile
import unittest
from pathlib import Path

SCRIPT = Path(__file__).resolve().parents[2] / "cmake" / "CheckLayers.cmake"
LAYERS = "# From the bottom up.\nbase:\nleft: base\nright: base\nroof: left right\n"


class LayersTest(unittest.TestCase):
    def check(self, files, layers=LAYERS):
        """The script's exit status on a tree `part` of these files, and its complaints on one line."""
        top = Path(self.enterContext(tempfile.TemporaryDirectory())) / "part"
        for name, text in {**files, "layers.txt": layers}.items():
            (top / name).parent.mkdir(parents=True, exist_ok=True)
            (top / name).write_text(text)
        command = ["cmake", f"-DTOP={top}", f"-DLAYERS={top / 'layers.txt'}", "-P", SCRIPT]
        result = subprocess.run(command, capture_output=True, text=True, check=False)
        return result.returncode, " ".join(result.stderr.split())

    def assert_refused(self, complaint, files, layers=LAYERS):
        status, output = self.check(files, layers)
        self.assertNotEqual(status, 0)
        self.assertIn(complaint, output)

    def test_allows_a_folder_itself_and_all_below_it(self):
        files = {
            "base/a.h": '#include <vector>\n#include "other/roof/a.h"\n',
            "left/a.cpp": '#include "part/left/a.h"\n#include "part/base/a.h"\n',
            "roof/deep/a.h": '#include "part/right/deep/a.h"\n#include "part/base/a.h"\n',
        }
        self.assertEqual(self.check(files), (0, ""))

    def test_refuses_an_include_from_above_or_beside(self):
        for line in ('#include "part/{}/a.h"', "# include <part/{}/a.h>", '#include "../{}/a.h"'):
            for folder in ("roof", "right"):
                with self.subTest(line=line, folder=folder):
                    files = {"left/a.h": f"#pragma once\n{line.format(folder)}\n"}
                    self.assert_refused(f"part/left/a.h includes from {folder}", files)

    def test_refuses_a_cycle(self):
        self.assert_refused(
            "left builds on right, which must stand above it", {}, "left: right\nright: left\n"
        )
        self.assert_refused("base is listed twice", {}, LAYERS + "base: roof\n")

    def test_refuses_a_file_in_no_listed_folder(self):
        for name in ("attic/a.cpp", "a.h"):
            with self.subTest(name=name):
                self.assert_refused(f"part/{name} is in no folder", {name: ""})
