"""Loads a model file, with the inputs that Spanlight itself runs it on."""

from __future__ import annotations

import importlib
import re
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch.utils import _pytree as pytree

from ..options import Shape
from ..report import ExportError, failing_as, progress, require

# The modules that define ops in Python, by the ops' namespace.
OP_MODULES = {
    "quantized_decomposed": "torch.ao.quantization.fx._decomposed",
    "torchao": "torchao.quantization",
    "torchvision": "torchvision",
}
NUMBERS = {"IntType": int, "FloatType": float, "BoolType": bool}


def read_tensors(path: Path, shapes: Sequence[Shape]) -> dict[str, Tensor]:
    """The file holds their elements, one tensor after another."""
    result = {}
    with path.open("rb") as file:
        for shape in shapes:
            x = torch.empty(shape.sizes, dtype=getattr(torch, str(shape.dtype)))
            if x.numel():
                x = torch.frombuffer(bytearray(file.read(x.nbytes)), dtype=x.dtype).reshape(shape.sizes)
            result[shape.name] = x
    return result


def import_ops(code: str) -> None:
    for namespace in OP_MODULES.keys() & set(re.findall(r"\bops\.(\w+)\.", code)):
        require(OP_MODULES[namespace])


def stand_in_for_containers(code: str) -> None:
    """PyTorch loads no program whose outputs are in a class that it does not know, as a library's are.

    Only the flat tensors are used, so an empty class serves, and the library need not be installed.
    """
    classes = re.findall(r'\\"type\\": ?\\"([\w.]+)\\"', code)
    named_tuples = re.findall(r'namedtuple\\", ?\\"context\\": ?\\"([\w.<>]+)\\"', code)
    for name in {*classes, *named_tuples} - pytree.SERIALIZED_TYPE_TO_PYTHON_TYPE.keys():
        kind = type(name, (list,), {})
        pytree.register_pytree_node(
            kind,
            lambda parts: (list(parts), None),
            lambda parts, _, kind=kind: kind(parts),
            serialized_type_name=name,
            to_dumpable_context=str,
            from_dumpable_context=str,
            flatten_with_keys_fn=lambda parts: (
                [(pytree.SequenceKey(i), x) for i, x in enumerate(parts)],
                None,
            ),
        )


def load_exported(path: Path, program: str | None) -> Any:
    if not program or program == "model":
        with path.open("rb") as file:  # By its name, PyTorch takes only a file that ends in .pt2.
            return torch.export.load(file)
    package = importlib.import_module("torch.export.pt2_archive._package")
    with path.open("rb") as file:
        return package.load_pt2(file).exported_programs[program]


def script_argument(name: str, kind: Any, given: dict[str, Tensor]) -> Any:
    """Nests the tensors as their names say: `x`, `pair.0`, `batch.image`."""
    if kind.kind() == "OptionalType":
        return script_argument(name, kind.getElementType(), given)
    if name in given:
        if kind.kind() == "ListType":
            return [script_argument(name, kind.getElementType(), given)]
        return NUMBERS.get(kind.kind(), lambda x: x)(given[name])
    keys = list(
        dict.fromkeys(key[len(name) + 1 :].split(".")[0] for key in given if key.startswith(f"{name}."))
    )
    if not keys:
        raise ExportError(f"there is no value for the input {name}")
    if kind.kind() == "DictType":
        return {key: script_argument(f"{name}.{key}", kind.getValueType(), given) for key in keys}
    if kind.kind() == "ListType":
        return [script_argument(f"{name}.{key}", kind.getElementType(), given) for key in keys]
    return tuple(script_argument(f"{name}.{key}", part, given) for key, part in zip(keys, kind.elements()))


def load(
    path: Path, program: str | None, given: dict[str, Tensor]
) -> tuple[Any, tuple[Any, ...], dict[str, Any]]:
    """The model, and its positional and keyword arguments."""
    progress(f"Loading {path.name}")
    with failing_as(f"PyTorch {torch.__version__} cannot load {path}"):
        with zipfile.ZipFile(path) as archive:
            is_script = any(name.endswith("/constants.pkl") for name in archive.namelist())
            pattern = r"\.py$" if is_script else r"(models/[^/]*|serialized_exported_program)\.json$"
            parts = [archive.read(name) for name in archive.namelist() if re.search(pattern, name)]
        code = b"".join(parts).decode(errors="replace")
        import_ops(code)
        if not is_script:
            stand_in_for_containers(code)
            return load_exported(path, program), tuple(given.values()), {}
        script = torch.jit.load(path, map_location="cpu")
    needed = [
        parameter for parameter in script.forward.schema.arguments[1:] if not parameter.has_default_value()
    ]
    return script, (), {one.name: script_argument(one.name, one.type, given) for one in needed}
