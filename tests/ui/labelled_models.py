"""Writes a model that names its labels, with samples beside it as `export` leaves them."""

import json
import sys
from pathlib import Path

import numpy as np
import torch
from torch import nn


def main(folder: Path) -> None:
    names = {"output": 0, "kind": "labels", "names": ["cat", "<b>dog"], "sigmoid": False}
    record = json.dumps({**names, "silent": [], "ends": [], "merges_repeats": False})
    program = torch.export.export(nn.Sequential(nn.ReLU()), (torch.tensor([[1.0, 3.0]]).log(),))
    torch.export.save(program, folder / "pets.pt2", extra_files={"spanlight_names.json": record})
    np.savez(folder / "pets.samples.npz", np.ones((3, 1, 2), np.float32))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
