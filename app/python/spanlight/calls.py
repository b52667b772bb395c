"""Calls a compiled model in a worker that stays. The tensors cross in shared memory.

app/commands/client.cpp describes the lines.
"""

from __future__ import annotations

import ctypes
import os
import weakref
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from .application import worker_path
from .errors import Notes, SpanlightError
from .progress import Progress
from .worker import Worker

ALIGNMENT = 64
CLOSE_ON_EXEC = 1


def copy(transfer: Callable[[int, Any, int], int], descriptor: int, tensor: Tensor, offset: int) -> None:
    """Not by PyTorch, whose threads would then spin on the cores that the worker needs."""
    left = memoryview((ctypes.c_char * tensor.nbytes).from_address(tensor.data_ptr()))
    while left:
        done = transfer(descriptor, [left], offset)
        left, offset = left[done:], offset + done


class Caller:
    def __init__(self, inputs_path: Path, words: Sequence[str], notes: Notes) -> None:
        # conda's Pythons are built without os.memfd_create.
        self._memory = ctypes.CDLL(None, use_errno=True).memfd_create(b"spanlight", CLOSE_ON_EXEC)
        if self._memory < 0:
            raise SpanlightError(
                f"No memory can be shared with the worker: {os.strerror(ctypes.get_errno())}."
            )
        weakref.finalize(self, os.close, self._memory)
        command = [str(worker_path()), "--client-calls", str(self._memory), str(inputs_path), *words]
        self.worker = Worker(command, notes, descriptors=[self._memory])

    def call(self, tensors: dict[str, Tensor]) -> list[Tensor]:
        """The outputs are on the first input's device."""
        inputs, end = [], 0
        for name, tensor in tensors.items():
            is_plain = tensor.layout == torch.strided and not (tensor.is_quantized or tensor.is_nested)
            if not is_plain or (tensor.numel() and not tensor.data_ptr()):
                raise SpanlightError("A call takes only dense tensors that hold their values.")
            dense = tensor.detach().cpu().resolve_conj().resolve_neg().contiguous()
            offset = -(-end // ALIGNMENT) * ALIGNMENT
            copy(os.pwritev, self._memory, dense, offset)
            dtype = str(dense.dtype).removeprefix("torch.")
            inputs.append({"name": name, "dtype": dtype, "shape": dense.shape, "offset": offset})
            end = offset + dense.nbytes
        with Progress("Running the model") as progress:
            answer = self.worker.ask({"inputs": inputs, "end": end}, progress)
        device = next((tensor.device for tensor in tensors.values()), "cpu")
        outputs = []
        for output in answer["outputs"]:
            tensor = torch.empty(output["shape"], dtype=getattr(torch, output["dtype"]), device="cpu")
            copy(os.preadv, self._memory, tensor, output["offset"])
            outputs.append(tensor.to(device))
        return outputs
