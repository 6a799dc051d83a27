"""Finds a loop's interior: the range of its index in which its tests, clamps and wrap-arounds come out one way.

    for i in range(n):
        v[i] = u[max(i - 1, 0)] + u[(i + 1) % n]        # `i - 1` and `i + 1`, where 1 <= i < n - 1

`optimise.splitting` then gives that range a loop of its own.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from itertools import product

from adnb.compiler.analysis.affine import Bounds
from adnb.compiler.analysis.loop_tree import LoopNode
from adnb.compiler.analysis.polynomials import Polynomial
from adnb.compiler.ir.operations import (
    FALSE,
    TRUE,
    Access,
    Block,
    If,
    Loop,
    Op,
    Prim,
    Value,
    walk,
)
from adnb.compiler.optimise.loops.partition_heuristics import Ends, Nearness
from adnb.language.types import I32, I64

_CLAMPS = ("min", "max", "mod")
_NEGATED = {"lt": "ge", "le": "gt", "gt": "le", "ge": "lt", "eq": "ne", "ne": "eq"}


@dataclass
class Interior:
    outcomes: dict[Op, Value] = field(default_factory=dict)
    """What these operations give there."""
    lengths: dict[Op, Polynomial] = field(default_factory=dict)
    """The limits of inner loops that are the same throughout."""
    limits: list[tuple[int, Polynomial]] = field(default_factory=list)
    """It is where each `slope * index + rest` is not negative."""
    provisos: list[Polynomial] = field(default_factory=list)


def chooses_an_int(op: Op) -> bool:
    chooses = isinstance(op, If) or (isinstance(op, Prim) and op.name == "select")
    return chooses and len(op.results) == 1 and op.result.type in (I32, I64)


class Finder:
    """`taken` has the outcomes that hold in the interiors of the loops around this one."""

    def __init__(self, node: LoopNode, bounds: Bounds, taken: dict[Op, Value]) -> None:
        self.node = node
        self.bounds = bounds
        self.taken = taken
        self.index = bounds.variable(node.loop.index)
        self.interior = Interior()
        self.ends = Ends(node, bounds)

    def find(self) -> Interior:
        """For the clamps of indices, and the branches around accesses that move with the loop."""
        ops = list(walk(self.node.loop.body))
        accesses = [op for op in ops if isinstance(op, Access) and op.buffer not in self.node.local]
        for access in accesses:
            for axis, index in enumerate(access.indices, 1):
                # On an outer axis a clamp costs little, unless it makes written rows look as if they could meet.
                if axis == len(access.indices) or not access.results:
                    self._unclamped(index)
        for op in ops if any(self._walks(op.indices[-1]) for op in accesses if op.indices) else ():
            if isinstance(op, If):
                then, otherwise = map(self._uses_index, op.blocks)
                is_near = self.ends.surely_near if then and otherwise else self.ends.likely_near
                for truth in [True] * then + [False] * otherwise:
                    self._assume(op.condition, truth, is_near)
        return self.interior

    def find_windows(self) -> Interior:
        """For the ints that a test chooses, and the inner ranges that are cut short."""
        for op in walk(self.node.loop.body):
            if chooses_an_int(op):
                for truth in (True, False):
                    self._assume(op.args[0], truth, self.ends.likely_near)
        for inner in self.node.nest()[1:]:
            if inner.loop.counted and inner.loop.limit in self.node.local:
                self._window(inner.loop)
        return self.interior

    def _window(self, loop: Loop) -> None:
        """Looks for a side of each clamp in an inner loop's limit that makes it the same in every iteration."""
        bounds, local = self.bounds, self.node.local
        trips, provisos = bounds.trips(loop)
        if loop.limit.op is None or loop.limit.op in self.interior.lengths:
            return
        clamps = [bounds.atoms[v].op for v in trips.variables if bounds.atoms[v] in local and v != self.index]
        if not 0 < len(clamps) <= 2 or not all(isinstance(op, Prim) and op.name in ("min", "max") for op in clamps):
            return
        options = [
            [(op, kept, other) for kept, other in sorted((op.args, op.args[::-1]), key=lambda x: x[0] not in local)]
            for op in clamps
            if isinstance(op, Prim)
        ]
        for choice in product(*options):
            length, margins, needed = trips, [], list(provisos)
            for op, kept, other in choice:
                (x, first), (y, second) = bounds.exact(kept), bounds.exact(other)
                slope, rest = length.split(bounds.variable(op.result)) or (Polynomial(), length)
                length, needed = slope * x + rest, needed + first + second
                margins.append(y - x if op.name == "min" else x - y)
            if local.isdisjoint(bounds.atoms[v] for v in length.variables):
                if all(self._require(op, kept, margins, needed, self.ends.likely_near) for op, kept, _ in choice):
                    self.interior.lengths[loop.limit.op] = length
                return

    def _polynomial(self, value: Value) -> tuple[Polynomial, list[Polynomial]]:
        """A value in the interior, and the provisos under which it is that very number."""
        polynomial, provisos = self.bounds.exact(value)
        inside = [self._with_outcomes(each) for each in (polynomial, *provisos)]
        return inside[0][0], [*(proviso for proviso, _ in inside[1:]), *(p for _, more in inside for p in more)]

    def _with_outcomes(self, polynomial: Polynomial) -> tuple[Polynomial, list[Polynomial]]:
        provisos: list[Polynomial] = []
        for variable in polynomial.variables:
            op = self.bounds.atoms[variable].op
            outcome = op and (self.interior.outcomes.get(op) or self.taken.get(op))
            if outcome and (parts := polynomial.split(variable)):
                inner, more = self._polynomial(outcome)
                polynomial, provisos = parts[0] * inner + parts[1], provisos + more
        return polynomial, provisos

    def _walks(self, value: Value) -> bool:
        parts = self._polynomial(value)[0].split(self.index)
        return parts is not None and bool(parts[0].constant)

    def _uses_index(self, block: Block) -> bool:
        return any(isinstance(op, Access) and any(map(self._walks, op.indices)) for op in walk(block))

    def _unclamped(self, value: Value, depth: int = 4) -> None:
        for variable in self.bounds.polynomial(value).variables if depth else ():
            op = self.bounds.atoms[variable].op
            if not isinstance(op, Prim) or op.name not in _CLAMPS or op in self.taken or op in self.interior.outcomes:
                continue
            moving, fixed = op.args if op.args[1] not in self.node.local else op.args[::-1]
            if fixed in self.node.local or moving not in self.node.local or (op.name == "mod" and moving is op.args[1]):
                continue
            self._unclamped(moving, depth - 1)
            (x, provisos), (y, more) = self._polynomial(moving), self._polynomial(fixed)
            if op.name == "mod":
                # `(i - 1 + n) % n` is in range once `n` is taken off. A small modulus is a pattern, not a wrap-around.
                laps = int(bool(y.terms) and y.terms[-1] in x.terms)
                if y.constant is None and self._require(
                    op, moving, [x - y * laps, y * (laps + 1) - x - 1], provisos + more
                ):
                    self.interior.outcomes[op] = _less_laps(moving, fixed) if laps else moving
            else:
                self._require(op, moving, [y - x if op.name == "min" else x - y], provisos + more)

    def _assume(self, condition: Value, truth: bool, is_near: Nearness) -> None:
        op = condition.op
        if (
            not isinstance(op, Prim)
            or condition not in self.node.local
            or op in self.taken
            or op in self.interior.outcomes
        ):
            return
        if op.name == "not":
            self._assume(op.args[0], not truth, is_near)
        elif op.name == ("and" if truth else "or"):
            for arg in op.args:
                self._assume(arg, truth, is_near)
        elif op.args[0].scalar.kind == "int" and (op.name in _NEGATED or (op.name == "within" and truth)):
            (x, provisos), (y, more) = map(self._polynomial, op.args)
            name = op.name if truth else _NEGATED[op.name]
            slope, rest = (x - y).split(self.index) or (Polynomial(), x)
            if name == "ne":  # The exception is taken to be near the start if it is a constant, and else near the end.
                name = "gt" if ((slope.constant or 0) > 0) == (rest.constant is not None) else "lt"
                is_near = self.ends.surely_near
            margins = {"lt": [y - x - 1], "le": [y - x], "gt": [x - y - 1], "ge": [x - y], "within": [x, y - x - 1]}
            if name in margins:
                self._require(
                    op, TRUE if truth else FALSE, margins[name], provisos + more, None if name == "within" else is_near
                )

    def _require(
        self,
        op: Op,
        outcome: Value,
        margins: list[Polynomial],
        provisos: list[Polynomial],
        is_near: Nearness | None = None,
    ) -> bool:
        """Notes an outcome that holds where no margin is negative, if that is a range of this loop's index."""
        local, limits, conditions = self.node.local, [], []
        for margin in margins:
            least = self.bounds.least(margin, lambda atom: atom in local and atom is not self.node.loop.index)
            overall = least and self.bounds.least(Polynomial(), local.__contains__, provisos + least.provisos)
            if least is None or overall is None:
                return False
            conditions += overall.provisos
            for bound in least.bounds:
                slope, rest = bound.split(self.index) or (Polynomial(), bound)
                if not slope.constant:
                    return False
                if is_near and not is_near(slope.constant, rest):
                    return False
                limits.append((slope.constant, rest))
                conditions += [rest + 2**62, -rest + 2**62]
        self.interior.outcomes[op] = outcome
        self.interior.limits += limits
        self.interior.provisos += conditions
        return True


def _less_laps(value: Value, modulus: Value) -> Value:
    """A subtraction that is in no block, which stands for an outcome."""
    op = Prim("sub", args=[value, modulus])
    op.results = [Value(value.type, op=op)]
    return op.result
