"""The error message for each piece of Python's syntax that the language lacks."""

from __future__ import annotations

import ast

from adnb.compiler.frontend.check.context import Context
from adnb.language.errors import Refusal

_GENERATOR = "nothing can be sent to a generator", "write `yield` as a statement of its own"
_STATE = "a function cannot change a global", "return the value, or keep it in an array"
_ASYNC = "`async` is not supported", "remove it; independent loops already run in parallel"
_TRY = "exceptions cannot be caught here", "test the condition with `if`, or catch the exception in Python"

_ADVICE: dict[type, tuple[str, str]] = {
    **dict.fromkeys([ast.Yield, ast.YieldFrom], _GENERATOR),
    ast.Global: _STATE,
    **dict.fromkeys([ast.AsyncFunctionDef, ast.AsyncFor, ast.AsyncWith, ast.Await], _ASYNC),
    **dict.fromkeys([ast.Try, ast.TryStar], _TRY),
    bytes: ("bytes are not supported", "use text, or an array of ints"),
    type(...): ("`...` stands only for the body of an `@extern`", "write the code, or `pass`"),
    ast.Starred: ("`*` cannot spread or collect values here", "name each one"),
    ast.ClassDef: ("classes cannot be nested", "move it to the top level"),
    ast.NamedExpr: ("`:=` cannot assign from here", "assign on a line of its own"),
    ast.With: ("`with` is not supported", "do that in Python, around the call"),
    ast.Match: ("`match` is not supported", "write `if` and `elif`"),
    ast.Delete: ("`del` takes names, or one item", "build a new list without that slice"),
}


def refusal(context: Context, node: ast.AST, part: ast.AST | None = None) -> Refusal:
    """`part` is the unsupported node, if that has no source position of its own, as with an operator."""
    lacking = node.value if isinstance(node, ast.Constant) else part or node
    return context.mistake(node, *_ADVICE.get(type(lacking), ("this syntax is not supported", "")))
