"""Reassociation of ints: takes a loop's index out of those in which it cancels, which shows them to be invariant.

    for j in range(i - 2, i + 3):               for k in range(5):
        s += h[j - i + 2] * x[j]        ->          s += h[k] * x[i - 2 + k]

Where that needs a test, because a bound might wrap, it is left to `optimise.loops.partitioning`.
"""

from __future__ import annotations

from collections.abc import Sequence

from adnb.compiler.analysis.affine import Affine
from adnb.compiler.analysis.context import Context
from adnb.compiler.analysis.polynomials import Polynomial
from adnb.compiler.analysis.proofs import Prover, certainly
from adnb.compiler.ir.operations import Function, Op, Prim
from adnb.compiler.ir.rewriter import Rewriter
from adnb.compiler.ir.values import Const, Value


def cancel_indices(context: Context) -> Function:
    affine = context.affine
    cancelled = {value.op: found for value in affine.order if (found := _cancelled(value, affine)) is not None}
    return _Canceller(cancelled, affine).function(context.function) if cancelled else context.function


def _cancelled(value: Value, affine: Affine) -> Polynomial | None:
    op = value.op
    if not isinstance(op, Prim) or op.name not in ("add", "sub", "span") or value.scalar.kind != "int":
        return None
    if isinstance(op.args[1], Const):
        return None
    x, y, result = (set(affine.atoms_of(affine.polynomial(each))) for each in (*op.args, value))
    if value in result or affine.loops.keys().isdisjoint(x & y - result):
        return None
    return certainly(Prover(affine, affine.is_bounded), lambda prover: prover.wrapping(value))


class _Canceller(Rewriter):
    def __init__(self, cancelled: dict[Op | None, Polynomial], affine: Affine) -> None:
        super().__init__()
        self.cancelled = cancelled
        self.affine = affine

    def op(self, op: Op) -> Sequence[Value]:
        if op in self.cancelled:
            return [self.b.cast(self.affine.write(self, self.cancelled[op]), op.result.scalar)]
        return super().op(op)
