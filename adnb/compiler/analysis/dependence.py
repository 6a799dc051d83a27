"""Whether the iterations of a loop can run in any order, and what must be tested at run time for that to hold."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import product

from adnb.compiler.analysis.affine import Bounds
from adnb.compiler.analysis.aliases import Touch
from adnb.compiler.analysis.loop_tree import LoopNode
from adnb.compiler.analysis.polynomials import Polynomial
from adnb.compiler.ir.operations import Access, Pop, Push, Value, walk
from adnb.compiler.ir.uses import base, holds_references

_MOST_PAIRS = 4000
_REGULAR = "use one rectangular array in place of ragged rows, unsized members or arrays that change places"
_REACH = 8
"""`NEIGHBOURS` in the runtime."""


class Serial(Exception):
    """Why a loop stays as it is, and what to change if anything can be, in words for the user."""

    def __init__(self, reason: str, advice: str = "") -> None:
        super().__init__(reason)
        self.advice = advice


@dataclass
class Independence:
    conditions: list[Polynomial] = field(default_factory=list)
    """None may be negative."""
    different: list[tuple[Value, Value]] = field(default_factory=list)
    """Pairs of ints that must differ."""
    apart: list[tuple[Value, Value]] = field(default_factory=list)
    """Pairs of buffers that must not overlap."""
    sums: list[Value] = field(default_factory=list)
    """Buffers that are only added to, by several iterations in the same cell."""
    banded: list[Value] = field(default_factory=list)
    """Buffers in which iterations meet only to add, and only if they are fewer than `_REACH` apart."""


def called(value: Value) -> str:
    return f"`{value.name}`" if value.name else "a temporary"


def independence(node: LoopNode, bounds: Bounds) -> Independence:
    """Raises `Serial` unless each iteration keeps to cells of its own, but for sums."""
    loop, aliases = node.loop, node.tree.aliases
    if not loop.counted:
        raise Serial(
            "it may stop early, so the number of iterations is not known beforehand",
            "use a `for` with no `break` or `return`, or run it for many items in a loop around it",
        )
    if any(map(aliases.has_output, walk(loop.body))):
        raise Serial(
            "it prints or calls an extern, which must happen in order", "store the values, and do that in a second loop"
        )
    for value, kind in zip(loop.carried, node.reductions, strict=True):
        if kind is None:
            raise Serial(
                f"each iteration needs {called(value)} from the one before",
                "iterations can share a value only by `+=`, `min` or `max`, without reading it; "
                "a true recurrence is serial, but a loop over many of them is not",
            )
    by_buffer: dict[Value, list[Touch]] = {}
    for touch in node.outer_touches:
        if isinstance(touch.op, Push | Pop):
            raise Serial(
                "it saves values on a tape, in order",
                "give the loops in it lengths that are known before it starts, and make those around it `for` loops",
            )
        by_buffer.setdefault(base(touch.buffer), []).append(touch)
    found = Independence()
    for buffer, touches in by_buffer.items():
        write = next((touch for touch in touches if touch.kind != "read"), None)
        if write is None:
            continue
        if buffer in node.local or holds_references(buffer.type):
            raise Serial("it writes through a reference to an array, which may be the same in two iterations", _REGULAR)
        for other in by_buffer:
            if other is not buffer and aliases.may_change(write, other) and (other, buffer) not in found.apart:
                if other in node.local or holds_references(other.type):
                    raise Serial(f"it reads through a reference to an array, which may be {called(buffer)}", _REGULAR)
                found.apart.append((buffer, other))
        kinds = {touch.kind for touch in touches}
        if _Separation(node, bounds, 1).holds(touches, found) or (loop.promised and "add" not in kinds):
            continue
        # A view that is made before the loop would not follow the buffer to its private copies.
        stuck = any(t.op.pinned or (t.buffer is not buffer and t.buffer not in node.local) for t in touches)
        if kinds == {"add"} and not stuck:
            found.sums.append(buffer)
        if "add" in kinds and not stuck and _Separation(node, bounds, _REACH).holds(touches, found):
            found.banded.append(buffer)
        elif buffer not in found.sums:
            advice = "write to a second array, or only add; if no two iterations do meet, say so with `@simd`"
            raise Serial(f"one iteration may write a cell of {called(buffer)} that another uses", advice)
    # Sums that threads keep private copies of may overlap, as a vector of parameters does with a reshaped part of it.
    copied = set(found.sums).difference(found.banded)
    found.apart = [pair for pair in found.apart if not copied.issuperset(pair)]
    return found


class _Separation:
    def __init__(self, node: LoopNode, bounds: Bounds, reach: int) -> None:
        self.reach = reach
        """Iterations that are nearer than this may add to one cell."""
        self.node = node
        self.bounds = bounds
        self.needs = Independence()

    def holds(self, touches: list[Touch], found: Independence) -> bool:
        """Whether no two iterations meet in a cell that one of them writes. If so, `found` gets the provisos."""
        if not all(isinstance(touch.op, Access) for touch in touches):
            return False
        cells = [(touch.kind, tuple(touch.op.indices)) for touch in touches if isinstance(touch.op, Access)]
        used = dict.fromkeys(cells)
        written = [(kind, cell) for kind, cell in used if kind != "read"]
        if len(written) * len(used) > _MOST_PAIRS:
            return False
        pairs = (
            (x, y, self.reach if kind == other == "add" else 1) for (kind, x), (other, y) in product(written, used)
        )
        if not all(self._cells(*pair) for pair in dict.fromkeys(pairs)):
            return False
        found.conditions += self.needs.conditions
        found.different += self.needs.different
        return True

    def _cells(self, first: Sequence[Value], second: Sequence[Value], reach: int) -> bool:
        axes = list(zip(first, second, strict=True))
        if any(self._axis(x, y, reach) for x, y in axes):
            return True
        rows = [(x, y) for x, y in axes if x != y and x not in self.node.local and y not in self.node.local]
        self.needs.different += rows[:1]
        return bool(rows) and reach == 1

    def _axis(self, first: Value, second: Value, reach: int) -> bool:
        """Whether two indices differ whenever they come from iterations that are `reach` or more apart."""
        (x, provisos), (y, more) = self.bounds.exact(first), self.bounds.exact(second)
        provisos += more
        index = self.bounds.variable(self.node.loop.index)
        (slope, x_rest), (y_slope, y_rest) = x.split(index) or (None, x), y.split(index) or (None, y)
        if slope and slope.terms and slope == y_slope and not any(map(self._moves, slope.variables)):
            # Each iteration keeps to a window no wider than `reach` steps.
            step = slope if slope.terms[-1][1] > 0 else -slope
            gaps = [(step * reach - 1 + y_rest, x_rest), (step * reach - 1 + x_rest, y_rest)]
            if self._at_least(gaps, [*provisos, step - 1]):
                return True
        return self._at_least([(x - 1, y)], provisos) or self._at_least([(y - 1, x)], provisos)

    def _moves(self, variable: int) -> bool:
        return self.bounds.atoms[variable] in self.node.local

    def _at_least(self, pairs: list[tuple[Polynomial, Polynomial]], provisos: list[Polynomial]) -> bool:
        """Whether the first of each pair, in any iteration, is at least the second in any other."""
        conditions: list[Polynomial] = []
        varies = self.node.local.__contains__
        for high, low in pairs:
            floor, ceiling = self.bounds.least(high, varies, provisos), self.bounds.least(-low, varies)
            if floor is None or ceiling is None:
                return False
            if not all(self.bounds.proves(x + y) for x in floor.bounds for y in ceiling.bounds):
                return False
            conditions += [*floor.provisos, *ceiling.provisos, *(x + y for x in floor.bounds for y in ceiling.bounds)]
        self.needs.conditions += conditions
        return True
