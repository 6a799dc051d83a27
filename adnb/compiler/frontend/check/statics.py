"""Values that are known at compile time.

In an expression such a number is a `Literal`. In a local, a tuple or an argument it is part of a type: a `Static`.
"""

from __future__ import annotations

import ast
from typing import Any

from adnb.compiler.frontend import tree
from adnb.compiler.frontend.check import constants, conversions, names
from adnb.compiler.frontend.check.scope import Scope
from adnb.compiler.frontend.shapes import has_form, is_list
from adnb.language.recipes import written
from adnb.language.types import BOOL, NONE, Static, Tuple, Type, complex_of, is_complex, parts, static, with_parts
from adnb.library import is_library

VARIES: Any = object()
"""What `python` gives for a value that is not known."""


def type_of(scope: Scope, value: tree.Expr) -> Type:
    """The type that says most about a value."""
    if isinstance(value, tree.Literal) and (value.weak or value.type in (scope.int, BOOL)):
        return static(bool(value.value) if value.type == BOOL else value.value)
    if isinstance(value, tree.MakeStruct) and value.weak and is_complex(value.type):
        return static(complex(*(part.value for part in value.operands if isinstance(part, tree.Literal))))
    return value.type


def stored(scope: Scope, value: tree.Expr) -> tree.Expr:
    """`value` as a part of a tuple, or as an argument."""
    type = type_of(scope, value)
    return value if type is value.type else tree.Known(type, value.node)


def of(scope: Scope, node: ast.AST, type: Static) -> tree.Expr:
    # One of SciPy's distributions or classes, which Python has put in a container or passed.
    if type.kind == "builtin" and (found := names.at_path(scope.context, type.value)) and found.type != type:
        return constants.expression(scope, node, found)
    if type.kind == "complex":
        halves = [conversions.literal(scope, node, half) for half in (type.python.real, type.python.imag)]
        return tree.MakeStruct(complex_of(scope.float), node, list(halves), weak=True)
    return conversions.literal(scope, node, type.python) if type.is_number else tree.Known(type, node)


def loaded(scope: Scope, value: tree.Expr) -> tree.Expr:
    """The inverse of `stored`."""
    return instead(value, of(scope, value.node, value.type)) if isinstance(value.type, Static) else value


def instead(value: tree.Expr, result: tree.Expr) -> tree.Expr:
    """`result`, which was worked out from the type of `value`. That is evaluated only if it may have an effect."""
    return result if is_pure(value) else after([tree.Evaluate(value.node, value)], result)


def after(statements: list[tree.Statement], value: tree.Expr) -> tree.Expr:
    if not statements:
        return value
    if isinstance(value, tree.Literal | tree.Known) and all(map(_only_keeps, statements)):
        return value
    return tree.Compound(value.type, value.node, statements, value, weak=value.weak)


def _only_keeps(statement: tree.Statement) -> bool:
    return isinstance(statement, tree.Evaluate) and is_pure(statement.value)


def is_pure(root: tree.Expr) -> bool:
    """Whether leaving it out can lose nothing but an error."""
    pending: list[object] = [root]
    while pending:
        part = pending.pop()
        if isinstance(part, tree.Call) and (part.type == NONE or not is_library(written(part.callee).name)):
            return False
        if isinstance(part, tree.Call) and part.outcome and part.outcome.modified:
            return False
        if isinstance(part, tree.Statement) and not isinstance(part, tree.Evaluate):
            return False
        if isinstance(part, tree.Expr | tree.Statement):
            pending += vars(part).values()
        elif isinstance(part, list):
            pending += part
    return True


def python(value: tree.Expr) -> Any:
    """The number, text or None, or the tuple or list of those, that a value is known to be; else `VARIES`."""
    if isinstance(value, tree.Literal):
        return value.value
    if isinstance(value, tree.Pack | tree.MakeStruct) and (
        is_list(value.type) or has_form(value.type, "tuple", "list")
    ):
        items = list(map(python, value.operands))
        return VARIES if any(item is VARIES for item in items) else items if is_list(value.type) else tuple(items)
    return _python(value.type)


def _python(type: Type) -> Any:
    if isinstance(type, Static) and type.is_data:
        return type.python
    if isinstance(type, Tuple) and type.form in ("tuple", "list"):
        items = list(map(_python, type.items))
        if not any(item is VARIES for item in items):
            return items if type.form == "list" else tuple(items)
    return VARIES


def from_python(scope: Scope, node: ast.AST, value: Any) -> tree.Expr:
    if not isinstance(value, tuple | list):
        return of(scope, node, static(value))
    items = [stored(scope, from_python(scope, node, item)) for item in value]
    type = Tuple(tuple(item.type for item in items), "list" if isinstance(value, list) else "tuple")
    return tree.MakeStruct(type, node, items)


def none(node: ast.AST) -> tree.Expr:
    return tree.Known(NONE, node)


def varying(scope: Scope, type: Type) -> Type:
    """`type` without the values of its numbers."""
    if isinstance(type, Static) and type.is_number:
        return of(scope, scope.context.definition.node, type).type
    return with_parts(type, [varying(scope, part) for part in parts(type)])
