"""Loop partitioning: splits a loop into its edges and its interior, which `partition_planning` finds.

    for i in range(n):                          for i in range(0, 1):     v[i] = u[max(i - 1, 0)] + u[(i + 1) % n]
        v[i] = u[max(i - 1, 0)]         ->      for i in range(1, n - 1): v[i] = u[i - 1] + u[i + 1]
             + u[(i + 1) % n]                   for i in range(n - 1, n): v[i] = u[max(i - 1, 0)] + u[(i + 1) % n]

On lanes the interior needs no masks and no gathers. The two edges share one copy of the body: a loop of two phases runs
an edge in each, and the interior after the first. So the iterations keep their order.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

from adnb.compiler.analysis.context import Context
from adnb.compiler.analysis.loop_tree import LoopNode
from adnb.compiler.analysis.proofs import Proof
from adnb.compiler.ir.operations import Function, If, Loop, Op, Role
from adnb.compiler.ir.rewriter import Rewriter
from adnb.compiler.ir.uses import size
from adnb.compiler.ir.values import ZERO, Const, Value
from adnb.compiler.optimise.loops.partition_planning import Interior, Outcomes, Planner
from adnb.language.types import I64

_LONGEST_BODY = 1000
Plan = Callable[[Planner], Proof[Interior] | None]


def partition_boundaries(context: Context) -> Function:
    return _Partitioner(context, Planner.boundaries).run()


def partition_windows(context: Context) -> Function:
    """The same for what would keep a scatter from becoming a gather, and so comes before that.

    At the edges an inner range may be cut short, as in `range(max(i - r, 0), i + 1)`, or an index be reflected.
    """
    return _Partitioner(context, Planner.windows).run()


def _can_be_split(node: LoopNode) -> bool:
    loop = node.loop
    if not loop.counted or loop.padded or isinstance(loop.limit, Const) or size(loop.body) >= _LONGEST_BODY:
        return False
    return all(node.reductions) and not node.uses_outer_tape


class _Partitioner(Rewriter):
    def __init__(self, context: Context, plan: Plan) -> None:
        super().__init__()
        self.context = context
        self.plan = plan
        self.outcomes: Outcomes = {}
        self.frozen = False
        """Within a loop that is a fallback or is padded, where nothing is split."""

    def run(self) -> Function:
        function, pending = self.context.function, list(self.context.loops.roots)
        for node in pending:
            if not node.loop.is_fallback and not node.loop.padded:
                if self._interior(node):
                    return self.function(function)
                pending += node.children
        return function

    def _interior(self, node: LoopNode) -> Proof[Interior] | None:
        return self.plan(Planner(node, self.outcomes)) if not node.loop.role and _can_be_split(node) else None

    def op(self, op: Op) -> Sequence[Value]:
        if isinstance(op, If) and isinstance(condition := self[op.condition], Const):
            return self.splice(op.then if condition.value else op.otherwise)
        outcome = self.context.affine.write(self, self.outcomes[op]) if op in self.outcomes else None
        if not isinstance(op, Loop):
            return [self.b.cast(outcome, op.result.scalar)] if outcome else super().op(op)
        # Only the loop gets the fixed length. What it was computed from may have other uses, and may be negative.
        limit, outer = self.b.prim("max", outcome, 0) if outcome else self[op.limit], self.frozen
        self.frozen |= op.is_fallback or op.padded
        proof = None if self.frozen else self._interior(self.context.loops.nodes[op])
        results = (
            [limit, *self._split(op, limit, proof)] if proof else self.copy(op, [limit, *self.values(op.args[1:])])
        )
        self.frozen = outer
        return results

    def _range(self, limit: Value, interior: Interior) -> list[Value]:
        b, end = self.b, limit
        start: Value = ZERO
        for slope, rest in dict.fromkeys(interior.limits):
            quotient = b.prim("floordiv", self.context.affine.write(self, rest), abs(slope))
            if slope > 0:
                start = b.prim("max", start, b.prim("neg", quotient))
            else:
                end = b.prim("min", end, b.add(quotient, 1))
        start = b.prim("min", start, limit)
        return [start, b.prim("max", end, start)]

    def _split(self, loop: Loop, limit: Value, proof: Proof[Interior]) -> list[Value]:
        b = self.b
        start, end = proof.version(self, partial(self._range, limit), lambda: [ZERO, ZERO])

        def part(first: Value, last: Value, state: Sequence[Value], role: Role) -> list[Value]:
            def body(k: Value, *carried: Value) -> list[Value]:
                return self.splice(loop.body, [b.add(first, k), *carried])[1:]

            return b.repeat(b.sub(last, first), state, body, **loop.flags | {"role": role})

        def middle(state: list[Value], interior: Interior) -> list[Value]:
            outer, self.outcomes = self.outcomes, self.outcomes | interior.outcomes
            results = part(start, end, state, "")
            self.outcomes = outer
            return results

        def phase(number: Value, *carried: Value) -> list[Value]:
            low, self.frozen = b.prim("eq", number, int(loop.backward)), True
            state = part(b.select(low, ZERO, end), b.select(low, start, limit), carried, "rare")
            self.frozen = False
            inside = partial(proof.version, self, partial(middle, state), lambda: state)
            return b.branch(b.prim("eq", number, 0), inside, lambda: state)

        return b.repeat(Const(I64, 2), self.values(loop.inits), phase, role="phases")
