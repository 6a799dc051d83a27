"""Any rule for numbers, applied to arrays element by element, with NumPy's broadcasting."""

from __future__ import annotations

import ast
from collections.abc import Callable
from itertools import zip_longest

from adnb.compiler.frontend import tree
from adnb.compiler.frontend.check import conversions, expressions, lists
from adnb.compiler.frontend.check.context import each, spell
from adnb.compiler.frontend.check.scope import Scope
from adnb.compiler.frontend.shapes import Lengths, array_of, innermost, is_ragged, kind, lengths, shape_text
from adnb.language.types import Array, Scalar, is_complex


def lifted(
    scope: Scope, node: ast.AST, values: list[tree.Expr], rule: Callable[..., tree.Expr], role: str
) -> tree.Expr:
    """`rule(*values)` where all are numbers, and otherwise the array of what it gives for their elements."""
    values = each(lambda value: numeric(scope, value, role), values)
    if not any(isinstance(value.type, Array) for value in values):
        return rule(*values)
    shape: Lengths = ()
    for value in values:
        shape = _broadcast(scope, node, shape, lengths(value.type))
    # Literals stay in the rule, which treats `x ** 2` and its kin specially.
    numbers = {k: element(scope, value) for k, value in enumerate(values) if not isinstance(value, tree.Literal)}
    body = rule(*[numbers.get(k, value) for k, value in enumerate(values)])
    variables = [number.variable for number in numbers.values()]
    return tree.Map(array_of(body.type, shape), node, [values[k] for k in numbers], variables, body)


def element(scope: Scope, value: tree.Expr) -> tree.Local:
    """A placeholder for one element of an array operand, or for a scalar operand, in the body of a `Map`."""
    variable = tree.Variable("", innermost(value.type))
    if isinstance(value.type, Array):
        return tree.Element(variable.type, value.node, variable, scope.float)
    return tree.Local(variable.type, value.node, variable, weak=value.weak)


def cast(scope: Scope, node: ast.AST, array: tree.Expr, element: Scalar) -> tree.Expr:
    """A new array with the same numbers as another type."""
    return lifted(scope, node, [array], lambda number: conversions.cast(scope, number, element), "what is converted")


def as_elements(scope: Scope, array: tree.Expr, element: Scalar) -> tree.Expr:
    return array if innermost(array.type) == element else cast(scope, array.node, array, element)


def numeric(scope: Scope, value: tree.Expr, role: str) -> tree.Expr:
    """Refuses anything but a number or a rectangular array of numbers. A list is made into an array."""
    value = lists.as_array(scope, value)
    if not isinstance(value.type, Array):
        return expressions.as_number(scope, value, role)
    if not kind(innermost(value.type)):
        message = (
            f"{role} holds {'real ' * is_complex(innermost(value.type))}numbers, but this is `{scope.show(value.type)}`"
        )
        raise scope.mistake(
            value.node, message, "" if is_complex(innermost(value.type)) else "write the loop over the elements"
        )
    return rectangular(scope, value)


def rectangular(scope: Scope, array: tree.Expr) -> tree.Expr:
    if is_ragged(array.type):
        message = f"the rows of `{spell(array.node)}` may differ in length, so it cannot be used as a whole"
        raise scope.mistake(array.node, message, "work on one row at a time, or pass rows of one length")
    return array


def _broadcast(scope: Scope, node: ast.AST, first: Lengths, second: Lengths) -> Lengths:
    shape: list[int | None] = []
    for x, y in zip_longest(first[::-1], second[::-1], fillvalue=1):
        if len({x, y} - {1, None}) > 1:
            message = f"the shapes {shape_text(first)} and {shape_text(second)} cannot be broadcast together"
            raise scope.mistake(node, message, "from the last axis back, two lengths must be equal or one must be 1")
        shape.append(y if x == 1 or (x is None and y != 1) else x)
    return tuple(shape[::-1])
