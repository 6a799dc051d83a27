"""Statements, with reachability and definite assignment analysis."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import NamedTuple, TypeVar

from adnb.compiler.frontend import tree
from adnb.compiler.frontend.check import assignments, calls, conversions, expressions, iteration, text, unsupported
from adnb.compiler.frontend.check.context import spell
from adnb.compiler.frontend.check.scope import EVERYTHING, OpenLoop, Scope
from adnb.compiler.frontend.check.use import Use
from adnb.language.errors import Refusal
from adnb.language.types import BOOL, I64

MAX_DEPTH = 40

Checked = TypeVar("Checked")


def suite(scope: Scope, nodes: list[ast.stmt], depth: int = 0) -> tree.Suite:
    """Checks each statement, even after a mistake in another. Unreachable ones are checked and then dropped."""
    statements: list[tree.Statement] = []
    jumps = scope.jumps
    for node in nodes:
        live, scope.statement = scope.live, node
        try:
            checked = _statement(scope, node, depth)
        except Refusal as refusal:
            scope.refusals.append(refusal)
            _recover(scope, node)
        else:
            statements += checked * live
    return tree.Suite(statements, scope.live, scope.jumps > jumps)


def revisit(scope: Scope, node: ast.stmt) -> None:
    """Checks an assignment again, only for the types that it gives."""
    scope.statement, scope.assigned = node, EVERYTHING
    if isinstance(node, ast.For):
        _attempt(scope, lambda: _for_header(scope, node, tree.Variable("", I64)))
    elif isinstance(node, ast.Assign | ast.AugAssign):
        _attempt(scope, lambda: _statement(scope, node, 0))


def _attempt(scope: Scope, check: Callable[[], Checked]) -> Checked | None:
    try:
        return check()
    except Refusal as refusal:
        scope.refusals.append(refusal)
        return None


def _recover(scope: Scope, node: ast.stmt) -> None:
    """Error recovery: treats a refused statement as if it had run, so that it causes no further errors."""
    _mark_assigned(scope, node)
    if any(isinstance(inner, ast.Return | ast.Raise) for inner in ast.walk(node)):
        scope.reported.add("return")
    if isinstance(node, ast.Return | ast.Raise):
        scope.leave()


def _mark_assigned(scope: Scope, target: ast.AST) -> None:
    for node in [target] if isinstance(target, ast.Name) else ast.walk(target):
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            scope.assigned |= scope.bindings[node.id].bit
        elif isinstance(node, ast.FunctionDef | ast.ClassDef):
            scope.reported.add(node.name)
        elif isinstance(node, ast.alias):
            scope.reported.add(node.asname or node.name)


def _statement(scope: Scope, node: ast.stmt, depth: int) -> list[tree.Statement]:
    match node:
        case ast.Assign(targets, value):
            statements = assignments.assign(scope, targets, value)
            for target in targets:
                if not isinstance(target, ast.Subscript | ast.Attribute):
                    _mark_assigned(scope, target)
            return statements
        case ast.AugAssign():
            return assignments.augment(scope, node)
        case ast.AnnAssign(target):
            statements = assignments.declare(scope, node)
            _mark_assigned(scope, target)
            return statements
        case ast.If() | ast.For() | ast.While() if depth >= MAX_DEPTH:
            raise scope.mistake(
                node, f"blocks nest more than {MAX_DEPTH} deep here", "move the inner ones to a function"
            )
        case ast.If():
            return _if(scope, node, depth + 1)
        case ast.For() | ast.While():
            return _loop(scope, node, depth + 1)
        case ast.Return():
            return [_return(scope, node)]
        case ast.Break() | ast.Continue():
            return _jump(scope, node)
        case ast.Pass() | ast.Expr(ast.Constant(str())):
            return []
        case ast.Expr(value):
            return [_effect(scope, value)]
        case ast.Raise():
            failure = text.raise_statement(scope, node)
            scope.leave()
            return [failure]
        case ast.Assert():
            return _assert(scope, node)
    raise unsupported.refusal(scope.context, node)


def _effect(scope: Scope, node: ast.expr) -> tree.Statement:
    if not isinstance(node, ast.Call):
        return tree.Evaluate(node, expressions.expression(scope, node))
    match calls.builtin_called(scope, node.func):
        case "print":
            return text.print_statement(Use(scope, node, "print"))
        case "atomic_add":
            return assignments.atomic_add(Use(scope, node, "atomic_add"))
    return tree.Evaluate(node, calls.call(scope, node))


def _assert(scope: Scope, node: ast.Assert) -> list[tree.Statement]:
    if isinstance(node.test, ast.Tuple):
        raise scope.mistake(node.test, "this asserts a tuple, which is always true", "remove the parentheses")
    test = expressions.condition(scope, node.test)
    failure = text.failure(scope, node, "AssertionError", node.msg, spell(node.test))
    if isinstance(test, tree.Literal) and not test.value:
        scope.leave()
        return [failure]
    return [tree.If(node, tree.Primitive(BOOL, node, [test], "not"), tree.Suite([failure], False), tree.Suite([]))]


def _return(scope: Scope, node: ast.Return) -> tree.Statement:
    given = None if isinstance(node.value, ast.Constant) and node.value.value is None else node.value
    value = expressions.toward(scope, given, scope.result) if given else None
    if not scope.result_known:
        raise Refusal([])
    if value and scope.result:
        value = conversions.convert(scope, value, scope.result, f"the result of `{scope.name}`")
        # A local struct has its own arrays, and is about to go.
        if not ((binding := scope.binding_of(value)) and binding.mode == "local"):
            value = conversions.owned(value)
        scope.sharing.escape(value)
    elif value:
        fix = f"add `-> {scope.show(value.type)}` to its `def`"
        raise scope.once(
            "-> result", scope.mistake(node, f"`{scope.name}` returns a value but declares no result", fix)
        )
    elif scope.result:
        raise scope.mistake(node, f"`{scope.name}` must return `{scope.show(scope.result)}`", "give this a value")
    if scope.live:
        scope.jumps += 1
        for loop in scope.loops:
            loop.returns = True
    scope.leave()
    return tree.Return(node, value)


def _jump(scope: Scope, node: ast.Break | ast.Continue) -> list[tree.Statement]:
    breaks = isinstance(node, ast.Break)
    if not scope.loops:
        raise scope.mistake(node, f"`{'break' if breaks else 'continue'}` is not in a loop", "to leave, use `return`")
    scope.jumps += scope.live
    loop, before = scope.loops[-1], []
    if breaks and scope.live:
        loop.breaks = True
        loop.assigned_at_breaks &= scope.assigned
        if loop.no_break:
            scope.changes(loop.no_break)
            before.append(_set_flag(node, loop.no_break, False))
    elif not breaks:
        loop.assigned_at_continues &= scope.assigned
    scope.leave()
    return [*before, tree.Break(node) if breaks else tree.Continue(node)]


def _set_flag(node: ast.AST, flag: tree.Variable, value: bool) -> tree.Statement:
    return tree.Assign(node, tree.Local(BOOL, node, flag), tree.Literal(BOOL, node, value))


def _if(scope: Scope, first: ast.If, depth: int) -> list[tree.Statement]:
    """An `elif` is an `if` in an `else`, but a chain of them is walked as a list, since it may be long."""
    live, assigned, after = scope.live, scope.assigned, EVERYTHING
    links: list[tuple[ast.If, tree.Expr | None, tree.Suite]] = []
    nodes: list[ast.stmt] = [first]
    while len(nodes) == 1 and isinstance(node := nodes[0], ast.If):
        test = _attempt(scope, partial(expressions.condition, scope, node.test))
        links.append((node, test, suite(scope, node.body, depth)))
        after &= scope.assigned
        scope.live, scope.assigned, nodes = live, assigned, node.orelse
    rest = suite(scope, nodes, depth)
    for node, test, then in reversed(links):
        statements: list[tree.Statement] = [tree.If(node, test, then, rest)] if test else []
        rest = tree.Suite(statements, then.goes_on or rest.goes_on, then.jumps or rest.jumps)
    scope.live, scope.assigned = rest.goes_on, after & scope.assigned
    return rest.statements


class _Header(NamedTuple):
    test: tree.Expr
    """The count of a `for`, or the condition of a `while`."""
    opening: list[tree.Statement]
    runs: bool = False


def _for_header(scope: Scope, node: ast.For, index: tree.Variable) -> _Header:
    total, item, runs, _ = iteration.iteration(scope, node.iter)
    value = item(tree.Local(I64, node.iter, index))
    iteration.mark_copies(scope, node.target, value)
    return _Header(total, assignments.assign(scope, [node.target], value), runs)


def _while_header(scope: Scope, node: ast.While) -> _Header:
    match node.test:
        case ast.Tuple([test, ast.NamedExpr(ast.Name("max_iter"))]):
            return _Header(expressions.condition(scope, test), [])
        case ast.Tuple():
            raise scope.mistake(node.test, "this condition is a tuple", "write `while (condition, max_iter := N)`")
    return _Header(expressions.condition(scope, node.test), [])


@contextmanager
def _inside_loop(scope: Scope) -> Iterator[OpenLoop]:
    jumps = scope.jumps
    scope.loops.append(loop := OpenLoop())
    yield loop
    scope.loops.pop()
    scope.jumps = jumps + loop.returns
    if scope.loops:
        scope.loops[-1].assigns.update(loop.assigns)


def _loop(scope: Scope, node: ast.For | ast.While, depth: int) -> list[tree.Statement]:
    live, before, index = scope.live, scope.assigned, None
    with _inside_loop(scope) as loop:
        loop.no_break = tree.Variable("", BOOL) if node.orelse else None
        if isinstance(node, ast.For):
            counter = index = tree.Variable(node.target.id if isinstance(node.target, ast.Name) else "k", I64)
            header = _attempt(scope, lambda: _for_header(scope, node, counter))
            _mark_assigned(scope, node.target)
        else:
            header = _attempt(scope, lambda: _while_header(scope, node))
        body = suite(scope, node.body, depth)
    endless = header is not None and index is None and isinstance(header.test, tree.Literal) and bool(header.test.value)
    at_end = scope.assigned & loop.assigned_at_continues
    live_out = at_end & scope.needed_after_loops if header and header.runs and at_end != EVERYTHING else 0
    scope.live, scope.assigned = live and not endless, EVERYTHING if endless else before | live_out
    otherwise = suite(scope, node.orelse, depth)
    scope.live, scope.assigned = scope.live or loop.breaks, scope.assigned & loop.assigned_at_breaks
    if header is None:
        return []
    body.statements[:0] = header.opening
    new = (live_out | (scope.assigned if loop.breaks else 0)) & ~before
    introduces = [variable for variable in loop.assigns if variable.name and scope.bindings[variable.name].bit & new]
    goes_on = live and (loop.breaks or not endless)
    checked = tree.Loop(node, header.test, index, body, list(loop.assigns), introduces, loop.returns, goes_on)
    if not (loop.no_break and loop.breaks and otherwise.statements):
        return [checked, *otherwise.statements]
    ending = tree.If(node, tree.Local(BOOL, node, loop.no_break), otherwise, tree.Suite([]))
    return [_set_flag(node, loop.no_break, True), checked, ending]
