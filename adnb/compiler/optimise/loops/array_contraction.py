"""Array contraction: an array of which each iteration of one loop uses its own slice shrinks to that slice.

t = zeros(n, 3)                         for i in range(n):
for i in range(n):              ->          t = zeros(3)
    t[i, 0] = ...; use(t[i, 0])             t[0] = ...; use(t[0])
"""

from __future__ import annotations

from collections.abc import Sequence

from adnb.compiler.analysis.context import Context
from adnb.compiler.analysis.footprints import shared_alignments
from adnb.compiler.analysis.loop_tree import LoopNode, LoopTree
from adnb.compiler.ir.operations import Access, Alloc, Block, Function, If, Loop, Op, walk
from adnb.compiler.ir.rewriter import Rewriter
from adnb.compiler.ir.uses import holds_references
from adnb.compiler.ir.values import Const, Value

Plan = tuple[Block, list[int]]
"""The block that makes the slice, and the axes that are left."""


def contract_arrays(context: Context) -> Function:
    function = context.function
    arrays = [op for op in walk(function.body) if isinstance(op, Alloc) and not holds_references(op.result.type)]
    plans = {op: plan for op in arrays if op.args and (plan := _plan(op, context.loops))}
    return _Contractor(plans).function(function) if plans else function


def _plan(alloc: Alloc, tree: LoopTree) -> Plan | None:
    users = tree.users[alloc.result]
    accesses = [user for user in users if isinstance(user, Access) and user.buffer is alloc.result]
    if not users or len(accesses) < len(users):
        return None
    home, axes = tree.block_of[alloc], list(range(len(alloc.args)))
    while len(holders := {tree.holder(access, home) for access in accesses}) == 1:
        (loop,) = holders
        if not isinstance(loop, Loop) or not (shared := shared_alignments(accesses, tree.nodes[loop])):
            break
        axis = min(each.axis for each in shared)
        if alloc.zeroed and loop.limit is not alloc.args[axis] and _may_skip(tree.nodes[loop], accesses, alloc, axis):
            break
        home = loop.body
        axes.remove(axis)
    return (home, axes) if len(axes) < len(alloc.args) else None


def _may_skip(node: LoopNode, accesses: list[Access], alloc: Alloc, axis: int) -> bool:
    """Whether iterations that never reach the array would each have to clear a long slice of it."""
    is_short = all(isinstance(length, Const) for k, length in enumerate(alloc.args) if k != axis)
    return not is_short and all(any(isinstance(op, If) for op, _ in node.path(access)) for access in accesses)


class _Contractor(Rewriter):
    def __init__(self, plans: dict[Alloc, Plan]) -> None:
        super().__init__()
        self.plans = plans
        self.made_in: dict[Block, list[Alloc]] = {}
        for alloc, (home, _) in plans.items():
            self.made_in.setdefault(home, []).append(alloc)

    def splice(self, block: Block, args: Sequence[Value] = ()) -> list[Value]:
        for alloc in self.made_in.get(block, ()):
            shape = [self[alloc.args[axis]] for axis in self.plans[alloc][1]]
            self.bind(alloc.results, [self.b.alloc(alloc.result.buffer.element, shape, alloc.zeroed)])
        return super().splice(block, args)

    def op(self, op: Op) -> Sequence[Value]:
        if isinstance(op, Alloc) and op in self.plans:
            return op.results
        if isinstance(op, Access) and isinstance(alloc := op.buffer.op, Alloc) and alloc in self.plans:
            indices = [op.indices[axis] for axis in self.plans[alloc][1]]
            return self.copy(op, self.values([*op.args[:2], *indices, *op.args[2 + len(op.indices) :]]))
        return super().op(op)
