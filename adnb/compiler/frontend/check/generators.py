"""Generator functions and iterators. Each is run to its end at once, and stands for the list of its items."""

from __future__ import annotations

import ast

from adnb.compiler.frontend import tree
from adnb.compiler.frontend.check import calls, closures, expressions, flow, lists, names, statics
from adnb.compiler.frontend.check.scope import Scope
from adnb.compiler.frontend.shapes import is_number
from adnb.language.recipes import Written
from adnb.language.scopes import is_generator
from adnb.language.types import Tuple

_ITEMS = "yielded#"
_ITERATORS = ("zip", "enumerate", "reversed", "map", "filter")


def start(scope: Scope, node: ast.AST) -> list[tree.Statement]:
    scope.needed.add(scope.declare(_ITEMS, node).name)
    return flow.bind(scope, _ITEMS, node, tree.MakeStruct(Tuple((), "list"), node, []))


def result(scope: Scope, node: ast.AST) -> tree.Expr | None:
    """What a generator function returns."""
    return flow.read(scope, scope.bindings[_ITEMS], node) if _ITEMS in scope.bindings else None


def give(scope: Scope, node: ast.Yield | ast.YieldFrom) -> list[tree.Statement]:
    before: list[tree.Statement] = []
    value = expressions.expression(scope, node.value) if node.value else statics.none(node)
    scope.sharing.give(value)
    if scope.yields_copies and not is_number(value.type):
        # A loop over a real generator would have used the item before the next step changed it.
        value = calls.library(scope, node, "copy.deepcopy", value)
    value, items = scope.evaluated(value, before), flow.read(scope, scope.bindings[_ITEMS], node)
    if isinstance(node, ast.Yield):
        return before + lists.append(scope, node, items, value)
    return [*before, tree.Evaluate(node, calls.library(scope, node, "core.list_extend", items, value))]


def finish(scope: Scope, node: ast.AST, parameters: list[tree.Variable]) -> None:
    """Sees to it that running the generator at once cannot be told from running it in turns with its caller."""
    if not (scope.returns or scope.refusals):
        message = f"a generator is run to its end at once, and `{scope.title}` has no end"
        scope.refusals.append(scope.mistake(node, message, "give it the number of items as an argument"))
    elif scope.changed or any(scope.sharing.modifies(each) for each in parameters if each.name not in scope.rebound):
        message = f"a generator is run to its end at once, so `{scope.title}` may not change what it is given"
        scope.refusals.append(scope.mistake(node, message, "change a copy, or write the loop where it is used"))
    elif not scope.yields_copies and scope.sharing.modifies_yielded():
        scope.yields_copies = scope.unsettled = True


def names_read(scope: Scope, node: ast.expr, value: tree.Expr) -> set[str]:
    """The locals that a generator would still be reading while a loop runs over it."""
    if isinstance(value, tree.Call) and _is_generator(scope, value):
        return {each.id for each in ast.walk(node) if isinstance(each, ast.Name)}
    return closures.lazy_names(node) if isinstance(node, ast.GeneratorExp) else set()


def _is_generator(scope: Scope, call: tree.Call) -> bool:
    return isinstance(call.callee, Written) and is_generator(scope.program.function_node(call.callee.name))


def is_used_once(scope: Scope, node: ast.expr) -> bool:
    """Whether nothing else can go on with the iterator that an expression gives."""
    holding = scope.locals.get(node.id) if isinstance(node, ast.Name) else None
    return isinstance(node, ast.Call | ast.GeneratorExp) or bool(holding and holding.is_iterator)


def mark_iterator(scope: Scope, name: str, source: ast.expr, value: tree.Expr) -> None:
    """For a local that has just been assigned: notes whether Python would give its items only once."""
    path = (isinstance(source, ast.Call) and names.path(scope.context, source.func)) or ""
    is_once = (
        isinstance(source, ast.GeneratorExp)
        or path.removeprefix("builtins.") in _ITERATORS
        or path.startswith("itertools.")
        or (isinstance(value, tree.Call) and _is_generator(scope, value))
    )
    if is_once and name in scope.locals and not scope.context.is_library:
        scope.locals[name] = scope.locals[name]._replace(is_iterator=True, origin=source)
    scope.captured |= closures.lazy_names(source)
