"""The portable worker, unpacked elsewhere and started with an empty environment."""

import json
import os
import re
import subprocess
import sys
import tarfile
import tempfile
import unittest
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("SPANLIGHT_BUILD", ROOT / "build"))
ENVIRONMENT = Path(sys.prefix)
MODELS = BUILD / "fixtures/command_models"
STAND_IN = {"LD_LIBRARY_PATH": BUILD / "stand_in", "SPANLIGHT_GPU_TUNING": "off"}


class BundleTest(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.home = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        cls.tree = cls.home / "some folder"
        (archive,) = BUILD.glob("bundle/*.tar.gz")
        with tarfile.open(archive) as packed:
            packed.extractall(cls.tree, filter="data")
        cls.worker = cls.tree / "bin/spanlight-worker"

    def call(self, *command, status=0, **variables):
        result = subprocess.run(command, env=variables, cwd=self.home, capture_output=True, text=True)
        self.assertEqual(result.returncode, status, result.stderr[-2000:])
        return result

    def answer(self, *start, device="cpu:0", **variables):
        options = ["--device", device, "--repeat=1", "--outputs=out.npz", "--profile", "--json"]
        result = self.call(*start, "run", MODELS / "model.pt2", *options, **variables)
        self.assertEqual({kernel["device"] for kernel in json.loads(result.stdout)["kernels"]}, {device})
        return np.load(self.home / "out.npz")["arr_0"]

    def test_gives_the_full_workers_answer_on_glibc_2_28(self):
        glibc = ENVIRONMENT / "x86_64-conda-linux-gnu/sysroot/lib64"
        loader = [glibc / "ld-linux-x86-64.so.2", "--inhibit-cache", "--library-path", glibc]
        self.assertIn("version 2.28", self.call(*loader, glibc / "libc.so.6").stdout)
        expected = self.answer(BUILD / "bin/spanlight-worker")
        np.testing.assert_array_equal(self.answer(*loader, self.worker), expected)

    def test_runs_on_the_drivers_of_cuda_and_opencl(self):
        expected = self.answer(self.worker)
        on_cuda = self.answer(self.worker, device="cuda:0", **STAND_IN)
        pocl = {"OCL_ICD_VENDORS": ENVIRONMENT / "etc/OpenCL/vendors/pocl.icd", "HOME": self.home}
        on_opencl = self.answer(self.worker, device="opencl:0", PATH=ENVIRONMENT / "bin", **pocl)
        for answer in (on_cuda, on_opencl):
            np.testing.assert_allclose(answer, expected, rtol=1e-4, atol=1e-5)

    def test_its_trial_for_gpus_passes_a_rehearsal_on_the_stand_in(self):
        trial = self.tree / "share/spanlight/gpu_trial/trial.py"
        output = self.call(sys.executable, "-B", trial, "--rehearse", HOME=self.home, **STAND_IN).stdout
        self.assertIn("ok      ops arithmetic", output)
        self.assertEqual(len(re.findall(r"^\w+ +(?:float32|bfloat16) ", output, re.MULTILINE)), 14)
        self.assertRegex(output, r"\n0 failed")

    def test_knows_nothing_of_the_machine_that_built_it(self):
        result = self.call(self.worker, "run", MODELS / "model.pt2", "--repeat=1", LD_DEBUG="libs")
        loaded = re.findall(r"calling init: (.*)", result.stderr)
        self.assertTrue(any(path.startswith(str(self.tree)) for path in loaded))
        for path in loaded:
            if not path.startswith(str(self.tree)):
                self.assertRegex(path, r"/(ld-linux-x86-64|lib(c|m|dl|rt|pthread))\.so")
        for file in filter(Path.is_file, self.tree.rglob("*")):
            self.assertFalse(bytes(ENVIRONMENT) in file.read_bytes(), file)

    def test_says_how_to_get_what_it_leaves_out(self):
        for library, command in [
            ("LibTorch", ["run", MODELS / "writer.pt"]),
            ("LibTorch", ["verify", MODELS / "model.pt2"]),
            ("oneDNN", ["run", MODELS / "model.pt2", "--offload=dnnl"]),
        ]:
            with self.subTest(command):
                message = self.call(self.worker, *command, status=1).stderr
                self.assertRegex(
                    message, f"needs {library}, which the portable worker leaves out.*conda package"
                )
