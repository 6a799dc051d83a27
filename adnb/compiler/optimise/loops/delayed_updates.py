"""Delayed updates: gathers a loop's low-rank updates of a matrix in panels, and applies those as one product.

    for t in range(n):                  for t in range(n):
        C += outer(u, v)        ->          if filled == 64: C += U.T @ V; filled = 0
                                            U[filled], V[filled] = u, v; filled += 1
                                        C += U[:filled].T @ V[:filled]

Each update would pass over all of C for one multiply-add a cell. The reverse of a loop with `W @ h` in it makes them.
The loop must do nothing else to C but add to it, in an order that is free.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from adnb.compiler.analysis.context import Context
from adnb.compiler.analysis.dependence import seems_parallel
from adnb.compiler.analysis.loop_tree import LoopNode, LoopTree
from adnb.compiler.ir.algebra import routine, transposed
from adnb.compiler.ir.builder import Builder
from adnb.compiler.ir.operations import Algebra, Function, Loop, Op, Pop, Push, walk
from adnb.compiler.ir.rewriter import Rewriter
from adnb.compiler.ir.uses import base
from adnb.compiler.ir.values import ONE, ZERO, Const, Value
from adnb.language.types import I64

_MOST_ROWS = 64
"""Of a panel. It has no more than either side of the matrix, so the two panels hold at most twice its cells."""
_FEWEST_UPDATES = 4
"""An update is delayed only if this many of its size fit in a panel."""


def delay_updates(context: Context) -> Function:
    if not any(isinstance(op, Algebra) for op in walk(context.function.body)):
        return context.function
    delayer = _Delayer(context.loops)
    return delayer.function(context.function) if delayer.updates else context.function


def may_be_delayed(context: Context, op: Algebra) -> bool:
    """For a pass that comes earlier, when a view of the matrix may not yet have been hoisted."""
    enabled = context.final and "delayed_updates" not in context.disabled
    return enabled and any(_loops_to_wait_in(context.loops, op, base(op.args[0])))


def _loops_to_wait_in(tree: LoopTree, op: Algebra, matrix: Value) -> Iterator[Loop]:
    """From the inside out. Panels would make a parallel loop serial, so they stay within one."""
    node = tree.loop_around[op] if op.name.startswith("multiply") and _may_be_thin(tree, op) else None
    while node and _only_adds(node, matrix) and not node.loop.is_fallback and not seems_parallel(node):
        yield node.loop
        node = node.parent


def _may_be_thin(tree: LoopTree, op: Algebra) -> bool:
    lengths = [tree.affine.length(op.args[k], axis) for k, axis in ((0, 0), (0, 1), (1, 1))]
    *sides, rank = (length.value if isinstance(length, Const) else None for length in lengths)
    return _FEWEST_UPDATES * (rank or 1) <= min(side for side in (*sides, _MOST_ROWS) if side is not None)


def _only_adds(node: LoopNode, matrix: Value) -> bool:
    aliases = node.tree.aliases
    return matrix not in node.local and all(
        touch.kind == "add" and not touch.op.pinned
        for touch in aliases.touches(node.loop.body.ops)
        if not isinstance(touch.op, Push | Pop) and aliases.may_overlap(touch.buffer, matrix)
    )


class _Panels:
    """The factors of the updates that one routine owes to one matrix, each with a row for each rank."""

    def __init__(self, b: Builder, name: str, matrix: Value) -> None:
        self.b, self.name, self.matrix = b, name, matrix
        sides = [b.prim("max", length, 0) for length in b.shape(matrix)]
        self.rows = b.prim("min", b.prim("min", *sides), _MOST_ROWS)
        self.panels = [b.alloc(matrix.buffer.element, [self.rows, side], zeroed=False) for side in sides]
        self.filled = b.alloc(I64, [])

    def _part(self, panel: Value, start: Value, count: Value) -> Value:
        return self.b.view(panel, [start, ZERO], [0, 1], [count, self.b.dim(panel, 1)], [ONE, ONE])

    def apply(self) -> None:
        b, filled = self.b, self.b.load(self.filled)
        left, right = (self._part(panel, ZERO, filled) for panel in self.panels)
        routine(b, self.name, self.matrix, transposed(b, left), right)
        b.store(self.filled, [], ZERO)

    def update(self, left: Value, right: Value) -> None:
        b, rank = self.b, self.b.dim(left, 1)

        def delay() -> None:
            b.branch(b.prim("gt", b.add(b.load(self.filled), rank), self.rows), self.apply)
            start = b.load(self.filled)
            for panel, factor in zip(self.panels, (transposed(b, left), right), strict=True):
                self._fill(self._part(panel, start, rank), factor)
            b.store(self.filled, [], b.add(start, rank))

        is_thin = b.prim("le", rank, b.prim("floordiv", self.rows, _FEWEST_UPDATES))
        b.branch(is_thin, delay, lambda: routine(b, self.name, self.matrix, left, right))

    def _fill(self, part: Value, factor: Value) -> None:
        """These loops are little beside the product, so they get no fast version."""
        b, (rank, length) = self.b, self.b.shape(part)

        def row(i: Value) -> None:
            b.repeat(length, [], lambda j: b.store(part, [i, j], b.load(factor, [i, j])), role="rare")

        b.repeat(rank, [], row, role="rare")


class _Delayer(Rewriter):
    def __init__(self, tree: LoopTree) -> None:
        super().__init__()
        self.updates: dict[Loop, list[Algebra]] = {}
        """Each is under the outermost loop to whose end it can wait."""
        self.panels: dict[Op, _Panels] = {}
        for op in tree.loop_around:
            if isinstance(op, Algebra) and (loops := list(_loops_to_wait_in(tree, op, op.args[0]))):
                self.updates.setdefault(loops[-1], []).append(op)

    def op(self, op: Op) -> Sequence[Value]:
        if op in self.panels:
            self.panels[op].update(*self.values(op.args[1:]))
            return []
        shared: dict[tuple[str, Value], _Panels] = {}
        for update in self.updates.get(op, ()) if isinstance(op, Loop) else ():
            if (key := (update.name, self[update.args[0]])) not in shared:
                shared[key] = _Panels(self.b, *key)
            self.panels[update] = shared[key]
        results = super().op(op)
        for panels in shared.values():
            panels.apply()
        return results
