"""Nested functions and lambdas. A closure is a `Tuple` of what it has captured, which is passed as a last argument.

Python binds late. So while a function is held by the local that it was defined as, each use captures the current
values. A closure that is stored anywhere else cannot be used once a local that it captured has changed.
"""

from __future__ import annotations

import ast

from adnb.compiler.frontend import tree
from adnb.compiler.frontend.check import cells, containers, expressions, flow, statics
from adnb.compiler.frontend.check.scope import MIXED, Holding, Scope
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
        scope, node, list(defaults.values()), "nested", tuple(defaults), f"{site.definition}.{label}@{site.node}"
    )


def completed(scope: Scope, node: ast.AST, nested: tree.Expr, outer: tuple[str, ...] = ()) -> tree.Expr:
    """The closure of a nested function, with the values that the locals have now."""
    type = nested.type
    assert isinstance(type, Tuple)
    function, before = scope.program.function_node(type.name), list[tree.Statement]()
    captured = dict(zip(type.keys, containers.items(scope, nested, before), strict=True))
    for name in outer_names(function):
        if (binding := scope.binding(name)) is None:
            continue
        holding = scope.locals.get(binding.name)
        scope.captured.add(binding.name)
        inner = holding.type if holding and has_form(holding.type, "nested") else None
        if holding and isinstance(inner, Tuple):
            if inner.name in outer:
                raise scope.mistake(
                    node, "nested functions cannot call each other in a cycle", "move them to the top level"
                )
            if inner.name != type.name:
                value = flow.held(scope, binding.name, holding, node)
                captured[name] = completed(scope, node, value, (*outer, type.name))
            continue
        reported = set(scope.reported)
        try:
            value = flow.read(scope, binding, node)
            captured[name] = cells.behind(value) or containers.unsettled(value)
        except Refusal as refusal:
            # That is a mistake only if the function comes to read it.
            scope.reported = reported
            if not refusal.findings:
                raise
            captured[name] = tree.Known(Static("opaque", f"the local `{name}`, which has no one value here"), node)
    return statics.after(
        before, containers.made(scope, node, list(captured.values()), "closure", tuple(captured), type.name)
    )


def lazy_names(node: ast.AST) -> set[str]:
    """Those that a generator expression, or a view of a dict, reads only once it is iterated."""
    match node:
        case ast.Call(ast.Attribute(ast.Name(name), "keys" | "values" | "items"), []):
            return {name}
    later = [node.elt, *node.generators[0].ifs, *node.generators[1:]] if isinstance(node, ast.GeneratorExp) else []
    return {each.id for root in later for each in ast.walk(root) if isinstance(each, ast.Name)}


def captured_by(scope: Scope, closure: tree.Expr, before: list[tree.Statement]) -> dict[str, tree.Expr]:
    """What a closure holds, in the form that it holds it."""
    pairs = zip(getattr(closure.type, "keys", ()), containers.items(scope, closure, before), strict=False)
    return {name: cells.behind(value) or containers.unsettled(value) for name, value in pairs}


def outdate(scope: Scope, name: str, node: ast.AST) -> None:
    """For a local that changes: the locals that hold a closure with its old value can no longer be read."""
    if name not in scope.captured:
        return
    key, prefix = name.partition("#")[0], f"{scope.context.definition.name}."
    for other, holding in list(scope.locals.items()):
        closures = (each for each in within(holding.type) if isinstance(each, Tuple) and each.form == "closure")
        is_lazy = other != name and holding.origin and key in lazy_names(holding.origin)
        if is_lazy or any(each.name.startswith(prefix) and key in each.keys for each in closures):
            scope.locals[other] = Holding(MIXED, origin=node, outdated_by=key)
