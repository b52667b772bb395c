"""Writes checkpoints, safetensors and NumPy archives for the readers' tests."""

import json
import sys
import warnings
import zipfile
from pathlib import Path
from unittest import mock

import numpy as np
import torch
from torch import nn


class Visitor:
    """Unpickling this in Python would create a file."""

    def __reduce__(self) -> tuple[object, ...]:
        return open, ("pickle_was_run", "w")


def write_checkpoints(folder: Path) -> None:
    model = nn.Sequential(nn.Linear(3, 2), nn.BatchNorm1d(2))
    model[0].weight.data = torch.arange(6.0).reshape(3, 2).t()
    state = model.state_dict()
    torch.save(state, folder / "state.pt")
    torch.save(state, folder / "legacy.pt", _use_new_zipfile_serialization=False)
    torch.save(state, folder / "protocol_5.pt", pickle_protocol=5)
    torch.save(model, folder / "module.pt")
    torch.save({"epoch": 3}, folder / "no_tensors.pt")

    loop: list[object] = [torch.zeros(2, dtype=torch.uint16)]
    loop.append(loop)
    moments = {"state": {0: {"exp_avg": torch.zeros(2, 3, dtype=torch.bfloat16)}}, "rate": 0.1}
    extras = {"visitor": Visitor(), "loop": loop, "sparse": torch.eye(2).to_sparse(), "steps": 2**70}
    torch.save(
        {"model": model[:1].state_dict(), "optimizer": moments, "ema": model[0]} | extras,
        folder / "training.pt",
    )


def safetensors_of(header: dict[str, object], data: bytes) -> bytes:
    text = json.dumps(header).encode()
    return len(text).to_bytes(8, "little") + text + data


def write_safetensors(folder: Path) -> None:
    header = {
        "__metadata__": {"format": "pt"},
        "layer.10.weight": {"dtype": "F32", "shape": [2], "data_offsets": [1, 9]},
        "layer.2.mask": {"dtype": "BOOL", "shape": [], "data_offsets": [0, 1]},
    }
    data = b"\1" + np.array([1.5, -2], "<f4").tobytes()
    (folder / "model.safetensors").write_bytes(safetensors_of(header, data))
    header["packed"] = {"dtype": "F4", "shape": [2, 4], "data_offsets": [9, 13]}
    (folder / "unknown.safetensors").write_bytes(safetensors_of(header, data + bytes(4)))
    torch.save(
        {"plain": torch.ones(1), "scale": torch.ones(2).to(torch.float8_e8m0fnu)}, folder / "unknown.pt"
    )


def write_hugging_face_folder(folder: Path) -> None:
    folder = folder / "my model"
    folder.mkdir()
    (folder / "config.json").write_text(json.dumps({"model_type": "gpt2"}))
    shards = {"h.10.weight": "first.safetensors", "h.2.weight": "second.safetensors"}
    for value, (name, shard) in enumerate(shards.items()):
        header = {name: {"dtype": "F32", "shape": [1], "data_offsets": [0, 4]}}
        (folder / shard).write_bytes(safetensors_of(header, np.float32(value).tobytes()))
    for index, more in {
        "model.safetensors": {},
        "absent": {"head": "third.safetensors"},
        "stale": {"head": "first.safetensors"},
    }.items():
        (folder / f"{index}.index.json").write_text(json.dumps({"weight_map": shards | more}))


def write_arrays(folder: Path) -> None:
    grid = np.arange(6).reshape(2, 3)
    arrays = {
        "plain": grid.astype(np.float32),
        "fortran": np.asfortranarray(grid.astype(np.int16)),
        "big": grid.astype(">f8"),
        "scalar": np.array(True),
        "empty": np.zeros((0, 3), np.float16),
    }
    np.savez(folder / "stored.npz", **arrays)
    np.savez_compressed(folder / "compressed.npz", **arrays)
    with mock.patch.object(zipfile, "ZIP64_LIMIT", 1):
        np.savez(folder / "zip64.npz", **arrays)
    np.save(folder / "single.npy", grid)
    np.savez(folder / "text.npz", words=np.array(["one"]))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for write in (write_checkpoints, write_safetensors, write_hugging_face_folder, write_arrays):
        write(Path(sys.argv[1]))
