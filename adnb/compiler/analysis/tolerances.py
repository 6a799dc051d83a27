"""Finds the loops that run to convergence: those that leave when some magnitude falls below a small tolerance."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from adnb.compiler.analysis.activity import Activity, is_float
from adnb.compiler.analysis.aliases import is_memory
from adnb.compiler.analysis.loop_tree import LoopNode
from adnb.compiler.analysis.magnitudes import is_magnitude, is_sum_of_squares
from adnb.compiler.ir.folding import made_by
from adnb.compiler.ir.operations import Const, If, Load, Loop, Op, Prim, PythonExtern, Value, Write, walk
from adnb.compiler.ir.uses import base, holds_references
from adnb.language.types import BOOL

LARGEST_TOLERANCE = 1e-3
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
    divisors = [
        op
        for op in walk(loop.body)
        if isinstance(op, Prim) and op.name == "div" and activity.has(op.args[1]) and activity.has(op.result)
        if node.tree.loop_around[op] is node and op.args[1] in node.local
    ]
    entry = _tests(loop.args[1], node, activity, is_inside=False)
    return Iteration(loop, tests, entry, written, replaced, divisors)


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
    for position, magnitude in enumerate(op.args) if op.name in _BELOW else ():
        scales = _scales(op.args[1 - position], node) if activity.is_varied(magnitude) else ()
        if scales and is_magnitude(magnitude) and not any(map(_is_large, scales)):
            return Test(op, _BELOW[op.name] == (position == 0), position, scales)
    return None


def _is_large(value: Value) -> bool:
    return isinstance(value, Const) and abs(value.value) > LARGEST_TOLERANCE


def _scales(tolerance: Value, node: LoopNode) -> tuple[Value, ...]:
    """A relative tolerance is a product with something that varies, or that is a magnitude itself."""
    if terms := made_by(tolerance, "add") or made_by(tolerance, "max") or (made_by(tolerance, "midpoint") or [])[:1]:
        found = [_scales(term, node) for term in terms]
        return tuple(scale for each in found for scale in each) if all(found) else ()
    factors = made_by(tolerance, "mul") or []
    if len(fixed := [x for x in factors if x not in node.local and not is_magnitude(x)]) == 1:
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
