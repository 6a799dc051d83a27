"""`print`, `raise` and `assert`: text with numbers in it, as a template for `str.format`."""

from __future__ import annotations

import ast
import re

from adnb.compiler.frontend import tree
from adnb.compiler.frontend.check import access, containers, conversions, expressions, names, statics
from adnb.compiler.frontend.check.context import each, spell, suggestion
from adnb.compiler.frontend.check.scope import Scope
from adnb.compiler.frontend.shapes import has_form
from adnb.language.errors import Refusal
from adnb.language.types import Array, Scalar, parts, static

EXCEPTIONS = (
    *("ValueError", "IndexError", "ZeroDivisionError", "RuntimeError", "ArithmeticError", "AssertionError"),
    *("FloatingPointError", "KeyError", "LookupError", "NotImplementedError", "OverflowError", "TypeError"),
    *("LinAlgError", "Exception"),
)


def formatted(scope: Scope, node: ast.JoinedStr) -> tree.Expr:
    """An f-string as a value, such as the key `f"W{k}"`."""
    values: list[tree.Expr] = []
    template = _template(scope, node, values)
    known = list(map(statics.python, values))
    if any(each is statics.VARIES for each in known):
        raise scope.mistake(
            node, "text that is not printed or raised can only be made of what is known at compile time"
        )
    return tree.Known(static(template.format(*known)), node)


def print_statement(scope: Scope, node: ast.Call) -> tree.Statement:
    settings = {"sep": " ", "end": "\n", "flush": ""}
    for keyword in node.keywords:
        if keyword.arg not in settings:
            raise scope.mistake(
                keyword, f"`print` does not take `{keyword.arg or '**'}=`", "it takes `sep=`, `end=` and `flush=`"
            )
        if keyword.arg != "flush":
            if not isinstance(text := statics.python(expressions.expression(scope, keyword.value)), str):
                raise scope.mistake(keyword.value, f"`{keyword.arg}` must be plain text in quotes")
            settings[keyword.arg] = access.escaped(text)
    values: list[tree.Expr] = []
    pieces = each(lambda argument: _template(scope, argument, values), node.args)
    return tree.Print(node, settings["sep"].join(pieces) + settings["end"], values)


def raise_statement(scope: Scope, node: ast.Raise) -> tree.Statement:
    match node:
        case ast.Raise(ast.Name() | ast.Attribute() as error, None):
            message = None
        case ast.Raise(ast.Call(ast.Name() | ast.Attribute() as error, [] | [_] as arguments, []), None):
            message = arguments[0] if arguments else None
        case _:
            raise scope.mistake(node, "`raise` takes an exception and one message", 'write `raise ValueError("...")`')
    if (name := names.last_name(scope.context, error)) not in EXCEPTIONS:
        fix = suggestion(name, EXCEPTIONS, "use one of Python's, such as `ValueError` or `RuntimeError`")
        raise scope.mistake(error, f"`{name}` cannot be raised here", fix)
    return failure(scope, node, name, message, "")


def failure(scope: Scope, node: ast.stmt, error: str, message: ast.expr | None, otherwise: str) -> tree.Statement:
    values: list[tree.Expr] = []
    try:
        text = _template(scope, message, values) if message else access.escaped(otherwise)
    except Refusal:
        if scope.is_typed or message is None:
            raise
        # The wording of an error that may never be raised is no reason to refuse the program.
        text, values = access.escaped(ast.unparse(message)), []
    return tree.Raise(node, error, text, values)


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
            value = expressions.expression(scope, inner)
            field = (f"!{chr(conversion)}" if conversion >= 0 else "") + _format(scope, inner, specification)
        case ast.BinOp(ast.Constant(str()) | ast.JoinedStr()) | ast.Call(ast.Attribute(ast.Constant(str()))):
            try:
                inner, value, field = node, expressions.expression(scope, node), ""
            except Refusal:
                fix = 'use an f-string, as in `f"x is {x:.3f}"`'
                raise scope.mistake(node, "text cannot be computed", fix) from None
        case _:
            inner, value, field = node, expressions.expression(scope, node), ""
    return _field(scope, inner, value, field, values)


def _field(scope: Scope, inner: ast.expr, value: tree.Expr, field: str, values: list[tree.Expr]) -> str:
    if not isinstance(value, tree.Literal) and (known := statics.python(value)) is not statics.VARIES:
        try:
            return access.escaped(f"{{0{field}}}".format(known))
        except (ValueError, TypeError):
            raise scope.mistake(inner, f"`{field}` is not a format for `{scope.show(value.type)}`") from None
    if has_form(value.type, "tuple") and not field and statics.is_pure(value):
        items = [containers.part(scope, inner, value, k) for k in range(len(parts(value.type)))]
        return f"({', '.join(_field(scope, inner, item, '', values) for item in items)}{',' * (len(items) == 1)})"
    value = _printable(scope, inner, value)
    assert isinstance(value.type, Scalar)
    try:
        f"{{0{field}}}".format({"float": 1.0, "int": 1, "bool": True}[value.type.kind])
    except (ValueError, LookupError):
        raise scope.mistake(inner, f"`{field}` is not a format for `{scope.show(value.type)}`") from None
    values.append(value)
    return f"{{{len(values) - 1}{field}}}"


def _printable(scope: Scope, node: ast.expr, value: tree.Expr) -> tree.Expr:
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
