"""Splits a loop into its edges and its interior, which `optimise.interior` finds.

    for i in range(n):                          for i in range(0, 1):     v[i] = u[max(i - 1, 0)] + u[(i + 1) % n]
        v[i] = u[max(i - 1, 0)]         ->      for i in range(1, n - 1): v[i] = u[i - 1] + u[i + 1]
             + u[(i + 1) % n]                   for i in range(n - 1, n): v[i] = u[max(i - 1, 0)] + u[(i + 1) % n]

On lanes the interior needs no masks and no gathers. The two edges share one copy of the body: a loop of two phases runs
an edge in each, and the interior after the first. So the iterations keep their order.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

from adnb.compiler.analysis.affine import Bounds
from adnb.compiler.analysis.aliases import Aliases
from adnb.compiler.analysis.loop_tree import LoopTree
from adnb.compiler.analysis.polynomials import Polynomial
from adnb.compiler.ir.operations import (
    ZERO,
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
from adnb.compiler.ir.rewriter import Rewriter
from adnb.compiler.ir.uses import size
from adnb.compiler.optimise.loops.partition_planning import Finder, Interior, chooses_an_int
from adnb.language.types import I64

_LONGEST_BODY = 400


def split_interiors(function: Function, aliases: Aliases) -> Function:
    """Gives `function` itself if there is nothing to do."""
    return _split(function, aliases, Finder.find)


def split_windows(function: Function, aliases: Aliases) -> Function:
    """The same for what would keep a scatter from becoming a gather, and so comes before that.

    At the edges an inner range may be cut short, as in `range(max(i - r, 0), i + 1)`, or an index be reflected.
    """
    found = (_is_cut_short(op.limit) if isinstance(op, Loop) else chooses_an_int(op) for op in walk(function.body))
    return _split(function, aliases, Finder.find_windows) if any(found) else function


def _is_cut_short(limit: Value, depth: int = 5) -> bool:
    op = limit.op
    if not isinstance(op, Prim) or not depth:
        return False
    is_clamp = op.name == "min" or (op.name == "max" and depth < 5)
    return is_clamp or any(_is_cut_short(arg, depth - 1) for arg in op.args)


def _split(function: Function, aliases: Aliases, find: Callable[[Finder], Interior]) -> Function:
    tree, bounds = LoopTree(function.body, aliases), Bounds(function.body)
    interiors: dict[Op, Interior] = {}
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
            interior = find(Finder(node, bounds, taken))
            if interior.outcomes:
                interiors[loop] = interior
                taken |= interior.outcomes
    return _Splitter(interiors, bounds).function(function) if interiors else function


class _Splitter(Rewriter):
    def __init__(self, interiors: dict[Op, Interior], bounds: Bounds) -> None:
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

    def _range(self, limit: Value, interior: Interior) -> tuple[Value, Value]:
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

    def _split(self, loop: Loop, interior: Interior) -> list[Value]:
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
