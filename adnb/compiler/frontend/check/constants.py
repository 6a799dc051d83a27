"""Values that are fixed before a call: top-level constants, defaults, and the globals of a Python function.

A constant is checked like any expression. If that does not fold it to literals, NumPy works it out.
"""

from __future__ import annotations

import ast
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from adnb.compiler.frontend import tree
from adnb.compiler.frontend.check import containers, conversions, expressions, scope, statics, type_syntax
from adnb.compiler.frontend.check.context import Context, joined, spell
from adnb.compiler.frontend.shapes import array_of, innermost, is_number, kind, lengths, with_innermost
from adnb.language.errors import Refusal
from adnb.language.source import Definition
from adnb.language.types import RECORD, Array, Scalar, Static, Struct, Tuple, Type, is_complex, parts, with_parts

MAX_LENGTH = 2**31 - 1
MOST_CELLS = 2**20

Numbers = tuple[bool | int | float, ...]


class Bound(NamedTuple):
    """An array that the loader supplies: a definition, and a position in its `Value`."""

    definition: str
    position: int


@dataclass(frozen=True)
class Constant:
    type: Type
    data: tuple[Numbers | Bound, ...] = ()
    """For each number or array in it, its cells in C order. Those of complex numbers come in pairs."""
    weak: bool = False
    """No width was given for its tables, so they take the precision of each function that uses them."""
    name: str = ""

    @property
    def python(self) -> Any:
        """Its value in Python, with arrays as nested lists."""
        return _python(self.type, iter(self.data))


def _python(type: Type, data: Iterator[Any]) -> Any:
    if isinstance(type, Static):
        return type.python if type.is_data else None
    if not _holds_numbers(type):
        items = [_python(part, data) for part in parts(type)]
        if isinstance(type, Struct) or (isinstance(type, Tuple) and type.keys):
            return dict(zip(type.keys if isinstance(type, Tuple) else dict(type.members), items, strict=False))
        return items
    rows = list(next(data))
    rows = list(map(complex, rows[::2], rows[1::2])) if is_complex(innermost(type)) else rows
    for length in reversed(lengths(type)):
        rows = [rows[start : start + (length or 0)] for start in range(0, len(rows), length or 1)] or [[]]
    return rows[0]


def _holds_numbers(type: Type) -> bool:
    return isinstance(type, Scalar | Array) or is_complex(type)


def of_python(definition: Definition) -> Constant:
    assert definition.value is not None
    data = tuple(Bound(definition.name, k) for k in range(len(definition.value.arrays)))
    return Constant(definition.value.type, data, name=definition.name.rpartition(":")[2].partition("@")[0])


def of_statement(context: Context, statement: ast.Assign | ast.AnnAssign) -> Constant:
    name = context.definition.name.rpartition(":")[2]
    if statement.value is None:
        raise context.mistake(statement, f"the constant `{name}` has no value", f"write `{name} = ...`")
    wanted = type_syntax.constraint(context, statement.annotation) if isinstance(statement, ast.AnnAssign) else None
    return replace(evaluate(context, statement.value, wanted, f"`{name}`"), name=name)


def evaluate(context: Context, node: ast.expr, wanted: Type | None = None, role: str = "") -> Constant:
    outside = scope.Scope(context, constant=True)
    outside.unsettled = True
    while outside.unsettled:
        outside.restart()
        try:
            value = expressions.toward(outside, node, wanted)
            value = conversions.convert(outside, value, wanted, role) if wanted else statics.stored(outside, value)
        except Refusal as refusal:
            if not outside.unsettled:
                raise joined([*outside.refusals, refusal]) from None
    data: list[Numbers] = []
    if _fold(value, data):
        return Constant(value.type, tuple(data), wanted is None and _is_weak(value))
    from adnb.compiler.frontend.check import evaluation  # It imports NumPy.

    return evaluation.by_numpy(context, node, value.type, keeps_type=wanted is not None)


def _is_weak(value: tree.Expr) -> bool:
    return isinstance(value, tree.Pack) and value.weak


def _fold(value: tree.Expr, data: list[Numbers]) -> bool:
    """Adds the value's numbers to `data`, if it is made of literals."""
    if isinstance(value, tree.Known):
        return True
    if _holds_numbers(value.type):
        cells: list[Any] = []
        is_known = _cells(value, cells) and is_number(innermost(value.type))
        data.append(tuple(cells))
        return is_known
    return isinstance(value, tree.MakeStruct) and all(_fold(operand, data) for operand in value.operands)


def _cells(value: tree.Expr, cells: list[Any]) -> bool:
    if isinstance(value, tree.Literal):
        cells.append(value.value)
        return True
    if isinstance(value, tree.Intrinsic) and value.name == "conform":
        return _cells(value.operands[0], cells) and None not in lengths(value.type)
    is_whole = isinstance(value, tree.Pack | tree.MakeStruct) and not getattr(value.type, "ragged", False)
    return is_whole and all(_cells(operand, cells) for operand in value.operands)  # type: ignore[attr-defined]


def number(context: Context, node: ast.expr, wanted: Type | None = None, role: str = "") -> bool | int | float:
    found = evaluate(context, node, wanted, role)
    if not (kind(found.type) or (isinstance(found.type, Static) and found.type.kind in ("bool", "int", "float"))):
        raise context.mistake(node, f"this must be a number, but is `{context.show(found.type)}`")
    if any(isinstance(each, Bound) for each in found.data):
        raise context.mistake(node, f"`{spell(node)}` cannot be worked out at compile time")
    value: bool | int | float = found.python
    return value


def length(context: Context, node: ast.expr) -> int:
    value = number(context, node)
    if not isinstance(value, int) or not 0 <= value <= MAX_LENGTH:
        raise context.mistake(node, f"a fixed length is an int from 0 to {MAX_LENGTH:,}, but this is {value}")
    return int(value)


def expression(within: scope.Scope, node: ast.AST, constant: Constant) -> tree.Expr:
    """A use of a constant."""
    data = iter(constant.data)

    def built(type: Type) -> tree.Expr:
        if isinstance(type, Static):
            return tree.Known(type, node)
        if not _holds_numbers(type):
            operands = list(map(built, parts(type)))
            return tree.MakeStruct(with_parts(type, [x.type for x in operands]), node, operands, is_shared=True)
        if isinstance(row := innermost(type), Struct) and row.name == RECORD:
            return tree.Intrinsic(type, node, [built(with_innermost(type, field)) for field in parts(row)], "pair")
        cells = next(data)
        if isinstance(type, Scalar) and not isinstance(cells, Bound):
            return tree.Literal(type, node, cells[0])
        if constant.weak and kind(innermost(type)) and not isinstance(cells, Bound):
            ends = [conversions.literal(within, node, end) for end in (min(cells), max(cells))]
            type = with_innermost(
                type, within.float if kind(innermost(type)) == "float" else conversions.promotion(ends)[0]
            )
        return table(within, node, type, cells, constant.name)

    return statics.loaded(within, built(constant.type))


def table(within: scope.Scope, node: ast.AST, type: Type, cells: Numbers | Bound, name: str = "") -> tree.Expr:
    element, shape = innermost(type), tuple(length or 0 for length in lengths(type))
    if is_complex(element):
        pairs = table(within, node, array_of(parts(element)[0], [*shape, 2]), cells, name)
        halves: list[tree.Expr] = []
        for k in conversions.index(node, 0), conversions.index(node, 1):
            half = array_of(parts(element)[0], shape)
            halves.append(
                tree.Pick(half, node, [pairs, k], len(shape), "", False)
                if shape
                else tree.Index(half, node, pairs, k, None)
            )
        return tree.Intrinsic(type, node, halves, "pair")
    if not shape:
        cell = tree.Index(
            type, node, table(within, node, Array(type, 1), cells, name), conversions.index(node, 0), None
        )
        return replace(cell, weak=type == within.float)
    assert math.prod(shape) == len(cells) or isinstance(cells, Bound)
    key = (name, id(cells), type) if name and not isinstance(cells, Bound) else (repr(cells), type)
    if key not in within.tables:
        bound = cells if isinstance(cells, Bound) else None
        variable = tree.Variable(name or "table", type)
        within.tables[key] = tree.Table(variable, shape, () if bound else cells, bound and (bound[0], bound[1]))  # type: ignore[arg-type]
    return tree.Local(type, node, within.tables[key].variable)


def as_other_table(within: scope.Scope, value: tree.Expr, element: Type) -> tree.Expr | None:
    """A table of literals at another width, or as floats."""
    value = containers.unsettled(value)
    found = [
        each for each in within.tables.values() if isinstance(value, tree.Local) and each.variable is value.variable
    ]
    old = innermost(value.type)
    if not found or found[0].bound or not (isinstance(old, Scalar) and isinstance(element, Scalar)):
        return None
    if conversions.order(element, False)[0] < conversions.order(old, False)[0]:
        return None
    return table(within, value.node, with_innermost(value.type, element), found[0].values, found[0].variable.name)
