"""Statements. An `if` whose test is known has only one arm checked, and what cannot be reached is not checked."""

from __future__ import annotations

import ast
from functools import partial

from adnb import library
from adnb.compiler.frontend import tree
from adnb.compiler.frontend.check import (
    access,
    assignments,
    attributes,
    calls,
    closures,
    constants,
    containers,
    conversions,
    expressions,
    flow,
    generators,
    iteration,
    loops,
    names,
    ownership,
    statics,
    text,
    unsupported,
)
from adnb.compiler.frontend.check import use as uses
from adnb.compiler.frontend.check.context import spell
from adnb.compiler.frontend.check.given import Given
from adnb.compiler.frontend.check.scope import REFUSED, Exit, Returned, Scope
from adnb.compiler.frontend.shapes import innermost
from adnb.language.definitions import imports
from adnb.language.errors import Refusal
from adnb.language.types import NONE

MAX_DEPTH = 40
_HARMLESS_CONTEXTS = ("numpy.errstate", "warnings.catch_warnings")

Statements = list[tree.Statement]


def block(scope: Scope, nodes: list[ast.stmt]) -> Statements:
    """Checks each statement, even after a mistake in another."""
    statements: Statements = []
    scope.blocks += 1
    for node in nodes:
        if not scope.live:
            break
        scope.steps += 1
        try:
            statements += _statement(scope, node)
        except Refusal as refusal:
            scope.refusals.append(refusal)
            _recover(scope, node)
    scope.blocks -= 1
    return statements


def _recover(scope: Scope, node: ast.stmt) -> None:
    """Error recovery: treats a refused statement as if it had run, so that it causes no further errors."""
    assignments.mark_refused(scope, node)
    if any(isinstance(inner, ast.Return | ast.Raise) for inner in ast.walk(node)):
        scope.reported.add("return")
    scope.live = not isinstance(node, ast.Return | ast.Raise)


def _statement(scope: Scope, node: ast.stmt) -> Statements:
    match node:
        case ast.Assign(targets, value):
            return assignments.assign(scope, targets, value)
        case ast.AugAssign():
            return assignments.augment(scope, node)
        case ast.AnnAssign():
            return assignments.declare(scope, node)
        case ast.If() | ast.For() | ast.While() if scope.blocks > MAX_DEPTH:
            raise scope.mistake(
                node, f"blocks nest more than {MAX_DEPTH} deep here", "move the inner ones to a function"
            )
        case ast.If():
            return _if(scope, node)
        case ast.For() | ast.While():
            return _loop(scope, node)
        case ast.Return(value):
            return [give_back(scope, node, value)]
        case ast.Break() | ast.Continue():
            return [loops.jump(scope, node, isinstance(node, ast.Break))]
        case ast.Pass() | ast.Expr(ast.Constant(str())):
            return []
        case ast.Nonlocal():
            return []
        case ast.Expr(ast.Yield() | ast.YieldFrom() as value):
            return generators.give(scope, value)
        case ast.Expr(value):
            return _effect(scope, value)
        case ast.Raise():
            failure = text.raise_statement(scope, node)
            scope.live = False
            return [failure]
        case ast.Assert():
            return _assert(scope, node)
        case ast.FunctionDef(name, decorator_list=decorators):
            if any(names.last_name(scope.context, getattr(x, "func", x)) not in names.TRANSPARENT for x in decorators):
                raise scope.mistake(
                    decorators[0], "a nested function takes no decorator", f"write `{name} = ...({name})`"
                )
            return flow.bind(scope, name, node, closures.defined(scope, node))
        case ast.Import() | ast.ImportFrom():
            return _import(scope, node)
        case ast.With(items, body) if all(_is_harmless(scope, item) for item in items):
            return block(scope, body)
        case ast.Delete([ast.Subscript() as item]) if not isinstance(item.slice, ast.Slice):
            base, key = access.base_and_index(scope, item)
            function, first = attributes.to_call(scope, item, base, "pop")
            return [tree.Evaluate(node, calls.apply(scope, node, function, Given([*first, key])))]
        case ast.Delete(targets) if all(isinstance(target, ast.Name) for target in targets):
            for target in targets:
                scope.locals.pop(spell(target), None)
            return []
    raise unsupported.refusal(scope.context, node)


def _is_harmless(scope: Scope, item: ast.withitem) -> bool:
    """Compiled code gives no warnings of its own, so there are none to silence."""
    call = item.context_expr
    if (
        item.optional_vars
        or not isinstance(call, ast.Call)
        or names.path(scope.context, call.func) not in _HARMLESS_CONTEXTS
    ):
        return False
    return not any(isinstance(each.value, ast.Constant) and each.value.value == "raise" for each in call.keywords)


def _import(scope: Scope, node: ast.Import | ast.ImportFrom) -> Statements:
    statements = []
    for name, path in imports(node).items():
        name, path = (name.partition(".")[0],) * 2 if "." in name else (name, path)
        found = names.at_path(scope.context, path) if library.is_package(path) else None
        if found is None:
            raise scope.mistake(node, f"cannot import `{path}` here", "move the import to the top level")
        statements += flow.bind(scope, name, node, constants.expression(scope, node, found))
    return statements


def _effect(scope: Scope, node: ast.expr) -> Statements:
    if not isinstance(node, ast.Call):
        if isinstance(node, ast.Constant) and node.value is ...:
            raise unsupported.refusal(scope.context, node)
        return [tree.Evaluate(node, expressions.expression(scope, node))]
    match calls.primitive_called(scope, node.func):
        case "print":
            return [text.print_statement(scope, node)]
        case "atomic_add":
            wanted = innermost(expressions.expression(scope, node.args[0]).type) if node.args else None
            given = calls.arguments_of(scope, node, lambda argument: expressions.toward(scope, argument, wanted))
            return assignments.atomic_add(uses.Use(scope, node, "atomic_add", given.positional, given.keywords))
    if isinstance(node.func, ast.Attribute) and (names.path(scope.context, node.func) or "").endswith(
        ("simplefilter", "filterwarnings")
    ):
        return []
    return [tree.Evaluate(node, calls.call(scope, node))]


def _assert(scope: Scope, node: ast.Assert) -> Statements:
    if isinstance(node.test, ast.Tuple):
        raise scope.mistake(node.test, "this asserts a tuple, which is always true", "remove the parentheses")
    test = expressions.condition(scope, node.test)
    if isinstance(test, tree.Literal) and test.value:
        return []
    failure = text.failure(scope, node, "AssertionError", node.msg, spell(node.test))
    if isinstance(test, tree.Literal):
        scope.live = False
        return [failure]
    return [tree.If(node, expressions.negated(scope, node, test), tree.Suite([failure], False), tree.Suite([]))]


def give_back(scope: Scope, node: ast.AST, given: ast.expr | None) -> tree.Return:
    """A `return`. If the result is inferred, its value is converted once all of them are known."""
    declared, name = scope.result, scope.title
    value = statics.none(node)
    if items := generators.result(scope, node):
        value = items
    elif isinstance(given, ast.Call) and declared in (None, NONE):
        value = calls.call(scope, given)
    elif given:
        value = expressions.toward(scope, given, declared)
    if declared == REFUSED:
        raise Refusal([])
    if declared == NONE and value.type != NONE:
        fix = f"change its result to `-> {scope.show(value.type)}`"
        raise scope.once("-> result", scope.mistake(node, f"`{name}` returns a value but declares no result", fix))
    if declared and declared != NONE:
        if value.type == NONE:
            raise scope.mistake(node, f"`{name}` must return `{scope.show(declared)}`", "give this a value")
        value = conversions.convert(scope, value, declared, f"the result of `{name}`")
    moved: list[str] = []
    shared = ownership.taken(scope, value, moved)
    # A local struct has its own arrays, and is about to go.
    if not ((binding := scope.binding_of(value)) and binding.mode == "local"):
        value = conversions.owned(value)
    statement = tree.Return(node, containers.unsettled(value))
    scope.returns.append(
        Returned(
            statement,
            dict(scope.locals) if scope.changes_arguments else {},
            shared if len({*moved}) == len(moved) else ownership.WHOLE,
        )
    )
    scope.jumps += 1
    for loop in scope.loops:
        loop.returns = True
    scope.live = False
    return statement


def _if(scope: Scope, first: ast.If) -> Statements:
    """An `elif` is an `if` in an `else`, but a chain of them is walked as a list, since it may be long."""
    links: list[tuple[ast.If, tree.Expr | None, tree.Suite]] = []
    exits: list[Exit] = []
    nodes: list[ast.stmt] = [first]

    def arm(body: list[ast.stmt]) -> tree.Suite:
        start = scope.locals
        scope.locals = dict(start)
        suite = flow.suite_of(scope, partial(block, scope, body))
        exits.extend([Exit(suite.statements, scope.locals)] * scope.live)
        scope.locals, scope.live = start, True
        return suite

    while len(nodes) == 1 and isinstance(node := nodes[0], ast.If):
        test = flow.attempt(scope, partial(expressions.condition, scope, node.test))
        if isinstance(test, tree.Literal) and test.value:
            nodes = node.body
            break
        if test is None and not scope.is_typed:
            # The test may have been meant to choose between code for different types.
            raise Refusal([])
        if not isinstance(test, tree.Literal):
            links.append((node, test, arm(node.body)))
        nodes = node.orelse
    if not links:
        return block(scope, nodes)
    rest = arm(nodes)
    flow.meet(scope, first, exits)
    for node, test, then in reversed(links):
        statements: Statements = [tree.If(node, test, then, rest)] if test else []
        rest = tree.Suite(statements, then.goes_on or rest.goes_on, then.jumps or rest.jumps)
    return rest.statements


def _loop(scope: Scope, node: ast.For | ast.While) -> Statements:
    loop = loops.Loop(
        node, partial(block, scope, node.body), partial(block, scope, node.orelse) if node.orelse else None
    )
    if isinstance(node, ast.For):
        loop.items, loop.target = flow.attempt(scope, lambda: iteration.of_loop(scope, node)), node.target
        if loop.items is None:
            loop.items = iteration.refused(node)
    else:
        match node.test:
            case ast.Tuple([test, ast.NamedExpr(ast.Name("max_iter"))]):
                loop.test = test
            case ast.Tuple():
                raise scope.mistake(node.test, "this condition is a tuple", "write `while (condition, max_iter := N)`")
            case test:
                loop.test = test
    return loops.run(scope, loop)
