"""Versions a recurrence in an array whose indices may count from the end.

    for i in range(start, n):                   if start >= 1:
        c[wrap(i)] = f(c[wrap(i - 1)])    ->        for i in range(start, n): c[i] = f(c[i - 1])
                                                else: the loop as it was

Only plain indices let `recurrence_forwarding` keep the state in a register. Other loops need no such help: a parallel
one loses its wraps in its fast version, and in a serial one they are off the critical path.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from adnb.compiler.analysis.context import Context
from adnb.compiler.analysis.loop_tree import LoopNode
from adnb.compiler.analysis.proofs import Proof
from adnb.compiler.ir.folding import made_by
from adnb.compiler.ir.operations import Access, Function, Load, Loop, Op, Store
from adnb.compiler.ir.rewriter import Rewriter
from adnb.compiler.ir.values import Value
from adnb.compiler.optimise.scalar.negative_indices import is_wrap


def version_wraps(context: Context) -> Function:
    nodes = context.loops.nodes.values() if context.final and not context.aliased else ()
    proofs = {node.loop: proof for node in nodes if _is_recurrence(node) and (proof := _needless_wraps(node))}
    return _Versioner(proofs).function(context.function) if proofs else context.function


def _is_recurrence(node: LoopNode) -> bool:
    ops, polynomial = node.loop.body.ops, node.tree.affine.polynomial
    if node.children or node.loop.role or not any(map(is_wrap, ops)) or node.uses_outer_tape:
        return False
    wrapped = [op for op in ops if isinstance(op, Access) and any(made_by(x, "wrap_index") for x in op.indices)]
    return any(
        (polynomial(x) - polynomial(y)).constant
        for store in ops
        for load in ops
        if isinstance(store, Store) and isinstance(load, Load) and store.buffer is load.buffer
        if store in wrapped or load in wrapped
        for x, y in zip(store.indices, load.indices, strict=True)
    )


def _needless_wraps(node: LoopNode) -> Proof[set[Op]] | None:
    prover, found = node.prover(), set[Op]()
    for op in filter(is_wrap, node.loop.body.ops):
        with prover.attempt():
            prover.require(prover.exact(op.args[0]))
            found.add(op)
    return prover.conclude(found) if found else None


class _Versioner(Rewriter):
    def __init__(self, proofs: dict[Loop, Proof[set[Op]]]) -> None:
        super().__init__()
        self.proofs = proofs
        self.needless: set[Op] = set()

    def op(self, op: Op) -> Sequence[Value]:
        if op in self.needless:
            return [self[op.args[0]]]
        if isinstance(op, Loop) and op in self.proofs:
            return self.proofs[op].version(self, partial(self._plain, op), partial(self.as_role, op, "rare"))
        return super().op(op)

    def _plain(self, loop: Loop, needless: set[Op]) -> Sequence[Value]:
        self.needless = needless
        return super().op(loop)
