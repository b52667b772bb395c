"""Saves models of many independent calls, extreme inputs for them, and what each result may be.

The calls are those of `extreme_calls`, and every call that `op_tables` makes, repeated on seeded operands.
A line of `cases.txt` is `NAME FILE`. `NAME_inputs.npz` holds the inputs, and `NAME_expected.npz` three rows
for each result: PyTorch's answer, another that is right too, and the error allowed from either.
"""

import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode
from torch.utils import _pytree as pytree

import extreme_calls
import op_tables
from extreme_calls import Call
from op_tables import INF, NAN

Values = Callable[[torch.Size], Tensor]


def results_of(call: Call, operands: Sequence[Tensor]) -> list[Tensor]:
    """Integers are left out: they are positions among ties, or casts that C leaves undefined."""
    leaves = pytree.tree_leaves(call.function(*operands))
    return [x for x in leaves if isinstance(x, Tensor) and (x.is_floating_point() or x.dtype == torch.bool)]


def is_float32(leaf: object) -> bool:
    return isinstance(leaf, Tensor) and leaf.dtype == torch.float32


class Recorder(TorchFunctionMode):
    """Keeps each distinct call that computes on float32 tensors, as a function of those."""

    def __init__(self) -> None:
        super().__init__()
        self.calls: dict[str, Call] = {}

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        leaves, structure = pytree.tree_flatten((args, kwargs or {}))

        def repeat(*operands: Tensor) -> object:
            given = iter(operands)
            new_leaves = [next(given) if is_float32(leaf) else leaf for leaf in leaves]
            new_args, new_kwargs = pytree.tree_unflatten(new_leaves, structure)
            return func(*new_args, **new_kwargs)

        words = [str(list(leaf.shape)) if isinstance(leaf, Tensor) else repr(leaf) for leaf in leaves]
        call = Call(f"{func.__name__}({', '.join(words)})", repeat, list(filter(is_float32, leaves)))
        if call.operands and any(x._base is None for x in results_of(call, call.operands)):
            self.calls.setdefault(call.name, call)
        return func(*args, **(kwargs or {}))


def table_calls() -> list[Call]:
    recorder = Recorder()
    for table, inputs in op_tables.tables():
        if table not in (op_tables.movement, op_tables.writes):
            with recorder:
                table(*inputs)
    return list(recorder.calls.values())


def signs(shape: torch.Size) -> Tensor:
    return torch.randn(shape).sign()


def large_sums(shape: torch.Size) -> Tensor:
    return signs(shape) * (2e4 + 4e4 * torch.rand(shape))


def large_products(shape: torch.Size) -> Tensor:
    return signs(shape) * (100 + 200 * torch.rand(shape))


def cancelling(shape: torch.Size) -> Tensor:
    return signs(shape) * (5 + torch.rand(shape) / 8)


def non_finite(shape: torch.Size) -> Tensor:
    """So few that most sums have none."""
    x = torch.randn(shape)
    specials = torch.tensor([NAN, INF, -INF, 0])[torch.randperm(4)][: (x.numel() + 3) // 4]
    x.view(-1)[torch.randperm(x.numel())[: len(specials)]] = specials
    return x


REGIMES: dict[torch.dtype, list[Values]] = {
    torch.float16: [large_sums, large_products, cancelling, non_finite],
    torch.bfloat16: [cancelling, non_finite],
    torch.float32: [non_finite],
}
# PyTorch has no 16-bit kernels for these on the CPU.
ONLY_WIDE = ("cdist", "pdist", "avg_pool3d")
# Whether infinity stays so or becomes NaN in these depends on the order of PyTorch's steps.
WITHOUT_INFINITY = ("var_mean", "native_layer_norm", "group_norm")


def is_defined(call: Call, dtype: torch.dtype) -> bool:
    return dtype == torch.float32 or not call.name.startswith(ONLY_WIDE)


def with_values(call: Call, values: Values, dtype: torch.dtype) -> Call:
    operands = [values(x.shape).to(dtype) for x in call.operands]
    # A cast to bfloat16 may set a NaN's sign, which the input files do not keep.
    operands = [x.masked_fill(x.isnan(), NAN) for x in operands]
    if call.name.startswith(WITHOUT_INFINITY):
        operands = [x.masked_fill(x.isinf(), NAN) for x in operands]
    if call.name.startswith("scaled_dot_product_attention"):
        # A query with only NaN for scores gets 0 or NaN from PyTorch, by the number of keys.
        operands[0] = operands[0].nan_to_num(1, 1, -1)
        operands[1][..., 0, :] = operands[1][..., 0, :].nan_to_num(1, 1, -1)
    return Call(call.name, call.function, operands)


class Together(nn.Module):
    def __init__(self, calls: Sequence[Call]) -> None:
        super().__init__()
        self.calls = calls

    def forward(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        given = iter(inputs)
        return tuple(x for call in self.calls for x in results_of(call, [next(given) for _ in call.operands]))


def inputs_of(calls: Sequence[Call]) -> tuple[Tensor, ...]:
    return tuple(x.clone() for call in calls for x in call.operands)


def finite(x: Tensor) -> Tensor:
    return x.double().nan_to_num(0, 0, 0).abs()


def last_places(x: Tensor) -> Tensor:
    """A unit or two in the last place of a 16-bit float, and of a wider one what a short sum may lose."""
    if x.dtype == torch.bool:
        return torch.zeros_like(x)
    limits = torch.finfo(x.dtype)
    if limits.bits == 16:
        return 1.5 * limits.eps * (finite(x) + limits.tiny)
    return 200 * limits.eps * (finite(x) + 0.1)


def strict_answers(call: Call) -> Iterator[tuple[Tensor, Tensor, Tensor]]:
    for answer in results_of(call, call.operands):
        yield answer, answer, last_places(answer)


def either_answers(call: Call) -> Iterator[tuple[Tensor, Tensor, Tensor]]:
    """The float64 answer, rounded once, is right too: how often PyTorch rounds depends on the CPU."""
    single, double = (
        results_of(call, [x.to(dtype) for x in call.operands]) for dtype in (torch.float32, torch.float64)
    )
    for answer, in_single, in_double in zip(results_of(call, call.operands), single, double, strict=True):
        errors_of_float32 = finite(in_single.double() - in_double.double())
        noise = 8 * errors_of_float32.max() if answer.numel() else 0
        rounded_once = in_double.to(answer.dtype)
        yield answer, rounded_once, last_places(rounded_once) + noise


def save_case(
    folder: Path, name: str, calls: Sequence[Call], answers: Callable[[Call], Iterator[tuple[Tensor, ...]]]
) -> None:
    inputs = [x.float() if x.dtype == torch.bfloat16 else x for x in inputs_of(calls)]
    np.savez(folder / f"{name}_inputs.npz", *(x.numpy() for x in inputs))
    expected = {
        f"{call.name} #{index}": torch.stack([row.double().flatten() for row in rows]).numpy()
        for call in calls
        for index, rows in enumerate(answers(call))
    }
    np.savez(folder / f"{name}_expected.npz", **expected)


def save_model(path: Path, calls: Sequence[Call]) -> None:
    if path.suffix == ".pt2":
        torch.export.save(torch.export.export(Together(calls), inputs_of(calls)), path)
    else:
        torch.jit.trace(Together(calls), inputs_of(calls), check_trace=False).save(path)


def write_all(folder: Path) -> None:
    chosen = extreme_calls.calls()
    save_case(folder, "chosen", chosen, strict_answers)
    lines = []
    for file in ("chosen.pt2", "chosen.pt"):
        save_model(folder / file, chosen)
        lines.append(f"chosen {file}\n")

    recorded = table_calls()
    for dtype, regimes in REGIMES.items():
        stem = str(dtype).removeprefix("torch.")
        for values in regimes:
            calls = [with_values(call, values, dtype) for call in recorded if is_defined(call, dtype)]
            save_case(folder, f"{stem}_{values.__name__}", calls, either_answers)
            lines.append(f"{stem}_{values.__name__} {stem}.pt2\n")
        save_model(folder / f"{stem}.pt2", calls)
    (folder / "cases.txt").write_text("".join(lines))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    torch.manual_seed(0)
    with torch.no_grad():
        write_all(Path(sys.argv[1]))
