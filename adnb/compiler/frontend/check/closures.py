"""Nested functions and lambdas. A closure is a `Tuple` of what it has captured, which is passed as a last argument.

Python binds late. So while a function is held by the local that it was defined as, each use captures the current
values. Once it is stored anywhere else, the locals that it captured may no longer change.
"""

from __future__ import annotations

import ast

from adnb.compiler.frontend import tree
from adnb.compiler.frontend.check import containers, expressions, flow, statics
from adnb.compiler.frontend.check.scope import Scope
from adnb.compiler.frontend.shapes import has_form
from adnb.language.errors import Refusal
from adnb.language.scopes import Function, defaults_of, outer_names
from adnb.language.types import Static, Tuple, within


def defined(scope: Scope, node: Function) -> tree.Expr:
    """The function, with its defaults, but before it has captured anything."""
    defaults = {f"={name}": expressions.expression(scope, value) for name, value in defaults_of(node).items()}
    label = node.name if isinstance(node, ast.FunctionDef) else "<lambda>"
    site = scope.context.site(node)
    return containers.made(
        scope, node, list(defaults.values()), "nested", tuple(defaults), f"{site[0]}.{label}@{site[1]}"
    )


def completed(scope: Scope, node: ast.AST, nested: tree.Expr, within: tuple[str, ...] = ()) -> tree.Expr:
    """The closure of a nested function, with the values that the locals have now."""
    type = nested.type
    assert isinstance(type, Tuple)
    function, before = scope.program.function_node(type.name), list[tree.Statement]()
    captured = dict(zip(type.keys, containers.items(scope, nested, before), strict=True))
    for name in outer_names(function):
        if (binding := scope.binding(name)) is None:
            continue
        holding = scope.locals.get(binding.name)
        inner = holding.type if holding and has_form(holding.type, "nested") else None
        if holding and isinstance(inner, Tuple):
            if inner.name in within:
                raise scope.mistake(
                    node, "nested functions cannot call each other in a cycle", "move them to the top level"
                )
            if inner.name != type.name:
                value = flow.held(scope, binding.name, holding, node)
                captured[name] = completed(scope, node, value, (*within, type.name))
            continue
        reported = set(scope.reported)
        try:
            captured[name] = flow.read(scope, binding, node)
        except Refusal as refusal:
            # That is a mistake only if the function comes to read it.
            scope.reported = reported
            if not refusal.findings:
                raise
            captured[name] = tree.Known(Static("opaque", f"the local `{name}`, which has no one value here"), node)
    return statics.after(
        before, containers.made(scope, node, list(captured.values()), "closure", tuple(captured), type.name)
    )


def note_stored(scope: Scope, value: tree.Expr) -> None:
    """Freezes the locals that the closures in a value have captured."""
    for type in within(value.type):
        if (
            isinstance(type, Tuple)
            and type.form == "closure"
            and type.name.startswith(f"{scope.context.definition.name}.")
        ):
            for key in type.keys:
                if (binding := scope.binding(key)) and (holding := scope.locals.get(binding.name)):
                    scope.locals[binding.name] = holding._replace(is_captured=True)


def refuse_if_captured(scope: Scope, name: str, node: ast.AST) -> None:
    if (holding := scope.locals.get(name)) and holding.is_captured:
        spelled = name.partition("#")[0]
        message = f"`{spelled}` changes here, after a function that refers to it has been stored"
        raise scope.mistake(node, message, f"bind its value early, with a parameter `{spelled}={spelled}`")
