"""The Python package as the checkout has it, with the build's application on the PATH."""

import os
import sys
import tempfile
import time
import unittest
import warnings
from pathlib import Path

import psutil
import torch
from torch import nn

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("SPANLIGHT_BUILD", ROOT / "build")).resolve()
SOURCES = [str(ROOT / "app/python"), str(ROOT / "importer/python")]
sys.path[:0] = SOURCES
os.environ.update(
    PATH=f"{BUILD / 'bin'}:{os.environ['PATH']}", PYTHONPATH=":".join(SOURCES), SPANLIGHT_PROGRESS="off"
)

import spanlight  # noqa: E402


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.body = nn.Sequential(nn.Linear(32, 64), nn.BatchNorm1d(64), nn.ReLU(), nn.Dropout())
        self.head = nn.Linear(64, 10)

    def forward(self, x):
        return self.head(self.body(x))


def net():
    torch.manual_seed(0)
    return Net().eval()


def has_ended(process, seconds=10):
    """An orphan may stay a zombie where nothing collects it."""
    deadline = time.monotonic() + seconds
    try:
        while process.status() != psutil.STATUS_ZOMBIE:
            if time.monotonic() > deadline:
                return False
            time.sleep(0.02)
    except psutil.NoSuchProcess:
        pass
    return True


class ClientCase(unittest.TestCase):
    def setUp(self):
        self.enterContext(warnings.catch_warnings())
        warnings.simplefilter("ignore", spanlight.SpanlightWarning)
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def refused(self, pattern):
        return self.assertRaisesRegex(spanlight.SpanlightError, pattern)
