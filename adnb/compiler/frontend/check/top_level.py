"""What may stand at the top level of a source, and in the body of a class."""

from __future__ import annotations

import ast

from adnb.compiler.frontend.check import builtins, library, unsupported
from adnb.compiler.frontend.check.context import Context, each, spell, suggestion
from adnb.language.definitions import imports, spelled_name
from adnb.language.errors import Refusal

NEVER_CALLED = {
    "__init__": "remove it: a struct is built from its members, as in `P(1.0, y=2.0)`",
    "__post_init__": "write a function that builds the struct",
    "__setitem__": "assign to a member, or to an element of one",
}


def stray(context: Context) -> Refusal:
    """The error for a top-level statement that binds no new name."""
    node, name = context.definition.node, spelled_name(context.definition)
    if name.isidentifier():
        notes = (
            [("it is first defined here", context.program.site(name))] if name in context.program.definitions else []
        )
        return context.mistake(node, f"`{name}` is defined twice", "rename one, or remove it", *notes)
    match node:
        case ast.Import() | ast.ImportFrom():
            return _bad_import(context, node, name)
        case ast.AsyncFunctionDef():
            return unsupported.refusal(context, node)
        case ast.Assign() | ast.AugAssign() | ast.AnnAssign():
            return context.mistake(node, "a constant is one name, assigned once", "write `N = 16`, or `N, M = 16, 4`")
    message = "only functions, classes, constants, derivatives and imports can be at the top level"
    return context.mistake(node, message, "move this into a function, or run it in Python")


def imports_submodule(context: Context) -> bool:
    """Whether it is an import such as `import scipy.linalg`, which binds no new name."""
    name = spelled_name(context.definition)
    return "." in name and name in library.IMPORTABLE


def check_import(context: Context, node: ast.Import | ast.ImportFrom) -> None:
    path = imports(node)[context.definition.name]
    if path in library.IMPORTABLE:
        return
    module, _, within = path.partition(".")
    if module not in library.IMPORTABLE or isinstance(node, ast.Import):
        raise _bad_import(context, node, path)
    name, known = library.name(path), [*builtins.names(), *library.QUALIFIED_NUMBERS]
    if name not in known and not (module == "numba" and name in ("prange", *library.JIT_DECORATORS)):
        reason, fix = library.lacking(name) or ("it is not built in", suggestion(name, known, "write it as a function"))
        raise context.mistake(node, f"cannot import `{within}`: {reason}", fix)


def check_class_body(context: Context, node: ast.ClassDef) -> None:
    """Checks all of a class but its members' types and its methods' bodies, which are checked elsewhere."""
    names = {
        each.target.id for each in node.body if isinstance(each, ast.AnnAssign) and isinstance(each.target, ast.Name)
    }

    def check(part: ast.AST) -> None:
        match part:
            case ast.AnnAssign() | ast.Pass() | ast.Expr(ast.Constant(str())):
                return
            case ast.FunctionDef(name) if name in NEVER_CALLED:
                raise context.mistake(part, f"`{name}` would never be called", NEVER_CALLED[name])
            case ast.FunctionDef(name):
                if name in names:
                    raise context.mistake(part, f"`{node.name}` already has a member or method `{name}`", "rename one")
                names.add(name)
            case ast.stmt():
                raise context.mistake(part, "a class holds only members and methods", "write a member as `x: float`")
            case _ if part in node.decorator_list:
                raise context.mistake(part, f"a class takes no `@{spell(part)}`", "remove it: every class is a struct")
            case _:
                raise context.mistake(part, "a class cannot inherit", "list its members, or make the base one of them")

    each(check, [*node.decorator_list, *node.bases, *node.keywords, *node.body])


def _bad_import(context: Context, node: ast.stmt, path: str) -> Refusal:
    fix = "remove it: the types and built-ins need no import, and other libraries cannot be called from loma"
    what = "`*`" if path == "*" else f"`{path}`"
    return context.mistake(
        node, f"cannot import {what}: only built-ins can be named, from `math`, `numpy`, `scipy.linalg` or `numba`", fix
    )
