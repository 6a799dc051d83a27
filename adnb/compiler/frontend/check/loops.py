"""Loops. The types at a loop's head are a fixed point: the join of those on entry and those at the end of its body.

Where there is none, the first iteration is peeled off, as for a sum that starts as `0` and becomes an array. A loop
with a constant count is unrolled if each iteration needs types of its own.
"""

from __future__ import annotations

import ast
import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from adnb.compiler.frontend import tree
from adnb.compiler.frontend.check import assignments, conversions, expressions, flow, iteration, lists, statics
from adnb.compiler.frontend.check.scope import MIXED, REFUSED, Body, Exit, Holding, Locals, OpenLoop, Scope
from adnb.compiler.frontend.shapes import has_form
from adnb.language.errors import Refusal
from adnb.language.scopes import assigned_names
from adnb.language.types import BOOL, I64, Static

if TYPE_CHECKING:
    from adnb.compiler.frontend.check.iteration import Iteration

_MOST_ITERATIONS = 256
"""For a loop that has to be unrolled."""
_FEW_ITERATIONS, _FEW_COPIES = 8, 64
"""For one that only gains from it: how long it may be, and its product with the unrolled loops around it."""
_MOST_STEPS = 100_000
"""Once this many statements have been checked, a loop gets no second try, since tries multiply with nesting."""


@dataclass
class Loop:
    """A `for` has `items` and a `target`, and a `while` has a `test`."""

    node: ast.AST
    body: Body
    otherwise: Body | None = None
    items: Iteration | None = None
    target: ast.expr | None = None
    test: ast.expr | None = None
    builds: bool = False
    """It is a comprehension."""


class _Try(NamedTuple):
    statements: list[tree.Statement]
    is_mixed: bool = False
    """A local that is read has no one type at the head."""
    grows: bool = False


def run(scope: Scope, loop: Loop) -> list[tree.Statement]:
    items = loop.items
    if items and items.axes:
        return [*items.before, *_nest(scope, loop, items, [])]
    count = items.count if items else None
    copies = math.prod(total for _, total in scope.unrolled)
    is_short = count is not None and count <= _FEW_ITERATIONS and copies * count <= _FEW_COPIES
    if items and (items.is_static or count == 0 or (is_short and (loop.builds or scope.context.is_library))):
        return [*items.before, *_unrolled(scope, loop).statements]
    start = scope.snapshot()
    chosen = _rolled(scope, loop)
    end, failed = scope.snapshot(), len(scope.refusals) > len(start.refusals)
    others: list[Callable[[Scope, Loop], _Try | None]] = []
    if (chosen.is_mixed or chosen.grows) and is_short:
        others.append(_unrolled)
    if chosen.is_mixed:
        others.append(_peeled)
    if (failed or chosen.is_mixed) and _unrolled not in others:
        others += [_unrolled] if count is not None and count <= _MOST_ITERATIONS else [] if items else [_unrolled_while]
    for other in others:
        if scope.unsettled or scope.steps > _MOST_STEPS:
            break
        scope.restore(start)
        attempt = other(scope, loop)
        has_mistakes = len(scope.refusals) > len(start.refusals)
        # The mistakes of a later try are those that are left when the types are at their most exact.
        if attempt and (failed if has_mistakes else not attempt.is_mixed):
            chosen, end = attempt, scope.snapshot()
            if not has_mistakes:
                break
    scope.restore(end)
    return [*(items.before if items else []), *chosen.statements]


def _nest(scope: Scope, loop: Loop, grid: Iteration, found: list[tree.Expr]) -> list[tree.Statement]:
    """A loop for each axis of `np.ndindex` or `itertools.product`."""
    if len(found) == len(grid.axes):
        depth = len(scope.loops)
        statements = [*_bound(scope, loop, conversions.tuple_of(scope, loop.node, found)), *loop.body()]
        if loop.otherwise or (depth and scope.loops[-1].breaks and len(found) > 1):
            raise scope.mistake(loop.node, "this loop stands for several, so it takes no `break` or `else`")
        return statements
    name = f"at#{scope.context.site(loop.node).node}.{len(found)}"
    binding = scope.declare(name, loop.node)

    def body() -> list[tree.Statement]:
        return _nest(scope, loop, grid, [*found, flow.read(scope, binding, loop.node)])

    target = scope.context.synthetic(ast.Name(name, ast.Store()), loop.node)
    return run(scope, Loop(target, body, items=grid.axes[len(found)], target=target, builds=loop.builds))


def _bound(scope: Scope, loop: Loop, item: tree.Expr) -> list[tree.Statement]:
    assert loop.target is not None
    try:
        if item.type == REFUSED:
            raise Refusal([])
        statements = assignments.assign(scope, [loop.target], item)
    except Refusal as refusal:
        scope.refusals.append(refusal)
        assignments.mark_refused(scope, loop.target)
        return []
    iteration.mark_copies(scope, loop.target, item)
    return statements


@contextmanager
def _inside_loop(scope: Scope) -> Iterator[OpenLoop]:
    jumps = scope.jumps
    scope.loops.append(loop := OpenLoop())
    try:
        yield loop
    finally:
        scope.loops.pop()
    scope.jumps = jumps + loop.returns
    if scope.loops:
        scope.loops[-1].assigns.update(loop.assigns)
        scope.loops[-1].changed |= loop.changed


def _rolled(scope: Scope, loop: Loop, skipped: int = 0) -> _Try:
    """The loop as a loop, without its first `skipped` iterations."""
    node, entry, start = loop.node, scope.locals, scope.snapshot()
    key = node, scope.unrolled, skipped
    head = _first_guess(scope, node, entry, scope.heads.get(key, {}))
    index = tree.Variable(loop.target.id.partition("#")[0] if isinstance(loop.target, ast.Name) else "k", I64)
    while True:
        scope.restore(start._replace(locals=head))
        with _inside_loop(scope) as inside:
            test, body = _one_pass(scope, loop, index, skipped)
            again = [*inside.continues, *[Exit(body.statements, scope.locals)] * body.goes_on]
            wider = flow.merged(scope, [head, *(each.locals for each in [*again, *inside.breaks])])
            # A name that only a refused statement assigns stays out, or the next pass would not see the mistake.
            wider = {name: holding for name, holding in wider.items() if name in head or holding.type != REFUSED}
            changed = {name: holding for name, holding in wider.items() if head.get(name) != holding}
            if not changed or scope.steps > 10 * _MOST_STEPS:
                for each in [*again, *inside.breaks]:
                    each.statements.extend(flow.transfer(scope, node, each.locals, head))
                no_break = tree.Variable("", BOOL)
                for each in inside.breaks if loop.otherwise else ():
                    each.statements.append(flow.set_flag(scope, node, no_break, False))
                break
        head = wider
    if changed:
        scope.refusals.append(scope.mistake(node, "the types of this loop's locals do not settle", "annotate them"))
    scope.heads[key] = {name: holding for name, holding in head.items() if entry.get(name) is not holding}
    differing = [head[name].type for name in scope.heads[key] if name in scope.needed or head[name].type != MIXED]
    outcome = _Try([], MIXED in differing, any(has_form(type, "growing") for type in differing))
    statements = [flow.set_flag(scope, node, no_break, True)] if loop.otherwise and inside.breaks else []
    statements += flow.transfer(scope, node, entry, head)
    _refuse_changes(scope, loop, inside)
    endless = not loop.items and isinstance(test, tree.Literal) and bool(test.value)
    if test:
        live = set(flow.variables_of(scope, head, (scope.owners.get(each, "") for each in inside.assigns)))
        assigns = [each for each in inside.assigns if each in live or each not in scope.owners]
        goes_on = bool(inside.breaks) or not endless
        checked = tree.Loop(node, test, index if loop.items else None, body, assigns, inside.returns, goes_on)
        statements += [checked] if body.jumps or not loop.items else lists.reserving(scope, checked)

    runs = bool(loop.items and loop.items.runs and again and not skipped)
    finished = _narrowed(head, [each.locals for each in again]) if runs else head
    broken = _narrowed(head, [each.locals for each in inside.breaks])
    scope.locals, scope.live = dict(finished), not endless
    if endless or (inside.breaks and not loop.otherwise):
        scope.locals, scope.live = _narrowed(head, [broken] + [finished] * scope.live), bool(inside.breaks)
    elif loop.otherwise and inside.breaks:
        suites = flow.arms(scope, node, [(finished, loop.otherwise), (broken, list)])
        statements.append(tree.If(node, tree.Local(BOOL, node, no_break), *suites))
    elif loop.otherwise:
        statements += loop.otherwise()
    return outcome._replace(statements=statements)


def _refuse_changes(scope: Scope, loop: Loop, inside: OpenLoop) -> None:
    """The items were found before the loop, so they would miss a change."""
    for name, path in loop.items.sources if loop.items else ():
        if (name, path) in inside.changed:
            message = "this loop changes the list that it runs over"
            scope.refusals.append(scope.mistake(loop.node, message, "run over a copy, or over the indices"))
    for name in sorted(loop.items.reads & {name for name, _ in inside.changed}) if loop.items else ():
        message = f"a generator is run to its end at once, so it would not see this loop change `{name}`"
        scope.refusals.append(scope.mistake(loop.node, message, "write its loop here instead"))


def _first_guess(scope: Scope, node: ast.AST, entry: Locals, earlier: Locals) -> Locals:
    """A number that the loop assigns will not stay constant, and a loop that is checked again will end as it did."""
    head = dict(entry)
    for name in assigned_names([node]) if isinstance(node, ast.stmt) else ():
        if (holding := entry.get(name)) and isinstance(type := holding.type, Static) and type.is_number:
            head[name] = holding._replace(type=statics.varying(scope, type), weak=type.kind == "float")
    for name, holding in earlier.items():
        if holding.type != MIXED and (found := flow.merged(scope, [_only(head, name), {name: holding}]).get(name)):
            head[name] = head[name] if found.type == MIXED else found
    return head


def _only(state: Locals, name: str) -> Locals:
    return {name: state[name]} if name in state else {}


def _narrowed(head: Locals, states: list[Locals]) -> Locals:
    """The locals of the head, given that one of these states has just been converted to them."""

    def narrowed(name: str, holding: Holding) -> Holding:
        found = [state.get(name) for state in states]
        has_value = all(each and not each.absent and each.type != Static("none") for each in found)
        return holding._replace(absent="") if has_value else holding

    return {name: narrowed(name, holding) if holding.absent else holding for name, holding in head.items()}


def _one_pass(scope: Scope, loop: Loop, index: tree.Variable, skipped: int) -> tuple[tree.Expr | None, tree.Suite]:
    """The count or the condition, and the body."""
    node = loop.node
    if items := loop.items:
        position, total = tree.Local(I64, node, index), items.total
        if not skipped:
            return total, flow.suite_of(scope, lambda: [*_bound(scope, loop, items.item(position)), *loop.body()])
        later = iteration.int64(node, "add", position, skipped)
        body = flow.suite_of(scope, lambda: [*_bound(scope, loop, items.item(later)), *loop.body()])
        return iteration.int64(node, "sub", total, skipped), body
    assert loop.test is not None
    before = dict(scope.locals)
    test = flow.attempt(scope, partial(expressions.condition, scope, loop.test))
    if isinstance(test, tree.Literal) and not test.value:
        return None, tree.Suite([])
    if test is None or not any(isinstance(each, ast.NamedExpr) for each in ast.walk(loop.test)):
        if any(holding.type != scope.locals[name].type for name, holding in before.items()):
            scope.refusals.append(scope.mistake(loop.test, "this condition changes a list, a dict or an object"))
        return test, flow.suite_of(scope, loop.body)
    # A condition that assigns is part of the body, so that what it assigns is there after the loop.
    if loop.otherwise:
        scope.refusals.append(scope.mistake(loop.test, "a `while` with `:=` in its condition takes no `else`"))
    leaves = partial(flow.branch, scope, node, test, list, lambda: [jump(scope, node, breaks=True)])
    return tree.Literal(BOOL, node, True), flow.suite_of(scope, lambda: [*leaves(), *loop.body()])


def jump(scope: Scope, node: ast.AST, breaks: bool) -> tree.Statement:
    if not scope.loops:
        raise scope.mistake(node, f"`{'break' if breaks else 'continue'}` is not in a loop", "to leave, use `return`")
    statement = tree.Break(node) if breaks else tree.Continue(node)
    (scope.loops[-1].breaks if breaks else scope.loops[-1].continues).append(Exit(statement.before, scope.locals))
    scope.jumps, scope.live, scope.locals = scope.jumps + 1, False, dict(scope.locals)
    return statement


class _Unroller:
    """Writes iterations one after another. Once one may have left by `break`, the rest run under a flag."""

    def __init__(self, scope: Scope, loop: Loop, count: int) -> None:
        self.scope, self.loop, self.count = scope, loop, count
        self.statements: list[tree.Statement] = []
        self.no_break: tree.Variable | None = None
        self.is_over = False
        self._mistakes = len(scope.refusals)

    def add(self, body: Body) -> None:
        scope, node = self.scope, self.loop.node
        if self.no_break:
            self.statements += flow.branch(scope, node, tree.Local(BOOL, node, self.no_break), body)
        else:
            self.statements += body()
        self.is_over = self.is_over or not scope.live or len(scope.refusals) > self._mistakes

    def iterate(self, number: int) -> None:
        outer = self.scope.unrolled
        self.scope.unrolled = (*outer, (number, self.count))
        try:
            self.add(partial(self._iteration, number))
        finally:
            self.scope.unrolled = outer

    def _iteration(self, number: int) -> list[tree.Statement]:
        scope, loop, node, entry = self.scope, self.loop, self.loop.node, dict(self.scope.locals)

        def body() -> list[tree.Statement]:
            opening = _bound(scope, loop, loop.items.item(conversions.index(node, number))) if loop.items else []
            return [*opening, *loop.body()]

        with _inside_loop(scope) as inside:
            suite = flow.suite_of(scope, body)
            jumps = [*inside.continues, *inside.breaks]
            _refuse_changes(scope, loop, inside)
            if not jumps:
                return suite.statements
            if len(jumps) == 1 and isinstance(suite.statements[-1], tree.Jump):
                scope.locals, scope.live, self.is_over = jumps[0].locals, True, bool(inside.breaks)
                if inside.breaks and self.no_break:
                    return [*suite.statements[:-1], flow.set_flag(scope, node, self.no_break, False)]
                self.loop = loop if not inside.breaks else Loop(node, list)
                return suite.statements[:-1]
            # A loop that runs once gives the jumps somewhere to go.
            flow.meet(scope, node, [*jumps, *[Exit(suite.statements, scope.locals)] * suite.goes_on])
            before: list[tree.Statement] = []
            if inside.breaks and not self.no_break:
                self.no_break = tree.Variable("", BOOL)
                before.append(flow.set_flag(scope, node, self.no_break, True))
            for each in inside.breaks:
                assert self.no_break is not None
                each.statements.append(flow.set_flag(scope, node, self.no_break, False))
        names = [scope.owners.get(each, "") for each in inside.assigns]
        live, old = flow.variables_of(scope, scope.locals, names), flow.variables_of(scope, entry, names)
        flags = [
            name for name, each in scope.locals.items() if each.absent and not (name in entry and entry[name].absent)
        ]
        for new in [*(x for x in dict.fromkeys(live) if x not in old), *(scope.bindings[x].has_value for x in flags)]:
            before.append(tree.Assign(node, tree.Local(new.type, node, new), flow.undefined(new.type, node)))
        assigns = [each for each in inside.assigns if each in live or each not in scope.owners]
        once = conversions.index(node, 1)
        return [*before, tree.Loop(node, once, tree.Variable("k", I64), suite, assigns, inside.returns, True)]

    def finish(self) -> _Try:
        if self.loop.otherwise and self.scope.live:
            self.add(self.loop.otherwise)
        return _Try(self.statements)


def _unrolled(scope: Scope, loop: Loop) -> _Try:
    assert loop.items and loop.items.count is not None
    unroller = _Unroller(scope, loop, loop.items.count)
    for number in range(loop.items.count):
        if not unroller.is_over:
            unroller.iterate(number)
    return unroller.finish()


def _unrolled_while(scope: Scope, loop: Loop) -> _Try | None:
    """For a condition that is known each time, such as `a.ndim < 3`."""
    assert loop.test is not None
    unroller = _Unroller(scope, loop, 1)
    for number in range(_FEW_COPIES):
        test = None if unroller.no_break else flow.attempt(scope, partial(expressions.condition, scope, loop.test))
        if not isinstance(test, tree.Literal):
            return None
        if test.value:
            unroller.iterate(number)
        if unroller.is_over or not test.value:
            return unroller.finish()
    return None


def _peeled(scope: Scope, loop: Loop) -> _Try | None:
    """The types after such a loop are those that an iteration gives, so it is an error to have none."""
    node, unroller = loop.node, _Unroller(scope, loop, 1)
    if loop.items:
        runs: tree.Expr | None = tree.Primitive(BOOL, node, [loop.items.total, conversions.index(node, 0)], "gt")
    else:
        assert loop.test is not None
        runs = flow.attempt(scope, partial(expressions.condition, scope, loop.test))
    if runs is None:
        return None
    text = "this loop has to run at least once, because its first iteration changes the type of a local"
    failure = tree.Suite([tree.Raise(node, "ValueError", text, [])], goes_on=False)
    unroller.statements.append(tree.If(node, tree.Primitive(BOOL, node, [runs], "not"), failure, tree.Suite([])))
    unroller.iterate(0)
    rest: list[_Try] = []

    def remainder() -> list[tree.Statement]:
        rest.append(_rolled(scope, loop, skipped=1))
        return rest[0].statements

    if not unroller.is_over:
        unroller.add(remainder)
    return _Try(unroller.statements, any(each.is_mixed for each in rest))
