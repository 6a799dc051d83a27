"""The error message for each piece of Python's syntax that the language lacks."""

from __future__ import annotations

import ast

from adnb.compiler.frontend.check.context import Context
from adnb.language.errors import Refusal

_TEXT = "text can only be printed, raised or asserted", "use an int or a bool to tell cases apart"
_COMPREHENSION = "comprehensions are not supported", "allocate with `zeros(n)` and fill it in a loop, or sum in a loop"
_GENERATOR = "generators are not supported", "return an array, or write to one that is passed in"
_STATE = "a function cannot change anything outside itself by name", "pass it as an `Out` parameter or an array"
_IMPORT = "an import belongs at the top level", "move it there; `math` and `np` also work without one"
_ASYNC = "`async` is not supported", "remove it; independent loops already run in parallel"
_TRY = "exceptions cannot be caught here", "test the condition with `if`, or catch the exception in Python"
_IDENTITY = "`is` is not supported", "compare numbers with `==`"
_MEMBERSHIP = "`in` only goes with `for`", "search with a loop, or compare, as in `x == 1 or x == 2`"
_SPREAD = "`*` and `**` cannot spread or collect values here", "name each one"

_ADVICE: dict[type, tuple[str, str]] = {
    **dict.fromkeys([str, bytes, ast.JoinedStr], _TEXT),
    **dict.fromkeys([ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp], _COMPREHENSION),
    **dict.fromkeys([ast.Yield, ast.YieldFrom], _GENERATOR),
    **dict.fromkeys([ast.Global, ast.Nonlocal], _STATE),
    **dict.fromkeys([ast.Import, ast.ImportFrom], _IMPORT),
    **dict.fromkeys([ast.AsyncFunctionDef, ast.AsyncFor, ast.AsyncWith, ast.Await], _ASYNC),
    **dict.fromkeys([ast.Try, ast.TryStar], _TRY),
    **dict.fromkeys([ast.Is, ast.IsNot], _IDENTITY),
    **dict.fromkeys([ast.In, ast.NotIn], _MEMBERSHIP),
    **dict.fromkeys([ast.Starred, ast.keyword], _SPREAD),
    type(None): ("`None` is not a value here", "use a bool beside the value, or a marker such as -1 or `nan`"),
    type(...): ("`...` stands only for the body of an `@extern`", "write the code, or `pass`"),
    complex: ("complex numbers are not supported", "use a struct with two floats"),
    ast.Lambda: ("`lambda` is not supported", "define a function at the top level, and pass its name"),
    ast.FunctionDef: ("functions cannot be nested", "move it to the top level, and pass it what it uses"),
    ast.ClassDef: ("classes cannot be nested", "move it to the top level"),
    ast.Dict: ("dictionaries are not supported", "use a struct, or an array indexed by ints"),
    ast.Set: ("sets are not supported", "use an array of bools"),
    ast.Tuple: ("an empty tuple is not a value here", ""),
    ast.NamedExpr: ("`:=` only sets `max_iter`, in `while (condition, max_iter := N)`", "assign on a line of its own"),
    ast.With: ("`with` is not supported", "do that in Python, around the call"),
    ast.Match: ("`match` is not supported", "write `if` and `elif`"),
    ast.Delete: ("`del` is not supported", "remove it; an array is freed once nothing refers to it"),
}


def refusal(context: Context, node: ast.AST, part: ast.AST | None = None) -> Refusal:
    """`part` is the unsupported node, if that has no source position of its own, as with an operator."""
    lacking = node.value if isinstance(node, ast.Constant) else part or node
    return context.mistake(node, *_ADVICE.get(type(lacking), ("this syntax is not supported", "")))
