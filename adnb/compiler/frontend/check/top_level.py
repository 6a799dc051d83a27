"""What may stand at the top level of a source, and in the body of a class."""

from __future__ import annotations

import ast

from adnb import library
from adnb.compiler.frontend.check import advice, builtins, names, unsupported
from adnb.compiler.frontend.check.context import Context, each, spell, suggestion
from adnb.language.definitions import imports, spelled_name
from adnb.language.errors import Refusal

NEVER_CALLED = {
    "__post_init__": "make the class a `@dataclass`",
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
    return "." in name and library.is_package(name)


def check_import(context: Context, node: ast.Import | ast.ImportFrom) -> None:
    path = imports(node)[context.definition.name.rpartition(":")[2]]
    if context.definition.links or (library.is_package(path) and names.at_path(context, path)):
        return
    module, _, name = path.rpartition(".")
    if not library.is_package(path) or isinstance(node, ast.Import):
        raise _bad_import(context, node, path)
    known = [*library.public_names(module), *builtins.names(), *names.QUALIFIED_NUMBERS]
    reason, fix = advice.lacking(name) or ("it is not built in", suggestion(name, known, "write it as a function"))
    raise context.mistake(node, f"cannot import `{path.partition('.')[2]}`: {reason}", fix)


def check_class_body(context: Context, node: ast.ClassDef) -> None:
    """Checks all of a class but its members' types and its methods' bodies, which are checked elsewhere."""
    seen = {
        each.target.id for each in node.body if isinstance(each, ast.AnnAssign) and isinstance(each.target, ast.Name)
    }

    def check(part: ast.AST) -> None:
        match part:
            case ast.AnnAssign() | ast.Pass() | ast.Expr(ast.Constant(str())):
                return
            case ast.FunctionDef(name) if name in NEVER_CALLED:
                raise context.mistake(part, f"`{name}` would never be called", NEVER_CALLED[name])
            case ast.FunctionDef(name):
                if name in seen:
                    raise context.mistake(part, f"`{node.name}` already has a member or method `{name}`", "rename one")
                seen.add(name)
            case _:
                raise context.mistake(part, "a struct holds only members and methods", "write a member as `x: float`")

    each(check, node.body)


def check_class_head(context: Context, node: ast.ClassDef) -> None:
    """Refuses the decorators and the bases of a Python class that would change its meaning."""

    def check(part: ast.expr) -> None:
        name = names.last_name(context, part.func if isinstance(part, ast.Call) else part)
        if part in node.decorator_list and name != "dataclass":
            raise context.mistake(part, f"a class takes no `@{spell(part)}`", "only `@dataclass` is supported")
        target = context.linked(part.id) if isinstance(part, ast.Name) else None
        is_class = target and context.program.definitions[target].kind in ("class", "import")
        if part in node.bases and (len(node.bases) > 1 or not (is_class or name in ("NamedTuple", "object"))):
            fix = "list its members, or make the base one of them"
            raise context.mistake(part, "a class can inherit only from one Python class, or from `NamedTuple`", fix)

    each(check, [*node.decorator_list, *node.bases])


def _bad_import(context: Context, node: ast.stmt, path: str) -> Refusal:
    if path == "*":
        return context.mistake(node, "cannot import `*`", "name what is needed; NumPy's names work without an import")
    fix = "check its spelling: it is neither a Python module nor a `.loma` file that can be found"
    return context.mistake(node, f"cannot import `{path}`", "it is not built in" if library.is_package(path) else fix)
