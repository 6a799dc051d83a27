"""Speculation: replaces the chain rule's guarded products by plain ones, which take a third less time.

A plain product differs only by giving NaN for zero times infinity. That NaN reaches a result unless it is irrelevant or
something is decided by it, so the products behind any decision stay guarded, and the runtime makes a call whose results
hold a NaN again, with guards.
"""

from __future__ import annotations

from adnb.compiler.analysis.context import Context
from adnb.compiler.analysis.slicing import Slicer
from adnb.compiler.ir.operations import Algebra, Call, Const, Function, Load, Loop, Op, Prim, PythonCall, Write
from adnb.compiler.ir.primitives import is_decision
from adnb.compiler.ir.uses import within

_FEW_PRODUCTS = 8


def speculate(context: Context) -> Function:
    """Only in loops: elsewhere the guards cost too little to be worth a second artefact."""
    function, body = context.function, context.function.body
    nests = [op for op in body.ops if op.blocks and any(isinstance(inner, Loop) for inner in within([op]))]
    products = [op for op in within(nests) if isinstance(op, Prim) and op.name == "chain"]
    if not products or not any(_gains(op, 0) for op in nests):
        return function
    slicer = Slicer(body, context.aliases)
    decisive = slicer.slice(op for op in slicer.ops if _decides(op))
    plain = [op for op in products if op not in decisive]
    for op in plain:
        op.name = "mul"
    return Function(function.name, body) if plain else function


def _gains(op: Op, depth: int) -> bool:
    """Whether it pays. A light loop that fills an array waits for memory, and gains less than the NaN search costs."""
    inner = [x for block in op.blocks for x in block.ops]
    products = sum(isinstance(x, Prim) and x.name == "chain" for x in within([op])) if isinstance(op, Loop) else 0
    if isinstance(op, Loop) and op.role != "rare" and products:
        indices = [index for x in within([op]) if isinstance(x, Write) for index in x.indices]
        fills = not all(isinstance(index, Const) for index in indices)
        scatters = any(isinstance(index.op, Load) for index in indices)
        depth += not op.role
        if depth > 1 or not fills or scatters or products > _FEW_PRODUCTS:
            return True
    return any(_gains(x, depth) for x in inner if x.blocks)


def _decides(op: Op) -> bool:
    if isinstance(op, Prim):
        return is_decision(op)
    return isinstance(op, Call | PythonCall) or (isinstance(op, Algebra) and bool(op.results))
