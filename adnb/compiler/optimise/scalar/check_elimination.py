"""Bounds-check elimination: removes, in place, the index checks that the loops around them make certain."""

from __future__ import annotations

from adnb.compiler.analysis.context import Context
from adnb.compiler.analysis.proofs import Prover, certainly
from adnb.compiler.ir.folding import made_by
from adnb.compiler.ir.operations import Check, Function, Op
from adnb.compiler.ir.uses import remove


def eliminate_checks(context: Context) -> Function:
    def is_certain(op: Op) -> bool:
        if not isinstance(op, Check) or not (test := made_by(op.args[0], "within")):
            return False
        (index, length), affine = test, context.affine
        given = [] if affine.exact(length).provisos else affine.as_length(length)
        prover = Prover(affine, affine.is_bounded, given)
        return bool(certainly(prover, lambda p: p.require_within(p.wrapping(index), length)))

    remove(context.function.body, is_certain)
    return context.function
