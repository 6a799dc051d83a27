"""Comprehensions and generator expressions, as the loops that they stand for. A generator is run to its end at once."""

from __future__ import annotations

import ast
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

from adnb.compiler.frontend import tree
from adnb.compiler.frontend.check import (
    assignments,
    conversions,
    expressions,
    flow,
    iteration,
    lists,
    loops,
    operators,
    statics,
)
from adnb.compiler.frontend.check.scope import Binding, Body, Scope
from adnb.language.errors import Refusal
from adnb.language.scopes import Comprehension, assigned_names
from adnb.language.types import Tuple

if TYPE_CHECKING:
    from adnb.compiler.frontend.check.iteration import Iteration
    from adnb.compiler.frontend.check.use import Use

Step = Callable[[Binding], list[tree.Statement]]
"""Adds one item to the result so far."""


def list_of(scope: Scope, node: ast.ListComp | ast.GeneratorExp | ast.SetComp) -> tree.Expr:
    def step(result: Binding) -> list[tree.Statement]:
        item = expressions.expression(scope, node.elt)
        return lists.append(scope, node.elt, flow.read(scope, result, node), item)

    return _built(scope, node, _empty(node, "list"), lambda result: _clauses(scope, node, 0, lambda: step(result)))


def dict_of(scope: Scope, node: ast.DictComp) -> tree.Expr:
    def step(result: Binding) -> list[tree.Statement]:
        key, value = expressions.expression(scope, node.key), expressions.expression(scope, node.value)
        return assignments.set_entry(scope, node, flow.read(scope, result, node), key, value) or []

    return _built(scope, node, _empty(node, "dict"), lambda result: _clauses(scope, node, 0, lambda: step(result)))


def sum_of(scope: Scope, node: ast.ListComp | ast.GeneratorExp) -> tree.Expr:
    """Python's `sum` of one, which needs no list."""

    def step(result: Binding) -> list[tree.Statement]:
        total = operators.binary(
            scope, node, ast.Add(), flow.read(scope, result, node), expressions.expression(scope, node.elt)
        )
        return flow.bind(scope, result.name, node, total)

    zero = conversions.literal(scope, node, 0)
    return _built(scope, node, zero, lambda result: _clauses(scope, node, 0, lambda: step(result)))


def any_or_all(scope: Scope, node: ast.GeneratorExp, stops_at: bool) -> tree.Expr:
    """Python's `any` stops at an item that is true, and `all` at one that is false."""

    def step(result: Binding) -> list[tree.Statement]:
        def stop() -> list[tree.Statement]:
            return [
                *flow.bind(scope, result.name, node, conversions.literal(scope, node, stops_at)),
                loops.jump(scope, node, True),
            ]

        arms: list[Body] = [stop, list] if stops_at else [list, stop]
        return flow.branch(scope, node, expressions.condition(scope, node.elt), *arms)

    start = conversions.literal(scope, node, not stops_at)
    return _built(scope, node, start, lambda result: _clauses(scope, node, 0, lambda: step(result)))


def first_of(scope: Scope, node: ast.GeneratorExp) -> tree.Expr:
    """A list of its first item, if it has one."""

    def step(result: Binding) -> list[tree.Statement]:
        item = expressions.expression(scope, node.elt)
        return [*lists.append(scope, node.elt, flow.read(scope, result, node), item), loops.jump(scope, node, True)]

    return _built(scope, node, _empty(node, "list"), lambda result: _clauses(scope, node, 0, lambda: step(result)))


def items_of(use: Use) -> tree.Expr:
    """`range`, `zip` and their kin as values, which are lists."""
    return collected(use.scope, use.node, iteration.of_call(use, {}))


def collected(scope: Scope, node: ast.AST, items: Iteration) -> tree.Expr:
    item = scope.declare(f"item#{scope.context.site(node).node}", node)
    target = scope.context.synthetic(ast.Name(item.name, ast.Store()), node)

    def fill(result: Binding) -> list[tree.Statement]:
        def body() -> list[tree.Statement]:
            return lists.append(scope, node, flow.read(scope, result, node), flow.read(scope, item, node))

        return loops.run(scope, loops.Loop(node, body, items=items, target=target, builds=True))

    return _built(scope, node, _empty(node, "list"), fill)


def _empty(node: ast.AST, form: str) -> tree.Expr:
    return tree.MakeStruct(Tuple((), "dict" if form == "dict" else "list"), node, [])


def _built(scope: Scope, node: ast.AST, start: tree.Expr, fill: Step) -> tree.Expr:
    result = scope.declare(f"result#{scope.context.site(node).node}", node)
    scope.needed.add(result.name)
    mistakes, outer = len(scope.refusals), scope.renamed
    try:
        statements = [*flow.bind(scope, result.name, node, start), *fill(result)]
    finally:
        inner, scope.renamed = scope.renamed, outer
    if len(scope.refusals) > mistakes:
        raise Refusal([])
    value = flow.read(scope, result, node)
    shared = scope.locals[result.name].shared
    for name in [result.name, *(name for name in inner.values() if name not in outer.values())]:
        scope.locals.pop(name, None)
    # The variable serves the next evaluation too, so its value is taken out of it.
    value = statics.after(statements, replace(scope.evaluated(value, statements), node=node))
    return replace(value, shared=shared) if isinstance(value, tree.Compound) else value


def _clauses(scope: Scope, node: Comprehension, number: int, innermost: Body) -> list[tree.Statement]:
    if number == len(node.generators):
        return innermost()
    clause = node.generators[number]
    items = iteration.iteration(scope, clause.iter)
    if number == 0:
        names = assigned_names(each.target for each in node.generators)
        mark = scope.context.site(node).node
        scope.renamed = scope.renamed | {name: scope.declare(f"{name}#{mark}", at).name for name, at in names.items()}

    def filtered(tests: list[ast.expr]) -> list[tree.Statement]:
        if not tests:
            return _clauses(scope, node, number + 1, innermost)
        return flow.branch(scope, tests[0], expressions.condition(scope, tests[0]), lambda: filtered(tests[1:]))

    loop = loops.Loop(clause.iter, lambda: filtered(clause.ifs), items=items, target=clause.target, builds=True)
    return loops.run(scope, loop)
