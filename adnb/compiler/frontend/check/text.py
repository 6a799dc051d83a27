"""`print`, `raise` and `assert`: text with numbers in it, as a template for `str.format`."""

from __future__ import annotations

import ast
import re

from adnb.compiler.frontend import tree
from adnb.compiler.frontend.check import access, conversions, expressions
from adnb.compiler.frontend.check.context import each, spell, suggestion
from adnb.compiler.frontend.check.scope import Scope
from adnb.compiler.frontend.check.use import MANY, Use
from adnb.language.types import Array, Scalar

EXCEPTIONS = (
    *("ValueError", "IndexError", "ZeroDivisionError", "RuntimeError", "ArithmeticError", "AssertionError"),
    *("FloatingPointError", "KeyError", "LookupError", "NotImplementedError", "OverflowError", "TypeError"),
    "Exception",
)


def print_statement(use: Use) -> tree.Statement:
    arguments = use.arguments(0, MANY, ("sep", "end", "flush"))
    values: list[tree.Expr] = []
    pieces = each(lambda argument: _template(use.scope, argument, values), arguments)
    return tree.Print(use.node, _setting(use, "sep", " ").join(pieces) + _setting(use, "end", "\n"), values)


def raise_statement(scope: Scope, node: ast.Raise) -> tree.Statement:
    match node:
        case ast.Raise(ast.Name(name) as error, None):
            message = None
        case ast.Raise(ast.Call(ast.Name(name) as error, [] | [_] as arguments, []), None):
            message = arguments[0] if arguments else None
        case _:
            raise scope.mistake(node, "`raise` takes an exception and one message", 'write `raise ValueError("...")`')
    if name not in EXCEPTIONS:
        fix = suggestion(name, EXCEPTIONS, "use one of Python's, such as `ValueError` or `RuntimeError`")
        raise scope.mistake(error, f"`{name}` cannot be raised here", fix)
    return failure(scope, node, name, message, "")


def failure(scope: Scope, node: ast.stmt, error: str, message: ast.expr | None, otherwise: str) -> tree.Statement:
    values: list[tree.Expr] = []
    return tree.Raise(node, error, _template(scope, message, values) if message else access.escaped(otherwise), values)


def _setting(use: Use, name: str, default: str) -> str:
    match use.keyword(name):
        case None:
            return default
        case ast.Constant(str(text)):
            return access.escaped(text)
        case node:
            raise use.scope.mistake(node, f"`{name}` must be plain text in quotes")


def _template(scope: Scope, node: ast.expr, values: list[tree.Expr]) -> str:
    """The format string for `node`. The numbers that it shows are appended to `values`."""
    match node:
        case ast.Constant(str(text)):
            return access.escaped(text)
        case ast.JoinedStr(pieces):
            return "".join(each(lambda piece: _template(scope, piece, values), pieces))
        case ast.FormattedValue(ast.Constant(str()) as quoted, -1, None):
            return _template(scope, quoted, values)
        case ast.FormattedValue(inner, conversion, specification):
            value = _printable(scope, inner)
            field = (f"!{chr(conversion)}" if conversion >= 0 else "") + _format(scope, inner, specification)
        case ast.BinOp(ast.Constant(str()) | ast.JoinedStr()) | ast.Call(ast.Attribute(ast.Constant(str()))):
            raise scope.mistake(node, "text cannot be computed", 'use an f-string, as in `f"x is {x:.3f}"`')
        case _:
            inner, value, field = node, _printable(scope, node), ""
    assert isinstance(value.type, Scalar)
    try:
        f"{{0{field}}}".format({"float": 1.0, "int": 1, "bool": True}[value.type.kind])
    except (ValueError, LookupError):
        raise scope.mistake(inner, f"`{field}` is not a format for `{scope.show(value.type)}`") from None
    values.append(value)
    return f"{{{len(values) - 1}{field}}}"


def _printable(scope: Scope, node: ast.expr) -> tree.Expr:
    value = expressions.expression(scope, node)
    if not isinstance(value.type, Scalar):
        fix = f"print each {'element in a loop' if isinstance(value.type, Array) else 'part'}"
        message = f"only numbers and text can be printed, but `{spell(node)}` is `{scope.show(value.type)}`"
        raise scope.mistake(node, message, fix)
    return conversions.exactly(scope, [value], value.type)[0]


def _format(scope: Scope, at: ast.expr, specification: ast.expr | None) -> str:
    match specification:
        case None | ast.JoinedStr([]):
            return ""
        case ast.JoinedStr([ast.Constant(str(text))]) if not re.search(r"\d{4}|[{}]|c$", text):
            return f":{text}"
    raise scope.mistake(at, "a format must be fixed text, with widths below 1,000", "write it out, as in `{x:8.3f}`")
