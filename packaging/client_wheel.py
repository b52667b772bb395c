"""Builds the Python package's wheel, with the portable worker in it, and prints its path.

Usage: client_wheel.py ARCHIVE FOLDER
"""

import os
import sys
from pathlib import Path

from hatchling.build import build_wheel

if __name__ == "__main__":
    archive, folder = (Path(word).resolve() for word in sys.argv[1:])
    os.environ["SPANLIGHT_BUNDLE"] = str(archive)
    os.chdir(Path(__file__).resolve().parent.parent)
    wheel = folder / build_wheel(str(folder))
    print(wheel)
