"""Saves models in each form with PyTorch's answers, and lists them in `cases.txt`.

A line of that list is `FILE INPUTS EXPECTED native|fallback`.
"""

import copy
import sys
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.utils import _pytree as pytree

import op_tables
import programs
import strided_programs

CAPTURED = ("export", "core", "trace")


class Flat(nn.Module):
    """Gives a function's or a module's results as one tuple, which any form can hold."""

    def __init__(self, body: Callable[..., object]) -> None:
        super().__init__()
        self.body = body

    def forward(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        return tuple(named_tensors(self.body(*inputs)).values())


def named_tensors(tree: object) -> dict[str, Tensor]:
    leaves = pytree.tree_leaves_with_path(tree)
    return {"result" + pytree.keystr(path): leaf for path, leaf in leaves if isinstance(leaf, Tensor)}


def copies(inputs: Sequence[Tensor]) -> tuple[Tensor, ...]:
    return tuple(x.clone() for x in inputs)


def save_forms(
    folder: Path, name: str, body: Callable[..., object], inputs: Sequence[Tensor], forms: Sequence[str]
) -> list[str]:
    files = {form: f"{name}_{form}.{'pt2' if form in ('export', 'core') else 'pt'}" for form in forms}
    if "export" in forms:
        program = torch.export.export(Flat(copy.deepcopy(body)), copies(inputs))
        torch.export.save(program, folder / files["export"])
        if "core" in forms:
            torch.export.save(program.run_decompositions(), folder / files["core"])
    if "frozen" in forms:
        traced = torch.jit.trace(Flat(body).eval(), copies(inputs), check_trace=False)
        torch.jit.freeze(traced).save(folder / files["frozen"])
    if "trace" in forms:
        torch.jit.trace(Flat(copy.deepcopy(body)), copies(inputs), check_trace=False).save(
            folder / files["trace"]
        )
    if "script" in forms:
        torch.jit.script(body).save(folder / files["script"])
    return list(files.values())


class Cases:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.lines: list[str] = []

    def add(
        self,
        name: str,
        body: Callable[..., object],
        runs: Sequence[Sequence[Tensor]],
        forms: Sequence[str] = CAPTURED,
        backend: str = "native",
    ) -> None:
        """Captures `body` on the first of `runs`."""
        files = save_forms(self.folder, name, body, runs[0], forms)
        for index, inputs in enumerate(runs):
            given, expected = self.save_answer(f"{name}_{index}", body, inputs)
            self.lines += [f"{file} {given} {expected} {backend}\n" for file in files]

    def save_answer(
        self, name: str, body: Callable[..., object], inputs: Sequence[Tensor]
    ) -> tuple[str, str]:
        answer = named_tensors(copy.deepcopy(body)(*copies(inputs)))
        np.savez(self.folder / f"{name}_inputs.npz", *(x.numpy() for x in inputs))
        np.savez(
            self.folder / f"{name}_expected.npz", **{key: x.contiguous().numpy() for key, x in answer.items()}
        )
        return f"{name}_inputs.npz", f"{name}_expected.npz"


def fake_quantize(x: Tensor) -> list[Tensor]:
    ops, limits = torch.ops.quantized_decomposed, (-128, 127, torch.int8)
    dynamic = ops.choose_qparams.tensor(x, -128, 127, 1e-7, torch.int8)
    channels = (x[0].abs() / 20 + 0.01, torch.arange(5), 1)
    return [
        ops.dequantize_per_tensor(ops.quantize_per_tensor(x, 0.005, 3, *limits), 0.005, 3, *limits),
        ops.dequantize_per_tensor.tensor(
            ops.quantize_per_tensor.tensor(x, *dynamic, *limits), *dynamic, *limits
        ),
        ops.dequantize_per_channel(ops.quantize_per_channel(x, *channels, *limits), *channels, *limits),
    ]


@torch.library.custom_op("transformers::grouped_mm_fallback", mutates_args=())
def mix_experts(rows: Tensor, weight: Tensor, offs: Tensor) -> Tensor:
    """Stands in for the op of that name, with which Transformers exports a mixture of experts."""
    *groups, rest = rows.tensor_split(offs.tolist())
    products = [group @ matrix for group, matrix in zip(groups, weight, strict=True)]
    return torch.cat([*products, rest.new_zeros(len(rest), weight.shape[2])])


@mix_experts.register_fake
def mixed_shape(rows: Tensor, weight: Tensor, offs: Tensor) -> Tensor:
    return rows.new_empty(len(rows), weight.shape[2])


def write_all(folder: Path) -> None:
    import torch.ao.quantization.fx._decomposed  # Registers `quantized_decomposed`.

    cases = Cases(folder)
    for table, inputs in op_tables.tables():
        cases.add(table.__name__, table, [inputs])
    both_signs = [[torch.rand(3, 5)], [-torch.rand(3, 5) + 0.3]]
    cases.add("quantize", fake_quantize, both_signs[1:], ["export"])
    cases.add("layers", programs.Layers().eval(), [[torch.randn(2, 3, 8)]], ["export", "trace"])
    cases.add("sizes", programs.size_arithmetic, [[torch.randn(4, 6)]], ["trace", "frozen"])
    experts = [torch.randn(7, 4), torch.randn(3, 4, 5), torch.tensor([2, 2, 6], dtype=torch.int32)]
    cases.add("experts", lambda *inputs: mix_experts(*inputs), [experts], ["export"])
    cases.add("stateful", programs.Stateful(), both_signs[:1], ["export", "core", "script"])
    cases.add("exported_control", programs.ExportedControl(), both_signs, ["export", "core"])
    cases.add("scripted_control", programs.ScriptedControl(), both_signs, ["script"])
    cases.add("scripted_python", programs.ScriptedPython(), both_signs[:1], ["script"])
    cases.add("fallbacks", programs.Fallbacks(), both_signs, ["export", "trace"], "fallback")
    cases.add("carried_aliases", programs.CarriedAliases(), both_signs[:1], ["script"])
    cases.add("branch_aliases", programs.BranchAliases(), both_signs, ["script"], "fallback")
    cases.add("strided_views", strided_programs.strided_views, both_signs[:1], ["export", "trace"])
    cases.add(
        "channels_last", strided_programs.ChannelsLast(), [[torch.randn(1, 4, 5, 3)]], ["export", "trace"]
    )
    cases.add("offsets", strided_programs.Offsets(), both_signs[:1], ["export", "script"])
    row_counts = [[torch.rand(3, 5) - torch.tensor([[0.0], [low], [low]]) + 0.3] for low in (0, 9)]
    cases.add("foreign_views", strided_programs.foreign_views, row_counts, ["export"], "fallback")
    cases.add("rank", strided_programs.misrecorded_rank, both_signs[:1], ["export"], "fallback")
    cases.add("transposed", programs.TransposedConvolutions(), [[torch.randn(2, 4, 3, 4, 5)]], ["export"])
    cases.add("foreign_writes", programs.ForeignWrites().eval(), both_signs[:1], ["export"], "fallback")
    cases.add("growing_list", programs.GrowingList(), both_signs, ["script"], "fallback")
    (folder / "cases.txt").write_text("".join(cases.lines))

    training = programs.in_training()
    save_forms(folder, "training", training, both_signs[0], ["export", "core", "script"])
    cases.save_answer("training", training.eval(), both_signs[0])


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    torch.manual_seed(0)
    with torch.no_grad():
        write_all(Path(sys.argv[1]))
