"""Column packing: a column that an inner loop reads again in each iteration of the outer one is first made contiguous.

    for i in range(n):                          column = y[:m, 0].copy()
        for j in range(m):              ->      for i in range(n):
            use(x[i, 0] - y[j, 0])                  for j in range(m): use(x[i, 0] - column[j])

It comes before differentiation, so that the adjoints of the column are contiguous too.
"""

from __future__ import annotations

from collections.abc import Sequence

from adnb.compiler.analysis.context import Context
from adnb.compiler.analysis.loop_tree import LoopNode
from adnb.compiler.ir.operations import Function, Load, Loop, Op
from adnb.compiler.ir.rewriter import Rewriter
from adnb.compiler.ir.semantics import is_barrier
from adnb.compiler.ir.uses import holds_references
from adnb.compiler.ir.values import Value

Columns = dict[Load, Loop]
"""Each with the inner loop that walks down it."""


def pack_columns(context: Context) -> Function:
    nests = {loop: found for loop, node in context.loops.nodes.items() if (found := _columns(node))}
    return _Packer(nests).function(context.function) if nests else context.function


def _columns(node: LoopNode) -> Columns:
    """Only loads that are sure to run, so that the copy reads nothing that they would not, and costs less."""
    loop, found = node.loop, Columns()
    if not node.children or not loop.counted or loop.role or is_barrier(loop) or not all(node.reductions):
        return found
    for inner in (child.loop for child in node.children if not child.children and child.loop in loop.body.ops):
        if inner.whole_array and inner.limit not in node.local:
            found.update((op, inner) for op in inner.body.ops if isinstance(op, Load) and _is_column(op, inner, node))
    writes, aliases = [touch for touch in node.outer_touches if touch.kind != "read"], node.tree.aliases
    return {load: inner for load, inner in found.items() if not any(aliases.may_change(w, load.buffer) for w in writes)}


def _is_column(load: Load, inner: Loop, node: LoopNode) -> bool:
    others = [value for value in load.args if value is not inner.index]
    return inner.index in load.indices[:-1] and node.local.isdisjoint(others) and not holds_references(load.buffer.type)


class _Packer(Rewriter):
    def __init__(self, nests: dict[Loop, Columns]) -> None:
        super().__init__()
        self.nests = nests
        self.packed: dict[Op, tuple[Value, Loop]] = {}

    def op(self, op: Op) -> Sequence[Value]:
        if op in self.packed:
            column, inner = self.packed[op]
            return [self.b.load(column, [self[inner.index]])]
        if isinstance(op, Loop):
            for load, inner in self.nests.get(op, {}).items():
                self.packed[load] = self._pack(load, op, inner), inner
        return super().op(op)

    def _pack(self, load: Load, outer: Loop, inner: Loop) -> Value:
        b, length = self.b, self[inner.limit]
        if outer.limit is not inner.limit:
            length = b.select(b.prim("gt", self[outer.limit], 0), length, 0)
        column = b.alloc(load.buffer.buffer.element, [length], zeroed=False)
        column.name = load.buffer.name

        def cell(k: Value) -> None:
            self.bind([inner.index], [k])
            b.store(column, [k], *Rewriter.op(self, load))

        b.repeat(length, [], cell)
        return column
