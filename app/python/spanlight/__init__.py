"""Spanlight from a script or a notebook. docs/python.md is the manual.

    model = spanlight.open(module, args)
    model.profile().to_pandas()

The compiler runs in processes of its own, so no second LibTorch is loaded into this one.
"""

from .errors import SpanlightError, SpanlightWarning
from .model import Model
from .opening import open
from .options import Options
from .page import Report
from .results import Accuracy, Diff, Profile, Recording, Result, Sweep, Tuning, Verification

__version__ = "0.1.0"

__all__ = [
    "Accuracy",
    "Diff",
    "Model",
    "Options",
    "Profile",
    "Recording",
    "Report",
    "Result",
    "SpanlightError",
    "SpanlightWarning",
    "Sweep",
    "Tuning",
    "Verification",
    "open",
]
