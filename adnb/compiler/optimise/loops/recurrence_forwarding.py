"""Predictive commoning of loads: what an iteration stores for the next ones to read is carried to them in registers.

    for i in range(1, n):                       p = c[0]
        c[i] = u[i] / (d[i] - c[i - 1])   ->    for i in range(1, n):
                                                    c[i] = p = u[i] / (d[i] - p)

The trip through memory would add to the latency of each step, in the recurrence and in its reverse.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from adnb.compiler.analysis.context import Context
from adnb.compiler.analysis.footprints import alignments
from adnb.compiler.analysis.loop_tree import LoopNode
from adnb.compiler.analysis.polynomials import Polynomial
from adnb.compiler.ir.builder import constant
from adnb.compiler.ir.operations import Block, Function, Load, Loop, Op, Store
from adnb.compiler.ir.rewriter import Rewriter, fresh
from adnb.compiler.ir.uses import holds_references
from adnb.compiler.ir.values import Value

_FURTHEST = 4


class _Recurrence(NamedTuple):
    store: Store
    axis: int
    slope: int
    offset: Polynomial
    """The store's index on that axis is `slope * index + offset`, and the others are invariant."""
    distances: dict[Op, int]
    """For each load, how many iterations earlier its cell was stored."""


def forward_recurrences(context: Context) -> Function:
    nodes = (node for node in context.loops.nodes.values() if not node.children and not context.aliased)
    loops = {node.loop: found for node in nodes if (found := _recurrences(node))}
    return _Carrier(loops, context).function(context.function) if loops else context.function


def _recurrences(node: LoopNode) -> list[_Recurrence]:
    loop, affine, found = node.loop, node.tree.affine, list[_Recurrence]()
    if loop.backward or loop.promised:
        return found
    for store in (op for op in loop.body.ops if isinstance(op, Store) and not holds_references(op.buffer.type)):
        moving = [index for index in store.indices if index in node.local]
        if len(moving) != 1 or store.buffer in node.local or not (own := alignments(store, loop, node.local, affine)):
            continue
        ((axis, slope, offset),), distances = own, dict[Op, int]()
        for load in (op for op in loop.body.ops if isinstance(op, Load) and op.buffer is store.buffer):
            same_row = all(
                x is y for k, (x, y) in enumerate(zip(load.indices, store.indices, strict=True)) if k != axis
            )
            for other in alignments(load, loop, node.local, affine) if same_row else ():
                if (
                    other.slope == slope
                    and 0 < (distance := ((offset - other.offset).constant or 0) * slope) <= _FURTHEST
                ):
                    distances[load] = distance
        writes = (touch for touch in node.outer_touches if touch.kind != "read" and touch.op is not store)
        if distances and not any(node.tree.aliases.may_change(write, store.buffer) for write in writes):
            found.append(_Recurrence(store, axis, slope, offset, distances))
    return found


class _Carrier(Rewriter):
    def __init__(self, loops: dict[Loop, list[_Recurrence]], context: Context) -> None:
        super().__init__()
        self.loops = loops
        self.affine = context.affine
        self.carried: dict[Op, Value] = {}

    def op(self, op: Op) -> Sequence[Value]:
        if op in self.carried:
            return [self.carried[op]]
        if not isinstance(op, Loop) or op not in self.loops:
            return super().op(op)
        recurrences, count = self.loops[op], len(op.body.params)
        firsts = [[self._before(each, k + 1) for k in range(max(each.distances.values()))] for each in recurrences]
        queues = [fresh(values) for values in firsts]
        with self.b.inside(Block([*fresh(op.body.params), *(x for queue in queues for x in queue)])) as body:
            for each, queue in zip(recurrences, queues, strict=True):
                self.carried.update((load, queue[distance - 1]) for load, distance in each.distances.items())
                for value in queue:
                    value.name = each.store.buffer.name
            body.yields = self.splice(op.body, body.params[:count])
            for each, queue in zip(recurrences, queues, strict=True):
                body.yields += [self[each.store.value], *queue[:-1]]
        limit, go, *inits = self.values(op.args)
        return self.b.loop_(limit, go, inits + [x for values in firsts for x in values], body, **op.flags)[:count]

    def _before(self, recurrence: _Recurrence, distance: int) -> Value:
        """The cell of an iteration before the first. The checks stay in the loop, so this tests its own bounds."""
        b, buffer, at = self.b, self[recurrence.store.buffer], self.values(recurrence.store.indices)
        at[recurrence.axis] = self.affine.write(self, recurrence.offset - recurrence.slope * distance)
        return b.branch(b.exists(buffer, at), lambda: [b.load(buffer, at)], lambda: [constant(buffer.buffer.element)])[
            0
        ]
