"""Removes, in place, the index checks that the ranges of the loops around them make certain."""

from __future__ import annotations

from adnb.compiler.analysis.affine import Bounds
from adnb.compiler.ir.folding import made_by
from adnb.compiler.ir.operations import Block, Check, Op, walk


def remove_certain_checks(body: Block) -> None:
    bounds = Bounds(body)

    def is_certain(op: Op) -> bool:
        if not isinstance(op, Check) or not (test := made_by(op.args[0], "within")):
            return False
        index, length = test
        conditions = bounds.conditions(index, length, bounds.is_bounded)
        return conditions is not None and all(bounds.is_never_negative(c, length) for c in conditions)

    for block in [block for op in walk(body) for block in op.blocks]:
        block.ops = [op for op in block.ops if not is_certain(op)]
