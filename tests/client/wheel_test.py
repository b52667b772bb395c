"""The wheel with its worker, and the plain client, each installed by pip and used outside the checkout."""

import html
import os
import re
import subprocess
import sys
from unittest import mock

import nbclient
import nbformat
import torch

from client_case import BUILD, ROOT, ClientCase, net, spanlight

CELLS = [
    """import spanlight, torch
module = torch.nn.Sequential(torch.nn.Linear(8, 16), torch.nn.GELU(), torch.nn.Linear(16, 4))
x = torch.randn(2, 8)
model = spanlight.open(module, (x,))
torch.testing.assert_close(model(x), module(x))
spanlight.__file__""",
    "model",
    "model.with_rules(precision='w8').profile(seconds=0.05).to_pandas()",
    "model.verify()",
    "model.show()",
]


class WheelTest(ClientCase):
    def install(self, source):
        options = [
            "--quiet",
            "--no-index",
            "--no-build-isolation",
            "--no-compile",
            "--target",
            self.folder / "site",
        ]
        subprocess.run([sys.executable, "-m", "pip", "install", *options, source], check=True)
        return {"PYTHONPATH": str(self.folder / "site"), "HOME": str(self.folder)}

    def test_the_wheel_alone_serves_a_notebook_and_says_what_it_lacks(self):
        (archive,) = BUILD.glob("bundle/*.tar.gz")
        command = [sys.executable, ROOT / "packaging/client_wheel.py", archive, self.folder]
        wheel = subprocess.check_output(command, text=True).strip()
        self.assertTrue(wheel.endswith("-py3-none-manylinux_2_28_x86_64.whl"))
        variables = {**self.install(wheel), "PATH": os.defpath}

        notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, CELLS)))
        with mock.patch.dict(os.environ, variables, clear=True):
            client = nbclient.NotebookClient(
                notebook, allow_errors=True, resources={"metadata": {"path": self.folder}}
            )
            client.km = client.create_kernel_manager()
            client.km.transport, client.km.ip = "ipc", str(self.folder / "kernel")
            client.execute()
        opened, shown, profiled, verified, windowed = (cell.outputs[-1] for cell in notebook.cells)
        self.assertIn(str(self.folder / "site"), opened["data"]["text/plain"], opened)
        self.assertEqual(notebook.cells[0].outputs[0]["data"]["text/plain"], "")  # Its progress has gone.
        page = html.unescape(
            re.fullmatch(r'<iframe [^>]*srcdoc="([^"]*)"[^>]*></iframe>', shown["data"]["text/html"])[1]
        )
        self.assertRegex(page, "(?is)^<!doctype html>.*GELU")
        self.assertIn("<td>Linear</td>", profiled["data"]["text/html"])
        self.assertRegex(verified["evalue"], "needs LibTorch.*conda package")
        self.assertRegex(windowed["evalue"], "needs the full application")

    def test_the_source_gives_a_client_of_the_application_on_the_path(self):
        variables = {**self.install(ROOT), "PATH": str(BUILD / "bin")}
        self.assertTrue((self.folder / "site/spanlight/py.typed").exists())
        self.assertFalse((self.folder / "site/spanlight/portable").exists())
        model = spanlight.open(net(), torch.randn(4, 32))
        script = f"import spanlight; print(spanlight.open({str(model.path)!r}).verify().passed)"
        output = subprocess.check_output(
            [sys.executable, "-c", script], env=variables, cwd=self.folder, text=True
        )
        self.assertEqual(output, "True\n")

    def test_has_the_applications_version(self):
        output = subprocess.check_output(["spanlight", "--version"], text=True)
        self.assertEqual(output.splitlines()[0], f"Spanlight {spanlight.__version__}")
