"""Exports the one path that the sample takes through a model that branches on its tensors' values."""

from __future__ import annotations

import traceback
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch._subclasses.fake_tensor import DataDependentOutputException
from torch.fx.experimental.symbolic_shapes import GuardOnDataDependentSymNode

from .report import ExportError, failing_as

LIBRARY_FOLDERS = (Path(torch.__file__).parent, Path(__file__).parent)


def branch_of(refusal: Exception) -> str | None:
    """The line of the model's own code that needs a tensor's value, if that is why torch.export refuses."""
    if not isinstance(refusal, (GuardOnDataDependentSymNode, DataDependentOutputException)):
        return None
    frames = traceback.extract_tb(refusal.__traceback__)
    own = [
        frame
        for frame in frames
        if frame.line and not any(map(Path(frame.filename).is_relative_to, LIBRARY_FOLDERS))
    ]
    frame = (own or frames)[-1]
    return f"{frame.filename}:{frame.lineno} (`{frame.line}`)"


class GuardedComparisons(torch.overrides.TorchFunctionMode):
    """Spells `equal` and `allclose` with a tensor's truth, the only form of them that a draft can guard."""

    def __torch_function__(
        self, function: Callable[..., Any], types: Any, args: Sequence[Any] = (), kwargs: Any = None
    ) -> Any:
        if function in (torch.allclose, Tensor.allclose):
            return bool(torch.isclose(*args, **kwargs or {}).all())
        if function in (torch.equal, Tensor.equal) and not kwargs:
            return args[0].shape == args[1].shape and bool(torch.eq(*args).all())
        return function(*args, **kwargs or {})


def export(branch: str, *args: Any, **kwargs: Any) -> Any:
    """Takes torch.export's arguments. Each decision that the sample made stays as an assertion."""
    if not hasattr(torch.export, "draft_export"):
        raise ExportError(f"--draft needs PyTorch 2.8 or later, and this is {torch.__version__}")
    with (
        failing_as(f"the model branches on a tensor at {branch}, and its draft fails too"),
        GuardedComparisons(),
    ):
        program = torch.export.draft_export(*args, **kwargs)
    # PyTorch's own message speaks of symbols that the user has never seen.
    for module in program.graph_module.modules():
        for node in module.graph.find_nodes(op="call_function", target=torch.ops.aten._assert_scalar.default):
            if node.args[1].startswith("Runtime assertion failed"):
                node.update_arg(
                    1, "This draft holds only the path that its sample took, and these inputs take another"
                )
    # PyTorch cannot save the range of a float, and the assertions above hold it to its value anyway.
    for symbol in [symbol for symbol in program.range_constraints if not symbol.is_integer]:
        del program.range_constraints[symbol]
    return program
