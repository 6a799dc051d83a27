"""Generator functions and iterators. Each is run to its end at once, and stands for the list of its items."""

from __future__ import annotations

import ast

from adnb.compiler.frontend import tree
from adnb.compiler.frontend.check import calls, closures, expressions, flow, lists, names, statics
from adnb.compiler.frontend.check.scope import Scope
from adnb.compiler.frontend.shapes import is_number
from adnb.language.recipes import Written
from adnb.language.scopes import body_of, is_generator, own_nodes
from adnb.language.types import Tuple

_ITEMS = "yielded#"
_ITERATORS = ("zip", "enumerate", "reversed", "map", "filter", "iter")


def start(scope: Scope, node: ast.AST) -> list[tree.Statement]:
    scope.needed.add(scope.declare(_ITEMS, node).name)
    return flow.bind(scope, _ITEMS, node, tree.MakeStruct(Tuple((), "list"), node, []))


def result(scope: Scope, node: ast.AST) -> tree.Expr | None:
    """What a generator function returns."""
    return flow.read(scope, scope.bindings[_ITEMS], node) if _ITEMS in scope.bindings else None


def give(scope: Scope, node: ast.Yield | ast.YieldFrom) -> list[tree.Statement]:
    before: list[tree.Statement] = []
    value = expressions.expression(scope, node.value) if node.value else statics.none(node)
    if not is_number(value.type) and _may_overwrite(scope):
        # A loop over a real generator would have used the item before the next step changed it.
        value = calls.library(scope, node, "copy.deepcopy", value)
    value, items = scope.evaluated(value, before), flow.read(scope, scope.bindings[_ITEMS], node)
    if isinstance(node, ast.Yield):
        return before + lists.append(scope, node, items, value)
    return [*before, tree.Evaluate(node, calls.library(scope, node, "core.list_extend", items, value))]


def _may_overwrite(scope: Scope) -> bool:
    return any(
        isinstance(each, ast.AugAssign)
        or (isinstance(each, ast.Subscript | ast.Attribute) and isinstance(each.ctx, ast.Store))
        or (isinstance(each, ast.Expr) and isinstance(each.value, ast.Call))
        for each in own_nodes(body_of(scope.program.function_node(scope.name)))
    )


def mark_iterator(scope: Scope, name: str, source: ast.expr, value: tree.Expr) -> None:
    """For a local that has just been assigned: notes whether Python would give its items only once."""
    path = (isinstance(source, ast.Call) and names.path(scope.context, source.func)) or ""
    callee = value.callee if isinstance(value, tree.Call) else None
    is_once = (
        isinstance(source, ast.GeneratorExp)
        or path.removeprefix("builtins.") in _ITERATORS
        or path.startswith("itertools.")
        or (isinstance(callee, Written) and is_generator(scope.program.function_node(callee.name)))
    )
    if is_once and name in scope.locals and not scope.context.is_library:
        scope.locals[name] = scope.locals[name]._replace(is_iterator=True, origin=source)
        scope.captured |= closures.lazy_names(source)
