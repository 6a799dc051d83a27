"""Values that must be known at compile time: top-level constants, defaults and fixed lengths.

They are checked like any expression. The checker folds what it can, and a constant must fold to literals.
"""

from __future__ import annotations

import ast
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from adnb.compiler.frontend import tree
from adnb.compiler.frontend.check import conversions, expressions, scope, type_syntax
from adnb.compiler.frontend.check.context import Context, spell
from adnb.compiler.frontend.shapes import axes, innermost, kind
from adnb.language.signatures import Default
from adnb.language.types import Array, Scalar, Type

MAX_LENGTH = 2**31 - 1


@dataclass(frozen=True)
class Constant:
    element: Scalar
    weak: bool
    """No width was given, so it takes the precision of each function that uses it."""
    shape: tuple[int, ...]
    values: tuple[bool | int | float, ...]

    @cached_property
    def extremes(self) -> tuple[float, float]:
        return min(self.values), max(self.values)

    @property
    def python(self) -> Any:
        """A number, or nested lists of them."""
        rows: list[Any] = list(self.values)
        for length in reversed(self.shape):
            rows = [rows[start : start + length] for start in range(0, len(rows), length)]
        return rows[0]


def constant_of(context: Context, statement: ast.Assign | ast.AnnAssign) -> Constant:
    name = context.definition.name
    if statement.value is None:
        raise context.mistake(statement, f"the constant `{name}` has no value", f"write `{name} = ...`")
    wanted = type_syntax.annotation(context, statement.annotation) if isinstance(statement, ast.AnnAssign) else None
    value = _checked(context, statement.value, wanted, f"`{name}`")
    literals = _literals(context, value)
    element = innermost(value.type)
    assert isinstance(element, Scalar)
    shape = tuple(array.length or 0 for array in axes(value.type))
    return Constant(element, wanted is None and value.weak, shape, tuple(literal.value for literal in literals))


def default(context: Context, node: ast.expr | None, type: Type) -> Default:
    if node is None:
        return None
    if not isinstance(type, Scalar):
        raise context.mistake(node, f"only a number or a bool can have a default, and this is `{context.show(type)}`")
    return _literals(context, _checked(context, node, type, "what this is the default of"))[0].value


def number(context: Context, node: ast.expr) -> bool | int | float:
    value = _checked(context, node, None, "")
    if not kind(value.type):
        raise context.mistake(node, f"this must be a number, but is `{context.show(value.type)}`")
    return _literals(context, value)[0].value


def length(context: Context, node: ast.expr) -> int:
    value = number(context, node)
    if not isinstance(value, int) or not 0 <= value <= MAX_LENGTH:
        raise context.mistake(node, f"a fixed length is an int from 0 to {MAX_LENGTH:,}, but this is {value}")
    return int(value)


def _checked(context: Context, node: ast.expr, wanted: Type | None, role: str) -> tree.Expr:
    outside = scope.Scope(context, constant=True)
    value = expressions.toward(outside, node, wanted)
    if wanted:
        value = conversions.convert(outside, value, wanted, role)
    return value


def _literals(context: Context, value: tree.Expr) -> list[tree.Literal]:
    if isinstance(value, tree.Literal):
        return [value]
    if isinstance(value, tree.Pack) and isinstance(value.type, Array):
        return [literal for operand in value.operands for literal in _literals(context, operand)]
    message = f"`{spell(value.node)}` cannot be worked out at compile time"
    fix = "a constant is made of numbers, lists, other constants and scalar built-ins; compute the rest in a function"
    raise context.mistake(value.node, message, fix)
