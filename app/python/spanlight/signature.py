"""Turns a call's arguments into the worker's flat, named tensors, and its outputs into what PyTorch gives."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch.export.graph_signature import ConstantArgument, InputKind, OutputKind
from torch.utils import _pytree as pytree

from spanlight_export.real_inputs import as_array

from .errors import SpanlightError, library

TENSOR = object()


def as_arguments(given: Any) -> tuple[tuple[Any, ...], dict[str, Any]]:
    """A tuple or a list holds positional arguments, a mapping keywords, and anything else is one argument."""
    if isinstance(given, Mapping):
        return (), dict(given)
    return tuple(given) if isinstance(given, (tuple, list)) else (given,), {}


def key_text(key: Any) -> str:
    if isinstance(key, pytree.SequenceKey):
        return str(key.idx)
    return str(key.key if isinstance(key, pytree.MappingKey) else key.name)


def leaves_by_name(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """With the worker's names for what lies in lists and dictionaries: `past.0`."""
    return {
        ".".join(map(key_text, path)): leaf
        for path, leaf in pytree.tree_flatten_with_path(dict(arguments))[0]
    }


class FileSignature:
    """A file's model takes only its tensors, and gives a tuple of them unless there is one."""

    def tensors(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> dict[str, Tensor]:
        named = {f"arr_{index}": leaf for index, leaf in enumerate(pytree.tree_leaves(args))}
        named.update(leaves_by_name(kwargs))
        for leaf in named.values():
            if not isinstance(leaf, Tensor):
                raise SpanlightError(f"A model from a file takes only tensors, and no {type(leaf).__name__}.")
        return named

    def result(self, outputs: list[Tensor]) -> Any:
        return outputs[0] if len(outputs) == 1 else tuple(outputs)

    def write_inputs(self, path: Path, args: Sequence[Any], kwargs: Mapping[str, Any]) -> None:
        """As --inputs takes them."""
        numpy = library("numpy", "Giving a file its inputs")
        numpy.savez(path, **{name: as_array(x.detach()) for name, x in self.tensors(args, kwargs).items()})

    def write_samples(self, path: Path, samples: Iterable[Any]) -> None:
        """As --samples takes them."""
        numpy = library("numpy", "Giving samples as tensors")
        rows = [self.tensors(*as_arguments(sample)) for sample in samples]
        if not rows:
            raise SpanlightError("There are no samples.")
        shapes = [{name: list(x.shape) for name, x in row.items()} for row in rows]
        for index, shape in enumerate(shapes):
            if shape != shapes[0]:
                these, first = list(shape.values()), list(shapes[0].values())
                raise SpanlightError(f"Sample {index} has the shapes {these}, but the first has {first}.")
        numpy.savez(
            path, **{name: as_array(torch.stack([row[name] for row in rows]).detach()) for name in rows[0]}
        )


class ProgramSignature(FileSignature):
    """An exported program takes and gives what its module did."""

    def __init__(self, program: Any) -> None:
        specs, self._out_spec = program.graph_signature, program.call_spec.out_spec
        inputs = [spec.arg for spec in specs.input_specs if spec.kind == InputKind.USER_INPUT]
        values = {node.name: node.meta.get("val") for node in program.graph.nodes}

        def leaf(argument: Any) -> Any:
            value = argument.value if isinstance(argument, ConstantArgument) else values[argument.name]
            return TENSOR if isinstance(value, Tensor) else value

        # A number that the export left symbolic is compiled for its example.
        given = [x.node.hint if isinstance(x, torch.SymInt) else x for x in map(leaf, inputs)]
        args, kwargs = pytree.tree_unflatten(given, program.call_spec.in_spec)
        declared = program.module_call_graph[0].signature.forward_arg_names or []
        self._positional = [*declared, *(f"input_{index}" for index in range(len(declared), len(args)))]
        self._inputs = leaves_by_name({**dict(zip(self._positional, args)), **kwargs})
        self._outputs = [leaf(spec.arg) for spec in specs.output_specs if spec.kind == OutputKind.USER_OUTPUT]

    def tensors(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> dict[str, Tensor]:
        positional = dict(zip(self._positional, args))
        if len(positional) < len(args) or not positional.keys().isdisjoint(kwargs):
            raise SpanlightError(f"The call has too many arguments. {self._takes()}")
        given = leaves_by_name({**positional, **kwargs})
        named: dict[str, Tensor] = {}
        for name, exported in self._inputs.items():
            if name not in given:
                raise SpanlightError(f"The call lacks '{name}'. {self._takes()}")
            value = given.pop(name)
            if exported is TENSOR and not isinstance(value, Tensor):
                raise SpanlightError(f"The input '{name}' takes a tensor, and no {type(value).__name__}.")
            if exported is TENSOR:
                named[f"arr_{len(named)}"] = value
            elif isinstance(value, Tensor) or value != exported:
                raise SpanlightError(f"The model was exported with {name}={exported!r}, and takes no other.")
        if given:
            raise SpanlightError(f"The call has '{next(iter(given))}' too. {self._takes()}")
        return named

    def result(self, outputs: list[Tensor]) -> Any:
        if len(outputs) != sum(leaf is TENSOR for leaf in self._outputs) or any(
            isinstance(leaf, (torch.SymInt, torch.SymFloat, torch.SymBool)) for leaf in self._outputs
        ):
            raise SpanlightError(
                "The model returns a number that it computes, and a call returns only tensors."
            )
        tensors = iter(outputs)
        leaves = [next(tensors) if leaf is TENSOR else leaf for leaf in self._outputs]
        return pytree.tree_unflatten(leaves, self._out_spec)

    def _takes(self) -> str:
        return f"The model was exported with: {', '.join(self._inputs) or 'no inputs'}."
