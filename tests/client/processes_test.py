"""Progress, Ctrl+C, the window, and that no worker outlives its interpreter."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path
from unittest import mock

import psutil
import torch

from client_case import ClientCase, has_ended, net, spanlight

X = torch.randn(4, 32)


class ProcessesTest(ClientCase):
    @classmethod
    def setUpClass(cls):
        cls.model = spanlight.open(net(), X)
        # A million runs of the other can end before any progress is shown.
        cls.slow_model = spanlight.open(net(), torch.randn(8192, 32))

    def start(self, script):
        """A Python that has `model`, and has not loaded PyTorch."""
        opening = f"import os, sys, spanlight; model = spanlight.open({str(self.slow_model.path)!r}); "
        variables = {
            **os.environ,
            "TMPDIR": str(self.folder),
            "SPANLIGHT_PROGRESS": "",
            "HOME": str(self.folder),
        }
        variables.update(QT_QPA_PLATFORM="offscreen")
        process = subprocess.Popen(
            [sys.executable, "-c", opening + script],
            env=variables,
            stderr=subprocess.PIPE,
            text=True,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
        )
        self.enterContext(process)
        self.addCleanup(process.kill)
        return process

    def read_until(self, process, start):
        lines = []
        for line in process.stderr:
            lines.append(line)
            if line.startswith(start):
                return line
        self.fail("".join(lines))

    def test_long_work_shows_progress_and_ctrl_c_stops_it(self):
        python = self.start("model.profile(repeat=1_000_000)")
        self.assertRegex(self.read_until(python, "Profiling: "), r"\d+ of \d+… \d+ s")
        (worker,) = psutil.Process(python.pid).children()
        python.send_signal(signal.SIGINT)
        self.assertIn("KeyboardInterrupt", python.communicate(timeout=10)[1])
        self.assertTrue(has_ended(worker, 0))
        self.assertEqual(list(self.folder.glob("spanlight-python-*")), [])

    def test_a_killed_interpreter_leaves_no_process_and_the_next_removes_its_files(self):
        python = self.start("model.show(block=False); model.profile(repeat=1_000_000)")
        self.read_until(python, "Profiling: ")
        while len(started := psutil.Process(python.pid).children(recursive=True)) < 3:
            self.assertIsNone(python.poll())
            time.sleep(0.05)
        self.assertEqual({process.name()[:15] for process in started}, {"spanlight", "spanlight-worke"})
        python.kill()
        python.wait()
        self.assertTrue(all(map(has_ended, started)))
        self.assertEqual(len(list(self.folder.glob("spanlight-python-*"))), 1)
        self.assertEqual(self.start("assert 'torch' not in sys.modules").wait(), 0)
        self.assertEqual(list(self.folder.glob("spanlight-python-*")), [])

    def test_a_models_worker_ends_with_it_and_libtorch_stays_out(self):
        others = set(psutil.Process().children())
        model = self.model.with_rules(offload="libtorch")
        torch.testing.assert_close(model(X), net()(X))
        (worker,) = set(psutil.Process().children()) - others
        self.assertIn("libspanlight_torch", Path(f"/proc/{worker.pid}/maps").read_text())
        self.assertNotIn("libspanlight", Path("/proc/self/maps").read_text())
        del model
        self.assertTrue(has_ended(worker, 0))

    def test_says_what_is_missing(self):
        with (
            mock.patch.dict(os.environ, DISPLAY="", WAYLAND_DISPLAY="", QT_QPA_PLATFORM=""),
            self.refused("no display"),
        ):
            self.model.show()
        with mock.patch.dict(os.environ, PATH=str(self.folder)), self.refused("finds no `spanlight`"):
            self.model.profile()
