"""Splits a loop into its edges and its interior, where tests of the index, clamps and wrap-arounds come out one way.

    for i in range(n):                          for i in range(0, 1):     v[i] = u[max(i - 1, 0)] + u[(i + 1) % n]
        v[i] = u[max(i - 1, 0)]         ->      for i in range(1, n - 1): v[i] = u[i - 1] + u[i + 1]
             + u[(i + 1) % n]                   for i in range(n - 1, n): v[i] = u[max(i - 1, 0)] + u[(i + 1) % n]

On lanes the interior needs no masks and no gathers. The two edges share one copy of the body: a loop of two phases runs
an edge in each, and the interior after the first. So the iterations keep their order.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import product

from adnb.analysis.aliases import Aliases
from adnb.analysis.bounds import Bounds
from adnb.analysis.loop_tree import LoopNode, LoopTree
from adnb.analysis.polynomials import Polynomial
from adnb.ir.operations import (
    FALSE,
    TRUE,
    ZERO,
    Access,
    Block,
    Const,
    Function,
    If,
    Loop,
    Op,
    Pop,
    Prim,
    Push,
    Value,
    walk,
)
from adnb.ir.rewriter import Rewriter
from adnb.ir.uses import size
from adnb.language.types import I32, I64
from adnb.optimise.ends import Ends, Nearness

_LONGEST_BODY = 400
_CLAMPS = ("min", "max", "mod")
_NEGATED = {"lt": "ge", "le": "gt", "gt": "le", "ge": "lt", "eq": "ne", "ne": "eq"}


@dataclass
class _Interior:
    outcomes: dict[Op, Value] = field(default_factory=dict)
    """What these operations give there."""
    lengths: dict[Op, Polynomial] = field(default_factory=dict)
    """The limits of inner loops that are the same throughout."""
    limits: list[tuple[int, Polynomial]] = field(default_factory=list)
    """It is where each `slope * index + rest` is not negative."""
    provisos: list[Polynomial] = field(default_factory=list)


def split_interiors(function: Function, aliases: Aliases) -> Function:
    """Gives `function` itself if there is nothing to do."""
    return _split(function, aliases, _Finder.find)


def split_windows(function: Function, aliases: Aliases) -> Function:
    """The same for what would keep a scatter from becoming a gather, and so comes before that.

    At the edges an inner range may be cut short, as in `range(max(i - r, 0), i + 1)`, or an index be reflected.
    """
    found = (_is_cut_short(op.limit) if isinstance(op, Loop) else _chooses_an_int(op) for op in walk(function.body))
    return _split(function, aliases, _Finder.find_windows) if any(found) else function


def _chooses_an_int(op: Op) -> bool:
    chooses = isinstance(op, If) or (isinstance(op, Prim) and op.name == "select")
    return chooses and len(op.results) == 1 and op.result.type in (I32, I64)


def _is_cut_short(limit: Value, depth: int = 5) -> bool:
    op = limit.op
    if not isinstance(op, Prim) or not depth:
        return False
    is_clamp = op.name == "min" or (op.name == "max" and depth < 5)
    return is_clamp or any(_is_cut_short(arg, depth - 1) for arg in op.args)


def _split(function: Function, aliases: Aliases, find: Callable[[_Finder], _Interior]) -> Function:
    tree, bounds = LoopTree(function.body, aliases), Bounds(function.body)
    interiors: dict[Op, _Interior] = {}
    taken: dict[Op, Value] = {}
    pending = list(tree.roots)
    for node in pending:
        loop = node.loop
        if loop.role == "rare" or loop.padded:
            continue
        pending += node.children
        if (
            loop.counted
            and not isinstance(loop.limit, Const)
            and all(node.reductions)
            and size(loop.body) < _LONGEST_BODY
            # On lanes a tape is shared, so the loop that pops must keep its lanes in step with the one that pushed.
            and not any(isinstance(touch.op, Push | Pop) for touch in node.outer_touches)
        ):
            interior = find(_Finder(node, bounds, taken))
            if interior.outcomes:
                interiors[loop] = interior
                taken |= interior.outcomes
    return _Splitter(interiors, bounds).function(function) if interiors else function


class _Finder:
    def __init__(self, node: LoopNode, bounds: Bounds, taken: dict[Op, Value]) -> None:
        self.node = node
        self.bounds = bounds
        self.taken = taken
        self.index = bounds.variable(node.loop.index)
        self.interior = _Interior()
        self.ends = Ends(node, bounds)

    def find(self) -> _Interior:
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

    def find_windows(self) -> _Interior:
        for op in walk(self.node.loop.body):
            if _chooses_an_int(op):
                for truth in (True, False):
                    self._assume(op.args[0], truth, self.ends.likely_near)
        for inner in self.node.nest()[1:]:
            if inner.loop.counted and inner.loop.limit in self.node.local:
                self._window(inner.loop)
        return self.interior

    def _window(self, loop: Loop) -> None:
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


class _Splitter(Rewriter):
    def __init__(self, interiors: dict[Op, _Interior], bounds: Bounds) -> None:
        super().__init__()
        self.interiors = interiors
        self.bounds = bounds
        self.outcomes: dict[Op, Value] = {}
        self.lengths: dict[Op, Polynomial] = {}
        self.on_edge = False

    def op(self, op: Op) -> Sequence[Value]:
        if outcome := self.outcomes.get(op):
            is_new = outcome.op is not None and outcome not in self.env
            return self.copy(outcome.op, self.values(outcome.op.args)) if outcome.op and is_new else [self[outcome]]
        if isinstance(op, If) and isinstance(condition := self[op.condition], Const):
            return self.splice(op.then if condition.value else op.otherwise)
        if op in self.lengths:
            return [self.b.prim("max", self.bounds.write(self.b, self.lengths[op], self.__getitem__), 0)]
        if isinstance(op, Loop) and op in self.interiors and not self.on_edge:
            return [self[op.limit], *self._split(op, self.interiors[op])]
        return super().op(op)

    def _range(self, limit: Value, interior: _Interior) -> tuple[Value, Value]:
        b = self.b
        start: Value = ZERO
        end = b.select(self.bounds.write_test(b, interior.provisos, self.__getitem__), limit, 0)
        for slope, rest in dict.fromkeys(interior.limits):
            quotient = b.prim("floordiv", self.bounds.write(b, rest, self.__getitem__), abs(slope))
            if slope > 0:
                start = b.prim("max", start, b.prim("neg", quotient))
            else:
                end = b.prim("min", end, b.add(quotient, 1))
        start = b.prim("min", start, limit)
        return start, b.prim("max", end, start)

    def _split(self, loop: Loop, interior: _Interior) -> list[Value]:
        b, limit = self.b, self[loop.limit]
        start, end = self._range(limit, interior)

        def part(first: Value, last: Value, state: Sequence[Value], role: str = "") -> list[Value]:
            def body(k: Value, *carried: Value) -> list[Value]:
                return self.splice(loop.body, [b.add(first, k), *carried])[1:]

            return b.repeat(b.sub(last, first), state, body, **loop.flags | {"role": role})

        def middle(state: list[Value]) -> list[Value]:
            outer = self.outcomes, self.lengths
            self.outcomes, self.lengths = self.outcomes | interior.outcomes, self.lengths | interior.lengths
            results = part(start, end, state)
            self.outcomes, self.lengths = outer
            return results

        def phase(number: Value, *carried: Value) -> list[Value]:
            low = b.prim("eq", number, int(loop.backward))
            self.on_edge = True
            state = part(b.select(low, ZERO, end), b.select(low, start, limit), carried, "rare")
            self.on_edge = False
            return b.branch(b.prim("eq", number, 0), lambda: middle(state), lambda: state)

        return b.repeat(Const(I64, 2), self.values(loop.inits), phase, role="phases")
