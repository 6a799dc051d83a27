"""Calls of Python functions. runtime/python_calls.py describes the layouts that are made here."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from itertools import count

from adnb.compiler.frontend import tree
from adnb.compiler.frontend.normalise.frame import Frame, Leaves
from adnb.compiler.frontend.shapes import innermost, leaf_types
from adnb.compiler.ir.builder import Builder
from adnb.compiler.ir.operations import PythonCall, PythonExtern
from adnb.compiler.ir.values import Value
from adnb.language.types import NONE, Scalar, Static, Tuple, Type, is_complex


def call_python(frame: Frame, expr: tree.Intrinsic, values: list[Leaves]) -> Leaves:
    b, (path, *types) = frame.builder, (operand.type for operand in expr.operands)
    assert isinstance(path, Static)
    outputs = [b.alloc(leaf.type, []) if isinstance(leaf.type, Scalar) else leaf for leaf in values[1]]
    b.emit(PythonCall(path.value, _layout(types), len(outputs), args=[*outputs, *values[2], *values[3]]))
    return [leaf if leaf is output else b.load(output) for leaf, output in zip(values[1], outputs, strict=True)]


def python_extern(frame: Frame, function: tree.Function, path: str) -> Leaves:
    """The body of an `@extern(python=...)`. What Python returns is its result, and then the contents of each `Out`."""
    b, result = frame.builder, function.signature.result
    pairs = list(zip(function.signature.parameters, function.parameters, strict=True))
    outs, inputs = ([(p.type, frame[x]) for p, x in pairs if (p.mode == "out") == is_out] for is_out in (True, False))
    returned = [*filter(None, [result]), *(type for type, _ in outs)]
    wanted = Tuple(tuple(returned)) if returned[1:] else next(iter(returned), NONE)
    layout = _layout([wanted, Tuple(tuple(type for type, _ in inputs)), Tuple((), "dict")])
    cells = [b.alloc(type, []) for type in leaf_types(result or NONE)]
    targets = [leaf for _, leaves in outs for leaf in leaves]
    # An `Out` may overlap another argument, and an output may not.
    copies = [_like(b, target) for target in targets]
    args = [*cells, *copies, *(leaf for _, leaves in inputs for leaf in leaves)]
    b.emit(PythonExtern(path, layout, len(cells + copies), args=args))
    for target, copy in zip(targets, copies, strict=True):
        b.copy_into(target, copy)
    return list(map(b.load, cells))


def _like(b: Builder, model: Value) -> Value:
    return b.alloc(model.buffer.element, b.shape(model), zeroed=False)


def _layout(types: Sequence[Type]) -> str:
    positions = count()
    return json.dumps([_part(type, positions) for type in types])


def _part(type: Type, positions: Iterator[int]) -> object:
    if isinstance(type, Static):
        return {"value": type.python}
    if isinstance(type, Tuple):
        items = [_part(item, positions) for item in type.items]
        return dict(zip(type.keys, items, strict=True)) if type.form == "dict" else items
    first, *_ = [next(positions) for _ in leaf_types(type)]
    return {"parts": first} if is_complex(innermost(type)) else first
