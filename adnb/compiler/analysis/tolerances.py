"""Finds the loops that run to convergence: those that leave when some magnitude falls below a small tolerance."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from adnb.compiler.analysis.activity import Activity
from adnb.compiler.analysis.aliases import is_memory
from adnb.compiler.analysis.loop_tree import LoopNode
from adnb.compiler.analysis.magnitudes import is_magnitude, is_sum_of_squares
from adnb.compiler.ir.folding import made_by
from adnb.compiler.ir.operations import Block, Check, If, Load, Loop, Op, Prim, Print, PythonExtern, Write, walk
from adnb.compiler.ir.uses import base, holds_references
from adnb.compiler.ir.values import Const, Value, is_float
from adnb.language.types import BOOL, I32, I64

LARGEST_TOLERANCE = 1e-2
"""A loop that stops at a larger number has a threshold, and is not after a limit."""
USE_IMPLICIT = "give its result `x` the derivative of the equation, with `x = implicit(lambda x: residual(x), x)`"
CANNOT_CONTINUE = (
    "this loop has converged before its derivative has, and it cannot go on, since it divides by a number that is "
    f"zero at its limit; {USE_IMPLICIT}"
)
_BELOW = {"lt": True, "le": True, "gt": False, "ge": False}
_LOGIC = ("not", "and", "or", "select", "likely")


@dataclass
class Test:
    op: Prim
    holds_at_the_end: bool
    position: int = 0
    """That of the magnitude among the operands."""
    scales: tuple[Value, ...] = ()
    """The invariant parts of the tolerance, such as `atol` and `rtol`. A test for equality has none."""
    is_signed: bool = False
    """It is on a difference, or on a term of a series, and not on a magnitude."""

    @property
    def is_squared(self) -> bool:
        return bool(self.scales) and is_sum_of_squares(self.op.args[self.position])


@dataclass
class Iteration:
    loop: Loop
    tests: list[Test]
    entry_tests: list[Test]
    """Those that are made before the first pass."""
    written: dict[Value, list[Value | None]]
    """The buffers from outside that it writes, each with the index of every axis on which it stays in one place."""
    replaced: list[int]
    """The positions of the active results that are numbers, or buffers which a pass makes."""
    divisors: list[Prim]
    """The divisions by one active number."""
    is_guarded: bool
    """It decides by its numbers what step to take, as a line search does. At its limit that may be no step at all."""
    tallies: list[int]
    """The positions, among its index and what it carries, of counters that are only compared, as with a most."""


def iteration_of(node: LoopNode, activity: Activity) -> Iteration | None:
    """None also if the loop has no derivative, or cannot be run again."""
    loop, aliases = node.loop, node.tree.aliases
    if loop.counted:
        return None
    tests = _tests(loop.body.yields[0], node, activity, is_inside=True)
    if not any(test.scales for test in tests) or node.uses_outer_tape or (written := _written(node)) is None:
        return None
    if any(isinstance(op, PythonExtern) or aliases.has_output(op) for op in walk(loop.body) if op.results):
        return None
    replaced = [
        k
        for k, final in enumerate(loop.finals)
        if activity.has(final) and node.tree.users.get(final)
        if not is_memory(final) or not aliases.roots(final).isdisjoint(node.local)
    ]
    if not (replaced or any(map(activity.has, written))) or any(holds_references(x.type) for x in loop.finals):
        return None
    if _are_passes_counted(node, activity):
        return None
    divisors = [
        op
        for op in walk(loop.body)
        if isinstance(op, Prim) and op.name == "div" and activity.has(op.args[1]) and activity.has(op.result)
        if node.tree.loop_around[op] is node and op.args[1] in node.local
    ]
    entry = _tests(loop.args[1], node, activity, is_inside=False)
    own = {test.op for test in tests}
    decisions = (op for op in walk(loop.body) if isinstance(op, Prim) and op.name in _BELOW and op not in own)
    is_guarded = any(activity.is_varied(x) for op in decisions if node.tree.users.get(op.result) for x in op.args)
    tallies = [k for k, x in enumerate(loop.body.params) if x.type in (I32, I64) and _only_counts(x, k, node)]
    return Iteration(loop, tests, entry, written, replaced, divisors, is_guarded, tallies)


def _only_counts(value: Value, position: int, node: LoopNode) -> bool:
    def is_harmless(user: Op | Block) -> bool:
        match user:
            case Prim("add", args=[_, Const(step)]) if step > 0:
                return _only_counts(user.result, position, node)
            case Prim("select"):
                return _only_counts(user.result, position, node)
            case Block() if isinstance(owner := node.tree.owner[user], If):
                return _only_counts(owner.results[user.yields.index(value)], position, node)
            case Block():
                return user is node.loop.body and [k for k, x in enumerate(user.yields) if x is value] == [position]
            case Prim(name):
                return name in (*_BELOW, "eq", "ne")
        return isinstance(user, Check | Print)

    return all(map(is_harmless, node.tree.users.get(value, ())))


def _are_passes_counted(node: LoopNode, activity: Activity) -> bool:
    """Whether a counter goes into the result, as where an argument is halved and the answer squared as often."""
    pending = [x for x in node.loop.results if x.type != BOOL and not is_memory(x) and not activity.is_varied(x)]
    seen = set(pending)
    for value in pending:
        for user in node.tree.users.get(value, ()):
            if isinstance(user, Block):
                owner = node.tree.owner.get(user)
                found = [x for x, y in zip(owner.results, user.yields, strict=True) if y is value] if owner else []
            elif any(map(activity.has, user.results)):
                return True
            else:
                found = user.results + (user.carried if isinstance(user, Loop) else [])
            pending += [x for x in found if x not in seen and x.type != BOOL and not is_memory(x)]
            seen.update(found)
    return False


def residual_length(value: Value) -> int:
    """How many squares a magnitude adds up, if its sum has been unrolled."""
    op = value.op
    if isinstance(op, Prim) and op.name in ("add", "root", "sqrt"):
        return sum(map(residual_length, op.args[: 1 + (op.name == "add")]))
    return int(not isinstance(value, Const))


def _tests(go: Value, node: LoopNode, activity: Activity, is_inside: bool) -> list[Test]:
    found = (_test(op, node, activity) for op in dict.fromkeys(_comparisons(go, node, is_inside, set())))
    return list(filter(None, found))


def _comparisons(value: Value, node: LoopNode, is_inside: bool, seen: set[Value]) -> Iterator[Prim]:
    """Those that a bool is made of. In a loop's body, they may be in its branches, or in an `any` or an `all`."""
    if value in seen or value.type != BOOL or (is_inside and value not in node.local):
        return
    seen.add(value)
    sources: list[Value] = []
    match op := value.op:
        case Prim(name, args=args) if name in _LOGIC:
            sources = args
        case Prim() if is_float(op.args[0]):
            yield op
        case If() if is_inside:
            sources = [op.condition, *(arm.yields[op.results.index(value)] for arm in op.blocks)]
        case Loop() if is_inside and not any(map(is_float, op.carried)):
            sources = op.body.yields
        case Load() if is_inside:
            writes = [each for each in walk(node.loop.body) if isinstance(each, Write) and each.buffer is op.buffer]
            sources = [write.value for write in writes] if op.buffer in node.local else []
    for source in sources:
        yield from _comparisons(source, node, is_inside, seen)


def _test(op: Prim, node: LoopNode, activity: Activity) -> Test | None:
    if op.name in ("eq", "ne") and op.args[0] is not op.args[1] and any(map(activity.is_varied, op.args)):
        return None if any(map(_is_large, op.args)) else Test(op, op.name == "eq")
    for position, measure in enumerate(op.args) if op.name in _BELOW else ():
        tolerance = op.args[1 - position]
        is_negative = bool(made_by(tolerance, "neg")) or (isinstance(tolerance, Const) and tolerance.value < 0)
        scales = _scales((made_by(tolerance, "neg") or [tolerance])[0], node) if activity.is_varied(measure) else ()
        if not scales or any(map(_is_large, scales)) or tolerance is Const(tolerance.type, 0.0):
            continue
        is_signed = not is_magnitude(measure)
        is_relative = tolerance in node.local and all(isinstance(scale, Const) for scale in scales)
        if not is_signed or made_by(measure, "sub") or made_by(measure, "add") or is_relative:
            return Test(op, (_BELOW[op.name] == (position == 0)) != is_negative, position, scales, is_signed)
    return None


def _is_large(value: Value) -> bool:
    return isinstance(value, Const) and abs(value.value) > LARGEST_TOLERANCE


def _scales(tolerance: Value, node: LoopNode) -> tuple[Value, ...]:
    """A relative tolerance is a product with something that varies, or that is a magnitude itself."""
    if terms := made_by(tolerance, "add") or made_by(tolerance, "max") or (made_by(tolerance, "midpoint") or [])[:1]:
        found = [_scales(term, node) for term in terms]
        return tuple(scale for each in found for scale in each) if all(found) else ()
    factors = made_by(tolerance, "mul") or []
    fixed = [x for x in factors if x not in node.local and not is_magnitude(x)]
    if len(fixed := [x for x in fixed if isinstance(x, Const) and not _is_large(x)] or fixed) == 1:
        return (fixed[0],)
    return () if tolerance in node.local else (tolerance,)


def _written(node: LoopNode) -> dict[Value, list[Value | None]] | None:
    """None if some of them cannot be named before the loop."""
    found: dict[Value, list[Value | None]] = {}
    roots = node.tree.aliases.roots
    for touch in node.outer_touches:
        buffer = base(touch.buffer) if touch.buffer in node.local else touch.buffer
        if touch.kind == "read" or not (outer := roots(buffer) - node.local):
            continue
        if holds_references(buffer.type):
            return None
        if buffer not in node.local:
            places = _places(touch.op, buffer, node)
            found[buffer] = [x if x is y else None for x, y in zip(places, found.get(buffer, places), strict=True)]
            continue
        named = [x for x in (*node.loop.inits, *node.loop.nexts) if is_memory(x) and x not in node.local]
        named = [x for x in named if not roots(x).isdisjoint(outer)]
        if not outer <= {root for each in named for root in roots(each)}:
            return None
        found |= {each: [None] * each.buffer.rank for each in named}
    return found


def _places(op: Op, buffer: Value, node: LoopNode) -> list[Value | None]:
    if not isinstance(op, Write):
        return [None] * buffer.buffer.rank
    return [None if index in node.local else index for index in op.indices]
