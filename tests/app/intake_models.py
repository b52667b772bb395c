"""Writes models with inputs and dtypes that people have, and that the IR does not."""

import json
import sys
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn


class Scaled(nn.Module):
    """Holds its scale in a dtype that Spanlight does not know."""

    def __init__(self, reads_scale: bool) -> None:
        super().__init__()
        self.reads_scale = reads_scale
        self.register_buffer("scale", torch.ones(3).to(torch.float8_e4m3fnuz))

    def forward(self, x: Tensor) -> Tensor:
        return x * self.scale.float() if self.reads_scale else x * 2


def main(folder: Path) -> None:
    def export(name: str, model: nn.Module, example: Tensor, **record: object) -> None:
        files = {"spanlight.json": json.dumps(record)} if record else None
        torch.export.save(torch.export.export(model, (example,)), folder / f"{name}.pt2", extra_files=files)

    table = nn.Embedding.from_pretrained(torch.arange(70000.0)[:, None])
    export("tokens", table, torch.tensor([1, 2]))
    torch.jit.script(table).save(folder / "tokens.pt")
    for dtype in (np.uint16, np.uint32, np.uint64):
        np.save(folder / f"{dtype.__name__}.npy", np.array([65535, 3], dtype))
    np.save(folder / "huge.npy", np.array([2**63, 3], np.uint64))
    export("unread_scale", Scaled(reads_scale=False), torch.ones(3))
    export("read_scale", Scaled(reads_scale=True), torch.ones(3))
    export("draft", nn.Tanh(), torch.ones(3), made_up_inputs=[0], draft_branch="net.py:7")


main(Path(sys.argv[1]))
